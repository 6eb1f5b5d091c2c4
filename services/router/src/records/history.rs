//! What was said in a room or thread, for the agents that did not answer it.

use guildhall_proto::common::RoomMessage;
use guildhall_proto::router::HistoryEntry;
use guildhall_store::redis::{self, Cmd};
use guildhall_store::{Commit, RETENTION, Store, StoreError, decode};
use prost::Message;
use std::collections::HashMap;

use crate::Rules;
use crate::decide::Bot;
use crate::text::cut;

const MAX_MESSAGE_CHARS: usize = 2000;
/// Kept beyond the limit, since an agent's own posts and questions are on the list and don't count.
const SLACK_ENTRIES: usize = 16;

/// One room's or thread's history.
pub(crate) struct History {
    channel: String,
    key: String,
    entries: Vec<HistoryEntry>,
    /// The id of the last entry that each agent has been shown.
    bookmarks: HashMap<String, String>,
}

impl History {
    /// Enough to add to it.
    pub fn of(channel: &str, conversation_id: &str) -> Self {
        let key = format!("history:{channel}:{conversation_id}");
        Self { channel: channel.to_owned(), key, entries: Vec::new(), bookmarks: HashMap::new() }
    }

    pub async fn read(mut self, store: &Store) -> Result<Self, StoreError> {
        let (entries, bookmarks): (Vec<Vec<u8>>, _) =
            store.pipeline(redis::pipe().lrange(&self.key, 0, -1).hgetall(self.bookmarks_key())).await?;
        self.entries = entries.iter().map(|bytes| decode(bytes)).collect::<Result<_, _>>()?;
        Ok(Self { bookmarks, ..self })
    }

    pub fn add(&self, commit: &mut Commit, rules: &Rules, entry: &HistoryEntry) {
        if rules.history_kept > 0 {
            let kept = (rules.history_kept + SLACK_ENTRIES) as isize;
            commit.write(&Cmd::rpush(&self.key, entry.encode_to_vec())).write(&Cmd::ltrim(&self.key, -kept, -1));
            commit.expire(&self.key, RETENTION);
        }
    }

    /// What is new to an agent, apart from the entries that its turn's text holds. It is not shown them again.
    pub fn catch_up(&self, commit: &mut Commit, rules: &Rules, reader: &Reader) -> Vec<RoomMessage> {
        let Some(last) = self.entries.last() else { return Vec::new() };
        commit.write(&Cmd::hset(self.bookmarks_key(), reader.agent_id, &last.id));
        commit.expire(&self.bookmarks_key(), RETENTION);
        let bot = Bot::find(rules.config(), &self.channel, reader.account_id);
        let bookmark = self.bookmarks.get(reader.agent_id);
        let unseen = self.entries.iter().rev().take_while(|entry| Some(&entry.id) != bookmark);
        let mut messages: Vec<RoomMessage> = unseen
            .filter(|entry| reader.may_have(rules, entry))
            .take(bot.map_or(0, |bot| bot.history_limit(rules.config())))
            .filter_map(|entry| entry.message.clone())
            .collect();
        messages.reverse();
        messages
    }

    fn bookmarks_key(&self) -> String {
        format!("bookmarks:{}", self.key)
    }
}

/// An agent that is about to get a turn in the room.
pub(crate) struct Reader<'a> {
    pub agent_id: &'a str,
    pub account_id: &'a str,
    /// The ids of the entries that the turn's own text holds.
    pub in_text: &'a [String],
}

impl Reader<'_> {
    /// History is no way round a sender list, or round an edge that allows only forms.
    fn may_have(&self, rules: &Rules, entry: &HistoryEntry) -> bool {
        let is_heard = match entry.message.as_ref().map_or("", |message| &message.agent_id) {
            "" => entry.account_ids.iter().any(|account| account == self.account_id),
            author if author == self.agent_id => false,
            author => rules.config().edge(author, self.agent_id).is_none_or(|edge| edge.forms.is_none()),
        };
        is_heard && !self.in_text.contains(&entry.id) && !entry.given_to.iter().any(|agent| agent == self.agent_id)
    }
}

/// A message as the history keeps it.
pub(crate) fn kept(mut message: RoomMessage) -> Option<RoomMessage> {
    for text in message.quotations.iter_mut().map(|quotation| &mut quotation.text).chain([&mut message.text]) {
        *text = cut(text, MAX_MESSAGE_CHARS);
    }
    Some(message)
}
