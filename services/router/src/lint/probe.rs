//! Made-up messages.

use guildhall_config::{Config, EventSpec, Peer, PeerKind};
use guildhall_proto::common::Event;
use guildhall_proto::router::{Decision, Outcome, Step};
use serde_json::{Value, json};

use super::Finding;
use super::places::{ANY, OTHER, Place};
use crate::decide::{Bot, seats};
use crate::{Facts, Rules, answering, decide, made_up};

/// A made-up message, as one account receives it. At first it is a stranger's, and mentions nobody.
#[derive(Clone)]
pub(super) struct Probe(EventSpec);

impl Probe {
    pub fn new(place: &Place, account_id: &str) -> Self {
        let kind = match (place.is_direct, place.channel) {
            (true, _) => PeerKind::Direct,
            (_, "telegram") => PeerKind::Group,
            _ => PeerKind::Channel,
        };
        let given = |id: &String| Some(id.clone()).filter(|id| !id.is_empty());
        Self(EventSpec {
            channel: place.channel.to_owned(),
            account_id: account_id.to_owned(),
            peer: Peer { kind, id: place.peer.clone() },
            guild_id: given(&place.guild),
            team_id: given(&place.team),
            roles: place.role.iter().cloned().collect(),
            sender_id: if place.is_direct { place.peer.clone() } else { OTHER.to_owned() },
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
            // In private, the sender is the place.
            Sender::User(id) if self.0.peer.id == OTHER => {
                (self.0.peer.id, self.0.sender_id) = (id.clone(), id.clone())
            }
            Sender::User(_) => {}
        }
        self
    }

    pub fn event(&self) -> Event {
        made_up(&self.0)
    }

    pub fn decide(&self, rules: &Rules) -> Verdict {
        Verdict(decide(rules, &self.event(), &Facts::default()))
    }

    /// The people and roles that the receiving account lists for this place.
    pub fn listed_senders(&self, rules: &Rules) -> Vec<Sender> {
        let (config, event) = (rules.config(), self.event());
        let Some(bot) = Bot::find(config, &self.0.channel, &self.0.account_id) else { return Vec::new() };
        if self.0.peer.kind == PeerKind::Direct {
            return users(bot.allow_from(config).0).chain(owners_on(config, &self.0.channel)).collect();
        }
        let Some(seat) = seats(rules, &event, false).find(|seat| seat.room.bot.id() == bot.id()) else {
            return Vec::new();
        };
        let listed = match (seat.room.get(|entry| entry.users), bot) {
            (Some(listed), _) => listed,
            (None, Bot::Telegram(account)) => {
                account.settings.group_allow_from.as_deref().unwrap_or_else(|| bot.allow_from(config).0)
            }
            (None, _) => &[],
        };
        let roles = seat.room.get(|entry| entry.roles).unwrap_or_default().iter();
        users(listed).chain(roles.map(|role| Sender::Role(bare(role)))).collect()
    }

    /// This message from somebody whom the account hears; if there is nobody, why a stranger is not.
    pub fn heard(self, rules: &Rules) -> Result<Self, Box<(Self, Verdict)>> {
        let outcome = self.decide(rules);
        // Whoever asks can be paired.
        if outcome.is_heard() || outcome.0.reason == "pairing" {
            return Ok(self);
        }
        if matches!(outcome.0.reason.as_str(), "sender-not-allowed" | "dm-not-allowed")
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

fn users(entries: &[String]) -> impl Iterator<Item = Sender> {
    entries.iter().filter(|entry| *entry != ANY).map(|entry| Sender::User(bare(entry)))
}

fn owners_on(config: &Config, channel: &str) -> impl Iterator<Item = Sender> {
    let ids = config.owners.iter().filter_map(move |owner| owner.strip_prefix(channel)?.strip_prefix(':'));
    ids.map(|id| Sender::User(id.to_owned()))
}

/// An id without the `discord:` or `<@ >` that people paste with it.
fn bare(entry: &str) -> String {
    entry.rsplit(':').next().unwrap_or(entry).trim_matches([' ', '<', '@', '!', '&', '>']).to_owned()
}

/// What became of a made-up message.
pub(super) struct Verdict(pub Decision);

impl Verdict {
    /// Whether it passed admission, whoever then answers.
    pub fn is_heard(&self) -> bool {
        self.0.outcome() != Outcome::Drop || matches!(self.0.reason.as_str(), "no-mention" | "no-binding")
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
