//! A task's verdict and facts, in words. The claim comes last, and is called one.

use guildhall_proto::common::{BranchChange, FileChange, GitCommit, RepositoryHistory, ToolStatus};
use guildhall_proto::workflow::{Task, TaskAttempt, TaskCall, TaskState};

use crate::text::{head, one_line, quoted};

const MAX_LINES: usize = 40;
/// How many differences a person is shown. `tasks show` has them all.
const MAX_REASONS: usize = 3;
/// How many of the verdicts from further down are passed on.
const MAX_INNER_VERDICTS: usize = 10;

fn title(task: &Task) -> String {
    let hand_off = task.hand_off.clone().unwrap_or_default();
    let name = head(&one_line(if hand_off.label.is_empty() { &hand_off.goal } else { &hand_off.label }), 80);
    format!("Task {} ({name}), by {}", task.id, doer(task))
}

fn doer(task: &Task) -> &str {
    task.hand_off.as_ref().map_or("", |it| if it.harness.is_empty() { &it.agent_id } else { &it.harness })
}

fn inner_verdicts(task: &Task) -> Vec<String> {
    let all = task.activity.as_ref().map_or(&[][..], |activity| &activity.inner_verdicts);
    let (earlier, latest) = all.split_at(all.len().saturating_sub(MAX_INNER_VERDICTS));
    let more = format!("> ⚠ {} more were not verified. `guildhall tasks list` shows them.", earlier.len());
    latest.iter().cloned().chain((!earlier.is_empty()).then_some(more)).collect()
}

/// What the person must be shown of a task that has ended: its verdict unless that is "verified", and such verdicts on
/// the work that it handed on. Each is a quotation, in which a name calls no agent.
pub fn verdicts(task: &Task) -> Vec<String> {
    let attempt = task.attempts.last().cloned().unwrap_or_default();
    let reasons = attempt.differences.iter().map(|it| it.message.as_str()).chain([attempt.failure.as_str()]);
    let reasons: Vec<&str> = reasons.filter_map(|reason| reason.lines().next()).collect();
    let shown = reasons.iter().take(MAX_REASONS).map(|reason| head(reason.trim_end_matches(':'), 200));
    let more = reasons.len().saturating_sub(MAX_REASONS);
    let more = (more > 0).then(|| format!("and {more} more: `guildhall tasks show {}`", task.id));
    let own = format!(
        "⚠ {}: **{}**. Do not count it as done.\n{}",
        title(task),
        state_name(task),
        bullets(shown.chain(more))
    );
    (task.state() != TaskState::Verified).then(|| quoted(&own)).into_iter().chain(inner_verdicts(task)).collect()
}

pub fn account(task: &Task) -> String {
    let (hand_off, doer) = (task.hand_off.clone().unwrap_or_default(), doer(task));
    let mut parts = vec![format!("{}: {}.", title(task), state_name(task))];
    if task.state() == TaskState::Unverified {
        parts.push("Do not tell anyone that it is done. This verdict is posted with your reply.".to_owned());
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
    let inner = inner_verdicts(task).join("\n");
    parts.extend((!inner.is_empty()).then(|| format!("Of the work that it handed on:\n{inner}")));
    parts.retain(|part| !part.is_empty());
    parts.join("\n")
}

/// What the person gets in place of a reply that was held.
pub fn released_reply(task: &Task) -> String {
    [vec![judged_reply(task)], inner_verdicts(task)].concat().join("\n\n")
}

fn judged_reply(task: &Task) -> String {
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
    let activity = task.activity.clone().unwrap_or_default();
    // The latest commands say most about how the work ended.
    let (earlier, latest) = activity.calls.split_at(activity.calls.len().saturating_sub(MAX_LINES - 1));
    let earlier = earlier.len() + activity.earlier_calls as usize;
    let calls = (earlier > 0).then(|| format!("{earlier} earlier ones")).into_iter().chain(latest.iter().map(ran));
    let lists = [
        ("Differences", bullets(differences.chain((!attempt.failure.is_empty()).then(|| attempt.failure.clone())))),
        ("Files changed", bullets(attempt.changes.iter().map(described))),
        ("Commands and calls", bullets(calls)),
        ("Checks, run again", bullets(checks)),
        ("Left by the checks", bullets(activity.changed_by_checks.iter().cloned())),
        ("Reviews", bullets(reviews)),
    ];
    let mut parts: Vec<_> =
        lists.iter().filter(|(_, list)| !list.is_empty()).map(|(name, list)| format!("{name}:\n{list}")).collect();
    parts.extend((is_judged && attempt.changes.is_empty()).then(|| "No file changed.".to_owned()));
    parts.extend(attempt.repositories.iter().map(history));
    let has_no_command = is_judged && !activity.ran_commands;
    parts.extend(has_no_command.then(|| "It ran no command.".to_owned()));
    let unseen = "Not every file could be looked at, so a change to one that git ignores may be missing.";
    parts.extend(activity.has_partial_receipt.then(|| unseen.to_owned()));
    parts.join("\n")
}

fn ran(call: &TaskCall) -> String {
    let how = match (call.status(), call.exit_code) {
        (ToolStatus::Unknown, _) => "has an unknown outcome".to_owned(),
        (_, Some(code)) => format!("exited with {code}"),
        (_, None) => "did not run to its end".to_owned(),
    };
    format!("`{}` {how}", if call.command.is_empty() { &call.tool } else { &call.command }.replace('`', "'"))
}

fn history(repository: &RepositoryHistory) -> String {
    let short = |id: &str| id.get(..10).unwrap_or(id).to_owned();
    let commit = |it: &GitCommit| {
        let pushed = if it.is_pushed { "pushed" } else { "not pushed" };
        format!("new commit {} ({pushed}): {}", short(&it.id), one_line(&it.subject))
    };
    let branch = |it: &BranchChange| match (it.before.is_empty(), it.after.is_empty()) {
        (true, _) => format!("branch {} was made, at {}", it.name, short(&it.after)),
        (_, true) => format!("branch {} was removed", it.name),
        _ => format!("branch {} moved from {} to {}", it.name, short(&it.before), short(&it.after)),
    };
    let RepositoryHistory { path, head, new_commits, branches, uncommitted, .. } = repository;
    let or = |list: String, none: &str| if list.is_empty() { format!("- {none}") } else { list };
    let lists = [
        or(bullets(new_commits.iter().map(commit)), "no new commit"),
        bullets(branches.iter().map(branch)),
        or(bullets(uncommitted.iter().map(|path| format!("uncommitted: {path}"))), "nothing is uncommitted"),
    ];
    let on = if repository.branch.is_empty() { "no branch" } else { &repository.branch };
    let at = head.as_ref().map(|head| format!(" at {}", short(&head.id))).unwrap_or_default();
    let lists: Vec<_> = lists.into_iter().filter(|list| !list.is_empty()).collect();
    format!("Repository {}, on {on}{at}:\n{}", if path.is_empty() { "." } else { path }, lists.join("\n"))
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
