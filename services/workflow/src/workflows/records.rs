//! Reading workflows, versions and artifacts that must exist, and storing runs.

use std::time::Duration;

use guildhall_domain::{JobId, RunId};
use guildhall_proto::workflow::{Run, WorkflowVersion};
use guildhall_store::workflow::runs;
use guildhall_store::workflow::workflows::{self, StoredWorkflow};
use guildhall_store::{Commit, Store};
use serde_json::Value;

use super::file::{self, File, file_name};
use crate::engine::{Engine, Error, Result};

/// Two of them fit in one gRPC message.
pub const MAX_ARTIFACT_BYTES: usize = 2_000_000;

pub async fn existing(store: &Store, name: &str) -> Result<StoredWorkflow> {
    let missing = || Error::not_found(format!("there is no workflow {name:?}: no file {}", file_name(name)));
    Some(StoredWorkflow::read(store, name).await?).filter(StoredWorkflow::exists).ok_or_else(missing)
}

pub async fn version(engine: &Engine, id: &str) -> Result<(WorkflowVersion, File)> {
    let version = workflows::version(&engine.store, id).await?;
    let version = version.ok_or_else(|| Error::not_found(format!("the version {id} is no longer stored")))?;
    let file = parsed(engine, &version)?;
    Ok((version, file))
}

pub fn parsed(engine: &Engine, version: &WorkflowVersion) -> Result<File> {
    let parsed = file::parse(&version.text, &engine.snapshot().env);
    Ok(parsed
        .map_err(|errors| Error::precondition(format!("the version {} can't be read: {errors}", version.id)))?
        .value)
}

pub async fn existing_run(store: &Store, id: &RunId) -> Result<Run> {
    let missing = || Error::not_found(format!("there is no run {:?}; `workflow runs NAME` shows them", id.as_str()));
    runs::load(store, id).await?.ok_or_else(missing)
}

fn job(run: &Run) -> JobId {
    JobId::Run(run.id.as_str().into())
}

/// Stores a new run and starts it.
pub fn add_run(commit: &mut Commit, run: &Run, retention: Duration) {
    runs::add(commit, run, retention);
    commit.wake_job(&job(run));
}

/// Stores a run's new state. When it has ended, all the work that it started is stopped.
pub fn save_run(commit: &mut Commit, run: &Run, retention: Duration) {
    runs::save(commit, run, retention);
    if runs::has_ended(run) {
        commit.stop_job(&job(run), &format!("The run {} has ended.", run.id));
    }
}

pub async fn artifact(store: &Store, id: &RunId, name: &str) -> Result<Value> {
    let value = runs::artifact(store, id, name).await?.and_then(|json| serde_json::from_str(&json).ok());
    value.ok_or_else(|| Error::not_found(format!("the run {id} has no artifact {name:?}")))
}
