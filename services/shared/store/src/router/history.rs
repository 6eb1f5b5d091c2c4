//! What was said in each room or thread, and how far each agent has read.

use std::collections::HashMap;

use guildhall_domain::{AgentId, Platform};
use guildhall_proto::router::HistoryEntry;
use guildhall_text::truncate;
use prost::Message;
use redis::Cmd;

use crate::{Commit, RETENTION, Store, StoreError, decode};

const MAX_MESSAGE_CHARS: usize = 2000;
/// A brief is longer than a person's message, and is asked about down to its last item.
const MAX_UNPROMPTED_CHARS: usize = 12_000;
/// Kept beyond the limit, because the history also holds an agent's own posts and the messages that it answered.
const SPARE_ENTRIES: usize = 16;

/// One room's or thread's history. A private chat's holds only what is in no transcript: edits and unprompted posts.
#[derive(Debug)]
pub struct History {
    key: String,
    entries: Vec<HistoryEntry>,
    /// The id of the last entry that each agent has been shown.
    bookmarks: HashMap<String, String>,
}

impl History {
    /// It has no entries until it is [`read`](Self::read), but can be added to. `peer_id` names a room or a thread.
    pub fn of(platform: &Platform, peer_id: &str) -> Self {
        Self { key: format!("history:{platform}:{peer_id}"), entries: Vec::new(), bookmarks: HashMap::new() }
    }

    pub async fn read(self, store: &Store) -> Result<Self, StoreError> {
        let (entries, bookmarks): (Vec<Vec<u8>>, _) =
            store.pipeline(redis::pipe().lrange(&self.key, 0, -1).hgetall(self.bookmarks_key())).await?;
        let entries = entries.iter().map(|bytes| decode(bytes)).collect::<Result<_, _>>()?;
        Ok(Self { entries, bookmarks, ..self })
    }

    /// Adds an entry, with long texts shortened. `longest` is the most that a reader is shown; at 0, nothing is kept.
    pub fn add(&self, commit: &mut Commit, mut entry: HistoryEntry, longest: usize) {
        let Some(message) = entry.message.as_mut().filter(|_| longest > 0) else { return };
        let most = if message.is_unprompted { MAX_UNPROMPTED_CHARS } else { MAX_MESSAGE_CHARS };
        for text in message.quotations.iter_mut().map(|quotation| &mut quotation.text).chain([&mut message.text]) {
            *text = truncate(text, most);
        }
        let kept = (longest + SPARE_ENTRIES) as isize;
        commit.write(&Cmd::rpush(&self.key, entry.encode_to_vec())).write(&Cmd::ltrim(&self.key, -kept, -1));
        commit.expire(&self.key, RETENTION);
    }

    pub fn latest_id(&self, prefix: &str) -> Option<&str> {
        self.entries.iter().map(|entry| entry.id.as_str()).rfind(|id| id.starts_with(prefix))
    }

    pub fn remove(&self, commit: &mut Commit, entry: &HistoryEntry) {
        commit.write(&Cmd::lrem(&self.key, 1, entry.encode_to_vec()));
    }

    /// The entries that an agent has not been shown, newest first.
    pub fn unread(&self, agent: &AgentId) -> impl Iterator<Item = &HistoryEntry> {
        let bookmark = self.bookmarks.get(agent.as_str());
        self.entries.iter().rev().take_while(move |entry| Some(&entry.id) != bookmark)
    }

    pub fn mark_read(&self, commit: &mut Commit, agent: &AgentId) {
        if let Some(last) = self.entries.last() {
            let key = self.bookmarks_key();
            commit.write(&Cmd::hset(&key, agent.as_str(), &last.id)).expire(&key, RETENTION);
        }
    }

    fn bookmarks_key(&self) -> String {
        format!("bookmarks:{}", self.key)
    }
}
