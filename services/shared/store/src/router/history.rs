//! What was said in each room or thread, and how far each agent has read.

use std::collections::HashMap;

use guildhall_domain::{AgentId, Platform};
use guildhall_proto::router::HistoryEntry;
use prost::Message;
use redis::Cmd;

use crate::{Commit, RETENTION, Store, StoreError, decode};

/// One room's or thread's history.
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

    /// Adds an entry, and keeps the newest `kept`.
    pub fn add(&self, commit: &mut Commit, entry: &HistoryEntry, kept: usize) {
        commit.write(&Cmd::rpush(&self.key, entry.encode_to_vec())).write(&Cmd::ltrim(&self.key, -(kept as isize), -1));
        commit.expire(&self.key, RETENTION);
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
