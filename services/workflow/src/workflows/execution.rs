//! A run while its next state is being worked out.

use std::sync::Arc;
use std::time::Duration;

use guildhall_domain::{FailureKind, JobId, RunId};
use guildhall_proto::common::Lineage;
use guildhall_proto::stamp;
use guildhall_proto::workflow::{Run, RunEvent, RunMeasures, RunMode, StepState};
use guildhall_store::workflow::runs;
use guildhall_store::{Commit, RetryPolicy, Snapshot};
use guildhall_text::truncate;
use jiff::Timestamp;
use serde_json::Value;

use super::file::File;
use super::records::MAX_ARTIFACT_BYTES;
use crate::engine::Engine;

const MAX_EVENTS: usize = 300;
/// The pauses between a step's tries. The workflow's file says how many tries there are.
const STEP_RETRY: RetryPolicy = RetryPolicy::new(Duration::from_secs(2), Duration::from_secs(64));

/// A run, and the writes that go with its next state.
pub struct Execution {
    pub engine: Engine,
    pub snapshot: Arc<Snapshot>,
    pub id: RunId,
    pub run: Run,
    pub commit: Commit,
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
        }
    }

    pub fn job(&self) -> JobId {
        JobId::Run(self.id.clone())
    }

    /// The lineage of the run's turns and tasks.
    pub fn lineage(&self) -> Lineage {
        let rehearsed_run_id = if self.run.mode() == RunMode::Live { String::new() } else { self.run.id.clone() };
        Lineage { turns: Vec::new(), jobs: vec![self.job().to_string()], rehearsed_run_id }
    }

    pub fn finish_step(&mut self, file: &File, index: usize, artifact: &Value, note: &str) {
        let (step, json) = (&file.steps[index], artifact.to_string());
        if json.len() > MAX_ARTIFACT_BYTES {
            return self.fail_step(index, vec![format!("its artifact is over {MAX_ARTIFACT_BYTES} bytes")]);
        }
        runs::add_artifact(&mut self.commit, &self.id, step.artifact(), &json);
        self.run.steps[index].set_state(StepState::Done);
        self.run.steps[index].errors.clear();
        self.note(&step.id, note);
    }

    /// Tries this step again, and no other, after a pause that doubles each time.
    pub fn retry_step(&mut self, file: &File, index: usize, reason: String) {
        let attempts = self.run.steps[index].attempts;
        if attempts > file.failure.retries {
            return self.fail_step(index, vec![reason]);
        }
        self.note(&file.steps[index].id, &format!("failed, and will be tried again: {reason}"));
        self.measures().retries += 1;
        let step = &mut self.run.steps[index];
        step.set_state(StepState::Waiting);
        let mut backoff = STEP_RETRY.backoff();
        let pause = (0..attempts).filter_map(|_| backoff.after(FailureKind::Unavailable)).last().unwrap_or_default();
        step.retry_time = self.engine.clock.now().checked_add(pause).ok().map(stamp);
    }

    /// Sends an invalid output back to the agent that wrote it. A code step fails, since it would make the same output.
    pub fn refuse_output(&mut self, file: &File, index: usize, output: &Value, errors: Vec<String>) {
        let (step, attempts) = (&file.steps[index], self.run.steps[index].attempts);
        let name = format!("{}:refused:{attempts}", step.artifact());
        runs::add_artifact(&mut self.commit, &self.id, &name, &output.to_string());
        let has_written = step.agent.is_some() && step.task.is_none() && !self.run.steps[index].work_id.is_empty();
        if !has_written || attempts > file.failure.retries {
            return self.fail_step(index, errors);
        }
        self.note(&step.id, &format!("invalid, and sent back: {}", errors.join("; ")));
        self.measures().retries += 1;
        self.run.steps[index].set_state(StepState::Waiting);
        self.run.steps[index].errors = errors;
    }

    pub fn fail_step(&mut self, index: usize, errors: Vec<String>) {
        self.run.steps[index].set_state(StepState::Failed);
        self.run.steps[index].errors = errors;
    }

    pub fn measures(&mut self) -> &mut RunMeasures {
        self.run.measures.get_or_insert_default()
    }

    pub fn note(&mut self, step_id: &str, text: &str) {
        if self.run.events.len() < MAX_EVENTS {
            let create_time = Some(stamp(self.engine.clock.now()));
            self.run.events.push(RunEvent { create_time, step_id: step_id.to_owned(), text: truncate(text, 1000) });
        }
    }
}
