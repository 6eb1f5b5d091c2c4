//! `memory changes`, `memory undo` and `memory consolidate`.

use guildhall_proto::memory::{Change, ConsolidateRequest, ListChangesRequest, Scope, UndoChangeRequest};
use serde_json::{Value, json};

use super::workspace_client;
use crate::cli::patient;
use crate::json::shapes;
use crate::output::word;
use crate::{Cli, Exit, Outcome, output, progress::Progress};

/// Each asks the model once. Thirty days of logs seldom take ten.
const MAX_ROUNDS: usize = 100;

pub async fn list(cli: &Cli, scope: Scope) -> Outcome {
    let changes =
        cli.clients()?.memory().list_changes(ListChangesRequest { scope: Some(scope) }).await?.into_inner().changes;
    cli.show_list("changes", &changes, change_json, || match changes.is_empty() {
        true => "No note has been corrected or consolidated.".to_owned(),
        false => changes.iter().map(as_text).collect::<Vec<_>>().join("\n\n"),
    });
    Ok(Exit::Fine)
}

pub async fn undo(cli: &Cli, scope: Scope, number: u32) -> Outcome {
    let undone = cli.clients()?.memory().undo_change(UndoChangeRequest { scope: Some(scope), number }).await?;
    let change = undone.into_inner().change.unwrap_or_default();
    cli.show_message(&change, change_json, || as_text(&change));
    Ok(Exit::Fine)
}

pub async fn consolidate(cli: &Cli, scope: Scope) -> Outcome {
    let (mut notes_read, mut changes) = (0, Vec::new());
    let progress = Progress::start("Folding new notes into MEMORY.md");
    for _ in 0..MAX_ROUNDS {
        let request = patient(ConsolidateRequest { scope: Some(scope.clone()) });
        let round = workspace_client(cli)?.consolidate(request).await?.into_inner();
        notes_read += round.notes_read;
        changes.extend(round.change);
        if !round.has_more {
            break;
        }
        progress.step(format!("Folding new notes into MEMORY.md: {notes_read} so far"));
    }
    drop(progress);
    cli.show(
        &json!({ "notesRead": notes_read, "changes": changes.iter().map(change_json).collect::<Value>() }),
        || {
            let summary = match (notes_read, changes.len()) {
                (0, _) => "There are no new notes.".to_owned(),
                (_, 0) => format!("New notes read: {notes_read}. MEMORY.md is unchanged."),
                _ => format!("New notes read: {notes_read}. `guildhall memory undo` takes a change back."),
            };
            changes.iter().map(as_text).chain([summary]).collect::<Vec<_>>().join("\n\n")
        },
    );
    Ok(Exit::Fine)
}

fn as_text(change: &Change) -> String {
    let (cause, state) = (word(change.cause().as_str_name()), if change.is_undone { ", undone" } else { "" });
    format!("Change {}, {}: {cause}{state}\n{}", change.number, output::time(change.create_time), change.diff)
}

shapes! {
    fn change_json(memory::Change) { number, create_time, cause, diff, undone: is_undone }
}
