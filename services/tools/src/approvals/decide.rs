//! Ending a wait: by an owner's word, or by the clock.

use std::time::Duration;

use guildhall_proto::tools::{Approval, ApprovalState, AuditEvent, DecideApprovalRequest, Tier};
use guildhall_rpc::store_status;
use guildhall_store::{Commit, Queue, Store, StoreError};
use serde_json::json;
use tonic::Status;
use tracing::debug;

use super::{DECIDED, grants, records, wording};
use crate::{audit, clock, text};

const TICK: Duration = Duration::from_millis(250);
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
    if approval.state() != ApprovalState::Pending {
        return Err(Status::failed_precondition(wording::already_decided(&approval)));
    }
    approval.set_state(if decision.approve { ApprovalState::Approved } else { ApprovalState::Denied });
    approval.decided_by = owner.to_owned();
    approval.comment = text::head(decision.comment.trim(), MAX_COMMENT_BYTES).to_owned();
    if decision.approve {
        grants::give(store, commit, &approval, decision).await?;
    }
    settle(commit, &approval);
    Ok(approval)
}

pub async fn decide_now(store: &Store, owner: &str, decision: &DecideApprovalRequest) -> Result<Approval, Status> {
    let mut commit = Commit::new();
    let approval = decide(store, &mut commit, owner, decision).await?;
    match commit.run(store).await {
        Err(StoreError::Conflict { .. }) => {
            Err(Status::failed_precondition(wording::already_decided(&records::load(store, &approval.id).await?)))
        }
        stored => stored.map(|()| approval).map_err(store_status),
    }
}

fn settle(commit: &mut Commit, approval: &Approval) {
    records::close(commit, approval);
    commit.push(&DECIDED.lane(Queue::ALL, &approval.id), &approval.id);
    let detail = json!({"approval": approval.id, "reason": approval.reason, "comment": approval.comment});
    let event = AuditEvent {
        kind: "approval".to_owned(),
        actor: if approval.decided_by.is_empty() { "system" } else { &approval.decided_by }.to_owned(),
        agent_id: approval.agent_id.clone(),
        audience: approval.audience.clone(),
        turn_id: approval.turn_id.clone(),
        action: approval.tool.clone(),
        outcome: approval.state().as_str_name().trim_start_matches("APPROVAL_STATE_").to_lowercase(),
        detail: detail.to_string(),
        create_time: None,
    };
    audit::add(commit, event);
}

/// Every replica does this; of those that find one approval due, one commit holds.
pub async fn keep_time(store: &Store) {
    loop {
        if let Err(error) = settle_due(store).await {
            debug!("approvals that are due will be looked at again: {error}");
        }
        tokio::time::sleep(TICK).await;
    }
}

async fn settle_due(store: &Store) -> Result<(), StoreError> {
    for mut approval in records::due(store).await? {
        approval.set_state(if approval.tier() == Tier::Yellow {
            ApprovalState::Unopposed
        } else {
            ApprovalState::Expired
        });
        let mut commit = Commit::new();
        settle(&mut commit, &approval);
        match commit.run(store).await {
            Err(StoreError::Conflict { .. }) => {}
            stored => stored?,
        }
    }
    Ok(())
}
