//! Judging a call by where its destination came from, and saying who wrote its result.
//!
//! An agent that has outside text in view works freely inside its audience. What leaves the audience must go where
//! its person or an owner said, or, for a fetch, to an address that was received whole.

mod destinations;
pub mod marks;

use guildhall_proto::common::{Author, Mention, Provenance, ToolStatus};
use guildhall_provenance::names_in;

pub use self::destinations::{Destination, Doubt, doubt};
use crate::call::Call;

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

/// What a call's result is made of. The default is code's own words.
#[derive(Debug, Default)]
pub struct Source {
    /// The outside text that it brings in, in words.
    pub outside: Option<String>,
    /// The files that it shows.
    pub files: Vec<String>,
    /// Whether it shows them as they are. What a model or a command has retold vouches for no address.
    pub is_verbatim: bool,
}

impl Source {
    pub fn outside(what: impl Into<String>) -> Self {
        Self { outside: Some(what.into()), files: Vec::new(), is_verbatim: true }
    }

    pub fn files(files: impl IntoIterator<Item = String>) -> Self {
        Self { outside: None, files: files.into_iter().collect(), is_verbatim: true }
    }

    pub fn retold(self) -> Self {
        Self { is_verbatim: false, ..self }
    }

    /// Who wrote a result that is made of this. An error may quote the call, and so vouches for nothing.
    pub async fn provenance(&self, call: &Call, status: ToolStatus) -> Option<Provenance> {
        let attachment = || self.files.iter().any(|name| is_attachment(name)).then(|| "an attachment".to_owned());
        let is_verbatim = self.is_verbatim && status == ToolStatus::Ok;
        let (exposed_by, author) = match (marks::of(call, &self.files).await, self.outside.clone().or_else(attachment))
        {
            (Some(mark), _) => return Some(mark),
            (None, Some(what)) => (what, if is_verbatim { Author::Outside } else { Author::Model }),
            (None, None) if is_verbatim => (String::new(), Author::Person),
            (None, None) => return None,
        };
        Some(Provenance { exposed_by, author: author.into(), ..Provenance::default() })
    }
}
