//! Who wrote what a model has in view, and so where each address and name that it writes came from.
//!
//! A conversation is exposed while it holds text that neither its person nor an owner wrote. The runtime only states
//! the facts, beside each call in the journal. The tool service judges them.

mod arrival;
mod names;
#[cfg(test)]
mod tests;
mod view;

use guildhall_domain::tool::canonical_tool;
use guildhall_proto::common::{Author, Mention, Provenance, ToolCall};
use guildhall_provenance::{Address, Link, Mark, Text, has_scheme, is_small_number, links, names_in, scalars};
use percent_encoding::percent_decode_str;
use serde_json::Value;

pub use self::arrival::{has_quoted_lines, inherit, of_turn, quotations};
pub use self::view::InView;
use self::view::Kind;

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
        if canonical_tool(&call.name) == "web_fetch" {
            // It never sends a fragment.
            for mention in provenance.mentions.iter_mut().filter(|mention| mention.author() == Author::Model) {
                let sent = mention.text.split_once('#').map(|(sent, _)| self.author_of(sent));
                mention.set_author(sent.unwrap_or(Author::Model));
            }
        }
        let short = values.iter().map(AsRef::as_ref).filter(|value: &&str| value.len() <= MAX_VALUE_BYTES);
        let names = short.flat_map(names_in).take(MAX_VALUES);
        let own = names.filter(|name| !has_scheme(name) && self.is_own(name));
        let own = own.map(|text| Mention { text: text.to_owned(), author: Author::Person.into(), is_link: false });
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
        Mark::lines(&summary, |_| true, |link| self.author_of(link) == Author::Model)
    }

    /// The first to write an address is its author, so that a server which repeats the model's own does not vouch for it.
    fn author_of(&self, written: &str) -> Author {
        // `main.rs` and `example.com` can't be told apart, and neither has room for a secret.
        if written.matches('.').count() == 1 && !written.contains(['/', '?', ':', '@', '#']) {
            return if self.is_own(written) { Author::Person } else { Author::Outside };
        }
        let (address, link) = (Address::new(written), Link::parse(written));
        let says = |(kind, text): &(Kind, Text)| match kind {
            Kind::Said | Kind::Kept => address.stands_in(text).then_some(Author::Person),
            Kind::Received => address.stands_in(text).then_some(Author::Outside),
            Kind::Link(Author::Model) => may_echo(text, &address, link.as_ref()).then_some(Author::Model),
            Kind::Link(author) => (link.is_some() && Link::parse(text.as_str()) == link).then_some(*author),
        };
        let is_own = |(kind, _): &&(Kind, Text)| matches!(kind, Kind::Said | Kind::Kept | Kind::Link(Author::Person));
        let first = self.parts.iter().filter(is_own).chain(self.parts.iter().filter(|it| !is_own(it))).find_map(says);
        first.unwrap_or(Author::Model)
    }

    fn is_own(&self, value: &str) -> bool {
        let is_said = self.said().any(|said| names::has_number(said, value));
        // The owner's files are full of numbers that mean something else.
        if is_said || is_small_number(value) {
            return is_said;
        }
        let lower = value.to_lowercase();
        self.kept().any(|text| names::stands_in(text, value) || lower != value && names::stands_in(text, &lower))
            || self.said().any(|said| names::stands_in(&said.to_lowercase(), &lower))
    }
}

/// A value that is an address is taken whole, as a tool would take it, whatever a reader would make of its end.
fn addresses(text: &str) -> impl Iterator<Item = &str> {
    let is_whole = has_scheme(text) && !text.contains(char::is_whitespace);
    is_whole.then_some(text).into_iter().chain(links(if is_whole { "" } else { text }))
}

/// Whether a server that was sent one address could have taken another from it.
fn may_echo(sent: &Text, address: &Address, link: Option<&Link>) -> bool {
    let holds_host = |(sent, link): (Link, &Link)| {
        sent.host != link.host && percent_decode_str(&sent.rest).decode_utf8_lossy().to_lowercase().contains(&link.host)
    };
    address.stands_in(sent) || Link::parse(sent.as_str()).zip(link).is_some_and(holds_host)
}
