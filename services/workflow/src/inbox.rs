//! The service's inbox: a lane for each task, run and schedule, so that each has one writer at a time.
//!
//! An entry is the id of a turn that has ended, or `@` and the lane's name, which asks for another look.

use guildhall_store::redis::Cmd;
use guildhall_store::{Commit, Job, Queue, StoreError};
use jiff::Timestamp;

use crate::engine::{Engine, Result};
use crate::{schedules, tasks, workflows};
use guildhall_store::clock::{DRIFT, later};

/// Lanes, by when they want another look.
const WAKES: &str = "workflow-wakes";
const WAKES_AT_ONCE: isize = 256;

/// Asks for another look at once.
pub fn nudge(commit: &mut Commit, lane: &str) {
    commit.wake_job(lane);
}

/// Asks for another look at this time, in place of any asked for before.
pub fn wake_at(commit: &mut Commit, lane: &str, time: Timestamp) {
    commit.write(&Cmd::zadd(WAKES, lane, time.as_millisecond()));
}

pub fn cancel_wake(commit: &mut Commit, lane: &str) {
    commit.write(&Cmd::zrem(WAKES, lane));
}

/// Whether anything will ever look at this lane again.
pub async fn is_attended(engine: &Engine, lane: &str) -> Result<bool> {
    // A wake moves to the lane and back, so it can slip past one read of each, but not past both of its own.
    let has_wake =
        async || Ok::<_, StoreError>(engine.store.query::<Option<i64>>(&Cmd::zscore(WAKES, lane)).await?.is_some());
    let entries = Queue::WORKFLOW.lane(Queue::ALL, lane);
    Ok(has_wake().await?
        || !engine.store.lane_entries::<String>(&entries, 0, 1).await?.is_empty()
        || has_wake().await?)
}

/// Turns the wakes that are due into entries.
pub async fn wake_due(engine: &Engine) -> Result<()> {
    wake(engine, (i64::MIN, engine.clock.now().as_millisecond()), WAKES_AT_ONCE).await
}

/// Gives another look to each lane whose wake may have been set while the clock ran ahead.
pub async fn wake_distant(engine: &Engine) -> Result<()> {
    wake(engine, (later(engine.clock.now(), DRIFT).as_millisecond(), i64::MAX), isize::MAX).await
}

async fn wake(engine: &Engine, (from, to): (i64, i64), limit: isize) -> Result<()> {
    let read = Cmd::zrangebyscore_limit_withscores(WAKES, from, to, 0, limit);
    for (lane, time) in engine.store.query::<Vec<(String, String)>>(&read).await? {
        let mut commit = Commit::new();
        commit.expect(&Cmd::zscore(WAKES, &lane), time);
        cancel_wake(&mut commit, &lane);
        nudge(&mut commit, &lane);
        match commit.run(&engine.store).await {
            Ok(()) | Err(StoreError::Conflict { .. }) => {}
            Err(error) => return Err(error.into()),
        }
    }
    Ok(())
}

pub async fn handle(engine: Engine, job: Job) -> Result<()> {
    let entry: String = job.entry()?;
    let (lane, ended) = match entry.strip_prefix('@') {
        Some(lane) => (lane.to_owned(), None),
        None => {
            let record = engine.store.turn(&entry).await?;
            (record.as_ref().map(|record| record.turn.report_to.clone()).unwrap_or_default(), record)
        }
    };
    match (lane.split_once(':'), ended) {
        (Some(("task", id)), ended) => tasks::advance(&engine, &job, id, ended).await,
        (Some(("run", id)), ended) => workflows::advance(&engine, &job, id, ended).await,
        (Some(("schedule", id)), Some(ended)) => schedules::turn_ended(&engine, &job, id, &ended).await,
        _ => discard(&engine, &job).await,
    }
}

/// Ends a job whose subject has ended or is gone.
pub async fn discard(engine: &Engine, job: &Job) -> Result<()> {
    Ok(Commit::new().finish(job).run(&engine.store).await?)
}
