//! Who wrote a call's arguments, and who wrote its result.
//!
//! An agent that has outside text in view works freely inside its audience. What leaves the audience must go where
//! its person or an owner said, or, for a fetch, to an address that was received whole.

pub mod marks;

use guildhall_proto::common::{Author, Mention, Provenance, ToolStatus};
use guildhall_provenance::{links, names_in};

use crate::call::Call;
use crate::files::is_kept_by_commands;
pub use crate::plan::Source;
use crate::text::folded;

/// Where the values of one call came from, as the runtime stated it. `None` if no outside text was in view.
#[derive(Clone, Copy, Default)]
pub struct Origins<'a>(pub Option<&'a Provenance>);

impl<'a> Origins<'a> {
    pub fn of(call: &'a Call) -> Self {
        Self(call.request.provenance.as_ref())
    }

    pub fn exposed_by(self) -> Option<&'a str> {
        self.0.map(|provenance| provenance.exposed_by.as_str())
    }

    /// With no outside text in view, all that a model writes is on its person's behalf.
    pub fn author(self, value: &str) -> Author {
        let Some(provenance) = self.0 else { return Author::Person };
        let known = provenance.mentions.iter().filter(|mention| mention.text == value.trim());
        known.map(Mention::author).min().unwrap_or(Author::Model)
    }

    /// Whether the person or an owner wrote a value, or each of the mail addresses in it.
    pub fn is_named(self, value: &str) -> bool {
        names_in(value).iter().all(|name| self.author(name) == Author::Person)
    }

    /// Whether a text stands whole in the person's own latest messages. An owner's files and notes do not count.
    pub fn is_dictated(self, text: &str) -> bool {
        let is_in = |said: &String| folded(said).contains(&folded(text.trim()));
        self.0.is_none_or(|provenance| self.author(text) == Author::Person && provenance.own_words.iter().any(is_in))
    }

    pub fn links(self) -> impl Iterator<Item = &'a Mention> {
        self.0.into_iter().flat_map(|provenance| &provenance.mentions).filter(|mention| mention.is_link)
    }

    pub fn has_composed_link(self) -> bool {
        self.links().any(|link| link.author() == Author::Model)
    }
}

pub fn is_attachment(path: &str) -> bool {
    path.to_lowercase().starts_with("attachments/")
}

/// Who wrote a result that is made of `source`. An error may quote the call, so no address in an error is trusted.
pub async fn of_result(call: &Call, source: &Source, status: ToolStatus) -> Option<Provenance> {
    let shows = |is_it: fn(&str) -> bool, what: &str| source.files.iter().any(|it| is_it(it)).then(|| what.to_owned());
    // No mark is kept there, so any of it may have come from the network or from a model.
    let kept = shows(is_kept_by_commands, "a file that a command left in its home or temporary folder");
    let is_verbatim = source.is_verbatim && status == ToolStatus::Ok && kept.is_none();
    let outside = source.outside.clone().or(kept).or_else(|| shows(is_attachment, "an attachment"));
    let (exposed_by, author) = match (marks::of(call, &source.files).await, outside) {
        (Some(mark), _) => return Some(mark),
        (None, Some(what)) => (what, if is_verbatim { Author::Outside } else { Author::Model }),
        (None, None) if is_verbatim => (String::new(), Author::Person),
        (None, None) => return None,
    };
    Some(Provenance { exposed_by, author: author.into(), ..Provenance::default() })
}

/// The origins of a call that sends a file's text, which the runtime never saw. `None` if no outside text is in it.
pub async fn with_file(call: &Call, name: String, text: &str) -> Option<Provenance> {
    let file = of_result(call, &Source::files([name]), ToolStatus::Ok).await.filter(|it| !it.exposed_by.is_empty())?;
    let link = |link: &str| {
        let author = Origins(Some(&file)).author(link).into();
        Mention { text: link.to_owned(), author, is_link: true }
    };
    let mut whole = call.request.provenance.clone().unwrap_or_default();
    whole.mentions.extend(links(text).map(link));
    Some(Provenance { exposed_by: file.exposed_by, ..whole })
}

/// Code can't tell who wrote the words in a picture, so a result that has one exposes the conversation.
pub fn with_pictures(of_text: Option<Provenance>, tool: &str) -> Provenance {
    let mut provenance = of_text.unwrap_or(Provenance { author: Author::Model.into(), ..Provenance::default() });
    if provenance.exposed_by.is_empty() {
        provenance.exposed_by = format!("a picture in a result of {tool}");
    }
    provenance
}
