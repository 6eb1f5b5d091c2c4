//! The facts of one try, as lists: its differences, files, commands, checks, reviews and repositories.

use guildhall_proto::common::{BranchChange, FileChange, GitCommit, RepositoryHistory, ToolStatus};
use guildhall_proto::scorer::{CheckResult, Difference};
use guildhall_proto::workflow::{Task, TaskAttempt, TaskCall, TaskReview};
use guildhall_text::{Language, one_line, say, truncate};

const MAX_LINES: usize = 40;
const MAX_DIFFERENCE_CHARS: usize = 2500;

pub fn for_model(task: &Task, attempt: &TaskAttempt) -> String {
    lists(task, attempt, |it| it.message.clone(), Language::En)
}

pub fn for_person(task: &Task, attempt: &TaskAttempt, language: Language) -> String {
    lists(task, attempt, |it| difference(it, language), language)
}

/// A difference for a person. Its stored message is English, so other languages go by its code.
pub fn difference(difference: &Difference, language: Language) -> String {
    let Difference { code, subject, message } = difference;
    say!(language, "task-difference", code = code, subject = subject, message = message)
}

fn lists(task: &Task, attempt: &TaskAttempt, describe: impl Fn(&Difference) -> String, language: Language) -> String {
    let activity = task.activity.clone().unwrap_or_default();
    let failure = (!attempt.failure.is_empty()).then(|| attempt.failure.clone());
    let differences = attempt.differences.iter().map(|it| truncate(&describe(it), MAX_DIFFERENCE_CHARS)).chain(failure);
    let changes = attempt.changes.iter().map(|it| file_change(it, language));
    // The latest commands say most about how the work ended.
    let (earlier, latest) = activity.calls.split_at(activity.calls.len().saturating_sub(MAX_LINES - 1));
    let earlier = earlier.len() + activity.earlier_calls as usize;
    let earlier = (earlier > 0).then(|| say!(language, "facts-earlier-calls", count = earlier));
    let calls = earlier.into_iter().chain(latest.iter().map(|it| call(it, language)));
    let checks =
        attempt.checks.iter().map(|CheckResult { command, exit_code, .. }| exit(command, *exit_code, language));
    let reviews = attempt.reviews.iter().filter(|it| it.state_digest == attempt.state_digest);
    let lists = [
        (say!(language, "facts-differences"), bullets(differences, language)),
        (say!(language, "facts-files"), bullets(changes, language)),
        (say!(language, "facts-calls"), bullets(calls, language)),
        (say!(language, "facts-checks"), bullets(checks, language)),
        (say!(language, "facts-left-by-checks"), bullets(activity.changed_by_checks.iter().cloned(), language)),
        (say!(language, "facts-reviews"), bullets(reviews.map(|it| review(it, language)), language)),
    ];
    let mut parts: Vec<_> =
        lists.iter().filter(|(_, list)| !list.is_empty()).map(|(heading, list)| format!("{heading}\n{list}")).collect();
    let is_judged = !attempt.state_digest.is_empty();
    parts.extend((is_judged && attempt.changes.is_empty()).then(|| say!(language, "facts-no-file")));
    parts.extend(attempt.repositories.iter().map(|it| history(it, language)));
    parts.extend((is_judged && !activity.ran_commands).then(|| say!(language, "facts-no-command")));
    parts.extend(activity.has_partial_receipt.then(|| say!(language, "facts-incomplete")));
    parts.join("\n")
}

fn file_change(change: &FileChange, language: Language) -> String {
    match (change.sha256_before.is_empty(), change.sha256_after.is_empty()) {
        (true, _) => say!(language, "facts-file-added", path = change.path),
        (_, true) => say!(language, "facts-file-removed", path = change.path),
        _ => say!(language, "facts-file-edited", path = change.path),
    }
}

fn call(call: &TaskCall, language: Language) -> String {
    let command = if call.command.is_empty() { &call.tool } else { &call.command }.replace('`', "'");
    match call.status() {
        ToolStatus::Unknown => say!(language, "facts-command-unknown", command = command),
        _ => exit(&command, call.exit_code, language),
    }
}

fn exit(command: &str, code: Option<i32>, language: Language) -> String {
    match code {
        Some(code) => say!(language, "facts-command-exited", command = command, code = code),
        None => say!(language, "facts-command-unfinished", command = command),
    }
}

fn review(TaskReview { role, agent_id, passed, .. }: &TaskReview, language: Language) -> String {
    match passed {
        Some(true) => say!(language, "facts-review-passed", role = role, agent = agent_id),
        Some(false) => say!(language, "facts-review-failed", role = role, agent = agent_id),
        None => say!(language, "facts-review-missing", role = role, agent = agent_id),
    }
}

fn history(repository: &RepositoryHistory, language: Language) -> String {
    let short = |id: &str| id.get(..10).unwrap_or(id).to_owned();
    let commit = |it: &GitCommit| match it.is_pushed {
        true => say!(language, "facts-commit-pushed", id = short(&it.id), subject = one_line(&it.subject)),
        false => say!(language, "facts-commit-not-pushed", id = short(&it.id), subject = one_line(&it.subject)),
    };
    let branch = |it: &BranchChange| match (it.before.is_empty(), it.after.is_empty()) {
        (true, _) => say!(language, "facts-branch-made", branch = it.name, to = short(&it.after)),
        (_, true) => say!(language, "facts-branch-removed", branch = it.name),
        _ => say!(language, "facts-branch-moved", branch = it.name, from = short(&it.before), to = short(&it.after)),
    };
    let RepositoryHistory { path, head, new_commits, branches, uncommitted, .. } = repository;
    let path = if path.is_empty() { "." } else { path };
    let heading = match (repository.branch.as_str(), head.as_ref().map(|head| short(&head.id))) {
        ("", None) => say!(language, "facts-repository", path = path),
        ("", Some(commit)) => say!(language, "facts-repository-at", path = path, commit = commit),
        (on, None) => say!(language, "facts-repository-on", path = path, branch = on),
        (on, Some(commit)) => say!(language, "facts-repository-on-at", path = path, branch = on, commit = commit),
    };
    let no_commit = new_commits.is_empty().then(|| say!(language, "facts-no-commit"));
    let all_committed = uncommitted.is_empty().then(|| say!(language, "facts-all-committed"));
    let uncommitted = uncommitted.iter().map(|path| say!(language, "facts-uncommitted", path = path));
    let parts = [
        heading,
        bullets(new_commits.iter().map(commit).chain(no_commit), language),
        bullets(branches.iter().map(branch), language),
        bullets(uncommitted.chain(all_committed), language),
    ];
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
}

/// A list whose items can't break out of it.
pub fn bullets(items: impl Iterator<Item = String>, language: Language) -> String {
    let mut lines: Vec<String> = items.map(|item| item.replace('\r', "").replace('\n', "\n  ")).collect();
    if lines.len() > MAX_LINES {
        let more = lines.split_off(MAX_LINES).len();
        lines.push(say!(language, "facts-more", count = more));
    }
    lines.iter().map(|line| format!("- {line}")).collect::<Vec<_>>().join("\n")
}
