//! The runs of schedules. Each schedule keeps its latest 100, for 90 days after the last.

use std::time::Duration;

use guildhall_proto::instant;
use guildhall_proto::workflow::ScheduleRun;
use jiff::Timestamp;
use prost::Message;

use super::{Result, ScheduleId};
use crate::{Commit, Lane, Queue, Store, decode, paging};

/// `ScheduleRun`s that need no model: health checks, and the starts of workflows. Each schedule has a lane.
pub const FIRINGS: Queue = Queue::named("firings");
const KEPT: isize = 100;
const RETENTION: Duration = Duration::from_hours(90 * 24);

fn key(schedule: &ScheduleId) -> String {
    format!("schedule-runs:{schedule}")
}

fn lane(schedule: &ScheduleId) -> Lane {
    FIRINGS.lane(Queue::ALL, schedule.as_str())
}

/// The schedule that a run belongs to.
pub fn schedule_of(run: &ScheduleRun) -> ScheduleId {
    run.job.as_ref().map_or("", |job| &job.id).into()
}

/// The id of one instant's run. The run's turn has the same id.
pub fn run_id(schedule: &ScheduleId, due: Timestamp) -> String {
    format!("cron:{schedule}:{}", due.as_millisecond())
}

/// The instant that a [`run_id`] names.
pub fn due_time(run_id: &str) -> Option<Timestamp> {
    Timestamp::from_millisecond(run_id.rsplit(':').next()?.parse().ok()?).ok()
}

/// Stores a run in place of any for the same instant. The job's message is left out, since it can be long.
pub fn save(commit: &mut Commit, run: &ScheduleRun) {
    let (key, due) = (key(&schedule_of(run)), instant(run.due_time).as_millisecond());
    let mut run = run.clone();
    run.job.get_or_insert_default().message.clear();
    commit
        .write(redis::cmd("ZREMRANGEBYSCORE").arg(&key).arg(due).arg(due))
        .write(redis::cmd("ZADD").arg(&key).arg(due).arg(run.encode_to_vec()))
        .write(redis::cmd("ZREMRANGEBYRANK").arg(&key).arg(0).arg(-KEPT - 1))
        .expire(&key, RETENTION);
}

/// The run of this instant, if it is still among the schedule's latest.
pub async fn load(store: &Store, schedule: &ScheduleId, due: Timestamp) -> Result<Option<ScheduleRun>> {
    let due = due.as_millisecond();
    Ok(store.messages(redis::cmd("ZRANGEBYSCORE").arg(key(schedule)).arg(due).arg(due)).await?.pop())
}

/// Runs from the newest back, and the next page's token.
pub async fn page(
    store: &Store,
    schedule: &ScheduleId,
    size: usize,
    token: &str,
) -> Result<(Vec<ScheduleRun>, String)> {
    let (page, next) = paging::newest_first(store, &key(schedule), size, token).await?;
    Ok((page.iter().map(|run| decode(run)).collect::<Result<_>>()?, next))
}

/// Adds a run to [`FIRINGS`].
pub fn queue(commit: &mut Commit, run: &ScheduleRun) {
    commit.push(&lane(&schedule_of(run)), run);
}

/// Whether a run of this schedule is in [`FIRINGS`], and has not ended.
pub async fn is_queued(store: &Store, schedule: &ScheduleId) -> Result<bool> {
    Ok(!store.lane_entries::<ScheduleRun>(&lane(schedule), 0, 1).await?.is_empty())
}

#[cfg(test)]
mod tests {
    use guildhall_proto::stamp;
    use guildhall_proto::workflow::Job;

    use super::*;
    use crate::testing::TestStore;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    fn run(second: i64, detail: &str) -> ScheduleRun {
        let job = Some(Job { id: "news".into(), message: "Post it.".into(), ..Job::default() });
        ScheduleRun { job, due_time: Some(stamp(at(second))), detail: detail.into(), ..ScheduleRun::default() }
    }

    #[test]
    fn a_runs_id_names_its_instant() {
        let id = run_id(&"heartbeat:ada".into(), at(5));
        assert_eq!((id.as_str(), due_time(&id)), ("cron:heartbeat:ada:5000", Some(at(5))));
        assert_eq!(due_time("cron:news"), None);
    }

    #[tokio::test]
    async fn the_latest_hundred_instants_each_keep_one_run() {
        let (store, id, mut commit) = (TestStore::start().await, ScheduleId::from("news"), Commit::new());
        (0..=100).for_each(|second| save(&mut commit, &run(second, "begun")));
        save(&mut commit, &run(100, "ended"));
        commit.run(&store).await.unwrap();
        assert_eq!(store.keys().await, ["schedule-runs:news"]);
        assert_eq!(load(&store, &id, at(0)).await.unwrap(), None);
        let (runs, _) = page(&store, &id, 200, "").await.unwrap();
        assert_eq!((runs.len(), runs[0].detail.as_str()), (100, "ended"));
        assert_eq!(load(&store, &id, at(1)).await.unwrap().unwrap().job.unwrap().message, "");
    }

    #[tokio::test]
    async fn a_queued_run_waits_in_its_schedules_lane() {
        let (store, mut commit) = (TestStore::start().await, Commit::new());
        queue(&mut commit, &run(1, ""));
        commit.run(&store).await.unwrap();
        assert_eq!(store.keys().await, ["lane:firings:all:news", "queues", "ready:firings:all"]);
        assert!(is_queued(&store, &"news".into()).await.unwrap());
        assert!(!is_queued(&store, &"other".into()).await.unwrap());
    }
}
