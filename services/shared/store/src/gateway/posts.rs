//! What a delivery leaves behind: how its text was cut, which agent wrote each post, and the thread that it went to.

use guildhall_domain::{AgentId, BotId, DeliveryId, RunId};
use guildhall_proto::gateway::PostPlan;
use redis::Cmd;

use crate::packed::pack_message;
use crate::{Commit, RETENTION, Store, StoreError};

/// Follows the agent's id, which has no space in it.
const UNEXPOSED: &str = " unexposed";

#[derive(Debug, PartialEq, Eq)]
pub struct PostAuthor {
    /// Empty for a post that code wrote.
    pub agent: AgentId,
    /// Whether it is known to have had no outside text in view.
    pub is_unexposed: bool,
}

fn plan_key(delivery: &DeliveryId) -> String {
    format!("channel:plan:{delivery}")
}

fn thread_key(account: &BotId, thread: &str) -> String {
    format!("channel:thread:{account}:{thread}")
}

fn author_key(account: &BotId, conversation: &str, post: &str) -> String {
    format!("channel:author:{account}:{conversation}:{post}")
}

fn run_key(account: &BotId, conversation: &str, post: &str) -> String {
    format!("channel:run:{account}:{conversation}:{post}")
}

fn opening_key(session: &str) -> String {
    format!("channel:opening:{session}")
}

impl Commit {
    /// Notes that a thread's session has been shown how the thread began.
    pub fn record_opening_shown(&mut self, session: &str) -> &mut Self {
        self.write(&Cmd::set_ex(opening_key(session), 1, RETENTION.as_secs()))
    }

    pub fn record_post_plan(&mut self, delivery: &DeliveryId, plan: &PostPlan) -> &mut Self {
        self.write(&Cmd::set_ex(plan_key(delivery), pack_message(plan), RETENTION.as_secs()))
    }

    pub fn record_post_in_thread(&mut self, account: &BotId, thread: &str) -> &mut Self {
        self.write(&Cmd::set_ex(thread_key(account, thread), 1, RETENTION.as_secs()))
    }

    /// Notes that a post is a workflow's output, so that a reply to it can correct that run.
    pub fn record_post_of_run(&mut self, account: &BotId, conversation: &str, post: &str, run: &RunId) -> &mut Self {
        self.write(&Cmd::set_ex(run_key(account, conversation, post), run.as_str(), RETENTION.as_secs()))
    }

    pub fn record_post_author(
        &mut self,
        account: &BotId,
        conversation: &str,
        post: &str,
        author: &PostAuthor,
    ) -> &mut Self {
        let value = format!("{}{}", author.agent, if author.is_unexposed { UNEXPOSED } else { "" });
        self.write(&Cmd::set_ex(author_key(account, conversation, post), value, RETENTION.as_secs()))
    }
}

impl Store {
    /// The id under which a bot first routed a message, so that an edit keeps it. `id` is stored if there is none.
    pub async fn first_message_id(&self, account: &BotId, lasting_id: &str, id: &str) -> Result<String, StoreError> {
        let mut set = redis::cmd("SET");
        set.arg(format!("channel:first-id:{account}:{lasting_id}"))
            .arg(id)
            .arg(&["NX", "GET", "EX"])
            .arg(RETENTION.as_secs());
        Ok(self.query::<Option<String>>(&set).await?.unwrap_or_else(|| id.to_owned()))
    }

    pub async fn was_opening_shown(&self, session: &str) -> Result<bool, StoreError> {
        self.query(&Cmd::exists(opening_key(session))).await
    }

    pub async fn post_plan(&self, delivery: &DeliveryId) -> Result<Option<PostPlan>, StoreError> {
        self.message(&Cmd::get(plan_key(delivery))).await
    }

    pub async fn has_posted_in_thread(&self, account: &BotId, thread: &str) -> Result<bool, StoreError> {
        self.query(&Cmd::exists(thread_key(account, thread))).await
    }

    pub async fn run_of_post(
        &self,
        account: &BotId,
        conversation: &str,
        post: &str,
    ) -> Result<Option<RunId>, StoreError> {
        Ok(self.query::<Option<String>>(&Cmd::get(run_key(account, conversation, post))).await?.map(RunId::from))
    }

    pub async fn post_author(
        &self,
        account: &BotId,
        conversation: &str,
        post: &str,
    ) -> Result<Option<PostAuthor>, StoreError> {
        let stored: Option<String> = self.query(&Cmd::get(author_key(account, conversation, post))).await?;
        Ok(stored.map(|it| PostAuthor {
            agent: it.trim_end_matches(UNEXPOSED).into(),
            is_unexposed: it.ends_with(UNEXPOSED),
        }))
    }
}
