//! Ending a wait by an owner's decision, and storing any decision.

use guildhall_proto::tools::{Approval, ApprovalState, AuditEvent, DecideApprovalRequest, Tier};
use guildhall_store::tools::approvals;
use guildhall_store::{Commit, Store, retry_on_conflict};
use guildhall_text::first_bytes;
use serde_json::json;

use super::error::{DecisionError, Refusal};
use super::{grants, notice, records};
use crate::{audit, clock};

const MAX_COMMENT_BYTES: usize = 2000;

/// Adds an owner's decision to `commit`, which is a conflict if another decision is stored first.
pub async fn decide(
    store: &Store,
    commit: &mut Commit,
    owner: &str,
    decision: &DecideApprovalRequest,
) -> Result<Approval, DecisionError> {
    let mut approval = records::load(store, &decision.id).await?;
    let is_late = clock::millis(approval.due_time) <= clock::now();
    if approval.state() == ApprovalState::Pending && approval.tier() == Tier::Red && is_late {
        approval.set_state(ApprovalState::Expired);
    }
    let lineage = approval.lineage.clone().unwrap_or_default();
    if approval.state() == ApprovalState::Pending
        && let Some(why) = store.why_stopped(&lineage).await?
    {
        (approval.state, approval.comment) = (ApprovalState::Cancelled.into(), why);
    }
    if approval.state() != ApprovalState::Pending {
        return Err(Refusal::AlreadyDecided(approval.into()).into());
    }
    approval.set_state(if decision.approve { ApprovalState::Approved } else { ApprovalState::Denied });
    approval.decided_by = owner.to_owned();
    approval.comment = first_bytes(decision.comment.trim(), MAX_COMMENT_BYTES).to_owned();
    if decision.approve {
        grants::give(store, commit, &approval, decision).await?;
    }
    settle(commit.expect_not_stopped(&lineage), &approval);
    Ok(approval)
}

pub async fn decide_now(
    store: &Store,
    owner: &str,
    decision: &DecideApprovalRequest,
) -> Result<Approval, DecisionError> {
    // After a conflict with another decision, or with the end of its work, the next try gives that as the reason.
    retry_on_conflict(|| async {
        let mut commit = Commit::new();
        let approval = decide(store, &mut commit, owner, decision).await?;
        commit.run(store).await?;
        Ok(approval)
    })
    .await
}

/// Stores a decision, and has it carried out.
pub fn settle(commit: &mut Commit, approval: &Approval) {
    approvals::close(commit, approval, &records::work_of(approval));
    for settlement in notice::settlements(approval) {
        commit.notify_owners(&settlement);
    }
    let outcome = approval.state().as_str_name().trim_start_matches("APPROVAL_STATE_").to_lowercase();
    record_in_audit(commit, approval, &approval.decided_by, &outcome);
}

/// Adds to the audit log. With no actor, code did it.
pub fn record_in_audit(commit: &mut Commit, approval: &Approval, actor: &str, outcome: &str) {
    let detail = json!({"approval": approval.id, "reason": approval.reason, "comment": approval.comment});
    let event = AuditEvent {
        kind: "approval".to_owned(),
        actor: if actor.is_empty() { "system" } else { actor }.to_owned(),
        agent_id: approval.agent_id.clone(),
        audience: approval.audience.clone(),
        turn_id: approval.turn_id.clone(),
        action: approval.tool.clone(),
        outcome: outcome.to_owned(),
        detail: detail.to_string(),
        create_time: None,
    };
    audit::add(commit, event);
}
