//! Work done by an outside coding harness, in a git worktree of its own.

use guildhall_proto::common::{ToolResult, ToolStatus};
use guildhall_proto::tools::{RunCommandRequest, TrustedCommand};
use guildhall_proto::workflow::{TaskReport, TaskState};
use guildhall_text::truncate_start;
use tonic::Request;

use super::briefing;
use super::step::{Next, Step};
use super::turns::ReportArguments;
use super::verification::COMMAND_DEADLINE;
use crate::engine::{Error, Result};

const WORKTREES: &str = ".worktrees";
/// The folder's own .gitignore covers all of it, so the repository's own status stays as it was.
const ADD_WORKTREE: &str = r#"set -e
test -e .git || { echo "it is not the top of a git repository"; exit 1; }
test -e ".worktrees/$NAME/.git" && exit
mkdir -p .worktrees
echo '*' > .worktrees/.gitignore
git -c core.hooksPath=/dev/null -c core.fsmonitor=false worktree add -q -B "guildhall/$NAME" ".worktrees/$NAME""#;

/// Makes the worktree, which is the task's folder from then on.
pub async fn add_worktree(step: &mut Step) -> Result<()> {
    let name = step.task.id.clone();
    let trusted = TrustedCommand { env: [("NAME".to_owned(), name.clone())].into(), ..TrustedCommand::default() };
    let result = run_trusted(step, ADD_WORKTREE, trusted, String::new(), 300).await?;
    if result.status() != ToolStatus::Ok {
        let (folder, reason) = (&step.hand_off.cwd, truncate_start(result.content.trim(), 500));
        return Err(Error::precondition(format!("no worktree could be made in `cwd` ({folder:?}): {reason}")));
    }
    let (repository, worktree) = (step.located(""), step.located(&format!("{WORKTREES}/{name}")));
    let moved = |path: &String| {
        let path = step.located(path);
        format!("{worktree}/{}", path.strip_prefix(&repository).unwrap_or(&path).trim_start_matches('/'))
    };
    let must_change = step.hand_off.must_change.iter().map(moved).collect();
    let must_not_touch = step.hand_off.must_not_touch.iter().map(moved).collect();
    (step.hand_off.must_change, step.hand_off.must_not_touch) = (must_change, must_not_touch);
    step.hand_off.cwd = worktree;
    step.task.hand_off = Some(step.hand_off.clone());
    step.task.branch = format!("guildhall/{name}");
    Ok(())
}

pub async fn run(step: &mut Step) -> Result<Next> {
    let snapshot = step.snapshot.clone();
    let name = &step.hand_off.harness;
    let harness = snapshot.config().tasks.harnesses.get(name).filter(|it| it.agents.contains(&step.hand_off.agent_id));
    let harness = harness
        .ok_or_else(|| Error::precondition(format!("tasks.harnesses.{name}.agents no longer lists this agent")))?;
    let trusted = TrustedCommand {
        network: harness.network,
        secret_names: harness.secrets.clone(),
        read_paths: harness.read_paths.clone(),
        env: [("GUILDHALL_PROMPT".to_owned(), briefing::for_harness(&step.task))].into(),
        ..TrustedCommand::default()
    };
    // The id makes a replica that takes over wait for this run, and not start another.
    let request_id = format!("{}:harness:{}", step.job(), step.task.attempts.len());
    let seconds = harness.timeout_minutes.unwrap_or(14) * 60;
    let result = run_trusted(step, &harness.command, trusted, request_id, seconds).await?;
    step.activity().ran_commands = true;
    if result.status() == ToolStatus::Ok {
        step.attempt().report = last_report(&result.content).map(TaskReport::from);
    } else {
        step.attempt().failure = format!("the harness failed: {}", truncate_start(result.content.trim(), 1000));
    }
    step.enter(TaskState::Checking);
    Ok(Next::Now)
}

async fn run_trusted(
    step: &Step,
    command: &str,
    trusted: TrustedCommand,
    request_id: String,
    seconds: u32,
) -> Result<ToolResult> {
    let mut request = Request::new(RunCommandRequest {
        agent_id: step.doer.to_string(),
        audience: step.audience.to_string(),
        command: command.to_owned(),
        workdir: step.hand_off.cwd.clone(),
        timeout_seconds: seconds,
        request_id,
        trusted: Some(trusted),
        lineage: Some(step.lineage()),
        ..RunCommandRequest::default()
    });
    request.set_timeout(COMMAND_DEADLINE);
    Ok(step.engine.clients.tools().run_command(request).await?.into_inner().result.unwrap_or_default())
}

/// The last JSON object with a `summary` that begins a line of the output.
fn last_report(output: &str) -> Option<ReportArguments> {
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
