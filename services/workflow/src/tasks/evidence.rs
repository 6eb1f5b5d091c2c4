//! What a doer's calls show, beside the files: the commands that it ran, and the commits that it read of or sent.

use guildhall_proto::common::{ToolCall, ToolResult, ToolStatus};
use guildhall_proto::scorer::HistoryFacts;
use guildhall_proto::workflow::{TaskActivity, TaskCall};
use guildhall_store::TurnRecord;
use guildhall_text::{excerpt, one_line};

use super::step::Step;
use crate::engine::Result;
use crate::journal;

const MAX_CALLS: usize = 200;
const MAX_COMMAND_CHARS: usize = 200;
const MAX_TOUCHED: usize = 2000;
const MAX_IDS: usize = 2000;

/// Adds what a turn of the doer did to what is known of the task.
pub fn record(activity: &mut TaskActivity, turn: &TurnRecord) {
    activity.doer_turn_ids.push(turn.turn.id.clone());
    activity.ran_commands |= journal::ran_commands(turn);
    for change in journal::written(turn) {
        if !activity.written.iter().any(|first| first.path == change.path) {
            activity.written.push(change.clone());
        }
    }
    for (call, result) in journal::calls(turn) {
        let receipt = result.receipt.clone().unwrap_or_default();
        let is_command =
            result.properties().runs_commands && !matches!(result.status(), ToolStatus::Refused | ToolStatus::Pending);
        if is_command || result.status() == ToolStatus::Unknown {
            let command = if is_command { excerpt(&command(call), MAX_COMMAND_CHARS) } else { String::new() };
            let (tool, status, exit_code) = (result.tool.clone(), result.status, receipt.exit_code);
            activity.calls.push(TaskCall { tool, command, status, exit_code });
        }
        if is_command {
            activity.has_partial_receipt |= receipt.is_partial;
            for change in receipt.files {
                if activity.touched.len() < MAX_TOUCHED && !activity.touched.iter().any(|it| it.path == change.path) {
                    activity.touched.push(change);
                }
            }
        }
    }
    let dropped = activity.calls.drain(..activity.calls.len().saturating_sub(MAX_CALLS)).count();
    activity.earlier_calls += dropped as u32;
}

/// Whether `touched` has every file that the doer's commands changed. One receipt names up to 1,000.
pub fn lists_all_touched(activity: &TaskActivity) -> bool {
    !activity.has_partial_receipt && activity.touched.len() < MAX_TOUCHED / 2
}

fn command(call: &ToolCall) -> String {
    let arguments: serde_json::Value = serde_json::from_str(&call.arguments_json).unwrap_or_default();
    arguments["command"].as_str().unwrap_or_default().to_owned()
}

/// Every run of hex digits that is as long as a commit's id. The scorer decides which of them name one.
pub fn possible_ids(summary: &str) -> Vec<String> {
    let runs = summary.split(|it: char| !it.is_ascii_hexdigit()).filter(|run| (7..=64).contains(&run.len()));
    runs.take(MAX_IDS).map(str::to_lowercase).collect()
}

/// The report's summary, and what the doer's journals show about commits and pushes.
pub async fn history_facts(step: &mut Step, summary: String, diff: &str) -> Result<HistoryFacts> {
    let mut unread = possible_ids(&summary);
    let mut facts = HistoryFacts { summary, ..HistoryFacts::default() };
    let mut read = |text: &str, quoted: &mut Vec<String>| {
        let text = if unread.is_empty() { String::new() } else { text.to_lowercase() };
        quoted.extend(unread.extract_if(.., |id| text.contains(id.as_str())));
    };
    for text in [step.hand_off.goal.as_str(), &step.hand_off.context, diff] {
        read(text, &mut facts.quoted_ids);
    }
    for turn_id in step.activity().doer_turn_ids.clone() {
        let Some(turn) = step.engine.store.turn(&turn_id.as_str().into()).await? else { continue };
        for (call, result) in journal::calls(&turn) {
            let output = journal::output(&turn, result);
            read(output, &mut facts.quoted_ids);
            facts.saw_push |= result.properties().runs_commands && shows_push(&command(call), output);
            facts.committed_by_tool |= commits_elsewhere(call, result);
        }
    }
    Ok(facts)
}

/// Whether git said that a push changed a branch or a tag: `To ADDRESS`, then a line for each.
fn shows_push(command: &str, output: &str) -> bool {
    let words = || command.split_whitespace();
    let is_real = words().any(|word| word == "push") && !words().any(|word| matches!(word, "--dry-run" | "-n"));
    let mut refs = output.lines().skip_while(|line| !line.starts_with("To ")).filter(|line| line.contains(" -> "));
    is_real
        && refs.any(|line| !line.trim_start().starts_with(['!', '=']) && (line.contains("..") || line.contains("[new")))
}

/// Whether a call made a commit that no local git repository shows. It was `publish`, an MCP tool such as
/// `github__push_files`, or another version control program.
fn commits_elsewhere(call: &ToolCall, result: &ToolResult) -> bool {
    let command = one_line(&command(call));
    let is_other_program = ["svn commit", "svn ci", "hg commit"].iter().any(|words| command.contains(words));
    let name = result.tool.split_once("__").map_or("", |(_, name)| name);
    let has = |words: &[&str]| name.split(['_', '-']).any(|word| words.contains(&word));
    let writes = has(&["commit", "push", "merge"]) || has(&["create", "update"]) && has(&["file", "files"]);
    result.status() == ToolStatus::Ok
        && (result.tool == "publish" || is_other_program || writes && !has(&["get", "list", "search", "show"]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_push_that_changed_something_is_one() {
        let pushed = "To ../site.git\n   01d01d0..9f3a1bc  main -> main";
        assert!(shows_push("git push ../site.git main", pushed));
        assert!(!shows_push("git push --dry-run", pushed));
        assert!(!shows_push("git push", "To ../site.git\n ! [rejected]        main -> main (fetch first)"));
        assert!(!shows_push("git pull && git push", "From ../site\n   01d01d0..9f3a1bc  main -> origin/main"));
    }
}
