//! Moving a run on. Each commit holds the run's record, its new artifacts, and the turns or the post that follow.

use futures::future::join_all;
use guildhall_domain::RunId;
use guildhall_proto::instant;
use guildhall_proto::workflow::{RunState, StepState};
use guildhall_store::workflow::{inbox, runs};
use guildhall_store::{Job, TurnRecord};
use jiff::Timestamp;

use super::execution::{Execution, Next};
use super::file::File;
use super::steps::{self, Outcome};
use super::{agents, delivery, records};
use crate::engine::{Engine, Result};

pub async fn advance(engine: &Engine, job: &Job, id: &RunId, ended: Option<TurnRecord>) -> Result<()> {
    let Some(run) = runs::load(&engine.store, id).await?.filter(|run| !runs::has_ended(run)) else {
        return engine.discard(job).await;
    };
    let mut execution = Execution::new(engine, run.clone());
    let next = match take(&mut execution, ended.as_ref()).await {
        Ok(next) => next,
        Err(error) if error.is_permanent() || engine.clock.now() >= instant(run.expire_time) => {
            execution = Execution::new(engine, run);
            delivery::fail(&mut execution, error.to_string())
        }
        // The job is handed out again.
        Err(error) => return Err(error),
    };
    let lane = execution.job();
    let Execution { run, mut commit, snapshot, .. } = execution;
    match next {
        _ if runs::has_ended(&run) => inbox::cancel_timer(&mut commit, &lane),
        Next::Now => _ = commit.wake_job(&lane),
        Next::At(time) => inbox::set_timer(&mut commit, &lane, time.min(instant(run.expire_time))),
    }
    records::save_run(&mut commit, &run, snapshot.config().run_retention());
    Ok(commit.finish(job).run(&engine.store).await?)
}

async fn take(execution: &mut Execution, ended: Option<&TurnRecord>) -> Result<Next> {
    if execution.run.state() == RunState::Delivering {
        return delivery::await_delivery(execution).await;
    }
    let (version, file) = records::version(&execution.engine, &execution.run.version).await?;
    // An artifact can be read only after it is committed. So a new result is committed before anything else is done.
    if let Some(ended) = ended {
        agents::record_turn(execution, &file, ended).await?;
        return Ok(Next::Now);
    }
    if agents::record_ended_tasks(execution, &file).await? {
        return Ok(Next::Now);
    }
    let steps = &execution.run.steps;
    if let Some(failed) = steps.iter().find(|step| step.state() == StepState::Failed) {
        return Ok(delivery::fail(execution, format!("the step {} failed: {}", failed.id, failed.errors.join("; "))));
    }
    if steps.iter().all(|step| step.state() == StepState::Done) {
        return delivery::deliver(execution, &file).await;
    }
    let now = execution.engine.clock.now();
    if now >= instant(execution.run.expire_time) {
        let unfinished = steps.iter().filter(|step| step.state() == StepState::Running).map(|step| step.id.as_str());
        let unfinished = unfinished.collect::<Vec<_>>().join(", ");
        return Ok(delivery::fail(execution, format!("it reached its time limit; still running: {unfinished}")));
    }

    let is_done =
        |artifact: &String| steps.iter().any(|step| step.artifact == *artifact && step.state() == StepState::Done);
    let can_start =
        |index: &usize| steps[*index].state() == StepState::Waiting && file.needs(&file.steps[*index]).all(is_done);
    let (ready, pausing): (Vec<usize>, Vec<usize>) =
        (0..steps.len()).filter(can_start).partition(|index| instant(steps[*index].retry_time) <= now);
    if ready.is_empty() {
        let soonest = pausing.iter().map(|index| instant(steps[*index].retry_time)).min();
        return Ok(Next::At(soonest.unwrap_or(Timestamp::MAX)));
    }
    // Agents go first, so that they work while the code steps wait for the network.
    let (for_agents, for_code): (Vec<usize>, Vec<usize>) =
        ready.into_iter().partition(|index| file.steps[*index].agent.is_some());
    if for_agents.is_empty() {
        run_code(execution, &file, &for_code).await?;
    }
    for index in for_agents {
        agents::start(execution, &version, &file, index).await?;
    }
    Ok(Next::Now)
}

async fn run_code(execution: &mut Execution, file: &File, indexes: &[usize]) -> Result<()> {
    let outcomes = join_all(indexes.iter().map(|index| steps::run(execution, file, *index))).await;
    for (&index, outcome) in indexes.iter().zip(outcomes) {
        execution.run.steps[index].attempts += 1;
        match outcome? {
            Outcome::Made { artifact, gaps, note } => {
                execution.run.gaps.extend(gaps);
                execution.finish_step(file, index, &artifact, &note);
            }
            Outcome::Failed(reason) => execution.retry_step(file, index, reason),
            Outcome::Judged { output, verdict } => {
                let measures = execution.measures();
                measures.valid = verdict.differences.is_empty();
                (measures.events, measures.unsupported_events) = (verdict.events, verdict.unsupported_events);
                let errors: Vec<_> = verdict.differences.into_iter().map(|difference| difference.message).collect();
                match file.steps[index].inputs.first().and_then(|input| file.maker_of(input)) {
                    Some(maker) if !errors.is_empty() => execution.refuse_output(file, maker, &output, errors),
                    _ => execution.finish_step(file, index, &output, "valid"),
                }
            }
        }
    }
    Ok(())
}
