//! The `workflow` commands that are about runs.

use std::path::{Path, PathBuf};
use std::time::Duration;

use guildhall_config::read_text;
use guildhall_proto::common::RehearsedCall;
use guildhall_proto::workflow::*;
use serde_json::{Value, json};

use super::workflow::Client;
use super::{PAGE, brief, paged, time, usd, word};
use crate::{Cli, Exit, Failure, Outcome, output};

const POLL: Duration = Duration::from_millis(200);

/// Waits for the run's end, which its own time limit bounds.
pub async fn start(cli: &Cli, mut client: Client, name: String, mode: RunMode, artifacts: &[String]) -> Outcome {
    let read = |given: &String| {
        let (name, file) =
            given.split_once('=').ok_or_else(|| Failure::cannot(format!("write --artifact NAME=FILE, not {given}")))?;
        Ok::<_, Failure>((name.to_owned(), text_of(Path::new(file))?))
    };
    let artifacts = artifacts.iter().map(read).collect::<Result<_, _>>()?;
    let request =
        StartRunRequest { name, mode: mode.into(), request_id: hex::encode(rand::random::<[u8; 16]>()), artifacts };
    let mut run = client.start_run(request).await?.into_inner().run.unwrap_or_default();
    let (mut names, mut rehearsed) = (Vec::new(), Vec::new());
    while matches!(run.state(), RunState::Running | RunState::Delivering) {
        tokio::time::sleep(POLL).await;
        let found = client.get_run(GetRunRequest { id: run.id.clone() }).await?.into_inner();
        (run, names, rehearsed) = (found.run.unwrap_or_default(), found.artifacts, found.rehearsed);
    }
    let mut whole = whole(&run, &names, &rehearsed);
    if names.contains(&run.text_artifact) {
        whole["text"] = artifact(&mut client, &run.id, &run.text_artifact).await?;
    }
    cli.show(&whole, || {
        format!("{}\n\n{}", text(&run, &names, &rehearsed), whole["text"].as_str().unwrap_or_default())
            .trim_end()
            .to_owned()
    });
    Ok(Exit::fine_if(run.state() == RunState::Succeeded))
}

pub async fn list(cli: &Cli, mut client: Client, name: String, limit: usize) -> Outcome {
    let page = async |page_token| {
        let page =
            client.list_runs(ListRunsRequest { name: name.clone(), page_size: PAGE, page_token }).await?.into_inner();
        Ok((page.runs, page.next_page_token))
    };
    let runs = paged(limit, page).await?;
    let row = |run: &Run| {
        let (mode, state) = (word(run.mode().as_str_name()), word(run.state().as_str_name()));
        let corrected =
            run.correction.as_ref().map(|it| if it.rejected { "rejected".into() } else { it.fields.len().to_string() });
        [run.id.clone(), run.version.clone(), mode, state, corrected.unwrap_or_default(), brief(&run.failure)]
    };
    cli.show(&json!({"runs": runs.iter().map(outline).collect::<Value>()}), || match runs.as_slice() {
        [] => "It has not run yet.".to_owned(),
        runs => output::table(&["RUN", "VERSION", "MODE", "STATE", "CORRECTED", "FAILURE"], runs.iter().map(row)),
    });
    Ok(Exit::Fine)
}

pub async fn show(cli: &Cli, mut client: Client, id: String, name: Option<String>, is_output: bool) -> Outcome {
    let GetRunResponse { run, artifacts, rehearsed } =
        client.get_run(GetRunRequest { id: id.clone() }).await?.into_inner();
    let run = run.unwrap_or_default();
    match name.or_else(|| is_output.then(|| run.output_artifact.clone())) {
        None => cli.show(&whole(&run, &artifacts, &rehearsed), || text(&run, &artifacts, &rehearsed)),
        Some(name) => {
            let value = artifact(&mut client, &id, &name).await?;
            cli.show(&value, || value.as_str().map_or_else(|| format!("{value:#}"), str::to_owned));
        }
    }
    Ok(Exit::Fine)
}

pub async fn correct(
    cli: &Cli,
    mut client: Client,
    run_id: String,
    file: Option<PathBuf>,
    rejected: bool,
    note: String,
) -> Outcome {
    let output_json = file.as_deref().map(text_of).transpose()?.unwrap_or_default();
    let stored = client.correct_run(CorrectRunRequest { run_id, output_json, rejected, note }).await?;
    let correction = stored.into_inner().correction.unwrap_or_default();
    cli.show(&corrected(&correction), || correction_text(&correction));
    Ok(Exit::Fine)
}

fn text_of(path: &Path) -> Result<String, Failure> {
    if !path.exists() {
        return Err(Failure::cannot(format!("{} does not exist", path.display())));
    }
    Ok(read_text(path)?)
}

async fn artifact(client: &mut Client, run_id: &str, name: &str) -> Result<Value, Failure> {
    let request = GetArtifactRequest { run_id: run_id.to_owned(), name: name.to_owned() };
    Ok(serde_json::from_str(&client.get_artifact(request).await?.into_inner().json)?)
}

fn outline(run: &Run) -> Value {
    let measures = run.measures.unwrap_or_default();
    json!({
        "id": run.id, "workflow": run.workflow, "version": run.version, "mode": word(run.mode().as_str_name()),
        "state": word(run.state().as_str_name()), "failure": run.failure, "due": time(run.due_time), "ended": time(run.end_time),
        "valid": measures.valid, "events": measures.events, "unsupportedEvents": measures.unsupported_events,
        "retries": measures.retries, "usd": usd(measures.micro_usd), "latencyMs": measures.latency_millis,
        "policyViolations": measures.policy_violations, "deliveryFailed": measures.delivery_failed,
        "gaps": run.gaps.iter().map(|gap| json!({"source": gap.source, "reason": gap.reason})).collect::<Value>(),
        "correction": run.correction.as_ref().map(corrected),
    })
}

fn whole(run: &Run, artifacts: &[String], rehearsed: &[RehearsedCall]) -> Value {
    let step = |it: &RunStep| json!({"id": it.id, "state": word(it.state().as_str_name()), "attempts": it.attempts, "errors": it.errors});
    let mut whole = outline(run);
    whole["steps"] = run.steps.iter().map(step).collect();
    whole["trace"] = run
        .events
        .iter()
        .map(|it| json!({"time": time(it.create_time), "step": it.step_id, "text": it.text}))
        .collect();
    whole["traceId"] = run.trace_id.as_str().into();
    whole["artifacts"] = artifacts.into();
    let call = |RehearsedCall { agent_id, tool, title, arguments, needs_approval }: &RehearsedCall| json!({"agent": agent_id, "tool": tool, "title": title, "arguments": arguments, "needsApproval": needs_approval});
    whole["wouldHaveDone"] = rehearsed.iter().map(call).collect();
    whole
}

fn text(run: &Run, artifacts: &[String], rehearsed: &[RehearsedCall]) -> String {
    let (mode, state) = (word(run.mode().as_str_name()), word(run.state().as_str_name()));
    let cost = usd(run.measures.unwrap_or_default().micro_usd);
    let events =
        run.events.iter().map(|event| [output::time(event.create_time), event.step_id.clone(), event.text.clone()]);
    let mut parts = vec![
        format!("{} ({mode}, version {}): {state}, ${cost:.4}", run.id, run.version),
        output::table(&["TIME", "STEP", "WHAT"], events),
        format!("Artifacts: {}", artifacts.join(", ")),
    ];
    parts.extend(rehearsed.iter().map(|call| {
        let first = if call.needs_approval { " first tell or ask the owners, and then" } else { "" };
        format!(
            "\nNot done. In a live run, {} would{first} {}:\n{}",
            call.agent_id,
            call.title,
            call.arguments.trim_end()
        )
    }));
    parts.extend(run.correction.as_ref().map(correction_text));
    parts.join("\n")
}

fn corrected(correction: &RunCorrection) -> Value {
    let field = |it: &FieldCorrection| json!({"pointer": it.pointer, "before": it.before_json, "after": it.after_json});
    json!({"fields": correction.fields.iter().map(field).collect::<Value>(), "rejected": correction.rejected, "note": correction.note})
}

fn correction_text(correction: &RunCorrection) -> String {
    let shown = |json: &str| if json.is_empty() { "(nothing)".to_owned() } else { brief(json) };
    let fields = correction
        .fields
        .iter()
        .map(|it| format!("\n  {}: {} -> {}", it.pointer, shown(&it.before_json), shown(&it.after_json)));
    let verdict = if correction.rejected { "Rejected. " } else { "" };
    format!("{verdict}{} field(s) corrected. {}", correction.fields.len(), correction.note).trim_end().to_owned()
        + &fields.collect::<String>()
}
