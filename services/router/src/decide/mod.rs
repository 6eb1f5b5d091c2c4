//! What happens to a message. One pure function serves routing, `explain`, lint and the route tests.

mod admission;
mod bindings;
mod commands;
mod content;
mod event;
mod limits;
mod mentions;
mod responders;
mod rooms;
mod rules;
mod sessions;
mod steps;
mod table;
#[cfg(test)]
pub(crate) mod tests;

use guildhall_config::{BotAccount, Descriptor, nearest};
use guildhall_domain::{AccountId, AgentId, Reason, TurnId};
use guildhall_proto::common::{Event, Peer};
use guildhall_proto::router::{Assignment, Decision, Outcome};

pub(crate) use self::{
    admission::hears_room,
    commands::{ChatCommand, Handler},
    event::{PLACEHOLDER_OWNER, is_from_owner, through_account},
    mentions::{Folded, Patterns},
    responders::{Candidate, candidate_for, candidates},
    sessions::{audience, private_key, room_key},
    steps::step,
};
use self::{
    rooms::Room,
    steps::{Refused, Steps},
};
pub use self::{rules::Rules, table::routes};
use crate::applications;

/// What a decision needs beyond the config and the message. The default is for a made-up message.
#[derive(Debug, Clone, Default)]
pub struct Facts {
    /// Whether the gateway has said which bots are absent. Then a bot that does not list the room can still be named.
    pub live: bool,
    /// Whether the sender's pairing code was approved for this account.
    pub paired: bool,
    /// The application that has claimed the message, if it knows the sender.
    pub recognized_by: Option<&'static str>,
    /// The sender's messages in the present rate window.
    pub recent_messages: u32,
    /// Outside bots' messages answered here since a person last spoke.
    pub bot_streak: u32,
    /// Whether the inbox of a session that would answer is full.
    pub inbox_full: bool,
    /// Whether an earlier version of the message is stored.
    pub is_known: bool,
    /// The agents that have a turn in this room or thread. It is read only for `/stop`.
    pub busy_agents: Vec<AgentId>,
}

/// What the router does to carry a decision out.
pub(crate) enum Action {
    /// Nothing. Another account's copy may still be admitted.
    Drop,
    OfferPairing,
    Remember,
    /// It was read as part of another message, so no other copy may start anything.
    Absorb,
    /// Admitted, and stopped by a limit or a command's own rule.
    Refuse,
    Answer(Option<ChatCommand>),
    Command(ChatCommand),
    /// The application of this name takes it.
    Claimed(&'static str),
}

pub(crate) struct Plan {
    pub decision: Decision,
    pub action: Action,
    pub reason: Reason,
    /// The accounts whose agents may have the message as room history.
    pub heard_by: Vec<AccountId>,
    /// The thread that is opened for the answer.
    pub new_thread: Option<Peer>,
    /// The length of the rate window that the message counts in.
    pub rate_window_seconds: Option<u32>,
}

pub fn decide(rules: &Rules, event: &Event, facts: &Facts) -> Decision {
    plan(rules, event, facts).decision
}

/// The agents that get a turn.
pub fn answering(decision: &Decision) -> impl Iterator<Item = &str> {
    let assignments = decision.answering().iter();
    assignments.map(|assignment| assignment.agent_id.as_str())
}

pub(crate) fn plan(rules: &Rules, event: &Event, facts: &Facts) -> Plan {
    let mut planner = Planner {
        rules,
        event,
        facts,
        command: ChatCommand::of(event),
        steps: Steps::recording(rules.document()),
        assignments: Vec::new(),
        heard_by: Vec::new(),
        new_thread: None,
        rate_window_seconds: None,
    };
    let planned = if event.is_api_call() { planner.api_call() } else { planner.platform_message() };
    let Planner { steps, mut assignments, heard_by, mut new_thread, rate_window_seconds, .. } = planner;
    let (action, reason) = planned.unwrap_or_else(|Refused(reason)| {
        assignments.clear();
        new_thread = None;
        let action = match reason {
            Reason::Pairing => Action::OfferPairing,
            Reason::Piece => Action::Absorb,
            Reason::NoMention if !heard_by.is_empty() => Action::Remember,
            // An API caller is told at once, and may try again under the same id.
            Reason::InboxFull if event.is_api_call() => Action::Drop,
            Reason::RateLimit | Reason::BotLoop | Reason::InboxFull | Reason::NotOwner => Action::Refuse,
            _ => Action::Drop,
        };
        (action, reason)
    });
    let outcome = match action {
        Action::Drop | Action::OfferPairing | Action::Refuse => Outcome::Drop,
        Action::Remember | Action::Absorb => Outcome::Context,
        Action::Answer(_) => Outcome::Answer,
        Action::Command(_) | Action::Claimed(_) => Outcome::Workflow,
    };
    let decision = Decision {
        outcome: outcome.into(),
        assignments,
        reason: reason.to_string(),
        steps: steps.list,
        fix: steps.fix,
        config_version: rules.version,
        reply: String::new(),
    };
    Plan { decision, action, reason, heard_by, new_thread, rate_window_seconds }
}

type Planned = Result<(Action, Reason), Refused>;

struct Planner<'a> {
    rules: &'a Rules,
    event: &'a Event,
    facts: &'a Facts,
    command: Option<ChatCommand>,
    steps: Steps<'a>,
    assignments: Vec<Assignment>,
    heard_by: Vec<AccountId>,
    new_thread: Option<Peer>,
    rate_window_seconds: Option<u32>,
}

impl Planner<'_> {
    fn api_call(&mut self) -> Planned {
        let config = self.rules.config();
        let name = self.event.api.as_ref().map_or("", |api| &api.agent_id);
        let Some(agent) = (if name.is_empty() { config.default_agent() } else { config.agent(name) }) else {
            return Err(self.steps.refuse("binding", Reason::UnknownAgent, || {
                let ids: Vec<&str> = config.agents.list.iter().map(|agent| agent.id.as_str()).collect();
                let hint = nearest(name, &ids).map(|id| format!("did you mean {id:?}? ")).unwrap_or_default();
                let fix = match ids.is_empty() {
                    true => "add an agent to agents.list".to_owned(),
                    false => format!("{hint}The agents are: {}", ids.join(", ")),
                };
                ("agents.list".to_owned(), format!("there is no agent {name:?}"), fix)
            }));
        };
        if let Some(command) = self.command.take_if(|command| command.handler != Handler::Session) {
            return self.command_for_code(command);
        }
        self.steps.pass("binding", || (config.agent_path(&agent.id), "the caller named this agent".to_owned()));
        self.assign(&agent.id, None);
        self.answer(None, Reason::Api)
    }

    fn platform_message(&mut self) -> Planned {
        let (rules, event) = (self.rules, self.event);
        let config = rules.config();
        let bot = admission::receiver(config, event, &mut self.steps)?;
        content::check(event, self.facts, &mut self.steps)?;
        let for_code = self.command.take_if(|command| command.handler != Handler::Session);
        let claim = applications::claim(config, event);
        // An owner's command is heard anywhere: `/why` is needed most where nothing else is.
        if let Some(command) = for_code.clone().filter(|_| is_from_owner(config, event) && claim.is_none()) {
            return self.command_for_code(command);
        }
        let room = admission::admit(config, bot, event, self.facts, &mut self.steps)?;
        if let Some((application, claim)) = claim {
            self.check_rate(bot)?;
            self.steps.pass(claim.rule, || (claim.config_path, claim.detail));
            self.assign(application.agent(), Some(&room));
            return Ok((Action::Claimed(application.name()), Reason::Claimed(claim.reason)));
        }
        if let Some(command) = for_code {
            self.check_rate(bot)?;
            return self.command_for_code(command);
        }
        if !event.is_direct() {
            return self.room_message(&room);
        }
        let bound = rules.bind(bot, event, &mut self.steps)?;
        self.assign(bound.agent_id, Some(&room));
        self.answer(Some(bot), Reason::Direct)
    }

    /// The first admitted copy decides for every account.
    fn room_message(&mut self, room: &Room) -> Planned {
        let (rules, event) = (self.rules, self.event);
        let candidates = responders::admitting(rules, event, self.facts);
        let bots = candidates.iter().map(|candidate| candidate.room.bot);
        self.heard_by = bots.filter(|bot| rules.config().history_limit(bot) > 0).map(|bot| bot.id.clone()).collect();
        let responders = responders::choose(rules, event, self.facts, &candidates, self.command.is_some());
        let Some(first) = responders.first() else {
            return Err(responders::explain_silence(rules, room, event, &mut self.steps));
        };
        if first.candidate.room.opens_threads() && event.parent_id().is_none() && self.command.is_none() {
            self.new_thread = thread_on(event);
        }
        for responder in &responders {
            let bot = responder.candidate.room.bot;
            if bot.id != event.account_id {
                admission::admit(rules.config(), bot, event, self.facts, &mut self.steps)?;
            }
            responder.explain(rules, event, &mut self.steps);
            self.assign(responder.agent_id, Some(&responder.candidate.room));
        }
        self.answer(Some(first.candidate.room.bot), first.reason())
    }

    fn answer(&mut self, bot: Option<&BotAccount>, reason: Reason) -> Planned {
        let config = self.rules.config();
        if let Some(command) = self.command.clone() {
            self.check_owner(&command)?;
        }
        let is_stop = self.command.as_ref().is_some_and(ChatCommand::is_stop);
        if let Some(bot) = bot.filter(|_| !is_stop) {
            self.check_rate(bot)?;
        }
        limits::check_bot_loop(config, self.event, self.facts, &mut self.steps)?;
        limits::check_inbox(config, self.facts, &mut self.steps)?;
        for assignment in self.assignments.iter_mut().filter(|_| !self.event.message_id.is_empty()) {
            assignment.turn_id = TurnId::of_message(&self.event.message_id, &assignment.agent_id).into();
        }
        let reason = if self.command.is_some() { Reason::Command } else { reason };
        Ok((Action::Answer(self.command.take()), reason))
    }

    fn check_owner(&mut self, command: &ChatCommand) -> Result<(), Refused> {
        let name = command.name;
        if command.is_for_owners() && !is_from_owner(self.rules.config(), self.event) {
            let (detail, fix) =
                (format!("only an owner can use /{name}"), format!("add {:?} to owners", self.event.person().as_str()));
            return Err(self.steps.refuse("command", Reason::NotOwner, || ("owners".to_owned(), detail, fix)));
        }
        Ok(())
    }

    fn command_for_code(&mut self, command: ChatCommand) -> Planned {
        self.check_owner(&command)?;
        let name = command.name;
        let path = if command.is_for_owners() { "owners" } else { "" };
        self.steps.pass("command", || (path.to_owned(), format!("/{name} needs no agent")));
        Ok((Action::Command(command), Reason::Command))
    }

    fn check_rate(&mut self, bot: &BotAccount) -> Result<(), Refused> {
        self.rate_window_seconds = limits::check_rate(bot, self.event, self.facts, &mut self.steps)?;
        Ok(())
    }

    fn assign(&mut self, agent_id: &str, room: Option<&Room>) {
        let (config, event) = (self.rules.config(), self.event);
        let session_key = match self.new_thread.as_ref().or(event.peer.as_ref()) {
            Some(conversation) if !event.is_direct() => room_key(agent_id, &event.channel, conversation),
            _ => private_key(config, agent_id, event),
        };
        self.assignments.push(Assignment {
            agent_id: agent_id.to_owned(),
            session_key: session_key.into(),
            audience: audience(config, event).to_string(),
            account_id: room.map(|room| room.bot.id.to_string()).unwrap_or_default(),
            turn_id: String::new(),
            room_config_path: room.map(Room::config_path).unwrap_or_default(),
        });
    }
}

/// A new thread gets the id of the message that it is opened on, so the answer's session is known before it exists.
fn thread_on(event: &Event) -> Option<Peer> {
    let is_posted = event.reply_address.as_ref().is_some_and(|address| !address.reply_to_id.is_empty());
    let message = event.id();
    let id = Descriptor::rules_of(&event.channel)?.thread_peer_id(event.peer_id(), message.local_id());
    Some(Peer { id, ..event.peer.clone()? }).filter(|_| is_posted && !message.local_id().is_empty())
}
