//! Work done by an outside coding harness, in a git worktree of its own.

use guildhall_proto::common::{ToolResult, ToolStatus};
use guildhall_proto::tools::{RunCommandRequest, TrustedCommand};
use guildhall_proto::workflow::{TaskReport, TaskState};
use tonic::Request;

use super::facts::COMMAND_DEADLINE;
use super::machine::{Next, Step};
use super::turns::Said;
use super::{briefing, records};
use crate::engine::{Error, Result};
use crate::text::tail;

const WORKTREES: &str = ".worktrees";
/// The folder ignores itself, so the repository's own status stays as it was.
const ADD_WORKTREE: &str = r#"set -e
test -e .git || { echo "it is not the top of a git repository"; exit 1; }
test -e ".worktrees/$NAME/.git" && exit
mkdir -p .worktrees
echo '*' > .worktrees/.gitignore
git -c core.hooksPath=/dev/null -c core.fsmonitor=false worktree add -q -B "guildhall/$NAME" ".worktrees/$NAME""#;

impl Step {
    /// Makes the worktree, which is the task's folder from then on.
    pub async fn add_worktree(&mut self) -> Result<()> {
        let name = self.task.id.clone();
        let trusted = TrustedCommand { env: [("NAME".to_owned(), name.clone())].into(), ..TrustedCommand::default() };
        let result = self.run_trusted(ADD_WORKTREE, trusted, String::new(), 300).await?;
        if result.status() != ToolStatus::Ok {
            let (folder, reason) = (&self.hand_off.cwd, tail(result.content.trim(), 500));
            return Err(Error::not_now(format!("no worktree could be made in `cwd` ({folder:?}): {reason}")));
        }
        let (repository, worktree) = (self.located(""), self.located(&format!("{WORKTREES}/{name}")));
        let moved = |path: &String| {
            let path = self.located(path);
            format!("{worktree}/{}", path.strip_prefix(&repository).unwrap_or(&path).trim_start_matches('/'))
        };
        let must_change = self.hand_off.must_change.iter().map(moved).collect();
        let must_not_touch = self.hand_off.must_not_touch.iter().map(moved).collect();
        (self.hand_off.must_change, self.hand_off.must_not_touch) = (must_change, must_not_touch);
        self.hand_off.cwd = worktree;
        self.task.hand_off = Some(self.hand_off.clone());
        self.task.branch = format!("guildhall/{name}");
        Ok(())
    }

    pub async fn run_harness(&mut self) -> Result<Next> {
        let snapshot = self.snapshot.clone();
        let name = &self.hand_off.harness;
        let harness =
            snapshot.config().tasks.harnesses.get(name).filter(|it| it.agents.contains(&self.hand_off.agent_id));
        let harness =
            harness.ok_or_else(|| Error::not_now(format!("tasks.harnesses.{name} is no longer this agent's")))?;
        let trusted = TrustedCommand {
            network: harness.network,
            secret_names: harness.secrets.clone(),
            read_paths: harness.read_paths.clone(),
            env: [("GUILDHALL_PROMPT".to_owned(), briefing::for_harness(&self.task))].into(),
        };
        // The id makes a replica that takes over wait for this run, and not start another.
        let request_id = format!("{}:harness:{}", records::key(&self.task.id), self.task.attempts.len());
        let seconds = harness.timeout_minutes.unwrap_or(14) * 60;
        let result = self.run_trusted(&harness.command, trusted, request_id, seconds).await?;
        self.activity().ran_commands = true;
        if result.status() == ToolStatus::Ok {
            self.attempt().report = last_report(&result.content).map(TaskReport::from);
        } else {
            self.attempt().failure = format!("the harness failed: {}", tail(result.content.trim(), 1000));
        }
        self.enter(TaskState::Checking);
        Ok(Next::Now)
    }

    async fn run_trusted(
        &self,
        command: &str,
        trusted: TrustedCommand,
        request_id: String,
        seconds: u32,
    ) -> Result<ToolResult> {
        let mut request = Request::new(RunCommandRequest {
            agent_id: self.hand_off.agent_id.clone(),
            audience: self.parent.audience.clone(),
            command: command.to_owned(),
            workdir: self.hand_off.cwd.clone(),
            timeout_seconds: seconds,
            request_id,
            trusted: Some(trusted),
            lineage: Some(self.lineage()),
            ..RunCommandRequest::default()
        });
        request.set_timeout(COMMAND_DEADLINE);
        Ok(self.engine.clients.tools().run_command(request).await?.into_inner().result.unwrap_or_default())
    }
}

/// The last JSON object with a `summary` that begins a line of the output.
fn last_report(output: &str) -> Option<Said> {
    let starts = output.rmatch_indices('{').map(|(at, _)| at).filter(|at| *at == 0 || output[..*at].ends_with('\n'));
    starts.take(100).find_map(|at| serde_json::Deserializer::from_str(&output[at..]).into_iter().next()?.ok())
}

#[cfg(test)]
mod tests {
    use super::last_report;

    #[test]
    fn the_report_is_the_last_one_printed_whatever_surrounds_it() {
        let output = "{\"summary\": \"early\"}\nDone:\n```json\n{\n  \"summary\": \"late\", \"changed\": [\"a\"]\n}\n```\n{\"tokens\": 5}";
        assert_eq!(last_report(output).unwrap().summary, "late");
        assert!(last_report("All done, trust me.").is_none());
    }
}
