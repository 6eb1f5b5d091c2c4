//! Gathering the facts that a report is compared with: the files as they are now, and the checks run again.

use std::path::Path;
use std::time::Duration;

use guildhall_domain::AgentId;
use guildhall_policy::{ROOM_FOLDER, RoomAccess};
use guildhall_proto::common::{FileChange, RepositoryHistory, ToolStatus};
use guildhall_proto::instant;
use guildhall_proto::scorer::{CheckClaimRequest, CheckClaimResponse, CheckResult, Difference, HistoryFacts};
use guildhall_proto::tools::{
    ChangedFile, CompareFilesRequest, CompareFilesResponse, RunCommandRequest, TrustedCommand,
};
use guildhall_proto::workflow::{GateClass, Task, TaskActivity, TaskState};
use guildhall_store::workflow::tasks;
use guildhall_text::{truncate, truncate_start};
use tonic::Request;

use super::admission::{MAX_CHECKS, MAX_PATHS};
use super::step::{Next, Step, located, possible_names};
use super::{attempts, ending, evidence};
use crate::engine::{Error, Result};
use crate::journal;
use crate::names::digest;

/// Longer than the tool service lets any command run.
pub const COMMAND_DEADLINE: Duration = Duration::from_secs(870);
const MAX_DIFF_CHARS: usize = 60_000;
const UNREPORTED: &str = "unreported-change";
/// The differences that say a claim of a commit or a push is false.
const FALSE_GIT_CLAIMS: [&str; 2] = ["not-committed", "not-pushed"];
const MAX_UNCOMMITTED: usize = 200;

/// An acceptance check, and the agent whose model wrote it. An owner's has none.
struct Check {
    command: String,
    author: Option<AgentId>,
}

/// The files are judged first, in a step of their own. So a file that a check leaves behind never counts as the doer's.
pub async fn check(step: &mut Step) -> Result<Next> {
    if step.attempt().state_digest.is_empty() {
        judge_files(step).await?;
        return Ok(Next::Now);
    }
    let mut results = Vec::new();
    for (index, check) in checks_to_run(step)?.into_iter().enumerate() {
        match run_check(step, index, check).await? {
            Some(result) => results.push(result),
            None => return Ok(Next::Poll),
        }
    }
    if !results.is_empty() {
        judge_checks(step, results).await?;
    }
    Ok(if !step.attempt().differences.is_empty() {
        attempts::send_back(step)
    } else if step.hand_off.gate() == GateClass::Unspecified {
        ending::end(step, TaskState::Verified)
    } else {
        step.enter(TaskState::Reviewing);
        Next::Now
    })
}

pub async fn judge_files(step: &mut Step) -> Result<()> {
    let ran_commands = step.activity().ran_commands;
    let (files, mut verdict) = judge(step, ran_commands, Vec::new()).await?;
    if step.task.holds_reply {
        // A reply names no paths, so none can be missing from it.
        // It may also speak of commits and pushes that earlier turns made.
        verdict.differences.retain(|it| it.code != UNREPORTED && !FALSE_GIT_CLAIMS.contains(&it.code.as_str()));
    }
    keep_own_changes(step, files, &verdict.own_paths);
    step.attempt().differences = verdict.differences;
    Ok(())
}

/// A check is a command too, and may have undone the work or touched what it must not. So the files are judged
/// again. Any other file that it leaves behind is recorded, and is no difference.
async fn judge_checks(step: &mut Step, results: Vec<CheckResult>) -> Result<()> {
    let (files, mut verdict) = judge(step, true, results.clone()).await?;
    let attempt = step.attempt();
    attempt.checks = results;
    let mut left_behind = Vec::new();
    // A check may leave uncommitted files. That is not the doer's fault, so claims of commits are not judged again.
    verdict.differences.retain(|difference| !FALSE_GIT_CLAIMS.contains(&difference.code.as_str()));
    for difference in verdict.differences {
        if difference.code != UNREPORTED {
            let is_same = |known: &Difference| {
                known.subject == difference.subject && (!known.subject.is_empty() || known.code == difference.code)
            };
            let is_known = attempt.differences.iter().any(is_same);
            attempt.differences.extend((!is_known).then_some(difference));
        } else if !attempt.changes.iter().any(|change| change.path == difference.subject) {
            left_behind.push(difference.subject);
        }
    }
    verdict.own_paths.retain(|path| !left_behind.contains(path));
    keep_own_changes(step, files, &verdict.own_paths);
    step.activity().changed_by_checks.extend(left_behind);
    Ok(())
}

async fn judge(
    step: &mut Step,
    ran_commands: bool,
    checks: Vec<CheckResult>,
) -> Result<(Vec<ChangedFile>, CheckClaimResponse)> {
    let (report, activity) = (step.attempt().report.clone(), step.activity().clone());
    let summary = report.as_ref().map(|report| report.summary.clone()).unwrap_or_default();
    let CompareFilesResponse { files, repositories } = compare(step, Some(evidence::possible_ids(&summary))).await?;
    let diff: String = files.iter().map(|file| file.diff.as_str()).collect();
    let history =
        HistoryFacts { repositories: repositories.clone(), ..evidence::history_facts(step, summary, &diff).await? };
    let locate = |paths: &[String]| paths.iter().map(|path| step.located(path)).collect();
    let changes: Vec<FileChange> = files.iter().filter_map(|file| file.change.clone()).collect();
    let by_teammates = by_teammates(step, &activity, &changes);
    let request = CheckClaimRequest {
        reported: report.is_some(),
        claimed: report
            .iter()
            .flat_map(|it| &it.changed)
            .map(|path| claimed(&step.hand_off.cwd, path, &changes))
            .collect(),
        must_change: locate(&step.hand_off.must_change),
        must_not_touch: locate(&step.hand_off.must_not_touch),
        changes,
        written: activity.written.into_iter().map(|change| change.path).collect(),
        ran_commands,
        changed_by_others: [activity.changed_by_checks, by_teammates, changed_by_others(step).await?].concat(),
        checks,
        ignored: files.iter().filter(|it| it.is_ignored).flat_map(|it| &it.change).map(|it| it.path.clone()).collect(),
        history: Some(history),
        has_partial_receipt: activity.has_partial_receipt,
    };
    let verdict = step.engine.checks().check_claim(request).await?.into_inner();
    step.attempt().repositories = worked_in(repositories, &step.located(""), &verdict.own_paths);
    Ok((files, verdict))
}

/// The file that a report's path names: the reading that changed, as the file tools may have taken either.
fn claimed(cwd: &str, path: &str, changes: &[FileChange]) -> String {
    let [likelier, other] = possible_names(cwd, path);
    let has_changed = |name: &str| changes.iter().any(|change| change.path == name);
    if has_changed(&other) && !has_changed(&likelier) { other } else { likelier }
}

pub async fn changed_files(step: &mut Step) -> Result<Vec<ChangedFile>> {
    Ok(compare(step, None).await?.files)
}

/// With ids to look up, the repositories' histories come too.
async fn compare(step: &mut Step, commit_ids: Option<Vec<String>>) -> Result<CompareFilesResponse> {
    let mut request = Request::new(CompareFilesRequest {
        id: step.job().to_string(),
        written: step.activity().written.clone(),
        touched: step.activity().touched.clone(),
        with_history: commit_ids.is_some(),
        commit_ids: commit_ids.unwrap_or_default(),
    });
    request.set_timeout(COMMAND_DEADLINE);
    Ok(step.engine.baselines().compare_files(request).await?.into_inner())
}

fn keep_own_changes(step: &mut Step, mut files: Vec<ChangedFile>, own_paths: &[String]) {
    files.retain(|file| file.change.as_ref().is_some_and(|change| own_paths.contains(&change.path)));
    let attempt = step.attempt();
    attempt.diff = truncate(&files.iter().map(|file| file.diff.as_str()).collect::<String>(), MAX_DIFF_CHARS);
    attempt.changes = files.into_iter().filter_map(|file| file.change).collect();
    attempt.state_digest = state_digest(&attempt.changes);
}

fn has_room_folder(step: &Step) -> bool {
    let config = step.snapshot.config();
    config.agent(&step.doer).is_some_and(|doer| RoomAccess::of(config, doer, &step.audience).is_some())
}

fn is_in_room_folder(path: &str) -> bool {
    Path::new(path).starts_with(ROOM_FOLDER)
}

/// The room goes on working beside a task. So a change in its folder is a teammate's if the receipts of the doer's
/// commands are whole and lack it, unless the task was given work or a limit there.
fn by_teammates(step: &Step, activity: &TaskActivity, changes: &[FileChange]) -> Vec<String> {
    let mut named = step.hand_off.must_not_touch.iter().map(|path| step.located(path)).chain([step.located("")]);
    let has_receipts = step.hand_off.harness.is_empty() && evidence::lists_all_touched(activity);
    if !has_receipts || !has_room_folder(step) || named.any(|path| is_in_room_folder(&path)) {
        return Vec::new();
    }
    let is_touched = |path: &str| activity.touched.iter().any(|change| change.path == path);
    changes.iter().map(|it| it.path.clone()).filter(|path| is_in_room_folder(path) && !is_touched(path)).collect()
}

/// What the delegator and the tasks beside this one worked on, in files that this doer shares with them.
async fn changed_by_others(step: &Step) -> Result<Vec<String>> {
    let store = &step.engine.store;
    // Each is an agent, its audience, its known paths, and its turns that are under way.
    let mut workers = Vec::new();
    if !step.task.holds_reply {
        let delegator = AgentId::from(&step.parent.agent_id);
        workers.push((delegator, Some(step.audience.clone()), vec![], vec![step.parent.id.clone()]));
    }
    for other in tasks::open_since(store, instant(step.task.create_time)).await? {
        if other.id != step.task.id {
            let (paths, audience) = (paths_of(&other), other.parent.and_then(|parent| parent.audience().ok()));
            let doer = AgentId::from(other.hand_off.unwrap_or_default().agent_id);
            workers.push((doer, audience, paths, other.activity.unwrap_or_default().open_turn_ids));
        }
    }
    let mut changed = Vec::new();
    for (agent_id, audience, mut paths, turn_ids) in workers {
        for turn_id in turn_ids {
            let record = store.turn(&turn_id.as_str().into()).await?;
            paths.extend(record.iter().flat_map(journal::written).map(|change| change.path.clone()));
        }
        let has_same_folder = agent_id == step.doer && audience.as_ref() == Some(&step.audience);
        let is_elsewhere = audience.as_ref() != Some(&step.audience) && has_room_folder(step);
        let is_shared = |path: &str| path.starts_with("shared/") && !(is_elsewhere && is_in_room_folder(path));
        changed.extend(paths.into_iter().filter(|path| has_same_folder || is_shared(path)));
    }
    Ok(changed)
}

/// The owner's checks, then the delegator's, then the doer's. A command that is there twice runs once.
fn checks_to_run(step: &mut Step) -> Result<Vec<Check>> {
    let report = step.attempt().report.clone().unwrap_or_default();
    if report.checks.len() > MAX_CHECKS || report.changed.len() > MAX_PATHS {
        return Err(Error::invalid(format!("a report has at most {MAX_PATHS} paths and {MAX_CHECKS} checks")));
    }
    let doer = &step.doer;
    let configured = step.snapshot.config().tasks.agents.get(doer.as_str()).map(|rules| rules.checks.clone());
    let delegator = step.task.run_id.is_empty().then(|| AgentId::from(&step.parent.agent_id));
    let lists = [
        (configured.unwrap_or_default(), None),
        (step.hand_off.checks.clone(), delegator),
        (report.checks, Some(doer.clone())),
    ];
    let mut checks: Vec<Check> = Vec::new();
    for (commands, author) in lists {
        for command in commands {
            if !checks.iter().any(|check| check.command == command) {
                checks.push(Check { command, author: author.clone() });
            }
        }
    }
    Ok(checks)
}

/// How the check ended, or nothing while it waits for approval.
async fn run_check(step: &mut Step, index: usize, Check { command, author }: Check) -> Result<Option<CheckResult>> {
    let state = step.attempt().state_digest.clone();
    let run = digest([&state, &command, &step.attempt().reviews.len().to_string()]);
    let mut request = Request::new(RunCommandRequest {
        request_id: format!("{}:{}:{index}:{run}", step.job(), step.task.attempts.len()),
        trusted: author.is_none().then(TrustedCommand::default),
        agent_id: author.unwrap_or_else(|| step.doer.clone()).into(),
        files_agent_id: step.doer.to_string(),
        audience: step.audience.to_string(),
        command: command.clone(),
        workdir: step.hand_off.cwd.clone(),
        turn_id: step.parent.id.clone(),
        lineage: Some(step.lineage()),
        ..RunCommandRequest::default()
    });
    request.set_timeout(COMMAND_DEADLINE);
    let answer = step.engine.clients.tools().run_command(request).await?.into_inner();
    let result = answer.result.unwrap_or_default();
    if result.status() == ToolStatus::Pending {
        step.task.missing = format!("the check `{}` waits for approval {}", truncate(&command, 80), answer.approval_id);
        return Ok(None);
    }
    let exit_code = result.receipt.and_then(|receipt| receipt.exit_code);
    Ok(Some(CheckResult { command, exit_code, output: truncate_start(result.content.trim(), 2000) }))
}

/// The repositories that a task's facts speak of: its own folder's, and those in which anything happened.
fn worked_in(mut repositories: Vec<RepositoryHistory>, cwd: &str, own_paths: &[String]) -> Vec<RepositoryHistory> {
    repositories.retain(|it| {
        let mut paths = own_paths.iter().map(String::as_str).chain([cwd]);
        !it.branches.is_empty() || !it.new_commits.is_empty() || paths.any(|path| Path::new(path).starts_with(&it.path))
    });
    for repository in &mut repositories {
        // The task's own files come first, so that a cut list still has them.
        repository.uncommitted.sort_by_cached_key(|path| !own_paths.contains(path));
        repository.uncommitted.truncate(MAX_UNCOMMITTED);
    }
    repositories
}

/// The paths that a task was to change, or is known or said to have changed.
fn paths_of(task: &Task) -> Vec<String> {
    let (hand_off, activity) = (task.hand_off.clone().unwrap_or_default(), task.activity.clone().unwrap_or_default());
    let claimed = task.attempts.iter().flat_map(|attempt| &attempt.report).flat_map(|report| &report.changed);
    let named = hand_off.must_change.iter().chain(claimed).map(|path| located(&hand_off.cwd, path));
    let worktree = (!task.branch.is_empty()).then(|| hand_off.cwd.clone());
    named
        .chain(worktree)
        .chain(activity.written.into_iter().map(|change| change.path))
        .chain(activity.changed_by_checks)
        .collect()
}

pub fn state_digest(changes: &[FileChange]) -> String {
    digest(changes.iter().flat_map(|change| [&change.path, &change.sha256_after]))
}
