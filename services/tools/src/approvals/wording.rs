//! The sentences about an approval that people read in chat.

use guildhall_domain::ToolProperties;
use guildhall_proto::common::ToolStatus;
use guildhall_proto::tools::{Approval, ApprovalState, Coverage, DecideApprovalRequest};
use guildhall_text::{Language, say};

use super::describe::{action, span, spans};

/// How long the call waits, in the largest unit that gives a whole number.
pub fn wait_time(language: Language, approval: &Approval) -> String {
    match approval.wait_seconds {
        seconds @ 1.. if seconds % 3600 == 0 => say!(language, "hours", count = seconds / 3600),
        seconds @ 1.. if seconds % 60 == 0 => say!(language, "minutes", count = seconds / 60),
        seconds => say!(language, "seconds", count = seconds),
    }
}

pub fn is_command(approval: &Approval) -> bool {
    ToolProperties::of_builtin(&approval.tool).is_some_and(|tool| tool.runs_commands)
}

/// What an approval with this coverage allows.
pub fn scope(language: Language, approval: &Approval, coverage: Coverage, pattern: &str) -> String {
    let Approval { agent_id: agent, tool, .. } = approval;
    let subjects = spans(language, &approval.subjects);
    let coverage = if coverage == Coverage::Task && approval.task_covers_tool { Coverage::AllInTask } else { coverage };
    match (coverage, is_command(approval)) {
        (Coverage::Unspecified, _) => say!(language, "scope-once"),
        (Coverage::Task, true) => say!(language, "scope-task-command", agent = agent),
        (Coverage::Task, false) => {
            say!(language, "scope-task-subjects", agent = agent, tool = tool, subjects = subjects)
        }
        (Coverage::AllInTask, true) => say!(language, "scope-task-any-command", agent = agent),
        (Coverage::AllInTask, false) => say!(language, "scope-task-any-call", agent = agent, tool = tool),
        (Coverage::Pattern, _) if !pattern.is_empty() => {
            say!(language, "scope-always-pattern", agent = agent, tool = tool, pattern = span(pattern))
        }
        (Coverage::Pattern, true) => say!(language, "scope-always-command", agent = agent),
        (Coverage::Pattern, false) => {
            say!(language, "scope-always-subjects", agent = agent, tool = tool, subjects = subjects)
        }
    }
}

/// The answer to the owner who decided.
pub fn decided(language: Language, approval: &Approval, request: &DecideApprovalRequest) -> String {
    let (Approval { id, agent_id, .. }, action) = (approval, action(language, approval));
    if approval.state() != ApprovalState::Approved {
        return say!(language, "denied", id = id, agent = agent_id, action = action);
    }
    let approved = say!(language, "approved", id = id, agent = agent_id, action = action);
    match request.coverage() {
        Coverage::Unspecified => approved,
        coverage => {
            let scope = scope(language, approval, coverage, &request.pattern);
            format!("{approved}\n{scope} {}", say!(language, "how-to-revoke", id = id))
        }
    }
}

pub fn already_decided(language: Language, approval: &Approval) -> String {
    let Approval { id, agent_id, decided_by, comment, .. } = approval;
    match approval.state() {
        ApprovalState::Expired => say!(language, "already-expired", id = id),
        ApprovalState::Unopposed => say!(language, "already-unopposed", id = id),
        ApprovalState::Denied => say!(language, "already-denied", id = id, owner = decided_by),
        ApprovalState::Cancelled => say!(language, "already-cancelled", id = id, why = comment),
        ApprovalState::Withdrawn => say!(language, "already-withdrawn", id = id, agent = agent_id),
        _ => say!(language, "already-approved", id = id, owner = decided_by),
    }
}

/// The line that code posts, before the agent's own account, when a call that waited did not succeed.
pub fn failure(language: Language, tool: &str, status: ToolStatus) -> Option<String> {
    match status {
        ToolStatus::Ok | ToolStatus::Pending => None,
        ToolStatus::Refused => Some(say!(language, "waited-refused", tool = tool)),
        ToolStatus::Failed => Some(say!(language, "waited-failed", tool = tool)),
        ToolStatus::Unknown | ToolStatus::Unspecified => Some(say!(language, "waited-unknown", tool = tool)),
    }
}
