//! The runs of workflows, and their artifacts. Both are kept for `retention` after the run ends.

use std::time::Duration;

use guildhall_domain::{Audience, RunId};
use guildhall_proto::instant;
use guildhall_proto::workflow::{Run, RunState};
use prost::Message;
use redis::Cmd;

use super::Result;
use crate::{Commit, Store, paging};

const PREFIX: &str = "run:";
/// The artifact that lists what a run's agents read from outside, each as `{tool, arguments, content}`.
pub const ANSWERS: &str = "run:answers";

fn key(id: &str) -> String {
    format!("{PREFIX}{id}")
}

fn artifacts_key(id: &str) -> String {
    format!("run-artifacts:{id}")
}

/// A workflow's run ids, by the instant that each is for.
fn index_key(workflow: &str) -> String {
    format!("workflow-runs:{workflow}")
}

/// The ids of those that were corrected, in the same order.
fn corrected_key(workflow: &str) -> String {
    format!("workflow-corrected:{workflow}")
}

pub fn has_ended(run: &Run) -> bool {
    matches!(run.state(), RunState::Succeeded | RunState::Failed)
}

pub async fn load(store: &Store, id: &RunId) -> Result<Option<Run>> {
    store.message(&Cmd::get(key(id))).await
}

/// Stores a new run. A run of the same id is a conflict. That of a case is listed by its check alone.
pub fn add(commit: &mut Commit, run: &Run, retention: Duration) {
    commit.expect_absent(&key(&run.id)).write(&Cmd::set(key(&run.id), run.encode_to_vec()));
    if run.case.is_none() {
        add_to_index(commit, &index_key(&run.workflow), run, retention);
    }
}

fn add_to_index(commit: &mut Commit, index: &str, run: &Run, retention: Duration) {
    let due = instant(run.due_time).as_millisecond();
    commit.write(&Cmd::zadd(index, &run.id, due)).trim(index, due, retention).expire(index, retention);
}

pub fn list_as_corrected(commit: &mut Commit, run: &Run, retention: Duration) {
    add_to_index(commit, &corrected_key(&run.workflow), run, retention);
}

/// The newest of a workflow's runs that were corrected.
pub async fn corrected(store: &Store, workflow: &str, most: usize) -> Result<Vec<Run>> {
    let (ids, _) = paging::newest_first(store, &corrected_key(workflow), most, "").await?;
    paging::records(store, PREFIX, &ids).await
}

pub fn save(commit: &mut Commit, run: &Run, retention: Duration) {
    commit.write(&Cmd::set(key(&run.id), run.encode_to_vec()));
    if has_ended(run) {
        commit.expire(&key(&run.id), retention).expire(&artifacts_key(&run.id), retention);
    }
}

/// A workflow's runs from the newest back, and the next page's token.
pub async fn page(store: &Store, workflow: &str, size: usize, token: &str) -> Result<(Vec<Run>, String)> {
    let (ids, next) = paging::newest_first(store, &index_key(workflow), size, token).await?;
    Ok((paging::records(store, PREFIX, &ids).await?, next))
}

pub fn add_artifact(commit: &mut Commit, id: &RunId, name: &str, json: &str) {
    commit.set_movable(|| Audience::Owner.folder(), &artifacts_key(id), name, json.into());
}

/// For a commit that keeps an ended run for longer. An object that holds its artifacts would be deleted too soon.
pub async fn renew_artifacts(store: &Store, commit: &mut Commit, id: &RunId) -> Result<()> {
    for name in artifact_names(store, id).await? {
        artifact(store, id, &name).await?.inspect(|json| add_artifact(commit, id, &name, json));
    }
    Ok(())
}

/// An artifact's JSON.
pub async fn artifact(store: &Store, id: &RunId, name: &str) -> Result<Option<String>> {
    store.unpack_text(store.query(&Cmd::hget(artifacts_key(id), name)).await?).await
}

/// The names of a run's artifacts, sorted.
pub async fn artifact_names(store: &Store, id: &RunId) -> Result<Vec<String>> {
    let mut names: Vec<String> = store.query(&Cmd::hkeys(artifacts_key(id))).await?;
    names.sort();
    Ok(names)
}

#[cfg(test)]
mod tests {
    use guildhall_proto::now;

    use super::*;
    use crate::testing::TestStore;

    const RETENTION: Duration = Duration::from_secs(60);

    #[tokio::test]
    async fn a_run_is_added_once_and_expires_with_its_artifacts_after_it_ends() {
        let (store, id, mut commit) = (TestStore::start().await, RunId::from("brief-1"), Commit::new());
        let expires = async |key: &str| store.query::<i64>(&Cmd::ttl(key)).await.unwrap() > 0;
        let mut run = Run { id: id.to_string(), workflow: "brief".into(), due_time: Some(now()), ..Run::default() };
        add(&mut commit, &run, RETENTION);
        add_artifact(&mut commit, &id, "read", "[]");
        add_artifact(&mut commit, &id, "edit", "{}");
        assert!(commit.run_unless_done(&store).await.unwrap() && !commit.run_unless_done(&store).await.unwrap());
        assert_eq!(store.keys().await, ["run-artifacts:brief-1", "run:brief-1", "workflow-runs:brief"]);
        assert_eq!(artifact_names(&store, &id).await.unwrap(), ["edit", "read"]);
        assert_eq!(artifact(&store, &id, "read").await.unwrap().as_deref(), Some("[]"));

        for (state, is_expiring) in [(RunState::Delivering, false), (RunState::Succeeded, true)] {
            let mut commit = Commit::new();
            run.set_state(state);
            save(&mut commit, &run, RETENTION);
            commit.run(&store).await.unwrap();
            assert_eq!([expires("run:brief-1").await, expires("run-artifacts:brief-1").await], [is_expiring; 2]);
        }
        assert_eq!(load(&store, &id).await.unwrap().as_ref(), Some(&run));
        assert_eq!(page(&store, "brief", 9, "").await.unwrap(), (vec![run], String::new()));
    }
}
