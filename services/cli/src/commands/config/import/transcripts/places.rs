//! Whose a conversation is. Where the files don't say for certain, it is nobody's, and is left behind.

use std::collections::BTreeSet;

use guildhall_config::{Config, Descriptor, DmPolicy, PeerKind as RoomKind, WILDCARD};
use guildhall_domain::{Audience, PersonId, Platform};
use guildhall_proto::common::{ApiRequest, Event, Peer, PeerKind, Sender};
use guildhall_router::{Facts, Rules, answering, decide};
use serde_json::Value;

use super::Origin;
use super::index::{Index, Key, last};
use super::message::{Kind, Message};
use crate::commands::config::import::convert::{in_own_case, person_id};
use crate::commands::config::import::owner::one_person;

/// The sender ids of OpenClaw's own web page and terminal.
const OPERATORS: [&str; 6] = ["openclaw-control-ui", "openclaw-tui", "gateway-client", "webchat-ui", "webchat", "cli"];

pub struct Places<'a> {
    config: &'a Config,
    rules: Rules,
    /// The people who were let write in private.
    admitted: BTreeSet<PersonId>,
    /// Whether anybody else could: a bot was open to all, or was on a platform that we don't read.
    admits_others: bool,
    /// The source's platforms.
    channels: Vec<&'a str>,
}

impl<'a> Places<'a> {
    pub fn new(origin: &'a Origin<'a>) -> Self {
        let config = &origin.with_owners;
        let sections = origin.source.config.get("channels").and_then(Value::as_object).into_iter().flatten();
        let channels: Vec<&str> = sections.map(|(name, _)| name.as_str()).filter(|name| *name != "defaults").collect();
        let mut admits_others = channels.iter().any(|name| Descriptor::of(name).is_none());
        let paired = origin.pairings.iter().filter_map(|it| Some(PersonId::new(&it.channel, &it.sender.as_ref()?.id)));
        let mut admitted: BTreeSet<PersonId> = paired.collect();
        for bot in config.channels.accounts().iter().filter(|bot| bot.common.dm_policy != DmPolicy::Disabled) {
            for entry in &bot.common.allow_from {
                let id = person_id(bot.platform, entry).filter(|_| entry != WILDCARD);
                admits_others |= id.is_none();
                admitted.extend(id.map(|id| PersonId::new(bot.platform.name, &id)));
            }
        }
        Self { config, rules: Rules::new(origin.document), admitted, admits_others, channels }
    }

    /// The room or thread that a key names. `parent_file` is from the session's own file.
    pub fn room(
        &self,
        index: &Index,
        key: &Key,
        entry: &Value,
        parent_file: Option<&str>,
    ) -> Result<Event, &'static str> {
        let Key::Room { channel, id, mut thread } = *key else { return Err("they are not in a room") };
        let platform = Descriptor::of(channel).ok_or("their platform is not supported")?;
        if !platform.has_rooms() {
            return Err("their platform has private chats only here");
        }
        let mut room = id;
        // A thread's audience is its room's, and such a thread's key does not name the room.
        if platform.threads_are_rooms && thread.is_none() && last(entry, "threadId").as_deref() == Some(id) {
            let parent = entry["parentSessionKey"].as_str().or_else(|| index.key_of(parent_file?));
            let Some(Key::Room { id: parent, .. }) = parent.map(|parent| Key::parse(parent, "")) else {
                return Err("they are threads, and nothing says of which channel");
            };
            (room, thread) = (parent, Some(id));
        }
        // Keys are in lower case, which not all ids are.
        let room = in_own_case(room);
        let kind = if platform.room_kind == RoomKind::Group { PeerKind::Group } else { PeerKind::Channel };
        let peer = |id: String| Peer { kind: kind.into(), id };
        Ok(Event {
            channel: channel.to_owned(),
            peer: Some(peer(thread.map_or(room.clone(), |thread| platform.thread_peer_id(&room, thread)))),
            parent_peer: thread.map(|_| peer(room)),
            ..Event::default()
        })
    }

    /// The person that a private session's key names.
    pub fn person(&self, channel: Option<&str>, peer: &str, entry: &Value) -> Option<PersonId> {
        let on = channel.map(str::to_owned).or_else(|| last(entry, "channel"));
        let mut links = self.config.session.identity_links.iter();
        if let Some((_, ids)) = links.find(|(name, _)| name.eq_ignore_ascii_case(peer)) {
            let whole = |id: &String| one_person(id).or_else(|| one_person(&format!("{}:{id}", on.as_ref()?)));
            let ids: Vec<PersonId> = ids.iter().filter_map(whole).map(PersonId::from).collect();
            return ids.iter().find(|id| Some(id.platform()) == on.as_deref()).or(ids.first()).cloned();
        }
        self.with_id(on.as_deref().filter(|on| channel.is_some() || *on != "webchat"), &in_own_case(peer))
    }

    fn with_id(&self, channel: Option<&str>, id: &str) -> Option<PersonId> {
        let known: Vec<_> = self.admitted.iter().filter(|person| person.local_id().eq_ignore_ascii_case(id)).collect();
        let channel = match (channel, known.as_slice(), self.channels.as_slice()) {
            (Some(channel), ..) => channel,
            (None, [only], _) => only.platform(),
            (None, [], [only]) => *only,
            _ => return None,
        };
        one_person(&format!("{channel}:{id}")).map(PersonId::from)
    }

    /// Who wrote each message of the session that everybody shared, and whether they are more than one person.
    pub fn writers(&self, messages: &[Message], entry: &Value) -> (Vec<Option<PersonId>>, bool) {
        let operator = PersonId::from(PersonId::OPERATOR);
        let writer = |message: &Message| match (message.channel.as_deref(), message.sender_id.as_deref()) {
            _ if message.is_from_room => None,
            (Some("webchat"), _) => Some(operator.clone()),
            (None, Some(id)) if OPERATORS.contains(&id) => Some(operator.clone()),
            (channel, id) => self.with_id(channel, id?),
        };
        let writers: Vec<Option<PersonId>> = messages.iter().map(writer).collect();
        let has_stranger = messages.iter().zip(&writers).any(|(message, writer)| {
            message.kind == Kind::Said && writer.is_none() && (message.sender_id.is_some() || message.is_from_room)
        });
        let from = entry["origin"]["from"].as_str().and_then(one_person).map(PersonId::from);
        let mut people = self.admitted.iter().chain(writers.iter().flatten()).chain(&from);
        let is_owner = |person: &PersonId| self.config.audience_of(person) == Audience::Owner;
        if !self.admits_others && !has_stranger && people.all(|person| *person == operator || is_owner(person)) {
            // Only the first owner could write here, so it is one conversation. It goes on where they last wrote.
            let channel = last(entry, "channel");
            let on_it = self.admitted.iter().find(|person| Some(person.platform()) == channel.as_deref());
            let latest = writers.iter().flatten().rfind(|person| **person != operator);
            let owner = on_it.or(latest).or(from.as_ref()).or(self.admitted.first()).unwrap_or(&operator);
            return (vec![Some(owner.clone()); messages.len()], false);
        }
        let alone = messages.iter().zip(writers).map(|(message, writer)| writer.filter(|_| !message.is_mixed));
        (alone.collect(), true)
    }

    /// A person's private chat with an agent, through the bot that the session names or else one that leads to it.
    pub fn private(&self, agent_id: &str, person: &PersonId, key: &Key, entry: &Value) -> Event {
        let (channel, id) = (person.platform(), person.local_id());
        let has_topics = Descriptor::of(channel).is_some_and(|platform| platform.has_topics);
        let through = |account_id: &str| Event {
            channel: channel.to_owned(),
            account_id: account_id.to_owned(),
            peer: Some(Peer { kind: PeerKind::Direct.into(), id: id.to_owned() }),
            sender: Some(Sender { id: id.to_owned(), ..Sender::default() }),
            api: (channel == Platform::API).then(|| ApiRequest { operator: true, ..ApiRequest::default() }),
            private_topic: key.thread().filter(|_| has_topics).unwrap_or_default().to_owned(),
            ..Event::default()
        };
        if let Key::Private { account: Some(account), .. } = key {
            return through(account);
        }
        let latest = last(entry, "accountId").filter(|_| last(entry, "channel").as_deref() == Some(channel));
        let accounts = self.config.channels.accounts_on(channel).map(|bot| bot.id.to_string());
        let leads_there = |account: &String| {
            let hello = Event { text: "Hello".to_owned(), ..through(account) };
            answering(&decide(&self.rules, &hello, &Facts { paired: true, ..Facts::default() }))
                .any(|id| id == agent_id)
        };
        through(&latest.clone().into_iter().chain(accounts).find(leads_there).or(latest).unwrap_or_default())
    }
}
