//! Workflows and their versions. A version is kept while its workflow names it, and for `retention` after that.

use std::time::Duration;

use guildhall_proto::workflow::{Workflow, WorkflowVersion};
use prost::Message;
use redis::Cmd;

use super::Result;
use crate::{Commit, Store, decode};

const WORKFLOWS: &str = "workflows";

fn version_key(id: &str) -> String {
    format!("workflow-version:{id}")
}

/// A workflow as it was read. A write through it is a conflict if the record has changed since.
pub struct StoredWorkflow {
    /// One that is not stored has only its name.
    pub workflow: Workflow,
    bytes: Vec<u8>,
}

impl StoredWorkflow {
    pub async fn read(store: &Store, name: &str) -> Result<Self> {
        let bytes = store.query::<Option<Vec<u8>>>(&Cmd::hget(WORKFLOWS, name)).await?.unwrap_or_default();
        Ok(Self { workflow: Workflow { name: name.to_owned(), ..decode(&bytes)? }, bytes })
    }

    pub fn exists(&self) -> bool {
        !self.bytes.is_empty()
    }

    pub fn expect_unchanged(&self, commit: &mut Commit) {
        commit.expect(&Cmd::hget(WORKFLOWS, &self.workflow.name), self.bytes.as_slice());
    }

    pub fn replace(&self, commit: &mut Commit, workflow: &Workflow, retention: Duration) {
        self.expect_unchanged(commit);
        commit.write(&Cmd::hset(WORKFLOWS, &workflow.name, workflow.encode_to_vec()));
        for dropped in versions(&self.workflow).filter(|id| !versions(workflow).any(|kept| kept == *id)) {
            commit.expire(&version_key(dropped), retention);
        }
    }
}

fn versions(workflow: &Workflow) -> impl Iterator<Item = &String> {
    workflow.earlier_versions.iter().chain([&workflow.live_version, &workflow.shadow_version])
}

pub async fn names(store: &Store) -> Result<Vec<String>> {
    store.query(&Cmd::hkeys(WORKFLOWS)).await
}

/// Every workflow, in the order of their names.
pub async fn all(store: &Store) -> Result<Vec<Workflow>> {
    let mut workflows: Vec<Workflow> = store.messages(&Cmd::hvals(WORKFLOWS)).await?;
    workflows.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(workflows)
}

pub fn add_version(commit: &mut Commit, version: &WorkflowVersion) {
    commit.write(&Cmd::set(version_key(&version.id), version.encode_to_vec()));
}

/// For a version that no workflow names, such as one that a check tries.
pub fn add_passing_version(commit: &mut Commit, version: &WorkflowVersion, retention: Duration) {
    add_version(commit, version);
    commit.expire(&version_key(&version.id), retention);
}

pub async fn version(store: &Store, id: &str) -> Result<Option<WorkflowVersion>> {
    store.message(&Cmd::get(version_key(id))).await
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::TestStore;

    /// The commit that makes this the shadow version of `brief`.
    async fn shadow(store: &Store, id: &str) -> Commit {
        let (stored, mut commit) = (StoredWorkflow::read(store, "brief").await.unwrap(), Commit::new());
        add_version(&mut commit, &WorkflowVersion { id: id.into(), ..WorkflowVersion::default() });
        let workflow = Workflow { shadow_version: id.into(), ..stored.workflow.clone() };
        stored.replace(&mut commit, &workflow, Duration::from_secs(60));
        commit
    }

    #[tokio::test]
    async fn a_version_expires_only_while_its_workflow_does_not_name_it() {
        let store = TestStore::start().await;
        let expires = async |id| store.query::<i64>(&Cmd::ttl(version_key(id))).await.unwrap() > 0;
        for id in ["v1", "v2"] {
            shadow(&store, id).await.run(&store).await.unwrap();
        }
        assert_eq!(store.keys().await, ["workflow-version:v1", "workflow-version:v2", "workflows"]);
        assert_eq!([expires("v1").await, expires("v2").await], [true, false]);
        shadow(&store, "v1").await.run(&store).await.unwrap();
        assert_eq!([expires("v1").await, expires("v2").await], [false, true]);
        assert_eq!(version(&store, "v2").await.unwrap().unwrap().id, "v2");
    }

    #[tokio::test]
    async fn a_write_from_an_old_read_is_a_conflict() {
        let store = TestStore::start().await;
        assert!(!StoredWorkflow::read(&store, "brief").await.unwrap().exists());
        let (first, second) = (shadow(&store, "v1").await, shadow(&store, "v2").await);
        assert!(first.run_unless_done(&store).await.unwrap() && !second.run_unless_done(&store).await.unwrap());
        assert_eq!(names(&store).await.unwrap(), ["brief"]);
        assert_eq!(all(&store).await.unwrap()[0].shadow_version, "v1");
    }
}
