//! What delivery leaves for the intake to read: the threads that a bot speaks in, and which agent wrote a post.

use guildhall_store::redis::Cmd;
use guildhall_store::{Commit, RETENTION, Store, StoreError};

fn thread_key(account_name: &str, thread: &str) -> String {
    format!("channel:thread:{account_name}:{thread}")
}

fn author_key(account_name: &str, conversation: &str, post: &str) -> String {
    format!("channel:author:{account_name}:{conversation}:{post}")
}

pub fn record_thread(commit: &mut Commit, account_name: &str, thread: &str) {
    commit.write(&Cmd::set_ex(thread_key(account_name, thread), 1, RETENTION.as_secs()));
}

pub async fn speaks_in(store: &Store, account_name: &str, thread: &str) -> Result<bool, StoreError> {
    store.query(&Cmd::exists(thread_key(account_name, thread))).await
}

pub fn record_author(commit: &mut Commit, account_name: &str, conversation: &str, post: &str, agent_id: &str) {
    commit.write(&Cmd::set_ex(author_key(account_name, conversation, post), agent_id, RETENTION.as_secs()));
}

/// Empty for a post that code wrote.
pub async fn author(
    store: &Store,
    account_name: &str,
    conversation: &str,
    post: &str,
) -> Result<Option<String>, StoreError> {
    store.query(&Cmd::get(author_key(account_name, conversation, post))).await
}
