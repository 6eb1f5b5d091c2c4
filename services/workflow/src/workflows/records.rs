//! Reading workflows, versions and artifacts that must exist, and storing runs.

use std::sync::{Arc, LazyLock};
use std::time::Duration;

use guildhall_config::{ConfigError, Home, Parsed};
use guildhall_domain::{JobId, RunId};
use guildhall_proto::workflow::{Run, WorkflowVersion};
use guildhall_store::workflow::runs;
use guildhall_store::workflow::workflows::{self, StoredWorkflow};
use guildhall_store::{Commit, Store};
use moka::sync::Cache;
use serde_json::Value;

use super::file::{self, File, file_name};
use crate::engine::{Engine, Error, Result};

/// One fits in a gRPC message, with room for a script's files.
pub const MAX_ARTIFACT_BYTES: usize = 24_000_000;
/// The artifact that holds a run's inputs.
pub const RUN_INPUTS: &str = "run:inputs";
/// The runs of a check are only of use while someone looks into a failure.
const CASE_RETENTION: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// Every move of a run needs its version. One is kept briefly, since its variables may be given new values.
static VERSIONS: LazyLock<Cache<String, Arc<Version>>> =
    LazyLock::new(|| Cache::builder().max_capacity(64).time_to_live(Duration::from_secs(2)).build());

/// A version, with its file read.
pub struct Version {
    pub stored: WorkflowVersion,
    parsed: Parsed<File>,
}

impl Version {
    pub fn new(engine: &Engine, stored: WorkflowVersion) -> Result<Self> {
        let unreadable = |errors| Error::precondition(format!("the version {} can't be read: {errors}", stored.id));
        Ok(Self { parsed: file::parse(&stored.text, &engine.snapshot().env).map_err(unreadable)?, stored })
    }

    pub fn file(&self) -> &File {
        &self.parsed.value
    }

    /// The line of a step's key.
    pub fn line_of(&self, step: usize, key: &str) -> u32 {
        self.parsed.line_of(&format!("steps[{step}].{key}")).unwrap_or(1)
    }
}

pub async fn existing(store: &Store, name: &str) -> Result<StoredWorkflow> {
    let missing = || Error::not_found(format!("there is no workflow {name:?}: no file {}", file_name(name)));
    Some(StoredWorkflow::read(store, name).await?).filter(StoredWorkflow::exists).ok_or_else(missing)
}

pub async fn version(engine: &Engine, id: &str) -> Result<Arc<Version>> {
    if let Some(version) = VERSIONS.get(id) {
        return Ok(version);
    }
    let stored = workflows::version(&engine.store, id).await?;
    let stored = stored.ok_or_else(|| Error::not_found(format!("the version {id} is no longer stored")))?;
    let version = Arc::new(Version::new(engine, stored)?);
    VERSIONS.insert(id.to_owned(), version.clone());
    Ok(version)
}

/// Reads or writes the home's files, off the threads that serve.
pub async fn on_disk<T: Send + 'static>(
    engine: &Engine,
    work: impl FnOnce(&Home) -> Result<T, ConfigError> + Send + 'static,
) -> Result<T> {
    let home = engine.home.clone();
    let done = tokio::task::spawn_blocking(move || work(&home)).await;
    done.map_err(|error| Error::precondition(error.to_string()))?
        .map_err(|error| Error::precondition(error.to_string()))
}

pub async fn existing_run(store: &Store, id: &RunId) -> Result<Run> {
    let missing = || Error::not_found(format!("there is no run {:?}; `workflow runs NAME` shows them", id.as_str()));
    runs::load(store, id).await?.ok_or_else(missing)
}

pub async fn ended_run(store: &Store, id: &RunId) -> Result<Run> {
    let run = existing_run(store, id).await?;
    if !runs::has_ended(&run) {
        return Err(Error::precondition(format!("{id} has not ended yet")));
    }
    Ok(run)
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
    runs::save(commit, run, if run.case.is_some() { CASE_RETENTION } else { retention });
    if runs::has_ended(run) {
        commit.stop_job(&job(run), &format!("The run {} has ended.", run.id));
    }
}

pub async fn artifact_if_any(store: &Store, id: &RunId, name: &str) -> Result<Option<Value>> {
    Ok(runs::artifact(store, id, name).await?.and_then(|json| serde_json::from_str(&json).ok()))
}

pub fn no_artifact(id: &RunId, name: &str) -> Error {
    Error::not_found(format!("the run {id} has no artifact {name:?}"))
}

pub async fn artifact(store: &Store, id: &RunId, name: &str) -> Result<Value> {
    artifact_if_any(store, id, name).await?.ok_or_else(|| no_artifact(id, name))
}
