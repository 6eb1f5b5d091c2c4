//! The conversations of the console and of terminals: each person's list, and what has lately happened in each.
//!
//! A conversation's lasting record is its session's transcript. Its items add what no transcript holds: turns that
//! still run or that no model saw, approvals, and posts such as reminders.

use std::time::Duration;

use guildhall_domain::{AgentId, Audience, SessionId};
use guildhall_proto::common::chat_item::Subject;
use guildhall_proto::common::{ChatItem, ChatSummary, Outbound, Turn};
use prost::Message;
use redis::Cmd;

use crate::packed::pack_message;
use crate::runtime::session_keys;
use crate::{Commit, RETENTION, Store, StoreError, decode};

const MAX_ITEMS: isize = 200;

/// A hash of `title`, which is written once, and `summary`.
fn summary_key(session: &SessionId) -> String {
    format!("chat:{session}")
}

fn items_key(session: &SessionId) -> String {
    format!("chat-items:{session}")
}

/// Session ids, in the order in which the person last wrote.
fn index_key(audience: &Audience) -> String {
    format!("chats:{audience}")
}

/// Differs once a conversation has a new item or a new exchange.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ChatMark {
    /// Differs once it has a new exchange.
    pub transcript: Option<Vec<u8>>,
    last_item: Option<Vec<u8>>,
}

impl Commit {
    /// Puts a conversation at the top of its person's list, for `kept` from now. It keeps its first title.
    pub fn list_chat(&mut self, session: &SessionId, mut summary: ChatSummary, kept: Duration) -> &mut Self {
        let Some((_, audience)) = session.parts() else { return self };
        let key = summary_key(session);
        self.write(&Cmd::hset_nx(&key, "title", std::mem::take(&mut summary.title)))
            .write(&Cmd::hset(&key, "summary", summary.encode_to_vec()))
            .expire(&key, kept)
            .index_for(&index_key(&audience), session, kept)
    }

    /// Shows a post in a conversation. With none, as for work that began on a platform, it does nothing.
    pub fn post_in_chat(&mut self, session: Option<SessionId>, post: &Outbound) -> &mut Self {
        self.add_chat_item(session, || Subject::Post(post.clone()))
    }

    /// Shows an approval in the conversation that the turn's work began in, if there is one.
    pub fn show_approval_in_chat(&mut self, asker: &Turn, approval_id: &str) -> &mut Self {
        self.add_chat_item(asker.chat_session_id(), || Subject::ApprovalId(approval_id.to_owned()))
    }

    pub(crate) fn show_turn_in_chat(&mut self, turn: &Turn) -> &mut Self {
        let session = turn.chat_session_id().filter(|_| turn.is_shown_in_chat());
        self.add_chat_item(session, || Subject::TurnId(turn.id.clone()))
    }

    fn add_chat_item(&mut self, session: Option<SessionId>, subject: impl FnOnce() -> Subject) -> &mut Self {
        let Some(key) = session.as_ref().map(items_key) else { return self };
        let item = ChatItem { create_time: Some(guildhall_proto::now()), subject: Some(subject()) };
        self.write(&Cmd::rpush(&key, pack_message(&item)))
            .write(&Cmd::ltrim(&key, -MAX_ITEMS, -1))
            .expire(&key, RETENTION)
    }

    pub(crate) fn delete_chat(&mut self, session: &SessionId, audience: &Audience) -> &mut Self {
        self.delete(&summary_key(session))
            .delete(&items_key(session))
            .write(&Cmd::zrem(index_key(audience), session.as_str()))
    }
}

impl Store {
    /// Up to `size` of an audience's conversations from position `start`, the latest first, and the next position.
    pub async fn chats(
        &self,
        audience: &Audience,
        start: usize,
        size: usize,
    ) -> Result<(Vec<ChatSummary>, Option<usize>), StoreError> {
        let first = u32::try_from(start).map_err(|_| StoreError::BadPageToken)? as isize;
        let mut ids: Vec<String> =
            self.query(&Cmd::zrevrange(index_key(audience), first, first + size as isize)).await?;
        let next = (ids.len() > size).then_some(start + size);
        ids.truncate(size);
        if ids.is_empty() {
            return Ok((Vec::new(), next));
        }
        let mut reads = redis::pipe();
        for id in ids {
            reads.cmd("HMGET").arg((summary_key(&id.into()), "title", "summary"));
        }
        let mut summaries = Vec::new();
        for (title, summary) in self.pipeline::<Vec<(Option<String>, Option<Vec<u8>>)>>(&reads).await? {
            if let Some((title, summary)) = title.zip(summary) {
                summaries.push(ChatSummary { title, ..decode(&summary)? });
            }
        }
        Ok((summaries, next))
    }

    /// The oldest first.
    pub async fn chat_items(&self, session: &SessionId) -> Result<Vec<ChatItem>, StoreError> {
        self.messages(&Cmd::lrange(items_key(session), 0, -1)).await
    }

    pub async fn chat_mark(&self, session: &SessionId) -> Result<ChatMark, StoreError> {
        let mut reads = redis::pipe();
        reads.hget(session_keys::session(session), "info").lindex(items_key(session), -1);
        let (transcript, last_item) = self.pipeline(&reads).await?;
        Ok(ChatMark { transcript, last_item })
    }

    /// Adds to the commit the removal of an audience's conversations, with one agent or with all.
    pub(crate) async fn forget_chats(
        &self,
        commit: &mut Commit,
        audience: &Audience,
        agent: Option<&AgentId>,
    ) -> Result<(), StoreError> {
        let start = agent.map(|agent| format!("agent:{agent}:")).unwrap_or_default();
        for id in self.query::<Vec<String>>(&Cmd::zrange(index_key(audience), 0, -1)).await? {
            let id = SessionId::from(id);
            if id.parts().is_some_and(|(key, _)| key.starts_with(&start)) {
                commit.delete_chat(&id, audience);
            }
        }
        Ok(())
    }
}
