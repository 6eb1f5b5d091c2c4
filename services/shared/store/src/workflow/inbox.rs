//! The service's inbox, and the timers that add to it.
//!
//! Each task, run, schedule and webhook has a lane, so it has one writer at a time.

use std::fmt;

use guildhall_domain::{JobId, TurnId};
use jiff::Timestamp;
use redis::Cmd;

use super::{Result, ScheduleId};
use crate::{Commit, Job, Queue, Store};

pub const QUEUE: Queue = Queue::WORKFLOW;
/// `OwnerCommand`s about workflows: one partition, a lane for each owner.
pub const COMMANDS: Queue = Queue::named("workflow-commands");
/// Tasks and runs, by the millisecond at which each is to be woken.
const TIMERS: &str = "workflow-wakes";
const TIMERS_AT_ONCE: isize = 256;

/// What a lane is for. A turn names its lane in `report_to`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum InboxLane {
    Job(JobId),
    /// It is written `schedule:<id>`.
    Schedule(ScheduleId),
    /// It is written `webhook:<name>`.
    Webhook(String),
}

impl InboxLane {
    pub fn parse(text: &str) -> Option<Self> {
        match text.split_once(':') {
            Some(("schedule", id)) => Some(Self::Schedule(id.into())),
            Some(("webhook", name)) => Some(Self::Webhook(name.to_owned())),
            _ => JobId::parse(text).map(Self::Job),
        }
    }
}

impl fmt::Display for InboxLane {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Job(id) => id.fmt(f),
            Self::Schedule(id) => write!(f, "schedule:{id}"),
            Self::Webhook(name) => write!(f, "webhook:{name}"),
        }
    }
}

/// One entry of the inbox.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct InboxEntry {
    pub lane: InboxLane,
    /// The turn that has ended. Without one, the entry only asks for the next step.
    pub ended_turn: Option<TurnId>,
}

impl InboxEntry {
    /// `None` if its lane is of no kind that this version knows.
    pub fn read(job: &Job) -> Result<Option<Self>> {
        Ok(Self::parse(job.lane.name(), job.entry()?))
    }

    /// The stored text is a turn's id, or `@` and the lane's name.
    fn parse(lane: &str, text: String) -> Option<Self> {
        Some(Self { lane: InboxLane::parse(lane)?, ended_turn: (!text.starts_with('@')).then(|| text.into()) })
    }
}

/// Asks for the next step at this time. It replaces the job's earlier timer.
pub fn set_timer(commit: &mut Commit, job: &JobId, time: Timestamp) {
    commit.write(&Cmd::zadd(TIMERS, job.to_string(), time.as_millisecond()));
}

pub fn cancel_timer(commit: &mut Commit, job: &JobId) {
    commit.write(&Cmd::zrem(TIMERS, job.to_string()));
}

/// Whether the job has a timer or an entry, and so will get another step.
pub async fn will_wake(store: &Store, job: &JobId) -> Result<bool> {
    let name = job.to_string();
    let has_timer = async || store.query::<Option<i64>>(&Cmd::zscore(TIMERS, &name)).await.map(|time| time.is_some());
    // A timer becomes an entry, and an entry sets a timer. Either may happen between two reads, so there are three.
    Ok(has_timer().await?
        || !store.lane_entries::<String>(&QUEUE.lane(Queue::ALL, &name), 0, 1).await?.is_empty()
        || has_timer().await?)
}

/// Turns the timers that are due into entries.
pub async fn fire_due_timers(store: &Store, now: Timestamp) -> Result<()> {
    fire_timers(store, i64::MIN, now.as_millisecond(), TIMERS_AT_ONCE).await
}

/// Fires every timer from this time on. It is for timers that may have been set while the clock ran ahead.
pub async fn fire_timers_after(store: &Store, time: Timestamp) -> Result<()> {
    fire_timers(store, time.as_millisecond(), i64::MAX, isize::MAX).await
}

async fn fire_timers(store: &Store, from: i64, to: i64, limit: isize) -> Result<()> {
    let read = Cmd::zrangebyscore_limit_withscores(TIMERS, from, to, 0, limit);
    for (name, time) in store.query::<Vec<(String, String)>>(&read).await? {
        let mut commit = Commit::new();
        commit.expect(&Cmd::zscore(TIMERS, &name), time).write(&Cmd::zrem(TIMERS, &name));
        if let Some(job) = JobId::parse(&name) {
            commit.wake_job(&job);
        }
        commit.run_unless_done(store).await?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::TestStore;

    fn at(second: i64) -> Timestamp {
        Timestamp::from_second(second).unwrap()
    }

    async fn entries(store: &Store, lane: &str) -> Vec<String> {
        store.lane_entries(&QUEUE.lane(Queue::ALL, lane), 0, 10).await.unwrap()
    }

    #[test]
    fn a_lane_reads_back_as_it_is_written() {
        for name in ["task:1f", "run:brief-20270104T000000Z", "schedule:heartbeat:ada", "schedule:ada/약"] {
            assert_eq!(InboxLane::parse(name).unwrap().to_string(), name);
        }
        assert_eq!([InboxLane::parse(""), InboxLane::parse("cron:news")], [None, None]);
    }

    #[test]
    fn an_entry_is_an_ended_turn_or_a_wake() {
        let turn = |text: &str| InboxEntry::parse("task:1f", text.into()).unwrap().ended_turn;
        assert_eq!([turn("task:1f:1"), turn("@task:1f")], [Some("task:1f:1".into()), None]);
    }

    #[tokio::test]
    async fn the_latest_timer_fires_once_when_it_is_due() {
        let (store, job, mut commit) = (TestStore::start().await, JobId::Task("1f".into()), Commit::new());
        assert!(!will_wake(&store, &job).await.unwrap());
        set_timer(&mut commit, &job, at(10));
        set_timer(&mut commit, &job, at(20));
        commit.run(&store).await.unwrap();
        fire_due_timers(&store, at(19)).await.unwrap();
        assert_eq!(store.keys().await, ["workflow-wakes"]);
        assert!(will_wake(&store, &job).await.unwrap());

        tokio::try_join!(fire_due_timers(&store, at(20)), fire_due_timers(&store, at(20))).unwrap();
        assert_eq!(entries(&store, "task:1f").await, ["@task:1f"]);
        assert_eq!(store.keys().await, ["lane:workflow:all:task:1f", "queues", "ready:workflow:all"]);
        assert!(will_wake(&store, &job).await.unwrap());
    }

    #[tokio::test]
    async fn distant_timers_can_be_fired_early_and_a_cancelled_one_never_fires() {
        let (store, mut commit) = (TestStore::start().await, Commit::new());
        for (id, second) in [("near", 10), ("far", 90), ("ended", 90)] {
            set_timer(&mut commit, &JobId::Run(id.into()), at(second));
        }
        cancel_timer(&mut commit, &JobId::Run("ended".into()));
        commit.run(&store).await.unwrap();
        fire_timers_after(&store, at(50)).await.unwrap();
        for (lane, count) in [("run:near", 0), ("run:far", 1), ("run:ended", 0)] {
            assert_eq!(entries(&store, lane).await.len(), count, "{lane}");
        }
    }
}
