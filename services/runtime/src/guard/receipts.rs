//! The line, written by code, that says what a turn's tools really did.

use std::collections::HashSet;

use guildhall_config::Receipts;
use guildhall_proto::common::{JournalEntry, ToolResult, ToolStatus};

use super::steps::results;
use crate::text::{count, identifier};

const TROUBLES_LISTED: usize = 5;
/// These are pending whenever they work.
const HANDS_OUT_WORK: [&str; 2] = ["sessions_send", "sessions_spawn"];

/// Empty when every effect went well, unless the agent always carries the line.
pub fn line(steps: &[JournalEntry], setting: Receipts) -> String {
    let mut seen = HashSet::new();
    let mut troubles: Vec<String> = results(steps).filter_map(trouble).filter(|it| seen.insert(it.clone())).collect();
    if troubles.is_empty() && setting == Receipts::Failures {
        return String::new();
    }
    let ran = results(steps).filter(|result| !matches!(result.status(), ToolStatus::Refused | ToolStatus::Pending));
    let files = results(steps).flat_map(|result| &result.receipt).flat_map(|receipt| &receipt.files);
    let changed: HashSet<&str> =
        files.filter(|file| file.sha256_before != file.sha256_after).map(|file| file.path.as_str()).collect();
    let tally = format!("{} run, {} changed", count(ran.count(), "tool"), count(changed.len(), "file"));
    if troubles.len() > TROUBLES_LISTED {
        let more = troubles.split_off(TROUBLES_LISTED).len();
        troubles.push(format!("and {more} more"));
    }
    if troubles.is_empty() { format!("({tally})") } else { format!("⚠ {} ({tally})", troubles.join("; ")) }
}

fn trouble(result: &ToolResult) -> Option<String> {
    if result.receipt.as_ref().is_some_and(|receipt| !receipt.is_effect) {
        return None;
    }
    let exit_code = result.receipt.as_ref().and_then(|receipt| receipt.exit_code).filter(|&code| code != 0);
    let what = match (result.status(), exit_code) {
        (ToolStatus::Ok | ToolStatus::Failed, Some(code)) => format!("failed with exit code {code}"),
        (ToolStatus::Ok, None) => return None,
        (ToolStatus::Pending, _) if HANDS_OUT_WORK.contains(&result.tool.as_str()) => return None,
        (ToolStatus::Pending, _) => "is pending, and has not run yet".to_owned(),
        (ToolStatus::Failed, None) => "failed".to_owned(),
        (ToolStatus::Refused, _) => "was refused".to_owned(),
        (ToolStatus::Unknown | ToolStatus::Unspecified, _) => "was cut off, and its outcome is unknown".to_owned(),
    };
    Some(format!("`{}` {what}", identifier(&result.tool)))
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
            line(&steps, Receipts::Failures),
            "⚠ `exec` failed with exit code 127 (2 tools run, 1 file changed)"
        );
    }

    #[test]
    fn a_failed_read_needs_no_line() {
        assert_eq!(line(&[step("read", ToolStatus::Failed, Receipt::default())], Receipts::Failures), "");
    }
}
