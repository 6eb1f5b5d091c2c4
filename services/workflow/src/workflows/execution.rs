//! A run while its next state is being worked out.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use guildhall_domain::{FailureKind, JobId, RunId};
use guildhall_proto::common::Lineage;
use guildhall_proto::stamp;
use guildhall_proto::workflow::{Run, RunEvent, RunMeasures, RunMode, RunStep, StepState};
use guildhall_store::workflow::runs;
use guildhall_store::{Commit, RetryPolicy, Snapshot};
use guildhall_text::truncate;
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::Value;

use super::file::File;
use super::records::{self, MAX_ARTIFACT_BYTES};
use crate::engine::{Engine, Result};

const MAX_EVENTS: usize = 300;
const MAX_REFUSALS: usize = 20;
/// The pauses between a step's tries. The workflow's file says how many tries there are.
const STEP_RETRY: RetryPolicy = RetryPolicy::new(Duration::from_secs(2), Duration::from_secs(64));

/// A run, and the writes that go with its next state.
pub struct Execution {
    pub engine: Engine,
    pub snapshot: Arc<Snapshot>,
    pub id: RunId,
    pub run: Run,
    pub commit: Commit,
    /// The artifacts that have been read or made, so that one step can follow another before a commit.
    artifacts: Mutex<HashMap<String, Option<Arc<Value>>>>,
}

/// What is started, tried again and finished by itself: a step, or one item of a step with `each`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Unit {
    pub step: usize,
    pub item: Option<usize>,
}

impl Unit {
    pub fn whole(step: usize) -> Self {
        Self { step, item: None }
    }
}

/// When a run wants to be moved on again, if no turn or task ends before.
pub enum Next {
    Now,
    At(Timestamp),
}

impl Execution {
    pub fn new(engine: &Engine, run: Run) -> Self {
        Self {
            engine: engine.clone(),
            snapshot: engine.snapshot(),
            id: RunId::from(&run.id),
            run,
            commit: Commit::new(),
            artifacts: Mutex::default(),
        }
    }

    pub fn job(&self) -> JobId {
        JobId::Run(self.id.clone())
    }

    /// The lineage of the run's turns and tasks.
    pub fn lineage(&self) -> Lineage {
        let rehearsed_run_id = if self.run.mode() == RunMode::Live { String::new() } else { self.run.id.clone() };
        Lineage { turns: Vec::new(), jobs: vec![self.job().to_string()], rehearsed_run_id, is_frozen: self.is_case() }
    }

    pub fn is_case(&self) -> bool {
        self.run.case.is_some()
    }

    /// The units that are in this state. A step whose items have been made is not one.
    pub fn units(&self, state: StepState) -> Vec<Unit> {
        let of_step = |(step, whole): (usize, &RunStep)| match whole.items.len() {
            0 => vec![Unit::whole(step)],
            items => (0..items).map(|item| Unit { step, item: Some(item) }).collect(),
        };
        self.run.steps.iter().enumerate().flat_map(of_step).filter(|unit| self.state(*unit).state() == state).collect()
    }

    pub fn state(&self, unit: Unit) -> &RunStep {
        let step = &self.run.steps[unit.step];
        unit.item.map_or(step, |item| &step.items[item])
    }

    pub fn state_mut(&mut self, unit: Unit) -> &mut RunStep {
        let step = &mut self.run.steps[unit.step];
        match unit.item {
            Some(item) => &mut step.items[item],
            None => step,
        }
    }

    pub async fn artifact_if_any(&self, name: &str) -> Result<Option<Arc<Value>>> {
        if let Some(known) = self.artifacts.lock().get(name) {
            return Ok(known.clone());
        }
        let stored = records::artifact_if_any(&self.engine.store, &self.id, name).await?.map(Arc::new);
        self.artifacts.lock().insert(name.to_owned(), stored.clone());
        Ok(stored)
    }

    pub async fn artifact(&self, name: &str) -> Result<Arc<Value>> {
        self.artifact_if_any(name).await?.ok_or_else(|| records::no_artifact(&self.id, name))
    }

    /// Stores an artifact, unless it is too large. It says whether it did.
    pub fn keep(&mut self, name: &str, artifact: impl Into<Arc<Value>>) -> bool {
        let artifact = artifact.into();
        let json = serde_json::to_string(&*artifact).unwrap_or_default();
        let fits = json.len() <= MAX_ARTIFACT_BYTES;
        if fits {
            runs::add_artifact(&mut self.commit, &self.id, name, &json);
            self.artifacts.get_mut().insert(name.to_owned(), Some(artifact));
        }
        fits
    }

    pub fn finish(&mut self, unit: Unit, artifact: impl Into<Arc<Value>>, note: &str) {
        if !self.keep(&self.state(unit).artifact.clone(), artifact) {
            return self.fail(unit, vec![format!("its artifact is over {MAX_ARTIFACT_BYTES} bytes")]);
        }
        self.state_mut(unit).set_state(StepState::Done);
        self.state_mut(unit).errors.clear();
        // A long list would fill the trace with what went well.
        if unit.item.is_none() {
            self.note_on(unit, note);
        }
    }

    /// Whether the try that is about to be counted is the last. A case's sources would answer the same again.
    pub fn is_last_try(&self, file: &File, unit: Unit) -> bool {
        self.is_case() || self.state(unit).attempts >= file.failure.retries
    }

    /// Tries this unit again, and no other, after a pause that doubles each time.
    pub fn retry(&mut self, file: &File, unit: Unit, reason: String) {
        let attempts = self.state(unit).attempts;
        if attempts > file.failure.retries || self.is_case() && file.steps[unit.step].agent.is_none() {
            return self.fail(unit, vec![reason]);
        }
        self.note_on(unit, &format!("failed, and will be tried again: {reason}"));
        self.measures().retries += 1;
        let mut backoff = STEP_RETRY.backoff();
        let pause = (0..attempts).filter_map(|_| backoff.after(FailureKind::Unavailable)).last().unwrap_or_default();
        self.state_mut(unit).retry_time = self.engine.clock.now().checked_add(pause).ok().map(stamp);
        self.state_mut(unit).set_state(StepState::Waiting);
    }

    /// Sends an invalid output back to the agent that wrote it. A code step fails, since it would make the same output.
    pub fn refuse_output(&mut self, file: &File, unit: Unit, output: impl Into<Arc<Value>>, errors: Vec<String>) {
        let (step, RunStep { artifact, attempts, work_id, .. }) = (&file.steps[unit.step], self.state(unit).clone());
        self.keep(&format!("{artifact}:refused:{attempts}"), output);
        let room = MAX_REFUSALS.saturating_sub(self.run.refusals.len());
        self.run.refusals.extend(errors.iter().take(room).map(|error| truncate(error, 300)));
        let has_written = step.agent.is_some() && step.task.is_none() && !work_id.is_empty();
        if !has_written || attempts > file.failure.retries {
            return self.fail(unit, errors);
        }
        self.note_on(unit, &format!("invalid, and sent back: {}", errors.join("; ")));
        self.measures().retries += 1;
        self.state_mut(unit).set_state(StepState::Waiting);
        self.state_mut(unit).errors = errors;
    }

    pub fn fail(&mut self, unit: Unit, errors: Vec<String>) {
        self.state_mut(unit).set_state(StepState::Failed);
        self.state_mut(unit).errors = errors;
    }

    pub fn measures(&mut self) -> &mut RunMeasures {
        self.run.measures.get_or_insert_default()
    }

    pub fn note_on(&mut self, unit: Unit, text: &str) {
        self.note(&self.state(unit).id.clone(), text);
    }

    pub fn note(&mut self, step_id: &str, text: &str) {
        if self.run.events.len() < MAX_EVENTS {
            let create_time = Some(stamp(self.engine.clock.now()));
            self.run.events.push(RunEvent { create_time, step_id: step_id.to_owned(), text: truncate(text, 1000) });
        }
    }
}
