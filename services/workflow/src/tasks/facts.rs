//! Gathering the facts that a report is compared with: the files as they are now, and the checks run again.

use std::path::Path;
use std::time::Duration;

use guildhall_proto::common::{FileChange, RepositoryHistory, ToolStatus};
use guildhall_proto::scorer::{CheckClaimRequest, CheckClaimResponse, CheckResult, Difference, HistoryFacts};
use guildhall_proto::tools::{
    ChangedFile, CompareFilesRequest, CompareFilesResponse, RunCommandRequest, TrustedCommand,
};
use guildhall_proto::workflow::{GateClass, Task, TaskState};
use tonic::Request;

use super::admission::{MAX_CHECKS, MAX_PATHS};
use super::machine::{Next, Step, located};
use super::{evidence, records};
use crate::engine::{Error, Result};
use crate::journal;
use crate::text::{digest, head, tail};
use guildhall_proto::instant;

/// Longer than the tool service lets any command run.
pub const COMMAND_DEADLINE: Duration = Duration::from_secs(870);
const MAX_DIFF_CHARS: usize = 60_000;
const UNREPORTED: &str = "unreported-change";
/// The differences that say a claim of a commit or a push is false.
const OF_HISTORY: [&str; 2] = ["not-committed", "not-pushed"];
const MAX_UNCOMMITTED: usize = 200;

/// An acceptance check, and the agent whose model wrote it. An owner's has none.
struct Check {
    command: String,
    author: Option<String>,
}

impl Step {
    /// First the files, in a step of their own, so that what the checks leave behind is never taken for the doer's.
    pub async fn check(&mut self) -> Result<Next> {
        if self.attempt().state_digest.is_empty() {
            self.judge_files().await?;
            return Ok(Next::Now);
        }
        let mut results = Vec::new();
        for (index, check) in self.checks()?.into_iter().enumerate() {
            match self.run_check(index, check).await? {
                Some(result) => results.push(result),
                None => return Ok(Next::Poll),
            }
        }
        if !results.is_empty() {
            self.judge_checks(results).await?;
        }
        Ok(if !self.attempt().differences.is_empty() {
            self.send_back()
        } else if self.hand_off.gate() == GateClass::Unspecified {
            self.end(TaskState::Verified)
        } else {
            self.enter(TaskState::Reviewing);
            Next::Now
        })
    }

    pub async fn judge_files(&mut self) -> Result<()> {
        let ran_commands = self.activity().ran_commands;
        let (files, mut verdict) = self.judge(ran_commands, Vec::new()).await?;
        if self.task.holds_reply {
            // A reply names no paths, so none can be missing from it.
            // It may also speak of commits and pushes that earlier turns made.
            verdict.differences.retain(|it| it.code != UNREPORTED && !OF_HISTORY.contains(&it.code.as_str()));
        }
        self.keep(files, &verdict.own_paths);
        self.attempt().differences = verdict.differences;
        Ok(())
    }

    /// A check is a command too, and may have undone the work or touched what it must not. So the files are judged
    /// again. What else it leaves behind is noted, and held against nobody.
    async fn judge_checks(&mut self, results: Vec<CheckResult>) -> Result<()> {
        let (files, mut verdict) = self.judge(true, results.clone()).await?;
        let attempt = self.attempt();
        attempt.checks = results;
        let mut left_behind = Vec::new();
        // A file that a check leaves is uncommitted through no fault of the doer, so its words are judged only once.
        verdict.differences.retain(|difference| !OF_HISTORY.contains(&difference.code.as_str()));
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
        self.keep(files, &verdict.own_paths);
        self.activity().changed_by_checks.extend(left_behind);
        Ok(())
    }

    async fn judge(
        &mut self,
        ran_commands: bool,
        checks: Vec<CheckResult>,
    ) -> Result<(Vec<ChangedFile>, CheckClaimResponse)> {
        let (report, activity) = (self.attempt().report.clone(), self.activity().clone());
        let summary = report.as_ref().map(|report| report.summary.clone()).unwrap_or_default();
        let CompareFilesResponse { files, repositories } = self.compare(Some(evidence::possible_ids(&summary))).await?;
        let diff: String = files.iter().map(|file| file.diff.as_str()).collect();
        let history = HistoryFacts { repositories: repositories.clone(), ..self.history_facts(summary, &diff).await? };
        let locate = |paths: &[String]| paths.iter().map(|path| self.located(path)).collect();
        let request = CheckClaimRequest {
            reported: report.is_some(),
            claimed: locate(&report.unwrap_or_default().changed),
            must_change: locate(&self.hand_off.must_change),
            must_not_touch: locate(&self.hand_off.must_not_touch),
            changes: files.iter().filter_map(|file| file.change.clone()).collect(),
            written: activity.written.into_iter().map(|change| change.path).collect(),
            ran_commands,
            changed_by_others: [activity.changed_by_checks, self.changed_by_others().await?].concat(),
            checks,
            ignored: files
                .iter()
                .filter(|it| it.is_ignored)
                .flat_map(|it| &it.change)
                .map(|it| it.path.clone())
                .collect(),
            history: Some(history),
            has_partial_receipt: activity.has_partial_receipt,
        };
        let verdict = self.engine.checks().check_claim(request).await?.into_inner();
        self.attempt().repositories = worked_in(repositories, &self.located(""), &verdict.own_paths);
        Ok((files, verdict))
    }

    pub async fn changed_files(&mut self) -> Result<Vec<ChangedFile>> {
        Ok(self.compare(None).await?.files)
    }

    /// With ids to look up, the repositories' histories come too.
    async fn compare(&mut self, commit_ids: Option<Vec<String>>) -> Result<CompareFilesResponse> {
        let mut request = Request::new(CompareFilesRequest {
            id: records::key(&self.task.id),
            written: self.activity().written.clone(),
            touched: self.activity().touched.clone(),
            with_history: commit_ids.is_some(),
            commit_ids: commit_ids.unwrap_or_default(),
        });
        request.set_timeout(COMMAND_DEADLINE);
        Ok(self.engine.baselines().compare_files(request).await?.into_inner())
    }

    fn keep(&mut self, mut files: Vec<ChangedFile>, own_paths: &[String]) {
        files.retain(|file| file.change.as_ref().is_some_and(|change| own_paths.contains(&change.path)));
        let attempt = self.attempt();
        attempt.diff = head(&files.iter().map(|file| file.diff.as_str()).collect::<String>(), MAX_DIFF_CHARS);
        attempt.changes = files.into_iter().filter_map(|file| file.change).collect();
        attempt.state_digest = state_digest(&attempt.changes);
    }

    /// What the delegator and the tasks beside this one worked on, in files that this doer shares with them.
    async fn changed_by_others(&self) -> Result<Vec<String>> {
        let store = &self.engine.store;
        let mut workers = Vec::new();
        if !self.task.holds_reply {
            workers.push((
                self.parent.agent_id.clone(),
                self.parent.audience.clone(),
                vec![],
                vec![self.parent.id.clone()],
            ));
        }
        for other in records::open_since(store, instant(self.task.create_time)).await? {
            if other.id != self.task.id {
                let paths = paths_of(&other);
                let (doer, audience) =
                    (other.hand_off.unwrap_or_default().agent_id, other.parent.unwrap_or_default().audience);
                workers.push((doer, audience, paths, other.activity.unwrap_or_default().open_turn_ids));
            }
        }
        let mut changed = Vec::new();
        for (agent_id, audience, mut paths, turn_ids) in workers {
            for turn_id in turn_ids {
                let record = store.turn(&turn_id).await?;
                paths.extend(record.iter().flat_map(journal::written).map(|change| change.path.clone()));
            }
            let has_same_folder = agent_id == self.hand_off.agent_id && audience == self.parent.audience;
            changed.extend(paths.into_iter().filter(|path| has_same_folder || path.starts_with("shared/")));
        }
        Ok(changed)
    }

    /// The owner's, then the delegator's, then the doer's. A command that is there twice runs once.
    fn checks(&mut self) -> Result<Vec<Check>> {
        let report = self.attempt().report.clone().unwrap_or_default();
        if report.checks.len() > MAX_CHECKS || report.changed.len() > MAX_PATHS {
            return Err(Error::invalid(format!("a report has at most {MAX_PATHS} paths and {MAX_CHECKS} checks")));
        }
        let doer = &self.hand_off.agent_id;
        let configured = self.snapshot.config().tasks.agents.get(doer).map(|rules| rules.checks.clone());
        let delegator = self.task.run_id.is_empty().then(|| self.parent.agent_id.clone());
        let lists = [
            (configured.unwrap_or_default(), None),
            (self.hand_off.checks.clone(), delegator),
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
    async fn run_check(&mut self, index: usize, Check { command, author }: Check) -> Result<Option<CheckResult>> {
        let state = self.attempt().state_digest.clone();
        let run = digest([&state, &command, &self.attempt().reviews.len().to_string()]);
        let mut request = Request::new(RunCommandRequest {
            request_id: format!("{}:{}:{index}:{run}", records::key(&self.task.id), self.task.attempts.len()),
            trusted: author.is_none().then(TrustedCommand::default),
            agent_id: author.unwrap_or_else(|| self.hand_off.agent_id.clone()),
            files_agent_id: self.hand_off.agent_id.clone(),
            audience: self.parent.audience.clone(),
            command: command.clone(),
            workdir: self.hand_off.cwd.clone(),
            turn_id: self.parent.id.clone(),
            lineage: Some(self.lineage()),
            ..RunCommandRequest::default()
        });
        request.set_timeout(COMMAND_DEADLINE);
        let answer = self.engine.clients.tools().run_command(request).await?.into_inner();
        let result = answer.result.unwrap_or_default();
        if result.status() == ToolStatus::Pending {
            self.task.missing = format!("the check `{}` waits for approval {}", head(&command, 80), answer.approval_id);
            return Ok(None);
        }
        let exit_code = result.receipt.and_then(|receipt| receipt.exit_code);
        Ok(Some(CheckResult { command, exit_code, output: tail(result.content.trim(), 2000) }))
    }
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
