//! Where to start reading a platform's history after a time in which no gateway listened.

use std::collections::HashMap;
use std::time::Duration;

use guildhall_domain::PersonId;
use jiff::Timestamp;
use redis::Cmd;

use crate::{Commit, Store, StoreError};

const MAX_WATCHED: isize = 100;

/// What a cursor stands for, with the platform's id for it.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum CursorScope {
    Room(u64),
    Direct(u64),
    /// Those of the server's rooms that have no later cursor.
    Server(u64),
}

impl CursorScope {
    fn field(self) -> String {
        match self {
            Self::Room(id) => format!("room:{id}"),
            Self::Direct(id) => format!("direct:{id}"),
            Self::Server(id) => format!("server:{id}"),
        }
    }

    fn parse(field: &str) -> Option<Self> {
        let (kind, id) = field.split_once(':')?;
        let id = id.parse().ok()?;
        match kind {
            "room" => Some(Self::Room(id)),
            "direct" => Some(Self::Direct(id)),
            "server" => Some(Self::Server(id)),
            _ => None,
        }
    }
}

/// A room, or a thread in it, in which the bot has lately heard a message.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct WatchedConversation {
    pub room: String,
    pub thread: Option<String>,
}

/// One bot's cursors. A platform uses either a message id for each conversation, or one time for all that it watches.
pub struct Cursors<'a> {
    store: &'a Store,
    bot_user: &'a PersonId,
}

impl<'a> Cursors<'a> {
    /// How long they are kept after their last use.
    pub const RETENTION: Duration = Duration::from_secs(30 * 24 * 3600);

    pub fn new(store: &'a Store, bot_user: &'a PersonId) -> Self {
        Self { store, bot_user }
    }

    fn key(&self, record: &str) -> String {
        format!("channel:{record}:{}", self.bot_user)
    }

    pub async fn set_if_absent(&self, scope: CursorScope, message: u64) -> Result<(), StoreError> {
        self.store.write(&[Cmd::hset_nx(self.key("cursors"), scope.field(), message)]).await
    }

    pub async fn set(&self, scope: CursorScope, message: u64) -> Result<(), StoreError> {
        let key = self.key("cursors");
        Commit::new()
            .write(&Cmd::hset(&key, scope.field(), message))
            .expire(&key, Self::RETENTION)
            .run(self.store)
            .await
    }

    /// Every cursor. Those of conversations that have been quiet since before `oldest` are deleted instead.
    pub async fn load(&self, oldest: u64) -> Result<HashMap<CursorScope, u64>, StoreError> {
        let key = self.key("cursors");
        let fields: HashMap<String, u64> = self.store.query(&Cmd::hgetall(&key)).await?;
        let mut cursors: HashMap<CursorScope, u64> =
            fields.into_iter().filter_map(|(field, cursor)| Some((CursorScope::parse(&field)?, cursor))).collect();
        let stale = cursors.extract_if(|scope, cursor| *cursor < oldest && !matches!(scope, CursorScope::Server(_)));
        let stale: Vec<String> = stale.map(|(scope, _)| scope.field()).collect();
        if !stale.is_empty() {
            self.store.query::<()>(&Cmd::hdel(&key, stale)).await?;
        }
        Ok(cursors)
    }

    /// Remembers a room, and a thread in it. Only the latest hundred are kept.
    pub async fn watch(&self, room: &str, thread: Option<&str>, now: Timestamp) -> Result<(), StoreError> {
        let key = self.key("conversations");
        let members = [room.to_owned()].into_iter().chain(thread.map(|thread| format!("{room}:{thread}")));
        let mut commit = Commit::new();
        commit.write(&Cmd::zadd_multiple(&key, &members.map(|member| (now.as_second(), member)).collect::<Vec<_>>()));
        commit.write(&Cmd::zremrangebyrank(&key, 0, -MAX_WATCHED - 1)).expire(&key, Self::RETENTION);
        commit.run(self.store).await
    }

    /// The latest first.
    pub async fn watched(&self) -> Result<Vec<WatchedConversation>, StoreError> {
        let members: Vec<String> = self.store.query(&Cmd::zrevrange(self.key("conversations"), 0, -1)).await?;
        let parse = |member: &String| {
            let (room, thread) = member.split_once(':').map_or((&**member, None), |(room, id)| (room, Some(id)));
            WatchedConversation { room: room.to_owned(), thread: thread.map(str::to_owned) }
        };
        Ok(members.iter().map(parse).collect())
    }

    /// Records that all that has come until now is stored.
    pub async fn set_listened(&self, now: Timestamp) -> Result<(), StoreError> {
        self.store.write(&[Cmd::set_ex(self.key("listened"), now.as_second(), Self::RETENTION.as_secs())]).await
    }

    pub async fn listened(&self) -> Result<Option<Timestamp>, StoreError> {
        let second: Option<i64> = self.store.query(&Cmd::get(self.key("listened"))).await?;
        Ok(second.and_then(|second| Timestamp::from_second(second).ok()))
    }
}
