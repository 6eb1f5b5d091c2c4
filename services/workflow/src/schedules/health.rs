//! Health checks, which need no model and wake someone only past their threshold.

use std::time::Duration;

use guildhall_proto::common::ToolStatus;
use guildhall_proto::tools::{FetchRequest, RunCommandRequest, TrustedCommand};
use guildhall_proto::workflow::{Job, JobCheck, ScheduleRun, ScheduleRunState};
use guildhall_store::Commit;
use tonic::Request;

use super::firing::end;
use super::job::destination;
use super::records::{self, Stored};
use super::turns;
use crate::destination::Destination;
use crate::engine::{Engine, Error, Result, until_settled};
use crate::text::{fenced, head, one_line, tail};

const COMMAND_SECONDS: u32 = 60;
/// How often a check is tried while the tool service does not answer, before that counts as its failure.
const MAX_TRIES: u64 = 3;

pub async fn run(engine: &Engine, entry: &guildhall_store::Job, run: &ScheduleRun, job: &Job) -> Result<()> {
    let check = job.check.clone().unwrap_or_default();
    let outcome = match probe(engine, job, &check).await {
        Ok(output) => output.and_then(|output| within_bounds(&check, &output)),
        Err(error) if error.is_lasting() || entry.lease.fence >= MAX_TRIES => Err(error.to_string()),
        Err(error) => return Err(error),
    };
    until_settled(|| async {
        let (mut commit, mut run, now) = (Commit::new(), run.clone(), engine.clock.now());
        let stored = Stored::read(&engine.store, &job.id).await?;
        let mut schedule = stored.schedule.clone().unwrap_or_default();
        let to = destination(engine.snapshot().config(), job).unwrap_or(Destination::Owners);
        let (id, threshold) = (&job.id, check.failures.max(1));
        let mut news = None;
        match &outcome {
            Ok(reading) => {
                end(&mut run, ScheduleRunState::Ok, reading, now);
                news = (schedule.failures >= threshold).then(|| format!("The check `{id}` passes again."));
                schedule.failures = 0;
            }
            Err(problem) => {
                end(&mut run, ScheduleRunState::Failed, problem, now);
                schedule.failures = schedule.failures.saturating_add(1);
                let alarm = format!("The check `{id}` is failing ({threshold} in a row):\n{}", fenced("", problem));
                match (schedule.failures == threshold, job.message.is_empty()) {
                    (false, _) => {}
                    (true, true) => news = Some(alarm),
                    (true, false) => {
                        turns::queue(&mut commit, &mut schedule, &run.id, job, &format!("{alarm}\n\n{}", job.message));
                    }
                }
            }
        }
        if news.is_some_and(|news| to.post_from(&mut commit, &run.id, "", &job.audience, &news)) {
            run.delivery_id = run.id.clone();
        }
        records::save_run(&mut commit, &run);
        if stored.schedule.is_some() {
            stored.replace(&mut commit, &schedule);
        }
        Ok(commit.finish(entry).run(&engine.store).await?)
    })
    .await
}

/// What the command printed or the address answered, or why the check fails.
async fn probe(engine: &Engine, job: &Job, check: &JobCheck) -> Result<Result<String, String>, Error> {
    if check.command.is_empty() {
        let request = FetchRequest { url: check.url.clone(), ..FetchRequest::default() };
        let answer = engine.clients.tools().fetch(request).await?.into_inner();
        return Ok(match answer.status {
            200..300 => Ok(String::from_utf8_lossy(&answer.body).into_owned()),
            status => Err(format!("it answered with HTTP {status}")),
        });
    }
    let mut request = Request::new(RunCommandRequest {
        agent_id: job.agent_id.clone(),
        audience: job.audience.clone(),
        command: check.command.clone(),
        timeout_seconds: COMMAND_SECONDS,
        trusted: Some(TrustedCommand { network: true, ..TrustedCommand::default() }),
        ..RunCommandRequest::default()
    });
    request.set_timeout(Duration::from_secs((2 * COMMAND_SECONDS).into()));
    let result = engine.clients.tools().run_command(request).await?.into_inner().result.unwrap_or_default();
    Ok(match (result.status(), result.receipt.as_ref().and_then(|receipt| receipt.exit_code)) {
        (ToolStatus::Ok, _) => Ok(result.content),
        (_, Some(code)) => Err(format!("exit {code}: {}", tail(result.content.trim(), 250))),
        (_, None) => Err(tail(result.content.trim(), 250)),
    })
}

/// The reading, unless it is past a bound. The number is the last word, so that a heading may come before it.
fn within_bounds(check: &JobCheck, output: &str) -> Result<String, String> {
    let shown = head(&one_line(output), 100);
    if check.above.is_none() && check.below.is_none() {
        return Ok(shown);
    }
    let word = output.split_whitespace().next_back().unwrap_or_default().trim_end_matches('%');
    let number = word.parse::<f64>().ok().filter(|number| number.is_finite());
    let number = number.ok_or_else(|| format!("its output does not end with a number: {shown:?}"))?;
    match (check.above, check.below) {
        (Some(limit), _) if number > limit => Err(format!("{number} is above {limit}")),
        (_, Some(limit)) if number < limit => Err(format!("{number} is below {limit}")),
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
        assert_eq!(within_bounds(&check, "90.5"), Err("90.5 is above 90".to_owned()));
        assert!(within_bounds(&check, "NaN").is_err() && within_bounds(&check, "").is_err());
    }
}
