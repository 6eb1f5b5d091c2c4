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

use super::{glimpse, word};
use crate::{Cli, Exit, Failure, Outcome, output};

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
        #[arg(long, default_value_t = 100)]
        limit: usize,
    },
    /// Show a call in full, and how it ended
    Show { id: String },
    /// Run a call once, and show its result
    Approve {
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
        id: String,
        /// What the agent is told
        #[arg(long)]
        reason: Option<String>,
    },
    /// List the approvals that cover later calls
    Standing,
    /// End a standing approval
    Revoke { id: String },
}

pub async fn run(action: Action, cli: &Cli) -> Outcome {
    let mut client = Client::new(cli.clients()?.channel(Role::Tools));
    match action {
        Action::List { all, limit } => list(&mut client, all, limit, cli).await?,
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
            let approval = ended(&mut client, &id).await?;
            show(&approval, cli);
            return Ok(Exit::fine_if(
                approval.result.is_none_or(|it| matches!(it.status(), ToolStatus::Ok | ToolStatus::Pending)),
            ));
        }
        Action::Deny { id, reason } => {
            let decision = DecideApprovalRequest { id, comment: reason.unwrap_or_default(), ..Default::default() };
            show(&client.decide_approval(decision).await?.into_inner().approval.unwrap_or_default(), cli);
        }
        Action::Standing => standing(&client.list_grants(ListGrantsRequest {}).await?.into_inner().grants, cli),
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

async fn list(client: &mut Client, include_decided: bool, limit: usize, cli: &Cli) -> Result<(), Failure> {
    let (mut approvals, mut request) = (Vec::new(), ListApprovalsRequest { include_decided, ..Default::default() });
    loop {
        let page = client.list_approvals(request.clone()).await?.into_inner();
        approvals.extend(page.approvals);
        request.page_token = page.next_page_token;
        if request.page_token.is_empty() || approvals.len() > limit {
            break;
        }
    }
    if approvals.len() > limit {
        output::note(format!("These are the newest {limit}; --limit shows more."));
        approvals.truncate(limit);
    }
    let rows = approvals.iter().map(|it| {
        let [state, tier] = [it.state().as_str_name(), it.tier().as_str_name()].map(word);
        let call = glimpse(&format!("{} {}", it.tool, it.arguments_json));
        [it.id.clone(), state, tier, it.agent_id.clone(), it.audience.clone(), output::time(it.due_time), call]
    });
    cli.show(&json!({"approvals": approvals.iter().map(as_json).collect::<Vec<_>>()}), || match approvals.is_empty() {
        true => "No call waits.".to_owned(),
        false => output::table(&["ID", "STATE", "TIER", "AGENT", "FOR", "DUE", "CALL"], rows),
    });
    Ok(())
}

fn show(approval: &Approval, cli: &Cli) {
    cli.show(&as_json(approval), || {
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

fn as_json(approval: &Approval) -> Value {
    json!({
        "id": approval.id,
        "state": word(approval.state().as_str_name()),
        "tier": word(approval.tier().as_str_name()),
        "agent": approval.agent_id,
        "audience": approval.audience,
        "turn": approval.turn_id,
        "tool": approval.tool,
        "title": approval.title,
        "arguments": serde_json::from_str::<Value>(&approval.arguments_json).ok(),
        "reason": approval.reason,
        "created": output::time(approval.create_time),
        "due": output::time(approval.due_time),
        "decidedBy": approval.decided_by,
        "result": approval.result.as_ref().map(|it| json!({"status": word(it.status().as_str_name()), "content": it.content})),
    })
}

fn standing(grants: &[Grant], cli: &Cli) {
    let rows = grants.iter().map(|grant| {
        let covers = match (grant.task_id.as_str(), grant.pattern.as_str()) {
            ("", "") => format!("exactly {}", grant.subjects.join(", ")),
            ("", pattern) => format!("pattern {pattern}"),
            (task, _) if grant.subjects.is_empty() => format!("every call in task {task}"),
            (task, _) => format!("exactly {} in task {task}", grant.subjects.join(", ")),
        };
        [&grant.id, &grant.agent_id, &grant.audience, &grant.tool, &visible(&covers), &grant.granted_by]
            .map(String::clone)
    });
    let listed = rows.clone().map(|[id, agent, audience, tool, covers, by]| {
        json!({"id": id, "agent": agent, "audience": audience, "tool": tool, "covers": covers, "grantedBy": by})
    });
    cli.show(&json!({"standing": listed.collect::<Vec<_>>()}), || {
        output::table(&["ID", "AGENT", "FOR", "TOOL", "COVERS", "BY"], rows)
    });
}
