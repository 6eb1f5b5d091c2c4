//! One step of a run. Each commit holds the run's record, its new artifacts, and the turns or the post that follow.

use std::sync::Arc;

use futures::future::join_all;
use guildhall_proto::workflow::{Run, RunEvent, RunMeasures, RunState, StepState, WorkflowVersion};
use guildhall_store::{Commit, Job, Snapshot, TurnRecord};
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::file::{File, Step};
use super::records::{self, MAX_ARTIFACT_BYTES};
use super::steps::{self, Outcome};
use crate::engine::{Engine, Result};
use crate::inbox;
use crate::text::head;
use guildhall_proto::{instant, stamp};
use guildhall_store::clock::later;

const MAX_EVENTS: usize = 300;

/// A run, and the writes that go with its next state.
pub struct Pass<'a> {
    pub engine: &'a Engine,
    pub snapshot: Arc<Snapshot>,
    pub run: Run,
    pub commit: Commit,
}

/// The version that a run follows.
pub struct Script {
    pub version: WorkflowVersion,
    pub file: File,
}

/// When a run wants its next step, if no turn or task ends before.
pub enum Next {
    Now,
    At(Timestamp),
}

pub async fn advance(engine: &Engine, job: &Job, id: &str, ended: Option<TurnRecord>) -> Result<()> {
    let Some(run) = records::run(&engine.store, id).await?.filter(|run| !records::has_ended(run)) else {
        return inbox::discard(engine, job).await;
    };
    let fresh = || Pass { engine, snapshot: engine.snapshot(), run: run.clone(), commit: Commit::new() };
    let mut pass = fresh();
    let next = match pass.take(ended.as_ref()).await {
        Ok(next) => next,
        Err(error) if error.is_lasting() || engine.clock.now() >= instant(run.expire_time) => {
            pass = fresh();
            pass.fail(error.to_string())
        }
        // The job is handed out again.
        Err(error) => return Err(error),
    };
    let lane = records::run_key(id);
    match next {
        _ if records::has_ended(&pass.run) => inbox::cancel_wake(&mut pass.commit, &lane),
        Next::Now => inbox::nudge(&mut pass.commit, &lane),
        Next::At(time) => inbox::wake_at(&mut pass.commit, &lane, time.min(instant(pass.run.expire_time))),
    }
    records::save_run(&mut pass.commit, &pass.run, records::retention(pass.snapshot.config()));
    Ok(pass.commit.finish(job).run(&engine.store).await?)
}

impl Pass<'_> {
    async fn take(&mut self, ended: Option<&TurnRecord>) -> Result<Next> {
        if self.run.state() == RunState::Delivering {
            return self.await_delivery().await;
        }
        let (version, file) = records::version(self.engine, &self.run.version).await?;
        let script = Script { version, file };
        // An artifact is read only once it is committed, so what was just taken in ends this step.
        if let Some(ended) = ended {
            self.take_in_turn(&script.file, ended).await?;
            return Ok(Next::Now);
        }
        if self.take_in_tasks(&script.file).await? {
            return Ok(Next::Now);
        }
        let steps = &self.run.steps;
        if let Some(failed) = steps.iter().find(|step| step.state() == StepState::Failed) {
            return Ok(self.fail(format!("the step {} failed: {}", failed.id, failed.errors.join("; "))));
        }
        if steps.iter().all(|step| step.state() == StepState::Done) {
            return self.deliver(&script.file).await;
        }
        let now = self.engine.clock.now();
        if now >= instant(self.run.expire_time) {
            let unfinished =
                steps.iter().filter(|step| step.state() == StepState::Running).map(|step| step.id.as_str());
            let unfinished = unfinished.collect::<Vec<_>>().join(", ");
            return Ok(self.fail(format!("it reached its time limit; still running: {unfinished}")));
        }

        let is_done =
            |artifact: &String| steps.iter().any(|step| step.artifact == *artifact && step.state() == StepState::Done);
        let can_start = |index: &usize| {
            steps[*index].state() == StepState::Waiting && script.file.needs(&script.file.steps[*index]).all(is_done)
        };
        let (ready, resting): (Vec<usize>, Vec<usize>) =
            (0..steps.len()).filter(can_start).partition(|index| instant(steps[*index].retry_time) <= now);
        if ready.is_empty() {
            let soonest = resting.iter().map(|index| instant(steps[*index].retry_time)).min();
            return Ok(Next::At(soonest.unwrap_or(Timestamp::MAX)));
        }
        // Agents go first, so that they work while the code steps wait for the network.
        let (for_agents, for_code): (Vec<usize>, Vec<usize>) =
            ready.into_iter().partition(|index| script.file.steps[*index].agent.is_some());
        if for_agents.is_empty() {
            self.run_code(&script.file, &for_code).await?;
        }
        for index in for_agents {
            self.start_agent(&script, index).await?;
        }
        Ok(Next::Now)
    }

    async fn run_code(&mut self, file: &File, indexes: &[usize]) -> Result<()> {
        let outcomes = join_all(indexes.iter().map(|index| steps::run(self.engine, &self.run, file, *index))).await;
        for (&index, outcome) in indexes.iter().zip(outcomes) {
            self.run.steps[index].attempts += 1;
            match outcome? {
                Outcome::Made { artifact, gaps, note } => {
                    self.run.gaps.extend(gaps);
                    self.finish_step(file, index, &artifact, &note);
                }
                Outcome::Failed(reason) => self.retry_step(file, index, reason),
                Outcome::Judged { output, verdict } => {
                    let measures = self.measures();
                    measures.valid = verdict.differences.is_empty();
                    (measures.events, measures.unsupported_events) = (verdict.events, verdict.unsupported_events);
                    let errors: Vec<_> = verdict.differences.into_iter().map(|difference| difference.message).collect();
                    match file.steps[index].inputs.first().and_then(|input| file.maker_of(input)) {
                        Some(maker) if !errors.is_empty() => self.refuse_output(file, maker, &output, errors),
                        _ => self.finish_step(file, index, &output, "valid"),
                    }
                }
            }
        }
        Ok(())
    }

    pub fn finish_step(&mut self, file: &File, index: usize, artifact: &Value, note: &str) {
        let (step, json) = (&file.steps[index], artifact.to_string());
        if json.len() > MAX_ARTIFACT_BYTES {
            return self.fail_step(index, vec![format!("its artifact is over {MAX_ARTIFACT_BYTES} bytes")]);
        }
        records::add_artifact(&mut self.commit, &self.run.id, step.artifact(), &json);
        self.run.steps[index].set_state(StepState::Done);
        self.run.steps[index].errors.clear();
        self.note(&step.id, note);
    }

    /// Tries this step again, alone, after a rest that doubles each time.
    pub fn retry_step(&mut self, file: &File, index: usize, reason: String) {
        let attempts = self.run.steps[index].attempts;
        if attempts > file.failure.retries {
            return self.fail_step(index, vec![reason]);
        }
        self.note(&file.steps[index].id, &format!("failed, and will be tried again: {reason}"));
        self.measures().retries += 1;
        let step = &mut self.run.steps[index];
        step.set_state(StepState::Waiting);
        step.retry_time = Some(stamp(later(self.engine.clock.now(), SignedDuration::from_secs(1 << attempts.min(6)))));
    }

    /// Sends an invalid output back to the agent that wrote it. Code would only make the same again.
    pub fn refuse_output(&mut self, file: &File, index: usize, output: &Value, errors: Vec<String>) {
        let (step, attempts) = (&file.steps[index], self.run.steps[index].attempts);
        let name = format!("{}:refused:{attempts}", step.artifact());
        records::add_artifact(&mut self.commit, &self.run.id, &name, &output.to_string());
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

    pub async fn inputs(&self, step: &Step) -> Result<Vec<Value>> {
        steps::inputs(self.engine, &self.run, step).await
    }

    pub fn measures(&mut self) -> &mut RunMeasures {
        self.run.measures.get_or_insert_default()
    }

    pub fn note(&mut self, step_id: &str, text: &str) {
        if self.run.events.len() < MAX_EVENTS {
            let create_time = Some(stamp(self.engine.clock.now()));
            self.run.events.push(RunEvent { create_time, step_id: step_id.to_owned(), text: head(text, 1000) });
        }
    }
}
