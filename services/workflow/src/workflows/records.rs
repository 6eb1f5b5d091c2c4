//! Workflows, versions and runs in Redis.
//!
//! A workflow's record and the versions that it names are kept. A run, its artifacts, and a version that is no longer
//! named are kept for `workflows.keepDays`.

use std::time::Duration;

use guildhall_config::Config;
use guildhall_proto::workflow::{Run, RunState, Workflow, WorkflowVersion};
use guildhall_store::redis::{self, Cmd};
use guildhall_store::{Commit, Store, decode};
use prost::Message;
use serde_json::Value;

use super::file::{self, File};
use crate::engine::{Engine, Error, Result};
use crate::inbox;
use guildhall_proto::instant;
use guildhall_store::paging;

const WORKFLOWS: &str = "workflows";
const RUN: &str = "run:";
/// Two of them fit in one gRPC message.
pub const MAX_ARTIFACT_BYTES: usize = 2_000_000;

pub fn retention(config: &Config) -> Duration {
    config.run_retention()
}

/// A workflow as it was read. A write through it is a conflict if the record has changed since.
pub struct Stored {
    pub workflow: Workflow,
    bytes: Vec<u8>,
}

impl Stored {
    pub async fn read(store: &Store, name: &str) -> Result<Self> {
        let bytes = store.query::<Option<Vec<u8>>>(&Cmd::hget(WORKFLOWS, name)).await?.unwrap_or_default();
        Ok(Self { workflow: Workflow { name: name.to_owned(), ..decode(&bytes)? }, bytes })
    }

    pub async fn existing(store: &Store, name: &str) -> Result<Self> {
        let missing = || Error::not_found(format!("there is no workflow {name:?}: no file {}", super::file_name(name)));
        Some(Self::read(store, name).await?).filter(Self::exists).ok_or_else(missing)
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
    Ok(store.query(&Cmd::hkeys(WORKFLOWS)).await?)
}

pub async fn all(store: &Store) -> Result<Vec<Workflow>> {
    let mut workflows: Vec<Workflow> = store.messages(&Cmd::hvals(WORKFLOWS)).await?;
    workflows.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(workflows)
}

fn version_key(id: &str) -> String {
    format!("workflow-version:{id}")
}

pub fn add_version(commit: &mut Commit, version: &WorkflowVersion) {
    commit.write(&Cmd::set(version_key(&version.id), version.encode_to_vec()));
}

pub async fn version(engine: &Engine, id: &str) -> Result<(WorkflowVersion, File)> {
    let version: Option<WorkflowVersion> = engine.store.message(&Cmd::get(version_key(id))).await?;
    let version = version.ok_or_else(|| Error::not_found(format!("the version {id} is no longer stored")))?;
    let file = parsed(engine, &version)?;
    Ok((version, file))
}

pub fn parsed(engine: &Engine, version: &WorkflowVersion) -> Result<File> {
    let parsed = file::parse(&version.text, &engine.snapshot().env);
    Ok(parsed.map_err(|errors| Error::not_now(format!("the version {} can't be read: {errors}", version.id)))?.value)
}

/// The name of a run's record and its lane.
pub fn run_key(id: &str) -> String {
    format!("{RUN}{id}")
}

fn artifacts_key(id: &str) -> String {
    format!("run-artifacts:{id}")
}

fn index_key(workflow: &str) -> String {
    format!("workflow-runs:{workflow}")
}

pub fn has_ended(run: &Run) -> bool {
    matches!(run.state(), RunState::Succeeded | RunState::Failed)
}

pub async fn run(store: &Store, id: &str) -> Result<Option<Run>> {
    Ok(store.message(&Cmd::get(run_key(id))).await?)
}

/// Stores a new run and starts it.
pub fn add_run(commit: &mut Commit, run: &Run, retention: Duration) {
    let (due, index) = (instant(run.due_time).as_millisecond(), index_key(&run.workflow));
    commit.expect_absent(&run_key(&run.id)).write(&Cmd::set(run_key(&run.id), run.encode_to_vec()));
    commit.write(&Cmd::zadd(&index, &run.id, due)).trim(&index, due, retention).expire(&index, retention);
    inbox::nudge(commit, &run_key(&run.id));
}

pub fn save_run(commit: &mut Commit, run: &Run, retention: Duration) {
    commit.write(&Cmd::set(run_key(&run.id), run.encode_to_vec()));
    if has_ended(run) {
        commit.expire(&run_key(&run.id), retention).expire(&artifacts_key(&run.id), retention);
        commit.stop_job(&run_key(&run.id), &format!("The run {} has ended.", run.id));
    }
}

pub async fn runs(store: &Store, workflow: &str, size: usize, token: &str) -> Result<(Vec<Run>, String)> {
    let (ids, next) = paging::newest_first(store, &index_key(workflow), size, token).await?;
    Ok((paging::records(store, RUN, &ids).await?, next))
}

pub fn add_artifact(commit: &mut Commit, run_id: &str, name: &str, json: &str) {
    commit.write(&Cmd::hset(artifacts_key(run_id), name, json));
}

pub async fn artifact(store: &Store, run_id: &str, name: &str) -> Result<Value> {
    let json: Option<String> = store.query(&Cmd::hget(artifacts_key(run_id), name)).await?;
    let value = json.and_then(|json| serde_json::from_str(&json).ok());
    value.ok_or_else(|| Error::not_found(format!("the run {run_id} has no artifact {name:?}")))
}

pub async fn artifact_names(store: &Store, run_id: &str) -> Result<Vec<String>> {
    let mut names: Vec<String> = store.query(redis::cmd("HKEYS").arg(artifacts_key(run_id))).await?;
    names.sort();
    Ok(names)
}
