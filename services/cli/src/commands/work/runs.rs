//! The `workflow` commands that are about runs.

use std::path::{Path, PathBuf};
use std::time::Duration;

use guildhall_config::read_text;
use guildhall_proto::workflow::*;
use serde_json::Value;

use super::{Client, PAGE_SIZE};
use crate::json::{merge, shapes};
use crate::output::{brief, dollars, word};
use crate::pages::read_pages;
use crate::{Cli, Exit, Failure, Outcome, output, progress::Progress};

/// The pause between two looks at work that is waited for. It is short at first, since most work is quick.
#[derive(Default)]
pub struct Pause(Duration);

impl Pause {
    pub async fn wait(&mut self) {
        self.0 = (self.0 + Duration::from_millis(5)).min(Duration::from_millis(200));
        tokio::time::sleep(self.0).await;
    }
}

/// Waits for the run's end, which its own time limit bounds.
pub async fn start(
    cli: &Cli,
    mut client: Client,
    name: String,
    mode: RunMode,
    artifacts: &[String],
    pairs: Vec<String>,
) -> Outcome {
    let read = |given: &String| {
        let (name, file) =
            given.split_once('=').ok_or_else(|| Failure::cannot(format!("write --artifact NAME=FILE, not {given}")))?;
        Ok::<_, Failure>((name.to_owned(), text_of(Path::new(file))?))
    };
    let artifacts = artifacts.iter().map(read).collect::<Result<_, _>>()?;
    let (request_id, inputs) =
        (hex::encode(rand::random::<[u8; 16]>()), Some(GivenInputs { json: String::new(), pairs }));
    let progress = Progress::start(format!("Running {name}"));
    let request = StartRunRequest { name, mode: mode.into(), request_id, artifacts, inputs };
    let (mut pause, mut told) = (Pause::default(), 0);
    let mut found = GetRunResponse { run: client.start_run(request).await?.into_inner().run, ..Default::default() };
    let run = loop {
        let run = found.run.clone().unwrap_or_default();
        if !matches!(run.state(), RunState::Running | RunState::Delivering) {
            break run;
        }
        for event in run.events.iter().skip(told).filter(|event| event.text.starts_with("waits for an owner")) {
            output::note(format!("The step {} {}. See `guildhall approvals list`.", event.step_id, event.text));
        }
        if let Some(event) = run.events.last().filter(|event| !event.step_id.is_empty()) {
            progress.step(format!("Running {}, at the step {}", run.workflow, event.step_id));
        }
        told = run.events.len();
        pause.wait().await;
        found = client.get_run(GetRunRequest { id: run.id }).await?.into_inner();
    };
    drop(progress);
    let mut report = full_json(&found);
    if found.artifacts.contains(&run.text_artifact) {
        report["text"] = artifact(&mut client, &run.id, &run.text_artifact).await?;
    }
    cli.show(&report, || {
        format!("{}\n\n{}", text(&found), report["text"].as_str().unwrap_or_default()).trim_end().to_owned()
    });
    Ok(Exit::fine_if(run.state() == RunState::Succeeded))
}

pub async fn list(cli: &Cli, client: Client, name: String, limit: usize) -> Outcome {
    let request = ListRunsRequest { name, page_size: PAGE_SIZE, ..Default::default() };
    let runs = read_pages!(client.list_runs(request).runs, limit).await?;
    let row = |run: &Run| {
        let (mode, state) = (word(run.mode().as_str_name()), word(run.state().as_str_name()));
        let corrected =
            run.correction.as_ref().map(|it| if it.rejected { "rejected".into() } else { it.fields.len().to_string() });
        [run.id.clone(), run.version.clone(), mode, state, corrected.unwrap_or_default(), brief(&run.failure)]
    };
    cli.show_list("runs", &runs, summary_json, || match runs.as_slice() {
        [] => "It has not run yet.".to_owned(),
        runs => output::table(&["RUN", "VERSION", "MODE", "STATE", "CORRECTED", "FAILURE"], runs.iter().map(row)),
    });
    Ok(Exit::Fine)
}

pub async fn show(cli: &Cli, mut client: Client, id: String, name: Option<String>, is_output: bool) -> Outcome {
    let found = client.get_run(GetRunRequest { id: id.clone() }).await?.into_inner();
    let output_name = || found.run.as_ref().map(|run| run.output_artifact.clone()).filter(|_| is_output);
    match name.or_else(output_name) {
        None => cli.show_message(&found, full_json, || text(&found)),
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
    cli.show_message(&correction, correction_json, || correction_text(&correction));
    Ok(Exit::Fine)
}

pub fn text_of(path: &Path) -> Result<String, Failure> {
    if !path.exists() {
        return Err(Failure::cannot(format!("{} does not exist", path.display())));
    }
    Ok(read_text(path)?)
}

async fn artifact(client: &mut Client, run_id: &str, name: &str) -> Result<Value, Failure> {
    let request = GetArtifactRequest { run_id: run_id.to_owned(), name: name.to_owned() };
    Ok(serde_json::from_str(&client.get_artifact(request).await?.into_inner().json)?)
}

shapes! {
    fn summary_json(workflow::Run) {
        id, workflow, version, mode or "none", state or "none", failure, due: due_time or null, ended: end_time or null,
        valid: measures.valid, events: measures.events, unsupported_events: measures.unsupported_events,
        retries: measures.retries, usd: measures.micro_usd in dollars, latency_ms: measures.latency_millis,
        policy_violations: measures.policy_violations, delivery_failed: measures.delivery_failed,
        gaps { source, reason }, started_by, refusals,
        sources { source, items, read: was_read, dropped { step: step_id, reason, count } },
        correction or null => correction_json,
    }
    fn details_json(workflow::GetRunResponse) {
        steps: run.steps {
            id, state or "none", attempts, errors, skipped, tool_calls,
            items { id, state or "none", attempts, errors, skipped, tool_calls },
        },
        trace: run.events { time: create_time or null, step: step_id, text },
        trace_id: run.trace_id, artifacts,
        would_have_done: rehearsed { agent: agent_id, tool, title, arguments, needs_approval },
    }
    fn trajectory_json(workflow::Run) {
        steps { id, attempts, tool_calls, items { id, attempts, tool_calls } },
    }
    fn correction_json(workflow::RunCorrection) {
        fields { pointer, before: before_json, after: after_json }, rejected, note,
    }
}

pub fn review_json(run: &Run) -> Value {
    merge([summary_json(run), trajectory_json(run)])
}

fn full_json(found: &GetRunResponse) -> Value {
    merge([found.run.as_ref().map(summary_json).unwrap_or_default(), details_json(found)])
}

fn text(GetRunResponse { run, artifacts, rehearsed }: &GetRunResponse) -> String {
    let run = run.clone().unwrap_or_default();
    let (mode, state) = (word(run.mode().as_str_name()), word(run.state().as_str_name()));
    let cost = dollars(run.measures.unwrap_or_default().micro_usd);
    let events =
        run.events.iter().map(|event| [output::time(event.create_time), event.step_id.clone(), event.text.clone()]);
    let mut parts = vec![
        format!("{} ({mode}, version {}): {state}, ${cost:.4}", run.id, run.version),
        output::table(&["TIME", "STEP", "WHAT"], events),
    ];
    parts.extend(
        (!run.sources.is_empty())
            .then(|| output::table(&["SOURCE", "ITEMS", "DROPPED"], run.sources.iter().map(source_row))),
    );
    // Each item of an `each` has an artifact too, named by its number.
    let is_an_item = |name: &&String| run.steps.iter().flat_map(|step| &step.items).any(|item| item.artifact == **name);
    parts.push(format!(
        "Artifacts: {}",
        artifacts.iter().filter(|name| !is_an_item(name)).cloned().collect::<Vec<_>>().join(", ")
    ));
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

fn source_row(tally: &SourceTally) -> [String; 3] {
    let items = match (tally.is_only_named, tally.was_read, tally.items) {
        (true, ..) => String::new(),
        (_, true, items) => items.to_string(),
        (_, false, 0) => "down".to_owned(),
        (_, false, items) => format!("{items}, all lost"),
    };
    let dropped: Vec<_> =
        tally.dropped.iter().map(|it| format!("{} {} ({})", it.count, it.reason, it.step_id)).collect();
    [brief(&tally.source), items, dropped.join(", ")]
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
