//! Made-up messages.

use guildhall_config::{BotAccount, Config, EventSpec, Peer, PeerKind, WILDCARD};
use guildhall_domain::Reason;
use guildhall_proto::common::Event;
use guildhall_proto::router::{Decision, Outcome, Step};
use serde_json::{Value, json};

use super::Finding;
use super::locations::{Location, OTHER};
use crate::decide::candidates;
use crate::{Facts, Rules, answering, decide};

/// A made-up message, as one account receives it. At first it is a stranger's, and mentions nobody.
#[derive(Clone)]
pub(super) struct Probe(EventSpec);

impl Probe {
    pub fn new(location: &Location, account_id: &str) -> Self {
        let kind = if location.is_direct { PeerKind::Direct } else { location.platform.room_kind };
        let given = |id: &String| Some(id.clone()).filter(|id| !id.is_empty());
        Self(EventSpec {
            channel: location.platform.name.to_owned(),
            account_id: account_id.to_owned(),
            peer: Peer { kind, id: location.peer.clone() },
            guild_id: given(&location.server),
            team_id: given(&location.workspace),
            roles: location.role.iter().cloned().collect(),
            sender_id: if location.is_direct { location.peer.clone() } else { OTHER.to_owned() },
            // Any word might be an agent's name.
            text: "...".to_owned(),
            ..EventSpec::default()
        })
    }

    pub fn mentioning(mut self) -> Self {
        self.0.mentions = vec![self.0.account_id.clone()];
        self
    }

    pub fn through(mut self, account_id: &str) -> Self {
        account_id.clone_into(&mut self.0.account_id);
        self
    }

    pub fn by_bot(mut self) -> Self {
        self.0.sender_is_bot = true;
        self
    }

    pub fn by(mut self, sender: &Sender) -> Self {
        match sender {
            Sender::Role(role) => self.0.roles.push(role.clone()),
            Sender::User(id) if self.0.peer.kind != PeerKind::Direct => self.0.sender_id.clone_from(id),
            // In private, the sender is also the peer.
            Sender::User(id) if self.0.peer.id == OTHER => {
                (self.0.peer.id, self.0.sender_id) = (id.clone(), id.clone())
            }
            Sender::User(_) => {}
        }
        self
    }

    pub fn event(&self) -> Event {
        self.0.event()
    }

    pub fn decide(&self, rules: &Rules) -> ProbeResult {
        ProbeResult(decide(rules, &self.event(), &Facts::default()))
    }

    /// The people and roles that the receiving account lists for this location.
    pub fn listed_senders(&self, rules: &Rules) -> Vec<Sender> {
        let (config, event) = (rules.config(), self.event());
        let Some(bot) = config.channels.account(&self.0.channel, &self.0.account_id) else { return Vec::new() };
        if self.0.peer.kind == PeerKind::Direct {
            return users(bot, &bot.common.allow_from).chain(owners_on(config, &self.0.channel)).collect();
        }
        let Some(candidate) =
            candidates(rules, &event, false).find(|candidate| candidate.room.bot.id == bot.id.as_str())
        else {
            return Vec::new();
        };
        let in_any_room =
            bot.platform.account_senders_key.map(|_| bot.room_senders.as_deref().unwrap_or(&bot.common.allow_from));
        let listed = candidate.room.users().or(in_any_room).unwrap_or_default();
        let roles = candidate.room.roles().unwrap_or_default().iter();
        users(bot, listed).chain(roles.map(|role| Sender::Role(bot.platform.listed_id(role).to_owned()))).collect()
    }

    /// This message from a sender whom the account hears. If it hears nobody, the error says why a stranger is refused.
    pub fn heard(self, rules: &Rules) -> Result<Self, Box<(Self, ProbeResult)>> {
        let outcome = self.decide(rules);
        // A stranger who gets a pairing code can be heard later.
        if outcome.is_heard() || outcome.reason() == Some(Reason::Pairing) {
            return Ok(self);
        }
        if matches!(outcome.reason(), Some(Reason::SenderNotAllowed | Reason::DmNotAllowed))
            && let Some(sender) = self.listed_senders(rules).first()
            && let listed = self.clone().by(sender)
            && listed.decide(rules).is_heard()
        {
            return Ok(listed);
        }
        Err(Box::new((self, outcome)))
    }

    /// The finding, with this message as its example.
    pub fn shows(&self, finding: Finding) -> Finding {
        let EventSpec { channel, account_id, peer, guild_id, team_id, roles, sender_id, text, mentions, .. } = &self.0;
        let mut example = json!({
            "channel": channel, "accountId": account_id, "peer": { "kind": peer.kind.as_str(), "id": peer.id },
            "guildId": guild_id, "teamId": team_id, "roles": roles, "senderId": sender_id, "text": text, "mentions": mentions,
        });
        if let Value::Object(fields) = &mut example {
            fields.retain(|_, field| !field.is_null() && *field != json!([]));
        }
        Finding { example: Some(example), ..finding }
    }
}

/// Somebody whom a config names.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(super) enum Sender {
    User(String),
    Role(String),
}

fn users(bot: &BotAccount, entries: &[String]) -> impl Iterator<Item = Sender> {
    let ids = entries.iter().filter(|entry| *entry != WILDCARD).map(|entry| bot.platform.listed_id(entry));
    ids.map(|id| Sender::User(id.to_owned()))
}

fn owners_on(config: &Config, channel: &str) -> impl Iterator<Item = Sender> {
    let ids = config.owners.iter().filter_map(move |owner| owner.strip_prefix(channel)?.strip_prefix(':'));
    ids.map(|id| Sender::User(id.to_owned()))
}

/// What became of a made-up message.
pub(super) struct ProbeResult(pub Decision);

impl ProbeResult {
    pub fn reason(&self) -> Option<Reason> {
        self.0.known_reason()
    }

    /// Whether it passed admission, whoever then answers.
    pub fn is_heard(&self) -> bool {
        self.0.outcome() != Outcome::Drop || matches!(self.reason(), Some(Reason::NoMention | Reason::NoBinding))
    }

    /// The step that decided.
    pub fn last_step(&self) -> Step {
        self.0.steps.last().cloned().unwrap_or_default()
    }

    pub fn in_words(&self) -> String {
        match (answering(&self.0).collect::<Vec<_>>().as_slice(), self.0.outcome()) {
            ([], Outcome::Drop) => format!("dropped ({})", self.0.reason),
            ([], Outcome::Workflow) => "handled by code".to_owned(),
            ([], _) => "kept as context".to_owned(),
            (agents, _) => format!("{} answers", agents.join(", ")),
        }
    }
}
