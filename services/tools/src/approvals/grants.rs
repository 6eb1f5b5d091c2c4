//! Standing approvals: giving them, revoking them, and finding one that covers a call.

use guildhall_proto::tools::{Approval, AuditEvent, Coverage, DecideApprovalRequest, Grant};
use guildhall_rpc::store_status;
use guildhall_store::tools::approvals;
use guildhall_store::tools::grants::{self, Grants};
use guildhall_store::{Commit, Store, StoreError};
use guildhall_text::first_bytes;
use serde_json::{Value, json};
use tonic::Status;
use wildmatch::WildMatch;

use super::error::{DecisionError, Refusal};
use crate::audit;
use crate::call::Call;
use crate::checked::CheckedCall;
use crate::output::ToolError;
use crate::plan::{MatchMode, Plan};

/// In place of a tool, in the grants of hosts.
const NETWORK: &str = "network";
const MAX_GRANTS: usize = 1000;
const MAX_PATTERN_BYTES: usize = 2000;

/// What a standing approval is matched against. For a tool that names nothing, its arguments.
pub fn subjects(plan: &Plan, args: &Value) -> Vec<String> {
    match plan.subjects.as_slice() {
        [] => vec![args.to_string()],
        subjects => subjects.iter().map(|subject| subject.text().to_owned()).collect(),
    }
}

pub async fn list(store: &Store) -> Result<Vec<Grant>, StoreError> {
    Ok(grants::all(store).await?.active)
}

/// The id of a standing approval that covers this call.
pub async fn covering(call: &Call, checked: &CheckedCall) -> Result<Option<String>, StoreError> {
    let CheckedCall { entry, args, plan, .. } = checked;
    if checked.is_asked_each_time() {
        return Ok(None);
    }
    let is_its =
        |it: &Grant| it.agent_id == call.turn.agent_id && it.audience == call.turn.audience && it.tool == entry.name;
    let mut grants = list(call.store()).await?.into_iter().filter(is_its);
    Ok(grants.find(|grant| covers(grant, call.task_id(), plan, args)).map(|grant| grant.id))
}

fn covers(grant: &Grant, task_id: &str, plan: &Plan, args: &Value) -> bool {
    let is_listed = || subjects(plan, args).iter().all(|subject| grant.subjects.contains(subject));
    match (grant.task_id.as_str(), grant.pattern.as_str()) {
        ("", "") => is_listed(),
        ("", pattern) if plan.subjects.is_empty() => WildMatch::new(pattern).matches(&args.to_string()),
        ("", pattern) => plan.subjects.iter().all(|subject| subject.fits(pattern, MatchMode::Narrow)),
        (task, _) => task == task_id && (grant.subjects.is_empty() || is_listed()),
    }
}

/// Adds the standing approval that a decision asks for, if it asks for one.
pub async fn give(
    store: &Store,
    commit: &mut Commit,
    approval: &Approval,
    decision: &DecideApprovalRequest,
) -> Result<(), DecisionError> {
    let (mut grant, id) = (given_by(approval), approval.id.clone());
    match (decision.coverage(), decision.pattern.trim()) {
        (Coverage::Unspecified, _) => return Ok(()),
        _ if approval.once_only => return Err(Refusal::AskedEachTime(id).into()),
        (Coverage::Task | Coverage::AllInTask, _) if approval.task_id.is_empty() => {
            return Err(Refusal::NotInATask(id).into());
        }
        (Coverage::Task, _) if !approval.task_covers_tool => {
            (grant.task_id, grant.subjects) = (approval.task_id.clone(), approval.subjects.clone());
        }
        (Coverage::Task | Coverage::AllInTask, _) => grant.task_id = approval.task_id.clone(),
        (Coverage::Pattern, "") => grant.subjects = approval.subjects.clone(),
        (Coverage::Pattern, pattern) => grant.pattern = pattern.to_owned(),
    }
    let Grants { active, expired } = grants::all(store).await?;
    if active.len() >= MAX_GRANTS {
        return Err(Refusal::TooManyGrants { id, limit: MAX_GRANTS }.into());
    }
    if grant.pattern.len() + grant.subjects.concat().len() > MAX_PATTERN_BYTES {
        return Err(Refusal::PatternTooLong { id, limit: MAX_PATTERN_BYTES }.into());
    }
    for old in &expired {
        grants::remove(commit, old);
    }
    grants::add(commit, &grant);
    audit::add(commit, event(&grant, &approval.decided_by, "granted"));
    Ok(())
}

/// The hosts that owners have let an agent's commands reach in one audience.
pub async fn approved_hosts(store: &Store, agent_id: &str, audience: &str) -> Result<Vec<String>, StoreError> {
    let is_its = |it: &Grant| it.tool == NETWORK && it.agent_id == agent_id && it.audience == audience;
    Ok(list(store).await?.into_iter().filter(is_its).flat_map(|grant| grant.subjects).collect())
}

/// Makes the approval of a command a standing one for the new hosts that it named, as its notice said.
pub async fn approve_hosts(call: &Call, hosts: Vec<String>) -> Result<(), ToolError> {
    if hosts.is_empty() {
        return Ok(());
    }
    let id = call.id.strip_prefix("approval:").filter(|_| call.has_explicit_approval);
    let id = id.ok_or_else(|| ToolError::refused("its hosts are no longer approved; make the call again to ask"))?;
    let approval = approvals::find(call.store(), id).await?.unwrap_or_default();
    if list(call.store()).await?.len() >= MAX_GRANTS {
        return Err(ToolError::refused(format!(
            "there are {MAX_GRANTS} standing approvals; an owner must revoke some"
        )));
    }
    let (grant, mut commit) =
        (Grant { tool: NETWORK.to_owned(), subjects: hosts, ..given_by(&approval) }, Commit::new());
    grants::add(&mut commit, &grant);
    audit::add(&mut commit, event(&grant, &approval.decided_by, "granted"));
    Ok(commit.run(call.store()).await?)
}

fn given_by(approval: &Approval) -> Grant {
    Grant {
        id: approval.id.clone(),
        agent_id: approval.agent_id.clone(),
        audience: approval.audience.clone(),
        tool: approval.tool.clone(),
        granted_by: approval.decided_by.clone(),
        create_time: Some(guildhall_proto::now()),
        ..Grant::default()
    }
}

pub async fn revoke(store: &Store, owner: &str, id: &str) -> Result<(), Status> {
    let id = first_bytes(id.trim(), 32).to_uppercase();
    let Some(grant) = grants::find(store, &id).await.map_err(store_status)? else {
        return Err(Status::not_found(format!(
            "there is no standing approval {id:?}; see `guildhall approvals standing`"
        )));
    };
    let mut commit = Commit::new();
    audit::add(&mut commit, event(&grant, owner, "revoked"));
    grants::remove(&mut commit, &grant);
    commit.run(store).await.map_err(store_status)
}

fn event(grant: &Grant, owner: &str, outcome: &str) -> AuditEvent {
    let detail =
        json!({"approval": grant.id, "task": grant.task_id, "pattern": grant.pattern, "exactly": grant.subjects});
    AuditEvent {
        kind: "approval".to_owned(),
        actor: owner.to_owned(),
        agent_id: grant.agent_id.clone(),
        audience: grant.audience.clone(),
        action: grant.tool.clone(),
        outcome: outcome.to_owned(),
        detail: detail.to_string(),
        ..AuditEvent::default()
    }
}
