//! A conversation, sorted by who wrote each part.

use guildhall_config::Config;
use guildhall_domain::tool::canonical_tool;
use guildhall_proto::common::{Author, Provenance, ToolCall, ToolResult, ToolStatus, Turn};
use guildhall_proto::runtime::{Exchange, Input};
use guildhall_provenance::{Mark, Text, links, scalars};

use super::MAX_VALUES;
use super::arrival::{BY_A_MEMBER, runs};
use crate::guard::steps;
use crate::prompt::system::{SystemPrompt, is_room};

const MARKED_NOTE: &str = "a note that is marked as from outside";

/// What a part of a conversation is.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A message from the person, or from an owner.
    Said,
    /// What an owner keeps: rules, skills, files and unmarked notes.
    Kept,
    /// Text whose links may be followed.
    Received,
    /// One address, as an exposed model spelt it, and who had written it first. It vouches for that address alone.
    Link(Author),
}

/// What a model has in view, oldest first. Its own words are no part, so it can't vouch for itself.
pub struct InView<'a> {
    config: &'a Config,
    turn: &'a Turn,
    pub(super) parts: Vec<(Kind, Text<'a>)>,
    /// The latest outside text, in words.
    pub(super) exposed_by: Option<String>,
}

impl<'a> InView<'a> {
    pub fn new(
        config: &'a Config,
        turn: &'a Turn,
        system: &'a SystemPrompt,
        summary: &'a str,
        exchanges: impl IntoIterator<Item = &'a Exchange>,
    ) -> Self {
        let mut view = Self { config, turn, parts: Vec::new(), exposed_by: None };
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

    pub(super) fn said(&self) -> impl DoubleEndedIterator<Item = &'a str> {
        self.all(Kind::Said)
    }

    pub(super) fn kept(&self) -> impl Iterator<Item = &'a str> {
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
        let is_human = !input.speaker.is_empty() && !input.speaker.starts_with("agent:");
        let person = if is_human { &input.speaker } else { &input.on_behalf_of };
        let is_a_members = is_room(self.turn)
            && !person.is_empty()
            && !self.config.is_owner(person)
            && self.turn.person().as_deref() != Some(person);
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
        if let Some(provenance) = call.provenance.as_ref().filter(|_| was_sent && may_repeat_its_arguments(call)) {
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

    /// Text that is the person's or an owner's, but for its marked lines.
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
    let Some(provenance) = call.provenance.as_ref().filter(|_| may_repeat_its_arguments(call)) else {
        return vec![content];
    };
    let arguments = serde_json::from_str(&call.arguments_json).unwrap_or_default();
    let is_own = |value: &str| provenance.mentions.iter().any(|it| it.text == value && it.author() == Author::Person);
    let sent = scalars(&arguments).into_iter().filter(|value| value.len() > 2 && !is_own(value));
    let sent: Vec<String> = sent.take(MAX_VALUES).map(|value| value.to_lowercase()).collect();
    let is_echo = |line: &str| sent.iter().flat_map(|value| value.lines()).any(|value| line.contains(value));
    content.lines().filter(|line| !is_echo(&line.to_lowercase())).collect()
}

/// A file keeps its own mark, and a search engine lists only pages that exist.
fn may_repeat_its_arguments(call: &ToolCall) -> bool {
    let tool = canonical_tool(&call.name);
    tool == "web_fetch" || tool.contains("__")
}
