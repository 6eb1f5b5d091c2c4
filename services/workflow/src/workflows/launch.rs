//! Making a new run.

use guildhall_domain::RunId;
use guildhall_proto::stamp;
use guildhall_proto::workflow::{Run, RunMode, RunState, RunStep, StepState};
use guildhall_store::clock::later;
use guildhall_store::workflow::runs;
use guildhall_store::{Commit, trace};
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::file::{Code, File, Step};
use super::records::{self, RUN_INPUTS, Version};
use crate::engine::{Engine, Error, Result};

/// What a new run is.
pub struct Launch<'a> {
    pub id: RunId,
    pub workflow: &'a str,
    pub version: &'a Version,
    pub mode: RunMode,
    /// The instant that it is for.
    pub due: Timestamp,
    pub started_by: &'a str,
}

impl Launch<'_> {
    pub fn run(&self, engine: &Engine) -> Run {
        let file = self.version.file();
        let artifact = |code| file.step_with(code).map(Step::artifact).unwrap_or_default().to_owned();
        let step = |step: &Step| RunStep {
            id: step.id.clone(),
            state: StepState::Waiting.into(),
            artifact: step.artifact().to_owned(),
            ..RunStep::default()
        };
        Run {
            id: self.id.to_string(),
            workflow: self.workflow.to_owned(),
            version: self.version.stored.id.clone(),
            mode: self.mode.into(),
            state: RunState::Running.into(),
            steps: file.steps.iter().map(step).collect(),
            due_time: Some(stamp(self.due)),
            expire_time: Some(stamp(later(
                engine.clock.now(),
                SignedDuration::from_mins(file.failure.timeout_minutes.into()),
            ))),
            day: file.zone(engine.snapshot().config()).to_datetime(self.due).date().to_string(),
            output_artifact: artifact(Code::Validate),
            text_artifact: artifact(Code::Render),
            trace_id: trace::trace_id(),
            started_by: self.started_by.to_owned(),
            ..Run::default()
        }
    }
}

/// Stores a run with its inputs, and starts it.
pub fn add(engine: &Engine, commit: &mut Commit, run: &Run, inputs: &Value) {
    if inputs.as_object().is_some_and(|inputs| !inputs.is_empty()) {
        runs::add_artifact(commit, &run.id.as_str().into(), RUN_INPUTS, &inputs.to_string());
    }
    records::add_run(commit, run, engine.snapshot().config().run_retention());
}

/// Marks as done the steps whose artifacts are given, and those that only they needed.
pub fn give_artifacts<'a>(
    commit: &mut Commit,
    run: &mut Run,
    file: &File,
    artifacts: impl IntoIterator<Item = (&'a String, &'a Value)>,
) -> Result<()> {
    for (name, value) in artifacts {
        let maker = file.maker_of(name).filter(|_| ![&run.output_artifact, &run.text_artifact].contains(&name));
        let index = maker.ok_or_else(|| Error::invalid(format!("no step before validation makes {name:?}")))?;
        runs::add_artifact(commit, &run.id.as_str().into(), name, &value.to_string());
        run.steps[index].set_state(StepState::Done);
    }
    for (index, step) in file.steps.iter().enumerate().rev() {
        let readers =
            file.steps.iter().zip(&run.steps).filter(|(reader, _)| reader.needs.iter().any(|it| it == step.artifact()));
        let states: Vec<_> = readers.map(|(_, reader)| reader.state()).collect();
        if !states.is_empty() && states.iter().all(|state| *state == StepState::Done) {
            run.steps[index].set_state(StepState::Done);
        }
    }
    Ok(())
}
