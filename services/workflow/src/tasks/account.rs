//! A task's verdict and facts, in words. The claim comes last, and is called one.

use guildhall_proto::common::FileChange;
use guildhall_proto::workflow::{Task, TaskAttempt, TaskState};

use crate::text::{head, one_line, quoted};

const MAX_LINES: usize = 40;

pub fn account(task: &Task) -> String {
    let hand_off = task.hand_off.clone().unwrap_or_default();
    let state = state_name(task);
    let doer = if hand_off.harness.is_empty() { &hand_off.agent_id } else { &hand_off.harness };
    let name = head(&one_line(if hand_off.label.is_empty() { &hand_off.goal } else { &hand_off.label }), 80);
    let mut parts = vec![format!("Task {} ({name}), by {doer}: {state}.", task.id)];
    if task.state() == TaskState::Unverified {
        parts.push("Do not tell anyone that it is done.".to_owned());
    }
    if !task.missing.is_empty() {
        parts.push(format!("Blocked: {}.", task.missing));
    }
    if !task.branch.is_empty() {
        parts.push(format!("Its work is in {}, on the branch {}, and is not merged.", hand_off.cwd, task.branch));
    }
    if let Some(attempt) = task.attempts.last() {
        if task.attempts.len() > 1 {
            parts.push("Its first try was unverified, and was sent back.".to_owned());
        }
        parts.push(facts(task, attempt));
        parts.extend(attempt.report.iter().map(|report| format!("What {doer} claims:\n{}", quoted(&report.summary))));
    }
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

/// What the person gets in place of a reply that was held.
pub fn released_reply(task: &Task) -> String {
    let attempt = task.attempts.last().cloned().unwrap_or_default();
    let reply = attempt.report.as_ref().map_or("", |report| &report.summary);
    if task.state() != TaskState::Verified {
        return format!(
            "⚠ Unverified (task {}).\n{}\nThe reply was:\n{}",
            task.id,
            facts(task, &attempt),
            quoted(reply)
        );
    }
    let passed = attempt.reviews.iter().filter(|review| review.state_digest == attempt.state_digest && review.passed());
    let reviewers: Vec<&str> = passed.map(|review| review.agent_id.as_str()).collect();
    format!(
        "{reply}\n\n✓ {} file(s) changed, passed by {} (task {}).",
        attempt.changes.len(),
        reviewers.join(" and "),
        task.id
    )
}

pub fn facts(task: &Task, attempt: &TaskAttempt) -> String {
    let checks = attempt.checks.iter().map(|check| match check.exit_code {
        Some(code) => format!("`{}` exited with {code}", check.command),
        None => format!("`{}` did not run to its end", check.command),
    });
    let reviews = attempt.reviews.iter().filter(|review| review.state_digest == attempt.state_digest).map(|review| {
        let verdict = review.passed.map_or("no report", |passed| if passed { "pass" } else { "fail" });
        format!("{} ({}): {verdict}", review.role, review.agent_id)
    });
    let differences = attempt.differences.iter().map(|difference| head(&difference.message, 2500));
    let is_judged = !attempt.state_digest.is_empty();
    let lists = [
        ("Differences", bullets(differences.chain((!attempt.failure.is_empty()).then(|| attempt.failure.clone())))),
        ("Files changed", bullets(attempt.changes.iter().map(described))),
        ("Checks, run again", bullets(checks)),
        ("Left by the checks", bullets(task.activity.iter().flat_map(|it| it.changed_by_checks.iter().cloned()))),
        ("Reviews", bullets(reviews)),
    ];
    let mut parts: Vec<_> =
        lists.iter().filter(|(_, list)| !list.is_empty()).map(|(name, list)| format!("{name}:\n{list}")).collect();
    parts.extend((is_judged && attempt.changes.is_empty()).then(|| "No file changed.".to_owned()));
    parts.join("\n")
}

fn described(change: &FileChange) -> String {
    let how = match (change.sha256_before.is_empty(), change.sha256_after.is_empty()) {
        (true, _) => "added",
        (_, true) => "removed",
        _ => "edited",
    };
    format!("{} ({how})", change.path)
}

/// A list whose items can't break out of it.
pub fn bullets(items: impl Iterator<Item = String>) -> String {
    let mut lines: Vec<String> =
        items.map(|item| format!("- {}", item.replace('\r', "").replace('\n', "\n  "))).collect();
    if lines.len() > MAX_LINES {
        let more = lines.split_off(MAX_LINES).len();
        lines.push(format!("- and {more} more"));
    }
    lines.join("\n")
}

pub fn state_name(task: &Task) -> String {
    task.state().as_str_name().trim_start_matches("TASK_STATE_").to_lowercase()
}
