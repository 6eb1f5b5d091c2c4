//! `guildhall approvals`.

use std::time::Duration;

use clap::Subcommand;
use guildhall_proto::common::ToolStatus;
use guildhall_proto::tools::approval_service_client::ApprovalServiceClient;
use guildhall_proto::tools::{
    Approval, Coverage, DecideApprovalRequest, GetApprovalRequest, Grant, ListApprovalsRequest, ListGrantsRequest,
    RevokeGrantRequest,
};
use guildhall_rpc::{Channel, Role};
use guildhall_tools::visible;
use serde_json::{Value, json};

use super::cell;
use crate::json::shapes;
use crate::output::word;
use crate::pages::read_pages;
use crate::{Cli, Exit, Failure, Outcome, output, progress};

/// How long `approve` waits to show how the call ended.
const POLL: Duration = Duration::from_millis(100);
const POLLS: u32 = 300;

type Client = ApprovalServiceClient<Channel>;

#[derive(Subcommand)]
pub enum Action {
    /// List the calls that wait, newest first
    List {
        /// Also those that have been decided
        #[arg(long)]
        all: bool,
        /// How many to list
        #[arg(long, default_value_t = 100)]
        limit: usize,
    },
    /// Show a call in full, and how it ended
    Show {
        /// The call's id, as `approvals list` shows it
        id: String,
    },
    /// Run a call once, and show its result
    Approve {
        /// The call's id, as `approvals list` shows it
        id: String,
        /// Also approve the agent's later calls of this tool in the same task, on the same command, host or recipient
        #[arg(long, conflicts_with = "always")]
        task: bool,
        /// With --task: on any command, host or recipient
        #[arg(long, requires = "task")]
        all: bool,
        /// Also approve later calls on the same path, host, recipient or command, or on any that fits a `*` pattern
        #[arg(long, value_name = "PATTERN", num_args = 0..=1, default_missing_value = "")]
        always: Option<String>,
    },
    /// Refuse a call
    Deny {
        /// The call's id, as `approvals list` shows it
        id: String,
        /// What the agent is told
        #[arg(long)]
        reason: Option<String>,
    },
    /// List the approvals that cover later calls
    Standing,
    /// End a standing approval
    Revoke {
        /// Its id, as `approvals standing` shows it
        id: String,
    },
}

pub async fn run(action: Action, cli: &Cli) -> Outcome {
    let mut client = Client::new(cli.clients()?.channel(Role::Tools));
    match action {
        Action::List { all, limit } => list(&client, all, limit, cli).await?,
        Action::Show { id } => show(&get(&mut client, &id).await?, cli),
        Action::Approve { id, task, all, always } => {
            let coverage = match (task, &always) {
                (true, _) if all => Coverage::AllInTask,
                (true, _) => Coverage::Task,
                (_, Some(_)) => Coverage::Pattern,
                _ => Coverage::Unspecified,
            };
            let (coverage, pattern) = (coverage.into(), always.unwrap_or_default());
            let decision =
                DecideApprovalRequest { id: id.clone(), approve: true, coverage, pattern, comment: String::new() };
            client.decide_approval(decision).await?;
            let approval = progress::during("Running the call", ended(&mut client, &id)).await?;
            show(&approval, cli);
            return Ok(Exit::fine_if(
                approval.result.is_none_or(|it| matches!(it.status(), ToolStatus::Ok | ToolStatus::Pending)),
            ));
        }
        Action::Deny { id, reason } => {
            let decision = DecideApprovalRequest { id, comment: reason.unwrap_or_default(), ..Default::default() };
            show(&client.decide_approval(decision).await?.into_inner().approval.unwrap_or_default(), cli);
        }
        Action::Standing => list_grants(&client.list_grants(ListGrantsRequest {}).await?.into_inner().grants, cli),
        Action::Revoke { id } => {
            client.revoke_grant(RevokeGrantRequest { id: id.clone() }).await?;
            cli.show(&json!({"revoked": id}), || format!("Revoked {id}."));
        }
    }
    Ok(Exit::Fine)
}

async fn get(client: &mut Client, id: &str) -> Result<Approval, Failure> {
    Ok(client.get_approval(GetApprovalRequest { id: id.to_owned() }).await?.into_inner().approval.unwrap_or_default())
}

async fn ended(client: &mut Client, id: &str) -> Result<Approval, Failure> {
    for _ in 0..POLLS {
        match get(client, id).await? {
            approval if approval.result.is_some() => return Ok(approval),
            _ => tokio::time::sleep(POLL).await,
        }
    }
    output::note(format!("It is still running; `guildhall approvals show {id}` will have its result."));
    get(client, id).await
}

async fn list(client: &Client, include_decided: bool, limit: usize, cli: &Cli) -> Result<(), Failure> {
    let request = ListApprovalsRequest { include_decided, ..Default::default() };
    let mut approvals = read_pages!(client.list_approvals(request).approvals, limit.saturating_add(1)).await?;
    if approvals.len() > limit {
        output::note(format!("These are the newest {limit}; --limit shows more."));
        approvals.truncate(limit);
    }
    let rows = approvals.iter().map(|it| {
        let [state, tier] = [it.state().as_str_name(), it.tier().as_str_name()].map(word);
        let call = cell(&format!("{} {}", it.tool, it.arguments_json));
        [it.id.clone(), state, tier, it.agent_id.clone(), it.audience.clone(), output::time(it.due_time), call]
    });
    cli.show_list("approvals", &approvals, approval_json, || match approvals.is_empty() {
        true => "No call waits.".to_owned(),
        false => output::table(&["ID", "STATE", "TIER", "AGENT", "FOR", "DUE", "CALL"], rows),
    });
    Ok(())
}

fn show(approval: &Approval, cli: &Cli) {
    cli.show_message(approval, approval_json, || {
        let Approval { id, agent_id, audience, tool, arguments_json, reason, decided_by, .. } = approval;
        let [state, tier] = [approval.state().as_str_name(), approval.tier().as_str_name()].map(word);
        let by = if decided_by.is_empty() {
            format!(", due {}", output::time(approval.due_time))
        } else {
            format!(" by {decided_by}")
        };
        let result = approval
            .result
            .as_ref()
            .map(|it| format!("\nResult ({}):\n{}", word(it.status().as_str_name()), it.content));
        let call = format!("{agent_id}, for {audience}, calls {tool} {}", visible(arguments_json));
        format!("{id}: {state}{by}\n{call}\nIt is {tier}: {reason}{}", result.unwrap_or_default())
    });
}

shapes! {
    fn approval_json(tools::Approval) {
        id, state, tier, agent: agent_id, audience, turn: turn_id, tool, title,
        arguments: self => |approval: &Approval| serde_json::from_str::<Value>(&approval.arguments_json).ok(),
        reason, created: create_time, due: due_time, decided_by, result or null { status, content },
    }
    fn grant_json(tools::Grant) { id, agent: agent_id, audience, tool, covers: self => covers, granted_by }
}

fn list_grants(grants: &[Grant], cli: &Cli) {
    let row =
        |it: &Grant| [&it.id, &it.agent_id, &it.audience, &it.tool, &covers(it), &it.granted_by].map(String::clone);
    cli.show_list("standing", grants, grant_json, || {
        output::table(&["ID", "AGENT", "FOR", "TOOL", "COVERS", "BY"], grants.iter().map(row))
    });
}

/// The calls that a standing approval covers, in words.
fn covers(grant: &Grant) -> String {
    visible(&match (grant.task_id.as_str(), grant.pattern.as_str()) {
        ("", "") => format!("exactly {}", grant.subjects.join(", ")),
        ("", pattern) => format!("pattern {pattern}"),
        (task, _) if grant.subjects.is_empty() => format!("every call in task {task}"),
        (task, _) => format!("exactly {} in task {task}", grant.subjects.join(", ")),
    })
}
