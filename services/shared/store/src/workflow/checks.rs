//! Runs of a workflow's cases. Each is one hash: the check itself, and a field for each result.

use std::time::Duration;

use guildhall_proto::workflow::{CaseResult, Check};
use prost::Message;
use redis::Cmd;

use super::Result;
use crate::{Commit, Store, decode};

const CHECK: &str = "check";

fn key(id: &str) -> String {
    format!("workflow-check:{id}")
}

fn latest_key(version: &str) -> String {
    format!("workflow-check:of:{version}")
}

pub fn add(commit: &mut Commit, check: &Check, retention: Duration) {
    let key = key(&check.id);
    commit.expect_absent(&key).write(&Cmd::hset(&key, CHECK, check.encode_to_vec())).expire(&key, retention);
}

/// Makes it the check that its version's gate looks at.
pub fn make_latest(commit: &mut Commit, check: &Check, retention: Duration) {
    commit.write(&Cmd::set_ex(latest_key(&check.version), &check.id, retention.as_secs()));
}

pub fn add_result(commit: &mut Commit, check_id: &str, result: &CaseResult, retention: Duration) {
    let key = key(check_id);
    commit.write(&Cmd::hset(&key, &result.run_id, result.encode_to_vec())).expire(&key, retention);
}

/// A check with its results, by case and with the baseline's first.
pub async fn load(store: &Store, id: &str) -> Result<Option<Check>> {
    let (mut check, mut results) = (None, Vec::new());
    for (field, bytes) in store.query::<Vec<(String, Vec<u8>)>>(&Cmd::hgetall(key(id))).await? {
        match field.as_str() {
            CHECK => check = Some(decode::<Check>(&bytes)?),
            _ => results.push(decode::<CaseResult>(&bytes)?),
        }
    }
    results.sort_by(|a, b| a.name.cmp(&b.name).then(b.is_baseline.cmp(&a.is_baseline)));
    Ok(check.map(|check| Check { results, ..check }))
}

pub async fn latest(store: &Store, version: &str) -> Result<Option<Check>> {
    match store.query::<Option<String>>(&Cmd::get(latest_key(version))).await? {
        Some(id) => load(store, &id).await,
        None => Ok(None),
    }
}
