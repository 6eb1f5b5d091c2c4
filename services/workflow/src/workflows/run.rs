//! Moving a run on. Each move reads the run, does what is ready, and commits the result with the work that follows.

use futures::future::join_all;
use guildhall_domain::RunId;
use guildhall_proto::instant;
use guildhall_proto::workflow::{RunState, StepState};
use guildhall_store::workflow::{inbox, runs};
use guildhall_store::{Job, TurnRecord};
use jiff::Timestamp;

use super::cases::verdict;
use super::execution::{Execution, Next, Unit};
use super::file::{Code, File};
use super::records::{self, Version};
use super::steps::{self, Outcome};
use super::work::Work;
use super::{agents, approval, branches, delivery, proposals, rehearsal, tally};
use crate::engine::{Engine, Result};

/// How many items of one `each` are worked on at a time.
const ITEMS_AT_ONCE: usize = 8;

pub async fn advance(engine: &Engine, job: &Job, id: &RunId, ended: Option<TurnRecord>) -> Result<()> {
    let Some(run) = runs::load(&engine.store, id).await?.filter(|run| !runs::has_ended(run)) else {
        return engine.discard(job).await;
    };
    let mut execution = Execution::new(engine, run.clone());
    let next = match take(&mut execution, job, ended.as_ref()).await {
        Ok(next) => next,
        Err(error) if error.is_permanent() || engine.clock.now() >= instant(run.expire_time) => {
            delivery::fail(&mut execution, error.to_string())
        }
        // The job is handed out again.
        Err(error) => return Err(error),
    };
    if runs::has_ended(&execution.run) && execution.is_case() {
        verdict::record(&mut execution).await?;
    }
    let lane = execution.job();
    let Execution { run, mut commit, snapshot, .. } = execution;
    match next {
        _ if runs::has_ended(&run) => inbox::cancel_timer(&mut commit, &lane),
        Next::Now => _ = commit.wake_job(&lane),
        Next::At(time) => inbox::set_timer(&mut commit, &lane, time.min(instant(run.expire_time))),
    }
    records::save_run(&mut commit, &run, snapshot.config().run_retention());
    commit.finish(job).run(&engine.store).await?;
    // An owner has denied it.
    if run.correction.is_some() {
        proposals::consider(engine, &run).await;
    }
    Ok(())
}

async fn take(execution: &mut Execution, job: &Job, ended: Option<&TurnRecord>) -> Result<Next> {
    if execution.run.state() == RunState::Delivering {
        return delivery::await_delivery(execution).await;
    }
    let version = &*records::version(&execution.engine, &execution.run.version).await?;
    let file = version.file();
    // What took time is committed before anything else is waited for, so that no crash has it done again.
    let mut has_news = ended.is_some();
    if let Some(ended) = ended {
        agents::record_turn(execution, file, ended).await?;
    }
    has_news |= agents::record_ended_tasks(execution, file).await?;
    if make_begun_effects(execution, version, job).await? {
        return Ok(Next::Now);
    }
    if let Some(next) = approval::follow(execution, version).await? {
        return Ok(next);
    }
    loop {
        branches::gather(execution, version).await?;
        if let Some(next) = end_if_over(execution, file).await? {
            return Ok(next);
        }
        let now = execution.engine.clock.now();
        let (ready, pausing): (Vec<Unit>, Vec<Unit>) =
            startable(execution, file).into_iter().partition(|unit| instant(execution.state(*unit).retry_time) <= now);
        let (mut waiting_on_others, mut has_moved) = (Vec::new(), false);
        for unit in ready {
            match begin(execution, version, unit).await? {
                Begun::Moved => has_moved = true,
                Begun::Queued => (has_moved, has_news) = (true, true),
                Begun::Slow => waiting_on_others.push(unit),
            }
        }
        match waiting_on_others.as_slice() {
            _ if has_moved => {}
            [] if execution.units(StepState::Running).iter().any(|unit| is_asked_later(file, *unit, execution)) => {
                return Ok(Next::Now);
            }
            [] => {
                let soonest = pausing.iter().map(|unit| instant(execution.state(*unit).retry_time)).min();
                return Ok(Next::At(soonest.unwrap_or(Timestamp::MAX)));
            }
            _ if has_news => return Ok(Next::Now),
            units => {
                run_code(execution, version, units).await?;
                has_news = true;
            }
        }
    }
}

/// Whether it is an effect or a question that this move has only marked as begun.
fn is_asked_later(file: &File, unit: Unit, execution: &Execution) -> bool {
    let step = &file.steps[unit.step];
    step.is_effect() || step.code == Some(Code::Approval) && execution.state(unit).work_id.is_empty()
}

async fn end_if_over(execution: &mut Execution, file: &File) -> Result<Option<Next>> {
    let steps = &execution.run.steps;
    let reason = if let Some(failed) = steps.iter().find(|step| step.state() == StepState::Failed) {
        format!("the step {} failed: {}", failed.id, failed.errors.join("; "))
    } else if steps.iter().all(|step| step.state() == StepState::Done) {
        return delivery::deliver(execution, file).await.map(Some);
    } else if execution.engine.clock.now() >= instant(execution.run.expire_time) {
        let unfinished = steps.iter().filter(|step| step.state() == StepState::Running).map(|step| step.id.as_str());
        format!("it reached its time limit; still running: {}", unfinished.collect::<Vec<_>>().join(", "))
    } else {
        return Ok(None);
    };
    Ok(Some(delivery::fail(execution, reason)))
}

/// The units that wait for nothing but their time.
fn startable(execution: &Execution, file: &File) -> Vec<Unit> {
    let (steps, now) = (&execution.run.steps, execution.engine.clock.now());
    let is_done = |name: &String| steps.iter().any(|step| step.artifact == *name && step.state() == StepState::Done);
    let mut busy = vec![0; steps.len()];
    execution.units(StepState::Running).iter().for_each(|unit| busy[unit.step] += 1);
    let mut units = execution.units(StepState::Waiting);
    units.retain(|unit| {
        let is_pausing = instant(execution.state(*unit).retry_time) > now;
        busy[unit.step] += usize::from(!is_pausing);
        let has_room = is_pausing || busy[unit.step] <= ITEMS_AT_ONCE || steps::is_instant(&file.steps[unit.step]);
        // A post is made last, so that it knows of every gap.
        let is_early = file.steps[unit.step].code == Some(Code::Render)
            && steps[..unit.step].iter().any(|it| it.state() != StepState::Done);
        has_room && !is_early && file.steps[unit.step].needs.iter().all(is_done)
    });
    units
}

enum Begun {
    /// The run has moved on, with no wait.
    Moved,
    /// It goes on once this move is committed.
    Queued,
    /// It is for code that waits on the network or on another service.
    Slow,
}

async fn begin(execution: &mut Execution, version: &Version, unit: Unit) -> Result<Begun> {
    let (file, is_new) = (version.file(), unit.item.is_none() && execution.state(unit).attempts == 0);
    let step = &file.steps[unit.step];
    if is_new && branches::open(execution, version, unit.step).await? || rehearsal::skip_effect(execution, file, unit) {
        return Ok(Begun::Moved);
    }
    if step.agent.is_some() {
        agents::start(execution, version, unit).await?;
        return Ok(if execution.state(unit).state() == StepState::Running { Begun::Queued } else { Begun::Moved });
    }
    if step.is_effect() || step.code == Some(Code::Approval) {
        execution.state_mut(unit).set_state(StepState::Running);
        return Ok(Begun::Queued);
    }
    if !steps::is_instant(step) {
        return Ok(Begun::Slow);
    }
    run_code(execution, version, &[unit]).await?;
    Ok(Begun::Moved)
}

/// Runs the scripts that write to the network, which the move before has marked as begun. So none runs twice: if this
/// move is itself a repeat, the script may have run, and is not run again.
async fn make_begun_effects(execution: &mut Execution, version: &Version, job: &Job) -> Result<bool> {
    let mut begun = execution.units(StepState::Running);
    begun.retain(|unit| version.file().steps[unit.step].is_effect());
    if !job.is_takeover() && job.tries() == 1 {
        run_code(execution, version, &begun).await?;
        return Ok(!begun.is_empty());
    }
    for unit in begun {
        let unknown = "it was interrupted, so its outcome is unknown, and it was not run again. Check what happened";
        execution.fail(unit, vec![unknown.to_owned()]);
    }
    Ok(false)
}

async fn run_code(execution: &mut Execution, version: &Version, units: &[Unit]) -> Result<()> {
    let file = version.file();
    let all: Vec<_> = units.iter().map(|unit| steps::run(Work { execution, version, unit: *unit })).collect();
    let outcomes = join_all(all).await;
    for (&unit, outcome) in units.iter().zip(outcomes) {
        execution.state_mut(unit).attempts += 1;
        match outcome {
            Ok(Outcome::Made(made)) => {
                tally::record(&mut execution.run, &file.steps[unit.step].id, made.findings);
                (execution.state_mut(unit).work_id, execution.state_mut(unit).skipped) =
                    (made.request, made.is_missing);
                execution.finish(unit, made.artifact, &made.note);
            }
            Ok(Outcome::Failed { reason, .. }) if file.steps[unit.step].is_effect() => {
                execution.fail(unit, vec![reason])
            }
            Ok(Outcome::Failed { reason, request }) => {
                execution.state_mut(unit).work_id = request;
                execution.retry(file, unit, reason);
            }
            Ok(Outcome::Judged { output, verdict }) => {
                let measures = execution.measures();
                measures.valid = verdict.differences.is_empty();
                (measures.events, measures.unsupported_events) = (verdict.events, verdict.unsupported_events);
                let errors: Vec<_> = verdict.differences.into_iter().map(|difference| difference.message).collect();
                match file.steps[unit.step].inputs.first().and_then(|input| file.maker_of(input)) {
                    Some(maker) if !errors.is_empty() => branches::refuse(execution, file, maker, output, errors),
                    _ => execution.finish(unit, output, "valid"),
                }
            }
            Err(error) if error.is_permanent() => execution.fail(unit, vec![error.to_string()]),
            Err(error) => return Err(error),
        }
    }
    Ok(())
}
