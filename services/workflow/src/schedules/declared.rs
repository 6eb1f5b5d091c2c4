//! The schedules that the config declares, kept in step with it.

use std::collections::HashSet;

use guildhall_config::{Agent, Config, ConfigError, CronJob, CronSession, DeliveryTarget, Heartbeat, MissedRuns};
use guildhall_proto::stamp;
use guildhall_proto::workflow::{Job, JobCheck, JobHeartbeat, Schedule};
use guildhall_store::workflow::ScheduleId;
use guildhall_store::workflow::schedules::{DeclaredIds, StoredSchedule};
use guildhall_store::{Commit, Snapshot, Store, retry_on_conflict};
use guildhall_text::say;
use jiff::Timestamp;

use super::job::{check, fault, when};
use super::makers::{Search, sync_audiences};
use crate::destination::{Destination, OWNER, notify_owners};
use crate::engine::{Engine, Result};
use crate::names::{NAME_RULE, is_name};

const HEARTBEAT_PROMPT: &str = "Heartbeat. Do one cycle:
1. Read state.md (it is in your prompt, if you have one) and HEARTBEAT.md, if there is one.
2. Do the one most useful next thing, and no more.
3. Write state.md back with memory_write, layer \"state\": what you did, and what comes next.
Then say in a line what you did. If there is nothing to do, change nothing and reply HEARTBEAT_OK.";

/// A job from the config, and what is wrong with it, by its config path.
pub struct Declared {
    pub job: Job,
    pub fault: Option<ConfigError>,
}

pub fn declared_jobs(config: &Config) -> Vec<Declared> {
    let mut seen = HashSet::new();
    let mut jobs = Vec::new();
    for (index, entry) in config.cron.jobs.iter().enumerate() {
        let misnamed = match (is_name(&entry.id), seen.insert(&entry.id)) {
            (false, _) => Some(fault("id", format!("{:?} can't be a job's id", entry.id), NAME_RULE)),
            (true, false) => Some(fault("id", format!("two jobs have the id {:?}", entry.id), "rename one")),
            (true, true) => None,
        };
        let mut job = cron_job(config, entry);
        if misnamed.is_some() {
            job.id = format!("cron.jobs[{index}]");
        }
        let checked = checked(config, job, entry.deliver.as_ref());
        jobs.push(Declared { fault: misnamed.or(checked.fault), ..checked }.under(&format!("cron.jobs[{index}]")));
    }
    for agent in &config.agents.list {
        let Some(beat) = config.heartbeat(agent) else { continue };
        let owner = if agent.heartbeat.is_some() { config.agent_path(&agent.id) } else { "agents.defaults".into() };
        let job = heartbeat_job(config, agent, &beat);
        jobs.push(checked(config, job, beat.target.as_ref()).under(&format!("{owner}.heartbeat")));
    }
    jobs
}

impl Declared {
    pub fn goes_to_owners(&self) -> bool {
        self.job.deliver == OWNER
    }

    fn under(mut self, path: &str) -> Self {
        if let Some(fault) = &mut self.fault {
            fault.config_path = format!("{path}.{}", fault.config_path);
        }
        self
    }
}

fn checked(config: &Config, mut job: Job, target: Option<&DeliveryTarget>) -> Declared {
    match target {
        None => job.deliver = OWNER.to_owned(),
        Some(DeliveryTarget::Named(name)) => job.deliver.clone_from(name),
        Some(place) => match Destination::of(config, &job.agent_id.as_str().into(), place) {
            Ok(Destination::Address(address)) => job.address = Some(*address),
            Ok(_) => {}
            Err(bad) => return Declared { job, fault: Some(fault("deliver", bad.message, bad.fix)) },
        },
    }
    Declared { fault: check(config, &job).err(), job }
}

fn cron_job(config: &Config, entry: &CronJob) -> Job {
    let text = |value: &Option<String>| value.clone().unwrap_or_default();
    let skip_missed = entry.missed == Some(MissedRuns::Skip);
    Job {
        id: entry.id.clone(),
        agent_id: text(&entry.agent_id.clone().or_else(|| config.default_agent().map(|agent| agent.id.clone()))),
        when: Some(when(config, [&entry.cron, &entry.every, &entry.at, &entry.tz], skip_missed)),
        message: text(&entry.message),
        main_session: entry.session == Some(CronSession::Main),
        model: text(&entry.model),
        audience: text(&entry.audience),
        check: entry.check.as_ref().map(|check| JobCheck {
            command: text(&check.command),
            url: text(&check.url),
            above: check.above,
            below: check.below,
            failures: check.failures.unwrap_or(1),
        }),
        declared: true,
        disabled: entry.enabled == Some(false),
        ..Job::default()
    }
}

fn heartbeat_job(config: &Config, agent: &Agent, beat: &Heartbeat) -> Job {
    let hours = beat.active_hours.clone();
    let (active_start, active_end) = hours.map(|hours| (hours.start, hours.end)).unwrap_or_default();
    Job {
        id: format!("heartbeat:{}", agent.id),
        agent_id: agent.id.clone(),
        when: Some(when(config, [&None, &beat.every, &None, &None], false)),
        message: beat.prompt.clone().unwrap_or_else(|| HEARTBEAT_PROMPT.to_owned()),
        main_session: beat.isolated_session == Some(false),
        model: beat.model.clone().unwrap_or_default(),
        heartbeat: Some(JobHeartbeat { active_start, active_end }),
        declared: true,
        ..Job::default()
    }
}

/// Makes the stored schedules those of this config version, unless a replica has a newer one.
pub async fn sync_with_config(engine: &Engine, snapshot: &Snapshot) -> Result<()> {
    sync_audiences(engine, snapshot.config(), Search::Records).await?;
    retry_on_conflict(|| async {
        let (store, config, mut commit) = (&engine.store, snapshot.config(), Commit::new());
        let Some(mut before) = DeclaredIds::read_if_older(store, snapshot.version).await? else { return Ok(()) };
        let jobs = declared_jobs(config);
        let ids: Vec<ScheduleId> = jobs.iter().map(|declared| declared.job.id.as_str().into()).collect();
        before.replace(&mut commit, snapshot.version, &ids);
        for (Declared { job, fault }, stored) in jobs.into_iter().zip(StoredSchedule::read_all(store, ids).await?) {
            before.ids.remove(&stored.id);
            let Some(schedule) = changed(config, &stored, job, fault.as_ref(), engine.clock.now()) else { continue };
            if let Some(fault) = fault {
                let (language, reason, path) = (config.language_for(None), fault.to_string(), &fault.config_path);
                let text =
                    say!(language, "schedule-faulty", schedule = stored.id.as_str(), reason = reason, path = path);
                notify_owners(&mut commit, &format!("cron:{}:config:{}", stored.id, snapshot.version), &text);
            }
            stored.replace(&mut commit, &schedule);
        }
        for no_longer_declared in StoredSchedule::read_all(store, before.ids.into_iter().collect()).await? {
            no_longer_declared.remove(&mut commit);
        }
        Ok(commit.run(store).await?)
    })
    .await
}

/// Adds the writes that store this job as the schedule `id`, or that remove the schedule if there is no job.
///
/// It says whether any write was needed. If the job's time has changed, its next instant is counted from `from`.
pub async fn declare(
    store: &Store,
    commit: &mut Commit,
    config: &Config,
    id: &ScheduleId,
    job: Option<Job>,
    from: Timestamp,
) -> Result<bool> {
    let stored = StoredSchedule::read(store, id).await?;
    match job.map(|job| changed(config, &stored, job, None, from)) {
        Some(Some(schedule)) => stored.replace(commit, &schedule),
        None if stored.schedule.is_some() => stored.remove(commit),
        _ => return Ok(false),
    }
    Ok(true)
}

pub const FAULTY: &str = "faulty: ";

/// The schedule to store for this job, or `None` if the stored one is already right.
///
/// An edit that leaves the time alone keeps the next instant, so that no run is lost or repeated.
pub fn changed(
    config: &Config,
    stored: &StoredSchedule,
    job: Job,
    fault: Option<&ConfigError>,
    from: Timestamp,
) -> Option<Schedule> {
    let before = stored.schedule.clone().unwrap_or_default();
    let paused = match fault {
        Some(fault) => format!("{FAULTY}{fault}"),
        None if job.disabled => "the config turns it off".to_owned(),
        None => String::new(),
    };
    let was_faulty = before.paused.starts_with(FAULTY);
    if before.job.as_ref() == Some(&job) && (before.paused == paused || !(was_faulty || fault.is_some())) {
        return None;
    }
    let keeps_time = before.paused.is_empty() && before.job.is_some_and(|old| old.when == job.when);
    let next_time = match (paused.is_empty(), keeps_time) {
        (false, _) => None,
        (true, true) => before.next_time,
        (true, false) => check(config, &job).ok().and_then(|timing| timing.next_after(from)).map(stamp),
    };
    Some(Schedule { job: Some(job), next_time, paused, last_turn_id: before.last_turn_id, failures: 0 })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::config;

    #[test]
    fn a_faulty_job_is_named_by_its_config_path() {
        let config = config(
            "{agents: {list: [{id: 'ada', heartbeat: {every: 'often'}}]}, cron: {jobs: [
               {id: 'fine', cron: '0 9 * * *', message: 'hi'},
               {id: 'fine', every: '1h', message: 'hi'},
               {id: 'lost', every: '1h', message: 'hi', deliver: 'ops'},
               {id: 'idle', every: '1h'}]}}",
        );
        let faults: Vec<_> = declared_jobs(&config).into_iter().filter_map(|it| Some(it.fault?.config_path)).collect();
        let expected =
            ["cron.jobs[1].id", "cron.jobs[2].deliver", "cron.jobs[3].message", "agents.list[0].heartbeat.every"];
        assert_eq!(faults, expected);
    }

    #[test]
    fn a_heartbeat_of_zero_is_off() {
        let config = config(
            "{agents: {defaults: {heartbeat: {every: '0m'}}, list: [{id: 'ada'}, {id: 'bo', heartbeat: {every: '1h'}}]}}",
        );
        let ids: Vec<_> = declared_jobs(&config).into_iter().map(|declared| declared.job.id).collect();
        assert_eq!(ids, ["heartbeat:bo"]);
    }
}
