//! Ending a wait by an owner's word, and storing any decision.

use guildhall_proto::tools::{Approval, ApprovalState, AuditEvent, DecideApprovalRequest, Tier};
use guildhall_rpc::store_status;
use guildhall_store::{Commit, Queue, Store, StoreError};
use serde_json::json;
use tonic::Status;

use super::{DECIDED, grants, records, wording};
use crate::{audit, clock, text};

const MAX_COMMENT_BYTES: usize = 2000;

/// Adds an owner's decision to `commit`, which is a conflict if another decision is stored first.
pub async fn decide(
    store: &Store,
    commit: &mut Commit,
    owner: &str,
    decision: &DecideApprovalRequest,
) -> Result<Approval, Status> {
    let mut approval = records::load(store, &decision.id).await?;
    let is_late = approval.due_time.map_or(0, clock::milliseconds) <= clock::now();
    if approval.state() == ApprovalState::Pending && approval.tier() == Tier::Red && is_late {
        approval.set_state(ApprovalState::Expired);
    }
    let lineage = approval.lineage.clone().unwrap_or_default();
    if approval.state() == ApprovalState::Pending
        && let Some(why) = store.why_stopped(&lineage).await.map_err(store_status)?
    {
        (approval.state, approval.comment) = (ApprovalState::Cancelled.into(), why);
    }
    if approval.state() != ApprovalState::Pending {
        return Err(Status::failed_precondition(wording::already_decided(&approval)));
    }
    approval.set_state(if decision.approve { ApprovalState::Approved } else { ApprovalState::Denied });
    approval.decided_by = owner.to_owned();
    approval.comment = text::head(decision.comment.trim(), MAX_COMMENT_BYTES).to_owned();
    if decision.approve {
        grants::give(store, commit, &approval, decision).await?;
    }
    settle(commit.expect_not_stopped(&lineage), &approval);
    Ok(approval)
}

pub async fn decide_now(store: &Store, owner: &str, decision: &DecideApprovalRequest) -> Result<Approval, Status> {
    let attempt = || async {
        let mut commit = Commit::new();
        let approval = decide(store, &mut commit, owner, decision).await?;
        Ok::<_, Status>(commit.run(store).await.map(|()| approval))
    };
    match attempt().await? {
        // Another decision, or the end of its work, came first. The second try says so.
        Err(StoreError::Conflict { .. }) => attempt().await?,
        stored => stored,
    }
    .map_err(store_status)
}

/// Stores a decision, and has it carried out.
pub fn settle(commit: &mut Commit, approval: &Approval) {
    records::close(commit, approval);
    commit.push(&DECIDED.lane(Queue::ALL, &approval.id), &approval.id);
    let outcome = approval.state().as_str_name().trim_start_matches("APPROVAL_STATE_").to_lowercase();
    note(commit, approval, &approval.decided_by, &outcome);
}

/// Adds to the audit log. With no actor, code did it.
pub fn note(commit: &mut Commit, approval: &Approval, actor: &str, outcome: &str) {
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
