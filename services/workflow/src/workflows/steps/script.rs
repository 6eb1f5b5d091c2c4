//! The owner's own scripts, as steps and as validators. The tool service runs them in the sandbox.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use guildhall_proto::instant;
use guildhall_proto::tools::{RunScriptRequest, RunScriptResponse};
use guildhall_text::{excerpt, truncate_start};
use serde_json::Value;

use super::fetch::outcome_of_source;
use super::outcome::{Made, Outcome, Sorted};
use super::request::{self, Answer, Outage};
use crate::engine::{Error, Result};
use crate::workflows::file::{Network, Validator};
use crate::workflows::tally::Why;
use crate::workflows::work::Work;

const USUAL_SECONDS: u32 = 60;
/// What a call may wait for its place in the sandbox.
const QUEUE_TIME: Duration = Duration::from_secs(240);
const MAX_COMPLAINTS: usize = 20;

type Inputs<'a> = Vec<(&'a str, Arc<Value>)>;

pub async fn step(work: Work<'_>) -> Result<Outcome> {
    let (step, inputs) = (work.step(), work.inputs().await?);
    let name = work.execution.state(work.unit).id.clone();
    let is_source = step.network == Some(Network::Read);
    let read = if is_source && work.execution.is_case() {
        match request::frozen(work.execution, "", &name).await? {
            Answer::Read(value) => Ok((value, String::new())),
            Answer::Body(answer) => artifact_of(&String::from_utf8_lossy(&answer.body)).map(|it| (it, String::new())),
            Answer::Down(outage) => return outcome_of_source(work, &step.id, name, Err(outage), Value::Null).await,
        }
    } else {
        let request = RunScriptRequest {
            secret_names: step.secrets.clone().unwrap_or_default(),
            network: step.network.is_some(),
            timeout_seconds: step.timeout_seconds.unwrap_or(USUAL_SECONDS),
            ..RunScriptRequest::default()
        };
        let ran = run(work, step.command.as_deref(), &inputs, request).await?;
        let remark =
            if ran.errors.trim().is_empty() { String::new() } else { format!(". It said: {}", last_words(&ran)) };
        failure(&ran).map_or_else(|| artifact_of(&ran.output), Err).map(|artifact| (artifact, remark))
    };
    if is_source {
        // What it said may name an address or a key, so that goes to the trace only while it is tried again.
        let is_posted = work.execution.is_last_try(work.file(), work.unit);
        let outage = |why: String| {
            Outage::Unreadable(if is_posted { why.split(':').next().unwrap_or_default().to_owned() } else { why })
        };
        return outcome_of_source(work, &step.id, name, read.map_err(outage), Value::Null).await;
    }
    let (artifact, remark) = match read {
        Ok(read) => read,
        Err(why) if step.is_effect() => return Ok(Outcome::Failed { reason: why, request: String::new() }),
        // With the same input and no network, it would fail in the same way again.
        Err(why) => return Err(work.error_at("command", why)),
    };
    if let Some(error) = work.execution.engine.schema_errors(step.schema.as_ref(), &artifact).await?.first() {
        return Err(work.error_at("schema", format!("the script's output does not meet it: {error}")));
    }
    let made = match artifact {
        Value::Array(kept) => with_drops(&inputs, kept).into_made(&step.id, work.execution.engine.team_language()),
        artifact => Made::new(artifact, "ran"),
    };
    Ok(Made { note: made.note + &remark, ..made }.into())
}

/// What a validator's script finds wrong with an output.
pub async fn complaints(work: Work<'_>, validator: &Validator, output: &Arc<Value>) -> Result<Vec<String>> {
    let mut inputs = work.named(&validator.inputs).await?;
    inputs.push(("output", output.clone()));
    let request = RunScriptRequest { timeout_seconds: USUAL_SECONDS, ..RunScriptRequest::default() };
    let ran = run(work, validator.command.as_deref(), &inputs, request).await?;
    let Some(why) = failure(&ran) else { return Ok(Vec::new()) };
    // No rewriting of the output would mend a script that can't start or end.
    if ran.exit_code.is_none_or(|code| code >= 126) {
        return Err(Error::precondition(format!("its validator could not judge: {why}")));
    }
    let lines = ran.output.lines().chain(ran.errors.lines()).filter(|line| !line.trim().is_empty());
    let lines: Vec<String> = lines.take(MAX_COMPLAINTS).map(|line| excerpt(line, 300)).collect();
    Ok(if lines.is_empty() { vec![format!("a validator refused it: {why}")] } else { lines })
}

async fn run(
    work: Work<'_>,
    command: Option<&str>,
    inputs: &Inputs<'_>,
    request: RunScriptRequest,
) -> Result<RunScriptResponse> {
    let (run, zone) = (&work.execution.run, work.file().zone(work.execution.snapshot.config()));
    let env = [
        ("GUILDHALL_RUN_ID", run.id.clone()),
        ("GUILDHALL_RUN_TIME", instant(run.due_time).to_string()),
        ("TZ", zone.iana_name().unwrap_or("UTC").to_owned()),
    ];
    let time = QUEUE_TIME + Duration::from_secs(request.timeout_seconds.into());
    let mut request = tonic::Request::new(RunScriptRequest {
        command: command.unwrap_or_default().to_owned(),
        files: work.version.stored.files.clone(),
        input: serde_json::to_string(&inputs.iter().cloned().collect::<BTreeMap<_, _>>()).unwrap_or_default(),
        env: env.map(|(name, value)| (name.to_owned(), value)).into(),
        ..request
    });
    request.set_timeout(time);
    Ok(work.execution.engine.steps().run_script(request).await?.into_inner())
}

fn failure(ran: &RunScriptResponse) -> Option<String> {
    let how = match ran.exit_code {
        Some(0) => return None,
        Some(code) => format!("its script exited with {code}"),
        None => format!("its script was stopped, as {}", ran.stopped),
    };
    Some(if ran.errors.trim().is_empty() { how } else { format!("{how}: {}", last_words(ran)) })
}

fn last_words(ran: &RunScriptResponse) -> String {
    truncate_start(ran.errors.trim(), 600)
}

/// JSON, or else text. What only begins or ends as JSON is a mistake, such as a line of logging on standard output.
fn artifact_of(printed: &str) -> Result<Value, String> {
    let text = printed.trim_start_matches('\u{feff}').trim();
    let is_json = |line: &str| line.starts_with(['{', '[']) && serde_json::from_str::<Value>(line).is_ok();
    serde_json::from_str(text).or_else(|error| {
        match text.starts_with('{') || text.starts_with("[{") || text.lines().any(is_json) {
            true => Err(format!(
                "its script printed something other than one JSON value: {error}; send messages to standard error"
            )),
            false => Ok(text.into()),
        }
    })
}

/// Counts, for each source that the items name, how many fewer came out than went in.
fn with_drops(inputs: &Inputs<'_>, kept: Vec<Value>) -> Sorted {
    let (mut sorted, mut left) = (Sorted::default(), HashMap::<&str, usize>::new());
    kept.iter().filter_map(|item| item["source"].as_str()).for_each(|source| *left.entry(source).or_default() += 1);
    // Items of another kind say nothing of those that they were made from.
    if !left.is_empty() || kept.is_empty() {
        let mut given: Vec<&Value> = inputs.iter().filter_map(|(_, input)| input.as_array()).flatten().collect();
        let is_undated = |item: &Value| item.get("published_at").is_some_and(Value::is_null);
        given.sort_by_key(|item| is_undated(item));
        for (source, item) in given.into_iter().filter_map(|item| Some((item["source"].as_str()?, item))) {
            match left.get_mut(source) {
                Some(count @ 1..) => *count -= 1,
                _ => sorted.drop(item, if is_undated(item) { Why::UnknownTime } else { Why::Script }),
            }
        }
    }
    sorted.kept = kept;
    sorted
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_is_printed_is_json_or_text_and_never_half_of_each() {
        assert_eq!(
            [artifact_of("[1]\n"), artifact_of("[done] 3 rows\n")],
            [Ok(json!([1])), Ok(json!("[done] 3 rows"))]
        );
        assert!(artifact_of("reading\n[1]\n").is_err() && artifact_of("{'a': 1}").is_err());
    }
}
