//! Moving a task on by one step.

use guildhall_domain::TaskId;
use guildhall_proto::instant;
use guildhall_proto::tools::{DropBaselineRequest, TakeBaselineRequest};
use guildhall_proto::workflow::{GateClass, TaskState};
use guildhall_store::clock::later;
use guildhall_store::workflow::{inbox, tasks};
use guildhall_store::{Job, TurnRecord};
use jiff::SignedDuration;
use tracing::warn;

use super::step::{Next, Step};
use super::{attempts, ending, harness, records, reviews, turns, verification};
use crate::engine::{Engine, Result};

const POLL: SignedDuration = SignedDuration::from_secs(2);

pub async fn advance(engine: &Engine, job: &Job, id: &TaskId, ended: Option<TurnRecord>) -> Result<()> {
    let Some(task) = tasks::load(&engine.store, id).await?.filter(|task| !tasks::has_ended(task)) else {
        return engine.discard(job).await;
    };
    let Ok(mut step) = Step::new(engine, task).inspect_err(|error| warn!("task {id} can't run: {error}")) else {
        return engine.discard(job).await;
    };
    if let Some(ended) = &ended {
        turns::record_result(&mut step, ended);
    }
    let next = take_unless_stopped(&mut step).await?;
    let (lane, has_ended, expires) = (step.job(), tasks::has_ended(&step.task), instant(step.task.expire_time));
    match next {
        _ if has_ended => inbox::cancel_timer(&mut step.commit, &lane),
        Next::Now => _ = step.commit.wake_job(&lane),
        Next::Poll => inbox::set_timer(&mut step.commit, &lane, later(engine.clock.now(), POLL).min(expires)),
        Next::AfterTurn => inbox::set_timer(&mut step.commit, &lane, expires),
    }
    records::save(&mut step.commit, &step.task);
    step.commit.finish(job).run(&engine.store).await?;
    if has_ended {
        // If this fails, the baseline expires by itself.
        engine.baselines().drop_baseline(DropBaselineRequest { id: lane.to_string() }).await.ok();
    }
    Ok(())
}

/// If the task is stopped during the step, the step is thrown away, since its commands were cut short.
async fn take_unless_stopped(step: &mut Step) -> Result<Next> {
    let (store, lineage) = (step.engine.store.clone(), step.lineage());
    if let Some(why) = store.why_stopped(&lineage).await? {
        return Ok(ending::cancel(step, &why));
    }
    let mut tried = step.clone();
    let next = Box::pin(take(&mut tried)).await;
    if let Some(why) = store.why_stopped(&lineage).await? {
        return Ok(ending::cancel(step, &why));
    }
    *step = tried;
    step.commit.expect_not_stopped(&lineage);
    Ok(next)
}

/// If the step fails, its writes are thrown away, and only the reason is kept.
async fn take(step: &mut Step) -> Next {
    if step.engine.clock.now() >= instant(step.task.expire_time) {
        let waiting = if step.task.missing.is_empty() { String::new() } else { format!(": {}", step.task.missing) };
        return ending::give_up(step, "timed-out", format!("it reached its time limit{waiting}"));
    }
    let mut tried = step.clone();
    tried.task.missing.clear();
    let next = match tried.task.state() {
        TaskState::Unspecified | TaskState::Queued => begin(&mut tried).await,
        TaskState::Planning => Ok(reviews::plan(&mut tried)),
        TaskState::Working if tried.hand_off.harness.is_empty() => Ok(await_doer(&mut tried)),
        TaskState::Working => harness::run(&mut tried).await,
        TaskState::Checking => verification::check(&mut tried).await,
        TaskState::Reviewing => reviews::review(&mut tried).await,
        TaskState::Verified | TaskState::Unverified | TaskState::Cancelled => Ok(Next::AfterTurn),
    };
    match next {
        Ok(next) => {
            *step = tried;
            next
        }
        Err(error) if error.is_permanent() => {
            ending::give_up(step, "not-checked", format!("it could not be checked: {error}"))
        }
        Err(error) => {
            step.task.missing = error.to_string();
            Next::Poll
        }
    }
}

async fn begin(step: &mut Step) -> Result<Next> {
    if !step.hand_off.harness.is_empty() {
        harness::add_worktree(step).await?;
    }
    let named = step.hand_off.must_change.iter().chain(&step.hand_off.must_not_touch);
    let paths = named.map(|path| step.located(path)).chain([step.hand_off.cwd.clone()]);
    let request = TakeBaselineRequest {
        id: step.job().to_string(),
        agent_id: step.doer.to_string(),
        audience: step.audience.to_string(),
        paths: paths.filter(|path| !path.is_empty()).collect(),
    };
    step.engine.baselines().take_baseline(request).await?;
    if step.hand_off.gate() == GateClass::Major {
        step.enter(TaskState::Planning);
        return Ok(reviews::plan(step));
    }
    Ok(attempts::start(step))
}

fn await_doer(step: &mut Step) -> Next {
    if step.is_waiting() {
        return Next::AfterTurn;
    }
    step.enter(TaskState::Checking);
    Next::Now
}
