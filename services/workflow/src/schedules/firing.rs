//! Claiming the instants that are due.

use futures::future::join_all;
use guildhall_config::Config;
use guildhall_proto::workflow::{Job, Schedule, ScheduleRun, ScheduleRunState};
use guildhall_store::{Commit, Lane, Queue};
use jiff::{SignedDuration, Timestamp};
use tracing::{Instrument, info_span};

use super::records::{self, Stored};
use super::timing::{Hours, Timing, zone};
use super::{health, job, turns};
use crate::destination::{Destination, NOBODY, OWNER, tell_owners};
use crate::engine::{Engine, Result};
use crate::workflows;
use guildhall_proto::{instant, stamp};

/// `ScheduleRun`s that code does: health checks, and the starts of workflows. A lane for each schedule.
pub const FIRINGS: Queue = Queue::named("firings");
const BATCH: usize = 200;
/// An instant that is claimed later than this counts as missed.
const GRACE: SignedDuration = SignedDuration::from_mins(1);

/// Claims what is due, and says whether more may be.
pub async fn fire_due(engine: &Engine) -> Result<bool> {
    let due = records::due(&engine.store, engine.clock.now(), BATCH).await?;
    let claims = due.iter().map(|stored| {
        claim(engine, stored).instrument(info_span!(parent: None, "schedule", guildhall.schedule = stored.id))
    });
    for claimed in join_all(claims).await {
        match claimed {
            // Another replica claimed it.
            Err(error) if error.is_conflict() => {}
            claimed => claimed?,
        }
    }
    Ok(due.len() == BATCH)
}

async fn claim(engine: &Engine, stored: &Stored) -> Result<()> {
    let now = engine.clock.now();
    let is_due = |schedule: &Schedule| schedule.next_time.is_some() && instant(schedule.next_time) <= now;
    let Some(mut schedule) = stored.schedule.clone().filter(is_due) else { return Ok(()) };
    let job = schedule.job.clone().unwrap_or_default();
    let when = job.when.clone().unwrap_or_default();
    let due = Timing::parse(&when).unwrap_or(Timing::At(now)).due(instant(schedule.next_time), now);
    schedule.next_time = due.next.map(stamp);

    let mut commit = Commit::new();
    // A clock that was set back comes to the same instant again.
    let has_run = records::run(&engine.store, &job.id, &records::run_id(&job.id, due.instant)).await?.is_some();
    if is_active(&job, now) && !has_run {
        let mut run = ScheduleRun { missed: due.missed, ..new_run(&job, due.instant, now) };
        if when.skip_missed && now.duration_since(due.instant) > GRACE {
            end(&mut run, ScheduleRunState::Skipped, "missed while the service was not running", now);
            records::save_run(&mut commit, &run);
        } else {
            start(engine, &mut commit, &mut schedule, &mut run).await?;
        }
    }
    if due.next.is_none() && !job.declared {
        stored.remove(&mut commit);
    } else {
        stored.replace(&mut commit, &schedule);
    }
    Ok(commit.run(&engine.store).await?)
}

fn is_active(job: &Job, now: Timestamp) -> bool {
    let hours = job.heartbeat.as_ref().and_then(|beat| Hours::parse(&beat.active_start, &beat.active_end).ok());
    let zone = job.when.as_ref().and_then(|when| zone(&when.tz).ok());
    hours.zip(zone).is_none_or(|(hours, zone)| hours.contain(zone.to_datetime(now).time()))
}

pub fn new_run(job: &Job, due: Timestamp, now: Timestamp) -> ScheduleRun {
    ScheduleRun {
        id: records::run_id(&job.id, due),
        job: Some(job.clone()),
        due_time: Some(stamp(due)),
        start_time: Some(stamp(now)),
        state: ScheduleRunState::Running.into(),
        ..ScheduleRun::default()
    }
}

pub fn end(run: &mut ScheduleRun, state: ScheduleRunState, detail: &str, now: Timestamp) {
    run.set_state(state);
    run.detail = crate::text::head(detail, 300);
    run.end_time = Some(stamp(now));
}

/// Adds the run's work and its record to a commit.
pub async fn start(engine: &Engine, commit: &mut Commit, schedule: &mut Schedule, run: &mut ScheduleRun) -> Result<()> {
    let (snapshot, now) = (engine.snapshot(), engine.clock.now());
    let job = run.job.clone().unwrap_or_default();
    let is_for_code = job.check.is_some() || !job.workflow.is_empty();
    match addressed(snapshot.config(), &job) {
        _ if is_busy(engine, schedule, &job).await? => {
            end(run, ScheduleRunState::Skipped, "the run before it had not ended", now);
        }
        Ok(job) if is_for_code => {
            run.job = Some(job);
            commit.push(&lane(run.job.as_ref().map_or("", |job| &job.id)), run);
        }
        Ok(job) => {
            turns::queue(commit, schedule, &run.id, &job, &job.message);
            run.job = Some(job);
        }
        Err(problem) => {
            end(run, ScheduleRunState::Failed, &problem, now);
            count_failure(commit, schedule, run);
        }
    }
    records::save_run(commit, run);
    Ok(())
}

fn lane(id: &str) -> Lane {
    FIRINGS.lane(Queue::ALL, id)
}

async fn is_busy(engine: &Engine, schedule: &Schedule, job: &Job) -> Result<bool> {
    if job.check.is_some() {
        return Ok(!engine.store.lane_entries::<ScheduleRun>(&lane(&job.id), 0, 1).await?.is_empty());
    }
    if schedule.last_turn_id.is_empty() {
        return Ok(false);
    }
    Ok(engine.store.turn(&schedule.last_turn_id).await?.is_some_and(|record| record.result.is_none()))
}

/// The job with its target and audience as they are now, so that its reply goes to those whose files it saw.
fn addressed(config: &Config, job: &Job) -> Result<Job, String> {
    job::check(config, job).map_err(|fault| fault.to_string())?;
    let destination = job::destination(config, job).map_err(|fault| fault.to_string())?;
    let mut job = job.clone();
    if job.audience.is_empty() {
        job.audience = destination.audience(config).to_string();
    }
    match destination {
        Destination::Nobody => job.deliver = NOBODY.to_owned(),
        Destination::Owners => job.deliver = OWNER.to_owned(),
        Destination::Place(address) => job.address = Some(*address),
    }
    Ok(job)
}

const FAILURES_TO_PAUSE: u32 = 10;

/// Tells the owners of the first failure in a row, and pauses the schedule at the tenth.
pub fn count_failure(commit: &mut Commit, schedule: &mut Schedule, run: &ScheduleRun) {
    let id = run.job.as_ref().map_or("", |job| &job.id);
    schedule.failures += 1;
    let text = match schedule.failures {
        1 => format!("The schedule `{id}` failed: {}", run.detail),
        FAILURES_TO_PAUSE => {
            schedule.paused = format!("it failed {FAILURES_TO_PAUSE} times in a row");
            schedule.next_time = None;
            format!("The schedule `{id}` is paused: {}. `guildhall cron resume {id}` starts it again.", schedule.paused)
        }
        _ => return,
    };
    tell_owners(commit, &format!("{}:failed", run.id), &text);
}

pub async fn handle_firing(engine: Engine, entry: guildhall_store::Job) -> Result<()> {
    let mut run: ScheduleRun = entry.entry()?;
    let job = run.job.clone().unwrap_or_default();
    if job.workflow.is_empty() {
        return health::run(&engine, &entry, &run, &job).await;
    }
    let (state, detail) = match workflows::come_due(&engine, &job, instant(run.due_time)).await {
        Ok(runs) if runs.is_empty() => (ScheduleRunState::Skipped, "no version has this schedule now".to_owned()),
        Ok(runs) => (ScheduleRunState::Ok, format!("started {}", runs.join(", "))),
        Err(error) if error.is_lasting() => (ScheduleRunState::Failed, error.to_string()),
        Err(error) => return Err(error),
    };
    end(&mut run, state, &detail, engine.clock.now());
    let mut commit = Commit::new();
    if state == ScheduleRunState::Failed {
        tell_owners(&mut commit, &run.id, &format!("The workflow `{}` did not start: {detail}", job.workflow));
    }
    records::save_run(&mut commit, &run);
    Ok(commit.finish(&entry).run(&engine.store).await?)
}
