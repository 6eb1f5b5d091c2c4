//! What owners and agents are told about an approval.

use guildhall_proto::common::{ToolResult, ToolStatus};
use guildhall_proto::tools::{Approval, ApprovalState, Coverage, DecideApprovalRequest, Tier};

use super::describe::spans;
use crate::text;

pub fn title(approval: &Approval) -> String {
    if approval.title.is_empty() { format!("use the tool `{}`", approval.tool) } else { approval.title.clone() }
}

pub fn duration(approval: &Approval) -> String {
    format!("{:#}", jiff::SignedDuration::from_secs(approval.wait_seconds.into()))
}

/// All that an approval lets run.
pub fn covered(approval: &Approval, coverage: Coverage, pattern: &str) -> String {
    let Approval { agent_id, tool, subjects, .. } = approval;
    let same =
        if tool == "exec" { "exactly this command".to_owned() } else { format!("`{tool}` on {}", spans(subjects)) };
    let any = if tool == "exec" { "any command at all".to_owned() } else { format!("any `{tool}` call at all") };
    let in_task = format!("by {agent_id}, until its work on this request ends");
    let later = match coverage {
        Coverage::Unspecified => return "this call, once".to_owned(),
        Coverage::Task if !approval.task_covers_tool => format!("{same} again {in_task}"),
        Coverage::Task | Coverage::AllInTask => format!("{any} {in_task}"),
        Coverage::Pattern if pattern.is_empty() => format!("{same} by {agent_id} from now on"),
        Coverage::Pattern => format!("any `{tool}` call by {agent_id} that fits {} from now on", spans(&[pattern])),
    };
    format!("this call, and {later}")
}

pub fn pending(approval: &Approval) -> String {
    let Approval { id, reason, .. } = approval;
    let wait = match approval.tier() {
        Tier::Yellow => format!("runs {} after an owner is told, unless one objects", duration(approval)),
        _ => "waits for an owner's approval".to_owned(),
    };
    format!(
        "Pending as {id}: it has not run, and {wait} ({reason}). Do not repeat it. Say so; a later turn brings the result."
    )
}

/// For a turn that no person waits for, whose call would otherwise wait on account of outside text.
pub fn unattended(reason: &str) -> String {
    format!(
        "{reason}. Nobody is here to approve it. Use only addresses and recipients that you were given, or a link exactly \
         as it stands in a page or a search result. If this one is needed, say so in your reply, so that an owner can \
         allow it."
    )
}

pub fn decided(approval: &Approval, decision: &DecideApprovalRequest) -> String {
    let (Approval { id, agent_id, .. }, title) = (approval, title(approval));
    match (approval.state(), decision.coverage()) {
        (ApprovalState::Approved, Coverage::Unspecified) => format!("Approved {id}: {agent_id} will now {title}."),
        (ApprovalState::Approved, coverage) => format!(
            "Approved {id}: {agent_id} will now {title}. You have allowed {}. `guildhall approvals revoke {id}` ends that.",
            covered(approval, coverage, &decision.pattern)
        ),
        _ => format!("Denied {id}: {agent_id} will not {title}."),
    }
}

pub fn already_decided(approval: &Approval) -> String {
    let Approval { id, agent_id, decided_by, comment, .. } = approval;
    match approval.state() {
        ApprovalState::Expired => format!("{id} has expired and did not run; the agent must ask again"),
        ApprovalState::Unopposed => format!("nobody objected to {id} in time, so it was let run"),
        ApprovalState::Denied => format!("{id} was already denied by {decided_by}"),
        ApprovalState::Cancelled => format!("{id} was cancelled and did not run. {}", comment.trim_end_matches('.')),
        ApprovalState::Withdrawn => format!("{id} was withdrawn by {agent_id}, and did not run"),
        _ => format!("{id} was already approved by {decided_by}, and runs only once"),
    }
}

pub fn why_not_run(approval: &Approval) -> String {
    match (approval.state(), approval.comment.as_str()) {
        (ApprovalState::Expired, _) => "it expired, since no owner approved it in time".to_owned(),
        (ApprovalState::Cancelled, why) => format!("it was cancelled. {why}"),
        (ApprovalState::Withdrawn, _) => "you withdrew it".to_owned(),
        (_, "") => "an owner denied it".to_owned(),
        (_, comment) => format!("an owner denied it, and said: {comment}"),
    }
}

/// The line that code posts, ahead of the agent's own account, when a call that waited did not succeed.
pub fn trouble(approval: &Approval, result: &ToolResult) -> Option<String> {
    let what = match result.status() {
        ToolStatus::Ok | ToolStatus::Pending => return None,
        ToolStatus::Refused => "was refused",
        ToolStatus::Failed => "failed",
        ToolStatus::Unknown | ToolStatus::Unspecified => "was cut off, and its outcome is unknown",
    };
    Some(format!("⚠ `{}`, which was pending, {what}", approval.tool))
}

/// The text of the turn that hears how a call ended.
pub fn outcome(approval: &Approval, result: &ToolResult) -> String {
    let Approval { id, tool, arguments_json, .. } = approval;
    let call = format!("Your pending call {id}, {tool} {}", text::fit(arguments_json.clone(), 300));
    let how = match approval.state() {
        ApprovalState::Approved => "was approved by an owner",
        ApprovalState::Unopposed => "met no objection",
        _ => return format!("{call}, did not run. {}", result.content),
    };
    format!("{call}, {how}. Do not repeat it. Its result:\n{}", text::as_data(tool, &result.content))
}
