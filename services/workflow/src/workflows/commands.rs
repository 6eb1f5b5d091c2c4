//! `/run`, `/correct` and `/reject`, from someone whom the router has found to be an owner.

use std::time::Duration;

use guildhall_domain::RunId;
use guildhall_proto::common::{Outbound, OwnerCommand};
use guildhall_proto::workflow::{CorrectRunRequest, Run, RunMode, RunState};
use guildhall_store::workflow::{runs, workflows};
use guildhall_store::{Commit, Job};
use guildhall_text::{Language, say};

use super::inputs::{self, Unlisted};
use super::markdown::escaped;
use super::start::{self, Trigger};
use super::{corrections, folder};
use crate::engine::{Engine, Result};
use crate::names::digest;

/// A post can be answered a moment before its run has seen that it was delivered.
const END_POLL: Duration = Duration::from_millis(250);
const MAX_END_POLLS: usize = 40;
const RECENT_RUNS: usize = 20;

pub async fn handle(engine: Engine, job: Job) -> Result<()> {
    let command: OwnerCommand = job.entry()?;
    let language = engine.snapshot().config().language_for(command.sender.as_ref());
    let done = match command.command.as_str() {
        "run" => run(&engine, &command, language).await,
        _ => judge(&engine, &command, language).await,
    };
    let text = match done {
        Ok(text) => text,
        Err(error) if error.is_permanent() => say!(language, "command-not-done", reason = escaped(&error.to_string())),
        Err(error) => return Err(error),
    };
    let mut commit = Commit::new();
    let (id, address) = (format!("{}/answer", command.message_id), command.reply_address.clone());
    commit.answer_with(&Outbound { id, address, text, ..Outbound::default() }, command.chat());
    Ok(commit.finish(&job).run(&engine.store).await?)
}

fn first_word(text: &str) -> (&str, &str) {
    let (word, rest) = text.trim().split_once(char::is_whitespace).unwrap_or((text.trim(), ""));
    (word.trim_matches('`'), rest.trim())
}

async fn run(engine: &Engine, command: &OwnerCommand, language: Language) -> Result<String> {
    let (name, rest) = first_word(&command.arguments);
    if name.is_empty() {
        let all = workflows::all(&engine.store).await?.into_iter().filter(|workflow| !workflow.retired);
        let lines: String = all.map(|it| format!("\n- `{}` {}", it.name, escaped(&it.description))).collect();
        return Ok(if lines.is_empty() {
            say!(language, "no-workflows")
        } else {
            say!(language, "run-usage") + &lines
        });
    }
    folder::sync_file(engine, name).await?;
    let (key, inputs) = (digest([&command.message_id]), inputs::in_words(rest));
    let trigger =
        Trigger { name, key, due: engine.clock.now(), inputs, unlisted: Unlisted::Refused, started_by: &command.owner };
    let first = start::on_trigger(engine, &trigger).await?.runs.into_iter().next().unwrap_or_default();
    Ok(match first.mode() {
        RunMode::Live => say!(language, "run-started", run = first.id),
        _ => say!(language, "shadow-run-started", run = first.id),
    })
}

async fn judge(engine: &Engine, command: &OwnerCommand, language: Language) -> Result<String> {
    let rejected = command.command == "reject";
    let found = judged_run(engine, command).await?.filter(|(_, note)| rejected || !note.is_empty());
    let Some((id, note)) = found else { return Ok(say!(language, "correct-usage")) };
    for _ in 0..MAX_END_POLLS {
        if runs::load(&engine.store, &id).await?.is_none_or(|run| runs::has_ended(&run)) {
            break;
        }
        tokio::time::sleep(END_POLL).await;
    }
    let request =
        CorrectRunRequest { run_id: id.to_string(), output_json: String::new(), rejected, note: note.to_owned() };
    corrections::add_remark(engine, &request, &command.owner).await?;
    Ok(match rejected {
        true => say!(language, "run-rejected", run = id.as_str()),
        false => say!(language, "run-corrected", run = id.as_str()),
    })
}

/// The run whose post is replied to, or that the first word names. A workflow's name stands for its latest post.
async fn judged_run<'a>(engine: &Engine, command: &'a OwnerCommand) -> Result<Option<(RunId, &'a str)>> {
    let (name, note) = first_word(&command.arguments);
    if !command.replied_run_id.is_empty() {
        let note = if name == command.replied_run_id { note } else { command.arguments.trim() };
        return Ok(Some((command.replied_run_id.as_str().into(), note)));
    }
    if let Some(run) = runs::load(&engine.store, &name.into()).await? {
        return Ok(Some((run.id.into(), note)));
    }
    let (recent, _) = runs::page(&engine.store, name, RECENT_RUNS, "").await?;
    let latest = |mode| {
        recent
            .iter()
            .find(|run: &&Run| run.mode() == mode && matches!(run.state(), RunState::Succeeded | RunState::Delivering))
    };
    Ok(latest(RunMode::Live).or(latest(RunMode::Shadow)).map(|run| (run.id.as_str().into(), note)))
}
