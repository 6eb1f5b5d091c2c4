//! The line, written by code, that says what a turn's tools really did.

use std::collections::HashSet;

use guildhall_config::Receipts;
use guildhall_proto::common::{Cause, CauseKind, JournalEntry, ToolCall, ToolResult, ToolStatus};
use guildhall_text::{Language, say};

use crate::steps::results;
use crate::text::identifier;

const PROBLEMS_LISTED: usize = 5;

/// Empty when every effect went well, unless the agent always carries the line. `cause` holds the call whose end
/// started the turn, and `cut_off` is one that was begun and has no result.
pub fn line(
    steps: &[JournalEntry],
    cause: Option<&Cause>,
    cut_off: Option<&ToolCall>,
    setting: Receipts,
    language: Language,
) -> String {
    let mut seen = HashSet::new();
    let decided = cause.and_then(|cause| cause.decided_result.as_ref());
    // The tool service itself posts the failure of an approved call.
    let in_background = decided.filter(|_| cause.is_some_and(|cause| cause.kind() == CauseKind::Process));
    let found = in_background.into_iter().chain(results(steps)).filter_map(|result| problem(result, language));
    let mut problems: Vec<String> = found.filter(|it| seen.insert(it.clone())).collect();
    problems.extend(cut_off.map(|call| say!(language, "receipt-unknown", tool = identifier(&call.name))));
    if problems.is_empty() && setting == Receipts::Failures {
        return String::new();
    }
    let all = decided.into_iter().chain(results(steps));
    let ran: Vec<_> = all.filter(|it| !matches!(it.status(), ToolStatus::Refused | ToolStatus::Pending)).collect();
    let receipts = || ran.iter().flat_map(|result| &result.receipt);
    let files = receipts().flat_map(|receipt| &receipt.files);
    // A file that was not hashed has `unknown` before and after. It is listed only if it changed.
    let changed = files.filter(|file| file.sha256_before != file.sha256_after || file.sha256_after == "unknown");
    let listed = changed.map(|file| file.path.as_str()).collect::<HashSet<_>>().len();
    let changed = listed + receipts().map(|receipt| receipt.unlisted_files as usize).sum::<usize>();
    let is_partial = cut_off.is_some()
        || receipts().any(|receipt| receipt.is_partial)
        || ran.iter().any(|result| result.status() == ToolStatus::Unknown);
    let tally = match (is_partial, changed) {
        (false, _) => say!(language, "tally", tools = ran.len(), files = changed),
        (true, 0) => say!(language, "tally-files-unknown", tools = ran.len()),
        (true, _) => say!(language, "tally-partial", tools = ran.len(), files = changed),
    };
    if problems.len() > PROBLEMS_LISTED {
        let more = problems.split_off(PROBLEMS_LISTED).len();
        problems.push(say!(language, "receipt-more", count = more));
    }
    if problems.is_empty() { format!("({tally})") } else { format!("⚠ {} ({tally})", problems.join("; ")) }
}

fn problem(result: &ToolResult, language: Language) -> Option<String> {
    if result.receipt.as_ref().is_some_and(|receipt| !receipt.is_effect) {
        return None;
    }
    let exit_code = result.receipt.as_ref().and_then(|receipt| receipt.exit_code).filter(|&code| code != 0);
    let tool = identifier(&result.tool);
    Some(match (result.status(), exit_code) {
        (ToolStatus::Ok | ToolStatus::Failed, Some(code)) => {
            say!(language, "receipt-exit-code", tool = tool, code = code)
        }
        (ToolStatus::Ok, None) => return None,
        // A call that hands out work is pending whenever it succeeds.
        (ToolStatus::Pending, _) if result.properties().delegates => return None,
        (ToolStatus::Pending, _) => say!(language, "receipt-pending", tool = tool),
        (ToolStatus::Failed, None) => say!(language, "receipt-failed", tool = tool),
        (ToolStatus::Refused, _) => say!(language, "receipt-refused", tool = tool),
        (ToolStatus::Unknown | ToolStatus::Unspecified, _) => say!(language, "receipt-unknown", tool = tool),
    })
}

#[cfg(test)]
mod tests {
    use guildhall_proto::common::{FileChange, Receipt, journal_entry::Step};

    use super::*;

    fn step(tool: &str, status: ToolStatus, receipt: Receipt) -> JournalEntry {
        let result =
            ToolResult { tool: tool.to_owned(), status: status.into(), receipt: Some(receipt), ..Default::default() };
        JournalEntry { step: Some(Step::ToolResult(result)) }
    }

    #[test]
    fn a_command_that_was_not_found_is_named_beside_what_really_changed() {
        let file = FileChange { path: "a.md".to_owned(), sha256_before: String::new(), sha256_after: "ab".to_owned() };
        let steps = [
            step("exec", ToolStatus::Ok, Receipt { is_effect: true, exit_code: Some(127), ..Receipt::default() }),
            step("write", ToolStatus::Ok, Receipt { is_effect: true, files: vec![file], ..Receipt::default() }),
        ];
        assert_eq!(
            line(&steps, None, None, Receipts::Failures, Language::En),
            "⚠ `exec` failed with exit code 127 (2 tools run, 1 file changed)"
        );
    }

    #[test]
    fn a_failed_read_needs_no_line() {
        assert_eq!(
            line(&[step("read", ToolStatus::Failed, Receipt::default())], None, None, Receipts::Failures, Language::En),
            ""
        );
    }

    #[test]
    fn what_could_not_be_seen_is_never_counted_as_unchanged() {
        let tally =
            |status, receipt| line(&[step("exec", status, receipt)], None, None, Receipts::Always, Language::En);
        let partial = Receipt { is_effect: true, is_partial: true, ..Receipt::default() };
        assert_eq!(tally(ToolStatus::Ok, partial.clone()), "(1 tool run, and it is not known whether files changed)");
        let many = Receipt { unlisted_files: 7, ..partial };
        assert_eq!(tally(ToolStatus::Ok, many), "(1 tool run, at least 7 files changed; not all could be seen)");
        assert!(!tally(ToolStatus::Unknown, Receipt { is_effect: true, ..Receipt::default() }).contains("0 files"));
    }
}
