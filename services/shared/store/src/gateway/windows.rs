//! For a platform that lets a bot write only soon after the person has: when each last wrote, and the posts that wait.
//!
//! Each key ends with its person's id, so that forgetting the person finds it.

use std::collections::BTreeSet;

use guildhall_domain::{BotId, PersonId};
use guildhall_proto::common::Outbound;
use jiff::Timestamp;
use prost::Message;
use redis::Cmd;

use crate::{Commit, RETENTION, Store, StoreError, retry_on_conflict};

/// The chats in which posts wait, by the second since which the oldest has.
const WAITING_CHATS: &str = "channel:waiting";
const MAX_CHATS_LISTED: isize = 10_000;

/// One person's private chat with one bot account.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PrivateChat {
    pub account: BotId,
    /// The platform's id for the person.
    pub person: String,
}

impl PrivateChat {
    pub fn new(account: &BotId, person: &str) -> Self {
        Self { account: account.clone(), person: person.to_owned() }
    }

    pub fn person_id(&self) -> PersonId {
        PersonId::new(self.account.platform(), &self.person)
    }

    /// A sorted set with one member, since Redis can then keep the later of two times by itself.
    fn heard_key(&self) -> String {
        format!("channel:heard:{}:{}", self.account, self.person_id())
    }

    fn waiting_key(&self) -> String {
        format!("channel:waiting:{}:{}", self.account, self.person_id())
    }

    fn member(&self) -> String {
        format!("{} {}", self.account, self.person)
    }
}

impl Commit {
    /// Notes that the person wrote at this time, unless they are known to have written later.
    pub fn record_heard(&mut self, chat: &PrivateChat, time: Timestamp) -> &mut Self {
        let key = chat.heard_key();
        self.write(redis::cmd("ZADD").arg(&key).arg("GT").arg(time.as_second()).arg("wrote")).expire(&key, RETENTION)
    }

    /// Forgets that the person has written, unless they have after this time.
    pub fn close_window(&mut self, chat: &PrivateChat, time: Timestamp) -> &mut Self {
        self.write(&Cmd::zrembyscore(chat.heard_key(), "-inf", time.as_second()))
    }

    /// Puts a post aside. It is a conflict if the person has written after `heard`, since nothing would release it.
    pub fn hold_post(
        &mut self,
        chat: &PrivateChat,
        post: &Outbound,
        since: Timestamp,
        heard: Option<Timestamp>,
    ) -> &mut Self {
        let after = format!("({}", heard.map_or(0, Timestamp::as_second));
        self.expect(&Cmd::zcount(chat.heard_key(), after, "+inf"), 0)
            .write(&Cmd::rpush(chat.waiting_key(), post.encode_to_vec()))
            .expire(&chat.waiting_key(), RETENTION)
            .write(redis::cmd("ZADD").arg(WAITING_CHATS).arg("LT").arg(since.as_second()).arg(chat.member()))
    }
}

impl Store {
    pub async fn last_heard(&self, chat: &PrivateChat) -> Result<Option<Timestamp>, StoreError> {
        let second: Option<f64> = self.query(&Cmd::zscore(chat.heard_key(), "wrote")).await?;
        Ok(second.and_then(|second| Timestamp::from_second(second as i64).ok()))
    }

    pub async fn held_post_count(&self, chat: &PrivateChat) -> Result<usize, StoreError> {
        self.query(&Cmd::llen(chat.waiting_key())).await
    }

    /// Puts the posts that wait in a chat back in the outbox, in their order.
    pub async fn release_posts(&self, chat: &PrivateChat) -> Result<(), StoreError> {
        let key = &chat.waiting_key();
        retry_on_conflict(|| async move {
            let posts: Vec<Outbound> = self.messages(&Cmd::lrange(key, 0, -1)).await?;
            if posts.is_empty() {
                return Ok(());
            }
            let mut commit = Commit::new();
            commit.expect(&Cmd::llen(key), posts.len()).delete(key).write(&Cmd::zrem(WAITING_CHATS, chat.member()));
            for post in &posts {
                commit.queue_outbound(post);
            }
            commit.run(self).await
        })
        .await
    }

    /// The chats in which a post has waited since this time or longer, those that have waited longest first.
    pub async fn waiting_chats(&self, since: Timestamp) -> Result<Vec<PrivateChat>, StoreError> {
        let read = Cmd::zrangebyscore_limit(WAITING_CHATS, "-inf", since.as_second(), 0, MAX_CHATS_LISTED);
        let members: Vec<String> = self.query(&read).await?;
        let pairs = members.iter().filter_map(|member| member.rsplit_once(' '));
        Ok(pairs.map(|(account, person)| PrivateChat::new(&account.into(), person)).collect())
    }

    /// Takes the chats of people who are being forgotten off the list.
    pub(crate) async fn unlist_waiting_chats(
        &self,
        commit: &mut Commit,
        people: &BTreeSet<PersonId>,
    ) -> Result<(), StoreError> {
        for chat in self.waiting_chats(Timestamp::MAX).await?.iter().filter(|it| people.contains(&it.person_id())) {
            commit.write(&Cmd::zrem(WAITING_CHATS, chat.member()));
        }
        Ok(())
    }
}
