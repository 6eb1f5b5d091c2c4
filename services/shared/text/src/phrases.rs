//! Phrases in Korean and English, written in [Fluent](https://projectfluent.org).
//!
//! A crate keeps its own in `locales/en.ftl` and `locales/ko.ftl`, calls [`phrases!`](crate::phrases!) once in its root,
//! and says one with [`say!`](crate::say!).

pub use fluent_bundle::FluentValue as Value;
use fluent_bundle::concurrent::FluentBundle;
use fluent_bundle::{FluentArgs, FluentResource};

use crate::Language;

/// Loads the crate's phrases as `crate::PHRASES`. `phrases!("chat")` also loads `locales/chat.en.ftl` and `chat.ko.ftl`.
#[macro_export]
macro_rules! phrases {
    ($($part:literal),*) => {
        pub(crate) static PHRASES: std::sync::LazyLock<$crate::Phrases> = std::sync::LazyLock::new(|| {
            $crate::Phrases::new(
                concat!(
                    include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/locales/en.ftl")),
                    $(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/locales/", $part, ".en.ftl")),)*
                ),
                concat!(
                    include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/locales/ko.ftl")),
                    $(include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/locales/", $part, ".ko.ftl")),)*
                ),
            )
        });
    };
}

/// One of the calling crate's phrases: `say!(language, "inbox-full", count = 3, agent = name)`.
#[macro_export]
#[expect(clippy::crate_in_macro_def, reason = "the phrases are the calling crate's")]
macro_rules! say {
    ($language:expr, $id:literal $(, $name:ident = $value:expr)* $(,)?) => {
        crate::PHRASES.say($language, $id, &[$((stringify!($name), $crate::Argument::value(&$value))),*])
    };
}

/// One crate's phrases, in every language.
pub struct Phrases([FluentBundle<FluentResource>; 2]);

impl Phrases {
    pub fn new(english: &str, korean: &str) -> Self {
        Self([(Language::En, english), (Language::Ko, korean)].map(|(language, source)| {
            let mut bundle = FluentBundle::new_concurrent(language.tag().parse().into_iter().collect());
            // Fluent would put invisible direction marks round each value, and they would be copied with a code.
            bundle.set_use_isolating(false);
            bundle.add_resource_overriding(FluentResource::try_new(source.to_owned()).unwrap_or_else(|(read, _)| read));
            bundle
        }))
    }

    /// A phrase with its values filled in. A value stays text, whatever it holds.
    ///
    /// A test checks every use of [`say!`](crate::say!) against the files, so a release never meets an unknown id.
    pub fn say(&self, language: Language, id: &str, values: &[(&str, Value)]) -> String {
        let bundle = &self.0[language as usize];
        let pattern = bundle.get_message(id).and_then(|message| message.value());
        let (values, mut errors): (FluentArgs, _) = (values.iter().cloned().collect(), Vec::new());
        let said = pattern.map(|pattern| bundle.format_pattern(pattern, Some(&values), &mut errors).into_owned());
        debug_assert!(said.is_some() && errors.is_empty(), "the phrase {id} can't be said in {language:?}: {errors:?}");
        said.unwrap_or_else(|| id.to_owned())
    }

    pub fn has(&self, id: &str) -> bool {
        self.0.iter().all(|bundle| bundle.has_message(id))
    }
}

/// What can fill a phrase. A whole number chooses between singular and plural.
pub trait Argument {
    fn value(&self) -> Value<'_>;
}

impl<T: Argument + ?Sized> Argument for &T {
    fn value(&self) -> Value<'_> {
        T::value(self)
    }
}

macro_rules! arguments {
    ($convert:expr => $($kind:ty),*) => {$(
        impl Argument for $kind {
            fn value(&self) -> Value<'_> {
                $convert(self)
            }
        }
    )*};
}

arguments!(text => str, String, std::borrow::Cow<'_, str>);
arguments!(Value::from => u8, u16, u32, u64, usize, i32, i64);

fn text(text: &str) -> Value<'_> {
    text.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_chooses_the_form_and_a_value_stays_text() {
        let phrases = Phrases::new(
            "waits = { $who } has { $count ->\n [one] one message\n *[other] { $count } messages\n }.",
            "waits = { $who }: 메시지 { $count }개",
        );
        let say = |language, count: u32| {
            phrases.say(language, "waits", &[("who", "{ $count }".value()), ("count", count.value())])
        };
        assert_eq!(say(Language::En, 1), "{ $count } has one message.");
        assert_eq!(say(Language::En, 1200), "{ $count } has 1200 messages.");
        assert_eq!(say(Language::Ko, 1), "{ $count }: 메시지 1개");
    }
}
