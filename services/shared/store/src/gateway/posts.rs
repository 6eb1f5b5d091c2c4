//! What a delivery leaves behind: how its text was cut, which agent wrote each post, and the thread that it went to.

use guildhall_domain::{AgentId, BotId, DeliveryId};
use guildhall_proto::gateway::PostPlan;
use redis::Cmd;

use crate::packed::pack_message;
use crate::{Commit, RETENTION, Store, StoreError};

fn plan_key(delivery: &DeliveryId) -> String {
    format!("channel:plan:{delivery}")
}

fn thread_key(account: &BotId, thread: &str) -> String {
    format!("channel:thread:{account}:{thread}")
}

fn author_key(account: &BotId, conversation: &str, post: &str) -> String {
    format!("channel:author:{account}:{conversation}:{post}")
}

impl Commit {
    pub fn record_post_plan(&mut self, delivery: &DeliveryId, plan: &PostPlan) -> &mut Self {
        self.write(&Cmd::set_ex(plan_key(delivery), pack_message(plan), RETENTION.as_secs()))
    }

    pub fn record_post_in_thread(&mut self, account: &BotId, thread: &str) -> &mut Self {
        self.write(&Cmd::set_ex(thread_key(account, thread), 1, RETENTION.as_secs()))
    }

    /// The agent's id is empty for a post that code wrote.
    pub fn record_post_author(
        &mut self,
        account: &BotId,
        conversation: &str,
        post: &str,
        agent: &AgentId,
    ) -> &mut Self {
        self.write(&Cmd::set_ex(author_key(account, conversation, post), agent.as_str(), RETENTION.as_secs()))
    }
}

impl Store {
    pub async fn post_plan(&self, delivery: &DeliveryId) -> Result<Option<PostPlan>, StoreError> {
        self.message(&Cmd::get(plan_key(delivery))).await
    }

    pub async fn has_posted_in_thread(&self, account: &BotId, thread: &str) -> Result<bool, StoreError> {
        self.query(&Cmd::exists(thread_key(account, thread))).await
    }

    pub async fn post_author(
        &self,
        account: &BotId,
        conversation: &str,
        post: &str,
    ) -> Result<Option<AgentId>, StoreError> {
        Ok(self.query::<Option<String>>(&Cmd::get(author_key(account, conversation, post))).await?.map(Into::into))
    }
}
