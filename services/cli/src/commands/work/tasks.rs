//! `guildhall tasks`.

use clap::Subcommand;
use guildhall_proto::common::{BranchChange, GitCommit, RepositoryHistory};
use guildhall_proto::workflow::task_service_client::TaskServiceClient;
use guildhall_proto::workflow::*;
use guildhall_rpc::Role;
use serde_json::{Value, json};

use super::{PAGE, brief, paged, time, usd, word};
use crate::{Cli, Exit, Outcome, output};

#[derive(Subcommand)]
pub enum Command {
    /// List tasks, newest first
    List {
        /// Only those that have not ended
        #[arg(long)]
        open: bool,
        #[arg(long, default_value_t = 50)]
        limit: usize,
    },
    /// Show a task's verdict, its facts and its diff
    Show { id: String },
    /// Stop a task, with its commands, sub-agents and waiting calls. What it has already changed is not undone
    Cancel { id: String },
    /// Find open tasks that are blocked, stuck or lost. Exits 1 if there is one
    Audit,
}

pub async fn run(command: Command, cli: &Cli) -> Outcome {
    let mut client = TaskServiceClient::new(cli.clients()?.channel(Role::Workflow));
    match command {
        Command::List { open, limit } => {
            let page = async |page_token| {
                let page = client.list_tasks(ListTasksRequest { page_size: PAGE, page_token, open_only: open }).await?;
                let page = page.into_inner();
                Ok((page.tasks, page.next_page_token))
            };
            let tasks = paged(limit, page).await?;
            cli.show(&json!({"tasks": tasks.iter().map(outline).collect::<Value>()}), || table(&tasks));
        }
        Command::Show { id } => {
            let GetTaskResponse { task, account } = client.get_task(GetTaskRequest { id }).await?.into_inner();
            let task = task.unwrap_or_default();
            let diff = task.attempts.last().map_or("", |attempt| &attempt.diff);
            cli.show(&whole(&task), || format!("{account}\n\n{diff}").trim_end().to_owned());
        }
        Command::Cancel { id } => {
            let task = client.cancel_task(CancelTaskRequest { id }).await?.into_inner().task.unwrap_or_default();
            let how =
                if task.state() == TaskState::Cancelled { "is cancelled" } else { "is stopped, and is winding up" };
            cli.show(&outline(&task), || format!("Task {} {how}. What it had already changed is not undone.", task.id));
        }
        Command::Audit => {
            let page = async |page_token| {
                let page = client.audit_tasks(AuditTasksRequest { page_size: PAGE, page_token }).await?.into_inner();
                Ok((page.troubles, page.next_page_token))
            };
            let troubles = paged(usize::MAX, page).await?;
            let findings: Value =
                troubles.iter().map(|it| json!({"task": it.task_id, "kind": it.kind, "message": it.message})).collect();
            cli.show(&json!({"findings": findings}), || match troubles.as_slice() {
                [] => "No task is blocked, stuck or lost.".to_owned(),
                some => {
                    output::table(&["TASK", "KIND", "WHY"], some.iter().map(|it| [&it.task_id, &it.kind, &it.message]))
                }
            });
            return Ok(Exit::fine_if(troubles.is_empty()));
        }
    }
    Ok(Exit::Fine)
}

fn state(task: &Task) -> String {
    if task.missing.is_empty() { word(task.state().as_str_name()) } else { "blocked".to_owned() }
}

fn table(tasks: &[Task]) -> String {
    if tasks.is_empty() {
        return "No tasks.".to_owned();
    }
    let row = |task: &Task| {
        let HandOff { agent_id, goal, .. } = task.hand_off.clone().unwrap_or_default();
        [
            task.id.clone(),
            output::time(task.create_time),
            agent_id,
            state(task),
            task.attempts.len().to_string(),
            brief(&goal),
        ]
    };
    output::table(&["ID", "MADE", "DOER", "STATE", "TRIES", "GOAL"], tasks.iter().map(row))
}

fn outline(task: &Task) -> Value {
    let hand_off = task.hand_off.clone().unwrap_or_default();
    json!({
        "id": task.id, "state": state(task), "missing": task.missing, "goal": hand_off.goal, "label": hand_off.label,
        "agent": hand_off.agent_id, "delegator": task.parent.as_ref().map(|parent| &parent.agent_id), "harness": hand_off.harness,
        "gate": word(hand_off.gate().as_str_name()), "tries": task.attempts.len(), "branch": task.branch,
        "usd": usd(task.micro_usd), "created": time(task.create_time), "updated": time(task.update_time),
    })
}

fn whole(task: &Task) -> Value {
    let HandOff { context, cwd, must_change, must_not_touch, checks, .. } = task.hand_off.clone().unwrap_or_default();
    let mut whole = outline(task);
    whole["handOff"] = json!({"context": context, "cwd": cwd, "mustChange": must_change, "mustNotTouch": must_not_touch, "checks": checks});
    whole["plan"] = task.plan.as_str().into();
    let call = |it: &TaskCall| json!({"tool": it.tool, "command": it.command, "status": word(it.status().as_str_name()), "exitCode": it.exit_code});
    whole["calls"] = task.activity.iter().flat_map(|activity| &activity.calls).map(call).collect();
    whole["attempts"] = task.attempts.iter().map(attempt).collect();
    whole
}

fn attempt(attempt: &TaskAttempt) -> Value {
    let TaskAttempt { report, changes, diff, checks, differences, state_digest, reviews, failure, repositories } =
        attempt;
    let review = |it: &TaskReview| json!({"role": it.role, "agent": it.agent_id, "passed": it.passed, "summary": it.summary, "current": it.state_digest == *state_digest});
    json!({
        "claim": report.as_ref().map(|it| json!({"summary": it.summary, "changed": it.changed, "checks": it.checks})),
        "changed": changes.iter().map(|change| &change.path).collect::<Vec<_>>(),
        "diff": diff,
        "checks": checks.iter().map(|it| json!({"command": it.command, "exitCode": it.exit_code, "output": it.output})).collect::<Value>(),
        "differences": differences.iter().map(|it| json!({"code": it.code, "subject": it.subject, "message": it.message})).collect::<Value>(),
        "reviews": reviews.iter().map(review).collect::<Value>(),
        "failure": failure,
        "repositories": repositories.iter().map(repository).collect::<Value>(),
    })
}

fn repository(it: &RepositoryHistory) -> Value {
    let commit = |it: &GitCommit| json!({"id": it.id, "subject": it.subject, "pushed": it.is_pushed});
    let branch =
        |it: &BranchChange| json!({"name": it.name, "remote": it.is_remote, "before": it.before, "after": it.after});
    json!({
        "path": it.path, "branch": it.branch, "head": it.head.as_ref().map(|head| &head.id), "uncommitted": it.uncommitted,
        "commits": it.new_commits.iter().map(commit).collect::<Value>(),
        "branches": it.branches.iter().map(branch).collect::<Value>(),
    })
}
