//! Starting runs: on schedule, and when asked.

use std::collections::HashMap;

use guildhall_domain::RunId;
use guildhall_proto::stamp;
use guildhall_proto::workflow::{Job, Run, RunMode, RunState, RunStep, StartRunRequest, StepState, Workflow};
use guildhall_store::clock::later;
use guildhall_store::workflow::runs;
use guildhall_store::{Commit, retry_on_conflict, trace};
use jiff::{SignedDuration, Timestamp};

use super::file::{Code, File, Step};
use super::records::{self, MAX_ARTIFACT_BYTES};
use super::{folder, release};
use crate::engine::{Engine, Error, Result};
use crate::names::digest;

/// Starts each version whose schedule this is, once for this instant, and returns the runs' ids.
pub async fn start_scheduled(engine: &Engine, job: &Job, due: Timestamp) -> Result<Vec<RunId>> {
    // A promotion may move a schedule. It then counts from just before this instant, so that it does not miss it.
    release::promote_if_passed(engine, &job.workflow, later(due, SignedDuration::from_millis(-1))).await?;
    retry_on_conflict(|| async {
        let (stored, mut commit) = (records::existing(&engine.store, &job.workflow).await?, Commit::new());
        let (workflow, mut ids) = (&stored.workflow, Vec::new());
        stored.expect_unchanged(&mut commit);
        let versions =
            [(RunMode::Live, &workflow.live_version, ""), (RunMode::Shadow, &workflow.shadow_version, "-shadow")];
        for (mode, version, suffix) in versions.into_iter().filter(|(_, id, _)| !id.is_empty() && !workflow.retired) {
            let (_, file) = records::version(engine, version).await?;
            if file.when(engine.snapshot().config()) != job.when {
                continue;
            }
            let id = RunId::from(format!("{}-{}{suffix}", workflow.name, due.strftime("%Y%m%dT%H%M%SZ")));
            if runs::load(&engine.store, &id).await?.is_none() {
                let run = new_run(engine, workflow, &file, (&id, version, mode), due);
                records::add_run(&mut commit, &run, engine.snapshot().config().run_retention());
            }
            ids.push(id);
        }
        commit.run(&engine.store).await?;
        Ok(ids)
    })
    .await
}

pub async fn on_request(engine: &Engine, request: &StartRunRequest) -> Result<Run> {
    let name = &request.name;
    engine.feed.refresh().await?;
    folder::sync_file(engine, name).await?;
    if request.mode() != RunMode::Test {
        if !request.artifacts.is_empty() {
            return Err(Error::invalid("only a test may be given artifacts"));
        }
        release::promote_if_passed(engine, name, engine.clock.now()).await?;
    }
    let request_id =
        if request.request_id.is_empty() { Timestamp::now().to_string() } else { request.request_id.clone() };
    let id = RunId::from(format!("{name}-{}", digest([name, &request_id])));
    retry_on_conflict(|| async {
        if let Some(first) = runs::load(&engine.store, &id).await? {
            return Ok(first);
        }
        let (stored, mut commit) = (records::existing(&engine.store, name).await?, Commit::new());
        let (mode, version) = chosen(&stored.workflow, request.mode())?;
        let (_, file) = records::version(engine, version).await?;
        let mut run = new_run(engine, &stored.workflow, &file, (&id, version, mode), engine.clock.now());
        use_given_artifacts(&mut commit, &mut run, &file, &request.artifacts)?;
        stored.expect_unchanged(&mut commit);
        records::add_run(&mut commit, &run, engine.snapshot().config().run_retention());
        commit.run(&engine.store).await?;
        Ok(run)
    })
    .await
}

fn chosen(workflow: &Workflow, asked: RunMode) -> Result<(RunMode, &str)> {
    let (live, shadow) = (workflow.live_version.as_str(), workflow.shadow_version.as_str());
    let is_for_live = asked == RunMode::Live || asked == RunMode::Unspecified && !live.is_empty();
    if !is_for_live || workflow.retired {
        release::refuse_faulty(workflow)?;
    }
    let (mode, version) = match asked {
        _ if is_for_live => (RunMode::Live, live),
        RunMode::Test => (RunMode::Test, if shadow.is_empty() { live } else { shadow }),
        _ => (RunMode::Shadow, shadow),
    };
    if version.is_empty() {
        let which = if is_for_live { "live" } else { "shadow" };
        return Err(Error::precondition(format!("{} has no {which} version; see `workflow report`", workflow.name)));
    }
    Ok((mode, version))
}

fn new_run(
    engine: &Engine,
    workflow: &Workflow,
    file: &File,
    (id, version, mode): (&RunId, &str, RunMode),
    due: Timestamp,
) -> Run {
    let snapshot = engine.snapshot();
    let artifact = |code| file.step_with(code).map(Step::artifact).unwrap_or_default().to_owned();
    let step = |step: &Step| RunStep {
        id: step.id.clone(),
        state: StepState::Waiting.into(),
        artifact: step.artifact().to_owned(),
        ..RunStep::default()
    };
    Run {
        id: id.to_string(),
        workflow: workflow.name.clone(),
        version: version.to_owned(),
        mode: mode.into(),
        state: RunState::Running.into(),
        steps: file.steps.iter().map(step).collect(),
        due_time: Some(stamp(due)),
        expire_time: Some(stamp(later(
            engine.clock.now(),
            SignedDuration::from_mins(file.failure.timeout_minutes.into()),
        ))),
        day: file.zone(snapshot.config()).to_datetime(due).date().to_string(),
        output_artifact: artifact(Code::Validate),
        text_artifact: artifact(Code::Render),
        trace_id: trace::trace_id(),
        ..Run::default()
    }
}

/// Marks as done the steps whose artifacts are given, and those that only they needed.
fn use_given_artifacts(
    commit: &mut Commit,
    run: &mut Run,
    file: &File,
    artifacts: &HashMap<String, String>,
) -> Result<()> {
    for (name, json) in artifacts {
        let maker = file.maker_of(name).filter(|_| ![&run.output_artifact, &run.text_artifact].contains(&name));
        let index = maker.ok_or_else(|| Error::invalid(format!("no step before validation makes {name:?}")))?;
        if json.len() > MAX_ARTIFACT_BYTES {
            return Err(Error::invalid(format!("{name} is over {MAX_ARTIFACT_BYTES} bytes")));
        }
        let value = guildhall_config::parse_json5(json).map_err(|error| Error::invalid(format!("{name}: {error}")))?;
        runs::add_artifact(commit, &run.id.as_str().into(), name, &value.to_string());
        run.steps[index].set_state(StepState::Done);
    }
    for (index, step) in file.steps.iter().enumerate().rev() {
        let readers =
            file.steps.iter().zip(&run.steps).filter(|(reader, _)| file.needs(reader).any(|it| it == step.artifact()));
        let states: Vec<_> = readers.map(|(_, reader)| reader.state()).collect();
        if !states.is_empty() && states.iter().all(|state| *state == StepState::Done) {
            run.steps[index].set_state(StepState::Done);
        }
    }
    Ok(())
}
