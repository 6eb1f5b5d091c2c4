//! `guildhall tasks`.

use clap::Subcommand;
use guildhall_proto::workflow::task_service_client::TaskServiceClient;
use guildhall_proto::workflow::*;
use guildhall_rpc::Role;
use serde_json::{Value, json};

use super::PAGE_SIZE;
use crate::json::{merge, shapes};
use crate::output::{brief, word};
use crate::pages::read_pages;
use crate::{Cli, Exit, Outcome, output};

#[derive(Subcommand)]
pub enum Command {
    /// List tasks, newest first
    List {
        /// Only those that have not ended
        #[arg(long)]
        open: bool,
        /// How many to list
        #[arg(long, default_value_t = 50)]
        limit: usize,
    },
    /// Show a task's verdict, its facts and its diff
    Show {
        /// The task's id, as `tasks list` shows it
        id: String,
    },
    /// Stop a task, with its commands, sub-agents and waiting calls. What it has already changed is not undone
    Cancel {
        /// The task's id, as `tasks list` shows it
        id: String,
    },
    /// Find open tasks that are blocked, stuck or lost. Exits 1 if there is one
    Audit,
}

pub async fn run(command: Command, cli: &Cli) -> Outcome {
    let mut client = TaskServiceClient::new(cli.clients()?.channel(Role::Workflow));
    match command {
        Command::List { open, limit } => {
            let request = ListTasksRequest { page_size: PAGE_SIZE, open_only: open, ..Default::default() };
            let tasks = read_pages!(client.list_tasks(request).tasks, limit).await?;
            cli.show_list("tasks", &tasks, summary_json, || table(&tasks));
        }
        Command::Show { id } => {
            let GetTaskResponse { task, account } = client.get_task(GetTaskRequest { id }).await?.into_inner();
            let task = task.unwrap_or_default();
            let diff = task.attempts.last().map_or("", |attempt| &attempt.diff);
            cli.show_message(&task, full_json, || format!("{account}\n\n{diff}").trim_end().to_owned());
        }
        Command::Cancel { id } => {
            let task = client.cancel_task(CancelTaskRequest { id }).await?.into_inner().task.unwrap_or_default();
            let how = if task.state() == TaskState::Cancelled { "is cancelled" } else { "is stopping" };
            cli.show_message(&task, summary_json, || {
                format!("Task {} {how}. What it had already changed is not undone.", task.id)
            });
        }
        Command::Audit => {
            let request = AuditTasksRequest { page_size: PAGE_SIZE, ..Default::default() };
            let troubles = read_pages!(client.audit_tasks(request).troubles).await?;
            cli.show_list("findings", &troubles, finding_json, || match troubles.as_slice() {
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

shapes! {
    fn summary_json(workflow::Task) {
        id, state: self => state, missing, goal: hand_off.goal, label: hand_off.label, agent: hand_off.agent_id,
        delegator: parent.agent_id or null, harness: hand_off.harness, gate: hand_off.gate or "none",
        tries: self => |task: &Task| task.attempts.len(),
        branch, usd: micro_usd in dollars, created: create_time or null, updated: update_time or null,
    }
    fn details_json(workflow::Task) {
        hand_off { context, cwd, must_change, must_not_touch, checks },
        plan,
        calls: activity.calls { tool, command, status or "none", exit_code },
        attempts => attempt_json,
    }
    fn attempt_json(workflow::TaskAttempt) {
        claim: report or null { summary, changed, checks },
        changed: changes.path,
        diff,
        checks { command, exit_code, output },
        differences { code, subject, message },
        reviews: self => reviews_json,
        failure,
        repositories {
            path, branch, head: head.id or null, uncommitted,
            commits: new_commits { id, subject, pushed: is_pushed },
            branches { name, remote: is_remote, before, after },
        },
    }
    fn review_json(workflow::TaskReview) { role, agent: agent_id, passed, summary }
    fn finding_json(workflow::TaskTrouble) { task: task_id, kind, message }
}

fn full_json(task: &Task) -> Value {
    merge([summary_json(task), details_json(task)])
}

/// A review is `current` if the work has not changed since.
fn reviews_json(attempt: &TaskAttempt) -> Value {
    let is_current = |review: &TaskReview| review.state_digest == attempt.state_digest;
    attempt
        .reviews
        .iter()
        .map(|review| merge([review_json(review), json!({ "current": is_current(review) })]))
        .collect()
}
