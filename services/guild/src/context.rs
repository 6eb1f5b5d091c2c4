//! What stays fixed during one piece of work.

use std::sync::Arc;

use guildhall_config::guild::CreatorGuild;
use guildhall_domain::PersonId;
use guildhall_proto::common::Event;
use guildhall_store::Snapshot;
use guildhall_text::Language;
use jiff::ZonedDateTime;

use crate::rules::Actor;
use crate::wording::{Phrase, Wording};

pub struct Context {
    pub snapshot: Arc<Snapshot>,
    pub rules: CreatorGuild,
    pub wording: Arc<Wording>,
    pub now: ZonedDateTime,
    /// The language of the person who is being answered.
    pub language: Language,
    /// The language of notices to the owners.
    pub team_language: Language,
}

impl Context {
    pub fn new(snapshot: Arc<Snapshot>, rules: CreatorGuild, wording: Arc<Wording>, now: ZonedDateTime) -> Self {
        let language = rules.language.unwrap_or_else(|| snapshot.config().language_for(None));
        Self { snapshot, rules, wording, now, language, team_language: language }
    }

    /// The context for answering a message. One that is written in Korean is answered in Korean, whatever the config says.
    pub fn answering(self, event: &Event) -> Self {
        let chosen = Language::of_message(&event.text).or(self.rules.language);
        let language = chosen.unwrap_or_else(|| self.snapshot.config().language_for(event.sender.as_ref()));
        Self { language, ..self }
    }

    pub fn say(&self, phrase: impl Into<Phrase>) -> String {
        self.wording.render(self.language, phrase)
    }

    pub fn sender_of(&self, event: &Event) -> Actor {
        if event.is_from_bot() { Actor::Bot(event.person()) } else { self.person(event.person()) }
    }

    pub fn person(&self, account: PersonId) -> Actor {
        Actor::Person { is_owner: self.snapshot.config().is_owner(&account), account }
    }
}
