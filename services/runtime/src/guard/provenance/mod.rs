//! Who wrote what a model has in view, and so where each address and name that it writes came from.
//!
//! A conversation is exposed while it holds text that neither its person nor an owner wrote. The runtime only states
//! the facts, beside each call in the journal. The tool service judges them.

mod arrival;
mod names;
#[cfg(test)]
mod tests;
mod view;

use guildhall_proto::common::{Author, Mention, Provenance, ToolCall};
use guildhall_provenance::{Link, Mark, has_scheme, is_small_number, links, scalars};
use percent_encoding::percent_decode_str;
use serde_json::Value;

pub use self::arrival::{has_quoted_lines, inherit, of_turn, quotations};
pub use self::view::InView;
use self::view::Part;

/// Of one call or text. Any more count as composed.
const MAX_LINKS: usize = 100;
const MAX_VALUES: usize = 200;
const MAX_VALUE_BYTES: usize = 8000;
const MAX_OWN_WORDS_BYTES: usize = 8000;

impl InView<'_> {
    /// Where a call's arguments came from. Nothing, unless the conversation is exposed.
    pub fn of_call(&self, call: &ToolCall) -> Option<Provenance> {
        self.exposed_by.as_ref()?;
        let arguments: Value = serde_json::from_str(&call.arguments_json).unwrap_or_default();
        let values = scalars(&arguments);
        let mut provenance = self.of_texts(values.iter().map(AsRef::as_ref))?;
        let short = values.iter().filter(|value| value.len() <= MAX_VALUE_BYTES).take(MAX_VALUES);
        let own = short.filter(|value| !has_scheme(value) && self.is_own(value));
        let own = own.map(|text| Mention { text: text.to_string(), author: Author::Person.into(), is_link: false });
        provenance.mentions.extend(own);
        Some(provenance)
    }

    /// Where the links in what the model wrote came from. Nothing, unless the conversation is exposed.
    pub fn of_texts<'t>(&self, texts: impl IntoIterator<Item = &'t str>) -> Option<Provenance> {
        let exposed_by = self.exposed_by.clone()?;
        let mut mentions: Vec<Mention> = Vec::new();
        for link in texts.into_iter().flat_map(addresses) {
            if mentions.iter().any(|known| known.text == link) {
                continue;
            }
            let is_too_much = mentions.len() == MAX_LINKS || link.len() > MAX_VALUE_BYTES;
            let (text, author) = if is_too_much { ("", Author::Model) } else { (link, self.author_of(link)) };
            mentions.push(Mention { text: text.to_owned(), author: author.into(), is_link: true });
            if is_too_much {
                break;
            }
        }
        Some(Provenance { exposed_by, mentions, ..Provenance::default() })
    }

    /// Adds the person's latest messages, for work that goes on where they are not in view.
    pub fn with_own_words(&self, provenance: Provenance) -> Provenance {
        let mut room = MAX_OWN_WORDS_BYTES;
        let fitting = self.said().rev().filter(|said| room.checked_sub(said.len()).map(|left| room = left).is_some());
        Provenance { own_words: fitting.map(str::to_owned).collect(), ..provenance }
    }

    /// A summary, marked as a note is if the conversation is exposed.
    pub fn marked(&self, summary: String) -> String {
        if self.exposed_by.is_none() {
            return summary;
        }
        Mark::lines(&summary, |line| {
            let is_composed = links(line).any(|link| self.author_of(link) == Author::Model);
            Some(if is_composed { Mark::Composed } else { Mark::Outside })
        })
    }

    /// The first to write an address is its author, so that a server which repeats the model's own does not vouch for it.
    fn author_of(&self, written: &str) -> Author {
        // `main.rs` and `example.com` can't be told apart, and neither has room for a secret.
        if written.matches('.').count() == 1 && !written.contains(['/', '?', ':', '@', '#']) {
            return if self.is_own(written) { Author::Person } else { Author::Outside };
        }
        let Some(link) = Link::parse(written) else { return Author::Model };
        if self.said().chain(self.kept()).any(|text| link.stands_in(text)) {
            return Author::Person;
        }
        let first = self.parts.iter().find_map(|part| match part {
            Part::Received(text) if link.stands_in(text) => Some(Author::Outside),
            Part::Composed(sent) if may_echo(sent, &link) => Some(Author::Model),
            _ => None,
        });
        first.unwrap_or(Author::Model)
    }

    fn is_own(&self, value: &str) -> bool {
        let is_said = self.said().any(|said| names::has_number(said, value));
        // The owner's files are full of numbers that mean something else.
        if is_said || is_small_number(value) {
            return is_said;
        }
        let stands = |name: &str| {
            let lower = name.to_lowercase();
            self.kept().any(|text| names::stands_in(text, name) || lower != name && names::stands_in(text, &lower))
                || self.said().any(|said| names::stands_in(&said.to_lowercase(), &lower))
        };
        stands(value) || names::mail_addresses(value).is_some_and(|addresses| addresses.into_iter().all(stands))
    }
}

/// A value that is an address is taken whole, as a tool would take it, whatever a reader would make of its end.
fn addresses(text: &str) -> impl Iterator<Item = &str> {
    let is_whole = has_scheme(text) && !text.contains(char::is_whitespace);
    is_whole.then_some(text).into_iter().chain(links(if is_whole { "" } else { text }))
}

/// Whether a server that was sent one address could have taken another from it.
fn may_echo(sent: &str, link: &Link) -> bool {
    let holds_host = |rest: &str| percent_decode_str(rest).decode_utf8_lossy().to_lowercase().contains(&link.host);
    Link::parse(sent).is_some_and(|sent| sent == *link || sent.host != link.host && holds_host(&sent.rest))
}
