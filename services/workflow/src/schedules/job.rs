//! Checking a job, and finding where it delivers.

use guildhall_config::{Config, ConfigError, nearest};
use guildhall_domain::Audience;
use guildhall_proto::workflow::{Job, When};

use super::timing::{BadTiming, Hours, Timing};
use crate::destination::{Destination, OWNER};

const MAX_MESSAGE_BYTES: usize = 16 * 1024;

/// A time as a file gives it, in the team's zone unless it names one.
pub fn when(config: &Config, [cron, every, at, tz]: [&Option<String>; 4], skip_missed: bool) -> When {
    let text = |value: &Option<String>| value.clone().unwrap_or_default();
    let tz = tz.as_ref().or(config.agents.defaults.user_timezone.as_ref()).map_or("UTC", String::as_str).to_owned();
    When { cron: text(cron), every: text(every), at: text(at), tz, skip_missed }
}

pub fn destination(config: &Config, job: &Job) -> Result<Destination, ConfigError> {
    if let Some(address) = &job.address {
        return Ok(Destination::Address(Box::new(address.clone())));
    }
    let name = if job.deliver.is_empty() { OWNER } else { &job.deliver };
    Destination::named(config, &job.agent_id.as_str().into(), name)
        .map_err(|bad| fault("deliver", bad.message, bad.fix))
}

/// The job's timing, or its first fault, whose path is the key in the job.
pub fn check(config: &Config, job: &Job) -> Result<Timing, ConfigError> {
    let bad_timing = |bad: BadTiming| fault(bad.key, bad.message, bad.fix);
    let timing = Timing::parse(&job.when.clone().unwrap_or_default()).map_err(bad_timing)?;
    if !job.workflow.is_empty() {
        return Ok(timing);
    }
    if config.agent(&job.agent_id).is_none() {
        let fix = match nearest(&job.agent_id, config.agents.list.iter().map(|agent| &agent.id)) {
            Some(id) => format!("did you mean {id:?}?"),
            None => "name one of agents.list".to_owned(),
        };
        return Err(fault("agentId", format!("there is no agent {:?}", job.agent_id), fix));
    }
    if job.message.trim().is_empty() && job.check.is_none() {
        return Err(fault("message", "it has nothing to do", "give it a message for the agent, or a check"));
    }
    if job.message.len() > MAX_MESSAGE_BYTES {
        let message = format!("its message is over {MAX_MESSAGE_BYTES} bytes");
        return Err(fault("message", message, "keep long instructions in a skill or a file, and name that"));
    }
    if job.check.as_ref().is_some_and(|check| check.command.is_empty() == check.url.is_empty()) {
        return Err(fault("check", "its check does not say what to try", "give it one of command and url"));
    }
    if !job.audience.is_empty() && job.audience.parse::<Audience>().is_err() {
        let fix = "write owner, person:<channel>:<id> or room:<channel>:<id>";
        return Err(fault("audience", format!("{:?} is not an audience", job.audience), fix));
    }
    if let Some(beat) = job.heartbeat.as_ref().filter(|beat| !beat.active_start.is_empty()) {
        Hours::parse(&beat.active_start, &beat.active_end).map_err(bad_timing)?;
    }
    destination(config, job).map(|_| timing)
}

pub fn fault(key: &str, message: impl Into<String>, fix: impl Into<String>) -> ConfigError {
    ConfigError::new("invalid-schedule", message, fix).at(key)
}
