//! The record of one run of a schedule, and what a failed run does to the schedule.

use guildhall_proto::stamp;
use guildhall_proto::workflow::{Job, Schedule, ScheduleRun, ScheduleRunState};
use guildhall_store::Commit;
use guildhall_store::workflow::schedule_runs;
use guildhall_text::{Language, say, truncate};
use jiff::Timestamp;

use crate::destination::notify_owners;

const FAILURES_TO_PAUSE: u32 = 10;

pub fn new_run(job: &Job, due: Timestamp, now: Timestamp) -> ScheduleRun {
    ScheduleRun {
        id: schedule_runs::run_id(&job.id.as_str().into(), due),
        job: Some(job.clone()),
        due_time: Some(stamp(due)),
        start_time: Some(stamp(now)),
        state: ScheduleRunState::Running.into(),
        ..ScheduleRun::default()
    }
}

pub fn end_run(run: &mut ScheduleRun, state: ScheduleRunState, detail: &str, now: Timestamp) {
    run.set_state(state);
    run.detail = truncate(detail, 300);
    run.end_time = Some(stamp(now));
}

/// Tells the owners of the first failure in a row, and pauses the schedule at the tenth.
pub fn count_failure(commit: &mut Commit, schedule: &mut Schedule, run: &ScheduleRun, language: Language) {
    let id = schedule_runs::schedule_of(run);
    schedule.failures += 1;
    let text = match schedule.failures {
        1 => say!(language, "schedule-failed", schedule = id.as_str(), reason = run.detail),
        FAILURES_TO_PAUSE => {
            schedule.paused = format!("it failed {FAILURES_TO_PAUSE} times in a row");
            schedule.next_time = None;
            say!(language, "schedule-paused", schedule = id.as_str(), failures = FAILURES_TO_PAUSE)
        }
        _ => return,
    };
    notify_owners(commit, &format!("{}:failed", run.id), &text);
}
