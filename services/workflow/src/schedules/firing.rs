//! Claiming the instants that are due.

use futures::future::join_all;
use guildhall_config::{Config, ConfigError};
use guildhall_proto::workflow::{Job, Schedule, ScheduleRun, ScheduleRunState};
use guildhall_proto::{instant, stamp};
use guildhall_store::Commit;
use guildhall_store::workflow::schedule_runs;
use guildhall_store::workflow::schedules::{self, StoredSchedule};
use jiff::{SignedDuration, Timestamp};
use tracing::{Instrument, info_span};

use super::runs::{count_failure, end_run, new_run};
use super::timing::{Hours, Timing, zone};
use super::{job, turns};
use crate::destination::{Destination, NOBODY, OWNER};
use crate::engine::{Engine, Result};

const BATCH: usize = 200;
/// An instant that is claimed later than this counts as missed.
const GRACE: SignedDuration = SignedDuration::from_mins(1);

/// Claims what is due, and says whether more may be.
pub async fn fire_due(engine: &Engine) -> Result<bool> {
    let due = schedules::due(&engine.store, engine.clock.now(), BATCH).await?;
    // A commit is made even in a full Redis, so schedules must wait for room as new messages do.
    if due.is_empty() || engine.store.room(engine.home.root()).await?.is_full() {
        return Ok(false);
    }
    let claims = due.iter().map(|stored| {
        claim(engine, stored).instrument(info_span!(parent: None, "schedule", guildhall.schedule = stored.id.as_str()))
    });
    join_all(claims).await.into_iter().collect::<Result<()>>()?;
    Ok(due.len() == BATCH)
}

async fn claim(engine: &Engine, stored: &StoredSchedule) -> Result<()> {
    let now = engine.clock.now();
    let is_due = |schedule: &Schedule| schedule.next_time.is_some() && instant(schedule.next_time) <= now;
    let Some(mut schedule) = stored.schedule.clone().filter(is_due) else { return Ok(()) };
    let job = schedule.job.clone().unwrap_or_default();
    let when = job.when.clone().unwrap_or_default();
    let due = Timing::parse(&when).unwrap_or(Timing::At(now)).due(instant(schedule.next_time), now);
    schedule.next_time = due.next.map(stamp);

    let mut commit = Commit::new();
    // A clock that was set back comes to the same instant again.
    let has_run = schedule_runs::load(&engine.store, &stored.id, due.instant).await?.is_some();
    if is_active(&job, now) && !has_run {
        let mut run = ScheduleRun { missed: due.missed, ..new_run(&job, due.instant, now) };
        if when.skip_missed && now.duration_since(due.instant) > GRACE {
            end_run(&mut run, ScheduleRunState::Skipped, "missed while the service was not running", now);
            schedule_runs::save(&mut commit, &run);
        } else {
            start(engine, &mut commit, &mut schedule, &mut run).await?;
        }
    }
    if due.next.is_none() && !job.declared {
        stored.remove(&mut commit);
    } else {
        stored.replace(&mut commit, &schedule);
    }
    // A conflict means that another replica has claimed the instant.
    commit.run_unless_done(&engine.store).await?;
    Ok(())
}

fn is_active(job: &Job, now: Timestamp) -> bool {
    let hours = job.heartbeat.as_ref().and_then(|beat| Hours::parse(&beat.active_start, &beat.active_end).ok());
    let zone = job.when.as_ref().and_then(|when| zone(&when.tz).ok());
    hours.zip(zone).is_none_or(|(hours, zone)| hours.contain(zone.to_datetime(now).time()))
}

/// Adds the run's work and its record to a commit.
pub async fn start(engine: &Engine, commit: &mut Commit, schedule: &mut Schedule, run: &mut ScheduleRun) -> Result<()> {
    let (snapshot, now) = (engine.snapshot(), engine.clock.now());
    let job = run.job.clone().unwrap_or_default();
    let is_for_code = job.check.is_some() || !job.workflow.is_empty();
    match resolved(snapshot.config(), &job) {
        _ if is_busy(engine, schedule, &job).await? => {
            end_run(run, ScheduleRunState::Skipped, "the run before it had not ended", now);
        }
        Ok(job) if is_for_code => {
            run.job = Some(job);
            schedule_runs::queue(commit, run);
        }
        Ok(job) => {
            turns::queue(commit, schedule, &run.id, &job, &job.message);
            run.job = Some(job);
        }
        Err(problem) => {
            end_run(run, ScheduleRunState::Failed, &problem.to_string(), now);
            count_failure(commit, schedule, run, engine.team_language());
        }
    }
    schedule_runs::save(commit, run);
    Ok(())
}

async fn is_busy(engine: &Engine, schedule: &Schedule, job: &Job) -> Result<bool> {
    if job.check.is_some() {
        return Ok(schedule_runs::is_queued(&engine.store, &job.id.as_str().into()).await?);
    }
    if schedule.last_turn_id.is_empty() {
        return Ok(false);
    }
    Ok(engine.store.turn(&schedule.last_turn_id.as_str().into()).await?.is_some_and(|record| record.result.is_none()))
}

/// The job with its target and audience looked up. The run keeps both, so its reply goes to those whose files it saw.
fn resolved(config: &Config, job: &Job) -> Result<Job, ConfigError> {
    job::check(config, job)?;
    let destination = job::destination(config, job)?;
    let mut job = job.clone();
    if job.audience.is_empty() {
        job.audience = destination.audience(config).to_string();
    }
    match destination {
        Destination::Nobody => job.deliver = NOBODY.to_owned(),
        Destination::Owners => job.deliver = OWNER.to_owned(),
        Destination::Address(address) => job.address = Some(*address),
    }
    Ok(job)
}
