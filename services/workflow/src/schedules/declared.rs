//! The schedules that the config declares, kept in step with it.

use std::collections::HashSet;

use guildhall_config::{Agent, Config, ConfigError, CronJob, CronSession, DeliveryTarget, Heartbeat, MissedRuns};
use guildhall_proto::workflow::{Job, JobCheck, JobHeartbeat, Schedule};
use guildhall_store::redis::Cmd;
use guildhall_store::{Commit, Snapshot, Store};
use jiff::Timestamp;

use super::job::{check, fault, when};
use super::makers::{Search, follow_makers};
use super::records::Stored;
use crate::destination::{Destination, OWNER, tell_owners};
use crate::engine::{Engine, Result, until_settled};
use crate::text::{NAME_RULE, is_name};
use guildhall_proto::stamp;

/// The ids that the config declares.
const DECLARED: &str = "schedules:declared";
/// The config version that they are from.
const VERSION: &str = "schedules:config";
const CYCLE: &str = "Heartbeat. Do one cycle:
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
        Some(place) => match Destination::of(config, &job.agent_id, place) {
            Ok(Destination::Place(address)) => job.address = Some(*address),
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
        message: beat.prompt.clone().unwrap_or_else(|| CYCLE.to_owned()),
        main_session: beat.isolated_session == Some(false),
        model: beat.model.clone().unwrap_or_default(),
        heartbeat: Some(JobHeartbeat { active_start, active_end }),
        declared: true,
        ..Job::default()
    }
}

/// Makes the stored schedules those of this config version, unless a replica has a newer one.
pub async fn follow_config(engine: &Engine, snapshot: &Snapshot) -> Result<()> {
    follow_makers(engine, snapshot.config(), Search::Records).await?;
    until_settled(|| async {
        let store = &engine.store;
        let applied: Option<u64> = store.query(&Cmd::get(VERSION)).await?;
        if applied >= Some(snapshot.version) {
            return Ok(());
        }
        let mut commit = Commit::new();
        commit.expect(&Cmd::get(VERSION), applied.map(|version| version.to_string()).unwrap_or_default());
        commit.write(&Cmd::set(VERSION, snapshot.version)).write(&Cmd::del(DECLARED));
        let mut gone: HashSet<String> = store.query(&Cmd::smembers(DECLARED)).await?;
        let jobs = declared_jobs(snapshot.config());
        let stored = Stored::read_all(store, jobs.iter().map(|declared| declared.job.id.clone()).collect()).await?;
        for (Declared { job, fault }, stored) in jobs.into_iter().zip(stored) {
            gone.remove(&job.id);
            commit.write(&Cmd::sadd(DECLARED, &job.id));
            let Some(schedule) = changed(snapshot.config(), &stored, job, fault.as_ref(), engine.clock.now()) else {
                continue;
            };
            if let Some(fault) = fault {
                let text = format!("The schedule `{}` will not run: {fault} ({}).", stored.id, fault.config_path);
                tell_owners(&mut commit, &format!("cron:{}:config:{}", stored.id, snapshot.version), &text);
            }
            stored.replace(&mut commit, &schedule);
        }
        for stored in Stored::read_all(store, gone.into_iter().collect()).await? {
            stored.remove(&mut commit);
        }
        Ok(commit.run(store).await?)
    })
    .await
}

/// Adds to a commit what makes the schedule `id` this job, or no job, and says whether anything does. A new time
/// counts from `from`.
pub async fn declare(
    (store, commit): (&Store, &mut Commit),
    config: &Config,
    id: &str,
    job: Option<Job>,
    from: Timestamp,
) -> Result<bool> {
    let stored = Stored::read(store, id).await?;
    match job.map(|job| changed(config, &stored, job, None, from)) {
        Some(Some(schedule)) => stored.replace(commit, &schedule),
        None if stored.schedule.is_some() => stored.remove(commit),
        _ => return Ok(false),
    }
    Ok(true)
}

pub const FAULTY: &str = "faulty: ";

/// The schedule that this job now needs, if the stored one is not it. An edit that leaves the time alone keeps the
/// next instant, so that none is lost or repeated.
pub fn changed(
    config: &Config,
    stored: &Stored,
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
