//! Health checks, which need no model and wake someone only after enough failures in a row.

use std::time::Duration;

use guildhall_domain::Audience;
use guildhall_proto::common::{Outbound, ToolStatus};
use guildhall_proto::tools::{FetchRequest, RunCommandRequest, TrustedCommand};
use guildhall_proto::workflow::{Job, JobCheck, ScheduleRun, ScheduleRunState};
use guildhall_store::workflow::schedules::StoredSchedule;
use guildhall_store::workflow::{ScheduleId, schedule_runs};
use guildhall_store::{Commit, retry_on_conflict};
use guildhall_text::markdown::fenced;
use guildhall_text::{Language, excerpt, say, truncate_start};
use tonic::Request;

use super::job::destination;
use super::runs::end_run;
use super::turns;
use crate::destination::Destination;
use crate::engine::{Engine, Result};

const COMMAND_SECONDS: u32 = 60;
/// How often a check is tried while the tool service does not answer, before that counts as its failure.
const MAX_TRIES: u64 = 3;

/// Why a check failed.
#[derive(Debug, PartialEq)]
enum Failure {
    HttpStatus(u32),
    ExitCode {
        code: i32,
        output: String,
    },
    NoNumber {
        output: String,
    },
    Above {
        number: f64,
        limit: f64,
    },
    Below {
        number: f64,
        limit: f64,
    },
    /// The check could not be run. This is the tool service's reason.
    NotRun(String),
}

impl Failure {
    fn describe(&self, language: Language) -> String {
        match self {
            Self::HttpStatus(status) => say!(language, "http-status", status = status),
            Self::ExitCode { code, output } => say!(language, "check-exit-code", code = code, output = output),
            Self::NoNumber { output } => say!(language, "check-no-number", output = format!("{output:?}")),
            Self::Above { number, limit } => {
                say!(language, "check-above", number = number.to_string(), limit = limit.to_string())
            }
            Self::Below { number, limit } => {
                say!(language, "check-below", number = number.to_string(), limit = limit.to_string())
            }
            Self::NotRun(reason) => reason.clone(),
        }
    }

    fn alert(&self, id: &ScheduleId, failures: u32, language: Language) -> String {
        let reason = fenced("", &self.describe(language));
        say!(language, "check-failing", schedule = id.as_str(), failures = failures, reason = reason)
    }
}

pub async fn run_health_check(
    engine: &Engine,
    entry: &guildhall_store::Job,
    run: &ScheduleRun,
    job: &Job,
) -> Result<()> {
    let (id, check) = (ScheduleId::from(&job.id), job.check.clone().unwrap_or_default());
    // A run is queued only with an audience that has been checked.
    let Ok(audience) = job.audience.parse::<Audience>() else { return engine.discard(entry).await };
    let outcome = match probe(engine, job, &audience, &check).await {
        Ok(output) => output.and_then(|output| within_bounds(&check, &output)),
        Err(error) if error.is_permanent() || entry.lease.fence >= MAX_TRIES => Err(Failure::NotRun(error.to_string())),
        Err(error) => return Err(error),
    };
    retry_on_conflict(|| async {
        let (mut commit, mut run, now) = (Commit::new(), run.clone(), engine.clock.now());
        let stored = StoredSchedule::read(&engine.store, &id).await?;
        let mut schedule = stored.schedule.clone().unwrap_or_default();
        let to = destination(engine.snapshot().config(), job).unwrap_or(Destination::Owners);
        let (language, threshold) = (engine.team_language(), check.failures.max(1));
        let mut post = None;
        match &outcome {
            Ok(reading) => {
                end_run(&mut run, ScheduleRunState::Ok, reading, now);
                post = (schedule.failures >= threshold).then(|| say!(language, "check-passes", schedule = id.as_str()));
                schedule.failures = 0;
            }
            Err(failure) => {
                end_run(&mut run, ScheduleRunState::Failed, &failure.describe(Language::En), now);
                schedule.failures = schedule.failures.saturating_add(1);
                match (schedule.failures == threshold, job.message.is_empty()) {
                    (false, _) => {}
                    (true, true) => post = Some(failure.alert(&id, threshold, language)),
                    (true, false) => {
                        let text = format!("{}\n\n{}", failure.alert(&id, threshold, Language::En), job.message);
                        turns::queue(&mut commit, &mut schedule, &run.id, job, &text);
                    }
                }
            }
        }
        let post = post.map(|text| Outbound { id: run.id.clone(), text, ..Outbound::default() });
        if post.is_some_and(|post| to.post(&mut commit, &audience, post)) {
            run.delivery_id = run.id.clone();
        }
        schedule_runs::save(&mut commit, &run);
        if stored.schedule.is_some() {
            stored.replace(&mut commit, &schedule);
        }
        Ok(commit.finish(entry).run(&engine.store).await?)
    })
    .await
}

/// What the command printed or the address answered, or why the check fails.
async fn probe(engine: &Engine, job: &Job, audience: &Audience, check: &JobCheck) -> Result<Result<String, Failure>> {
    if check.command.is_empty() {
        let request = FetchRequest { url: check.url.clone(), ..FetchRequest::default() };
        let answer = engine.clients.tools().fetch(request).await?.into_inner();
        return Ok(match answer.status {
            200..300 => Ok(String::from_utf8_lossy(&answer.body).into_owned()),
            status => Err(Failure::HttpStatus(status)),
        });
    }
    let mut request = Request::new(RunCommandRequest {
        agent_id: job.agent_id.clone(),
        audience: audience.to_string(),
        command: check.command.clone(),
        timeout_seconds: COMMAND_SECONDS,
        trusted: Some(TrustedCommand { network: true, ..TrustedCommand::default() }),
        ..RunCommandRequest::default()
    });
    request.set_timeout(Duration::from_secs((2 * COMMAND_SECONDS).into()));
    let result = engine.clients.tools().run_command(request).await?.into_inner().result.unwrap_or_default();
    Ok(match (result.status(), result.receipt.as_ref().and_then(|receipt| receipt.exit_code)) {
        (ToolStatus::Ok, _) => Ok(result.content),
        (_, Some(code)) => Err(Failure::ExitCode { code, output: truncate_start(result.content.trim(), 250) }),
        (_, None) => Err(Failure::NotRun(truncate_start(result.content.trim(), 250))),
    })
}

/// The reading, unless it is past a bound. The number is the last word, so that a heading may come before it.
fn within_bounds(check: &JobCheck, output: &str) -> Result<String, Failure> {
    let shown = excerpt(output, 100);
    if check.above.is_none() && check.below.is_none() {
        return Ok(shown);
    }
    let word = output.split_whitespace().next_back().unwrap_or_default().trim_end_matches('%');
    let number = word.parse::<f64>().ok().filter(|number| number.is_finite());
    let number = number.ok_or(Failure::NoNumber { output: shown })?;
    match (check.above, check.below) {
        (Some(limit), _) if number > limit => Err(Failure::Above { number, limit }),
        (_, Some(limit)) if number < limit => Err(Failure::Below { number, limit }),
        _ => Ok(number.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_reading_fails_only_past_its_bound_or_when_it_is_no_number() {
        let check = JobCheck { above: Some(90.0), ..JobCheck::default() };
        assert_eq!(within_bounds(&check, "Use%\n 90%\n"), Ok("90".to_owned()));
        assert_eq!(within_bounds(&check, "90.5").unwrap_err().describe(Language::En), "90.5 is above 90");
        assert!(within_bounds(&check, "NaN").is_err() && within_bounds(&check, "").is_err());
    }
}
