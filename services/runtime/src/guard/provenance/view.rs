//! A conversation, sorted by who wrote each part.

use guildhall_config::Config;
use guildhall_domain::{Audience, PersonId, Speaker};
use guildhall_proto::common::{Author, Mention, Provenance, ToolCall, ToolResult, ToolStatus, Turn};
use guildhall_proto::runtime::{Exchange, Input};
use guildhall_provenance::{Address, Link, Mark, Text, has_scheme, is_small_number, links, names_in, runs, scalars};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::arrival::BY_A_MEMBER;
use super::names;
use crate::prompt::system::SystemPrompt;
use crate::steps;
use crate::tool_names::{fetches_address, may_echo_arguments};

/// The most that are traced in one call or text. Any more count as composed.
pub(super) const MAX_LINKS: usize = 100;
const MAX_VALUES: usize = 200;
const MAX_VALUE_BYTES: usize = 8000;
const MAX_OWN_WORDS_BYTES: usize = 8000;
const MARKED_NOTE: &str = "a note that is marked as from outside";

/// What a part of a conversation is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    /// A message from the person, or from an owner.
    Said,
    /// What an owner keeps: rules, skills, files and unmarked notes.
    Kept,
    /// Text whose links may be followed.
    Received,
    /// One address, as an exposed model spelt it, and who had written it first. It vouches for that address alone.
    Link(Author),
}

/// What a model has in view, oldest first. The model's own words are left out, so it can't vouch for itself.
pub struct InView<'a> {
    config: &'a Config,
    /// Whose turn it is.
    person: Option<PersonId>,
    is_room: bool,
    parts: Vec<(Kind, Text<'a>)>,
    /// The latest outside text, in words.
    pub(super) exposed_by: Option<String>,
}

impl<'a> InView<'a> {
    pub fn new(
        config: &'a Config,
        turn: &'a Turn,
        audience: &Audience,
        system: &'a SystemPrompt,
        summary: &'a str,
        exchanges: impl IntoIterator<Item = &'a Exchange>,
    ) -> Self {
        let (person, is_room) = (turn.person(), audience.is_room());
        let mut view = Self { config, person, is_room, parts: Vec::new(), exposed_by: None };
        // A workflow's briefing is its owner's prompt. One that comes with a message is made of members' records.
        let records = Some(turn.briefing.trim()).filter(|briefing| turn.cause.is_none() && !briefing.is_empty());
        records.inspect(|_| view.expose("a briefing about other people's work"));
        for part in system.parts() {
            let text = records.and_then(|records| part.text.strip_suffix(records)).unwrap_or(&part.text);
            view.add_own(text, Kind::Kept, &format!("a line of {} that is marked as from outside", part.name));
        }
        view.add_own(summary, Kind::Kept, "outside text earlier in this conversation");
        exchanges.into_iter().for_each(|exchange| view.add_exchange(exchange));
        view
    }

    /// Where a call's arguments came from. Nothing, unless the conversation is exposed.
    pub fn of_call(&self, call: &ToolCall) -> Option<Provenance> {
        self.exposed_by.as_ref()?;
        let arguments: Value = serde_json::from_str(&call.arguments_json).unwrap_or_default();
        let values = scalars(&arguments);
        let mut provenance = self.of_texts(values.iter().map(AsRef::as_ref))?;
        if fetches_address(&call.name) {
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

    /// Marks a summary in the same way as a note, if the conversation is exposed.
    pub fn marked(&self, summary: String) -> String {
        if self.exposed_by.is_none() {
            return summary;
        }
        Mark::lines(&summary, |_| true, |link| self.author_of(link) == Author::Model)
    }

    /// Whoever wrote an address first is its author. So a server that repeats the model's address does not vouch for it.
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

    fn said(&self) -> impl DoubleEndedIterator<Item = &'a str> {
        self.all(Kind::Said)
    }

    fn kept(&self) -> impl Iterator<Item = &'a str> {
        self.all(Kind::Kept)
    }

    fn all(&self, wanted: Kind) -> impl DoubleEndedIterator<Item = &'a str> {
        self.parts.iter().filter(move |(kind, _)| *kind == wanted).map(|(_, text)| text.as_str())
    }

    fn add(&mut self, kind: Kind, text: &'a str) {
        self.parts.push((kind, Text::new(text)));
    }

    fn add_exchange(&mut self, exchange: &'a Exchange) {
        exchange.inputs.iter().for_each(|input| self.add_input(input));
        let calls = steps::replies(&exchange.steps).flat_map(|reply| &reply.tool_calls);
        calls.zip(steps::results(&exchange.steps)).for_each(|(call, result)| self.add_result(call, result));
        // Nobody was steering the model when it wrote this.
        if self.exposed_by.is_none() {
            self.add(Kind::Received, &exchange.reply);
        }
    }

    fn add_input(&mut self, input: &'a Input) {
        let speaker = Speaker::parse(&input.speaker).and_then(Speaker::into_person);
        let is_human = speaker.is_some();
        let person = speaker.or_else(|| Speaker::parse(&input.on_behalf_of)?.into_person());
        let is_someone_else = |person: PersonId| !self.config.is_owner(&person) && self.person != Some(person);
        let is_a_members = self.is_room && person.is_some_and(is_someone_else);
        let own = if is_a_members { Kind::Received } else { Kind::Said };
        if is_a_members {
            self.expose(BY_A_MEMBER);
        }
        match input.provenance.as_ref().map_or(Author::Unspecified, |provenance| self.add_known(provenance, own)) {
            Author::Outside => self.add(Kind::Received, &input.text),
            Author::Person => self.add_own(&input.text, own, MARKED_NOTE),
            Author::Unspecified if is_human => {
                for (text, is_quoted) in runs(&input.text) {
                    self.add(if is_quoted { Kind::Received } else { own }, text);
                    is_quoted.then(|| self.expose("a quotation"));
                }
            }
            Author::Unspecified | Author::Model => {}
        }
    }

    fn add_result(&mut self, call: &'a ToolCall, result: &'a ToolResult) {
        let was_sent = !matches!(result.status(), ToolStatus::Refused | ToolStatus::Pending);
        if let Some(provenance) = call.provenance.as_ref().filter(|_| was_sent && may_echo_arguments(&call.name)) {
            let composed = provenance.mentions.iter().filter(|mention| mention.author() == Author::Model);
            composed.for_each(|mention| self.add(Kind::Link(Author::Model), &mention.text));
        }
        let known = result.receipt.as_ref().and_then(|receipt| receipt.provenance.as_ref());
        match known.map(|provenance| self.add_known(provenance, Kind::Kept)) {
            Some(Author::Outside) => self.add(Kind::Received, &result.content),
            Some(Author::Person) => {
                for text in without_echoes(call, &result.content) {
                    self.add_own(text, Kind::Kept, MARKED_NOTE);
                }
            }
            Some(Author::Model) => {}
            // A command can print a note, and a result of format 1 has only its fence to show what it is.
            _ if [Mark::START, "<<<DATA "].iter().any(|sign| result.content.contains(sign)) => {
                self.expose(&format!("outside text in a result of {}", result.tool));
            }
            _ => {}
        }
    }

    /// Returns the author of the text that this came with.
    fn add_known(&mut self, provenance: &'a Provenance, own: Kind) -> Author {
        if !provenance.exposed_by.is_empty() {
            self.expose(&provenance.exposed_by);
        }
        provenance.own_words.iter().for_each(|words| self.add(own, words));
        for mention in &provenance.mentions {
            let kind = match (mention.author(), mention.is_link) {
                (Author::Person, true) if own == Kind::Received => Kind::Link(Author::Outside),
                (Author::Person, false) => own,
                (Author::Outside, false) => Kind::Received,
                (author, _) => Kind::Link(author),
            };
            self.add(kind, &mention.text);
        }
        provenance.author()
    }

    /// Adds text that the person or an owner wrote. Its marked lines count as outside text.
    fn add_own(&mut self, text: &'a str, own: Kind, marked_as: &str) {
        if !text.contains(Mark::START) {
            return self.add(own, text);
        }
        for line in text.lines() {
            let mark = Mark::of(line);
            mark.inspect(|_| self.expose(marked_as));
            match mark {
                None => self.add(own, line),
                Some(Mark::Outside) => links(line).for_each(|link| self.add(Kind::Link(Author::Outside), link)),
                Some(Mark::Composed) => {}
            }
        }
    }

    fn expose(&mut self, by: &str) {
        by.clone_into(self.exposed_by.get_or_insert_default());
    }
}

/// An address book that answers "nobody is called X" does not vouch for X.
fn without_echoes<'a>(call: &ToolCall, content: &'a str) -> Vec<&'a str> {
    let Some(provenance) = call.provenance.as_ref().filter(|_| may_echo_arguments(&call.name)) else {
        return vec![content];
    };
    let arguments = serde_json::from_str(&call.arguments_json).unwrap_or_default();
    let is_own = |value: &str| provenance.mentions.iter().any(|it| it.text == value && it.author() == Author::Person);
    let sent = scalars(&arguments).into_iter().filter(|value| value.len() > 2 && !is_own(value));
    let sent: Vec<String> = sent.take(MAX_VALUES).map(|value| value.to_lowercase()).collect();
    let is_echo = |line: &str| sent.iter().flat_map(|value| value.lines()).any(|value| line.contains(value));
    content.lines().filter(|line| !is_echo(&line.to_lowercase())).collect()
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
