//! Who reads the page that is being made, and the phrases in their language.

use guildhall_rpc::Caller;
use guildhall_text::Language;
use jiff::tz::TimeZone;

tokio::task_local! {
    static READER: Reader;
}

#[derive(Clone, Default)]
pub struct Reader {
    pub language: Language,
    /// The team's time zone.
    pub zone: Option<TimeZone>,
    /// Whether the team's config has a `guild` section.
    pub has_guild: bool,
    /// Whether any of the team's agents may pass work to another.
    pub has_hand_offs: bool,
    /// The path and query that were asked for.
    pub address: String,
    /// Unset until they have signed in.
    pub caller: Option<Caller>,
}

impl Reader {
    pub fn current() -> Self {
        READER.try_with(Self::clone).unwrap_or_default()
    }

    pub fn language() -> Language {
        READER.try_with(|reader| reader.language).unwrap_or_default()
    }

    pub fn zone() -> TimeZone {
        READER.try_with(|reader| reader.zone.clone()).ok().flatten().unwrap_or(TimeZone::UTC)
    }

    pub async fn scope<T>(self, work: impl Future<Output = T>) -> T {
        READER.scope(self, work).await
    }
}

/// A phrase of `locales/` in the reader's language: `t!("line-number", number = 7)`.
macro_rules! t {
    ($($phrase:tt)*) => { guildhall_text::say!($crate::reader::Reader::language(), $($phrase)*) };
}

pub(crate) use t;

/// The phrase `<prefix>-<word>` for a word that a service sent. A word that has no phrase is shown as it is.
pub fn translate(prefix: &str, word: &str) -> String {
    phrase_for(prefix, word).unwrap_or_else(|| word.to_owned())
}

pub fn phrase_for(prefix: &str, word: &str) -> Option<String> {
    let id = phrase_id(prefix, word);
    crate::PHRASES.has(&id).then(|| crate::PHRASES.say(Reader::language(), &id, &[]))
}

pub fn phrase_id(prefix: &str, word: &str) -> String {
    format!("{prefix}-{}", word.replace([' ', '_'], "-"))
}

#[cfg(test)]
mod tests;
