//! A waiting call ends with the work that asked for it, or when its agent takes it back.

use std::sync::Arc;

use guildhall_domain::{JobId, Speaker};
use guildhall_proto::common::{Turn, WorkKind};
use guildhall_proto::tools::{Approval, ApprovalState};
use guildhall_store::tools::approvals;
use guildhall_store::{Commit, Job, Store, StoreError};
use guildhall_text::Language;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{decide, wording};
use crate::call::Call;
use crate::tool::{Output, Plan, Tool, ToolError};
use crate::toolbox::Toolbox;

/// Cancels the waiting calls, and wakes the tasks, that follow from something that was stopped.
pub async fn sweep(toolbox: Arc<Toolbox>, job: Job) -> Result<(), StoreError> {
    let (store, mut commit) = (&toolbox.store, Commit::new());
    for work in store.open_work(&job.entry::<String>()?).await? {
        let Some(why) = store.why_stopped(&work.lineage.clone().unwrap_or_default()).await? else { continue };
        match work.kind() {
            WorkKind::Call => cancel(store, &work.id, why).await?,
            WorkKind::Task => _ = commit.wake_job(&JobId::Task(work.id.into())),
            WorkKind::Turn | WorkKind::Process | WorkKind::Unspecified => {}
        }
    }
    commit.finish(&job).run(store).await
}

async fn cancel(store: &Store, id: &str, why: String) -> Result<(), StoreError> {
    let Some(mut approval) = approvals::find(store, id).await? else { return Ok(()) };
    (approval.state, approval.comment) = (ApprovalState::Cancelled.into(), why);
    let mut commit = Commit::new();
    decide::settle(&mut commit, &approval);
    // If it has been approved meanwhile, the stop mark keeps it from starting, or ends it.
    commit.run_unless_done(store).await.map(drop)
}

/// A test run must not take back what a live one has asked for.
fn is_own(approval: &Approval, turn: &Turn) -> bool {
    let [asked_in, now_in] =
        [&approval.lineage, &turn.lineage].map(|it| it.as_ref().map_or("", |it| &it.rehearsed_run_id));
    approval.agent_id == turn.agent_id
        && approval.audience == turn.audience
        && (now_in.is_empty() || now_in == asked_in)
}

/// No policy has to allow it, because it can only prevent a call.
pub struct Withdraw;

#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// The id that the call is pending as
    #[schemars(length(min = 1, max = 32))]
    id: String,
}

impl Tool for Withdraw {
    type Args = Args;
    const NAME: &str = guildhall_store::WITHDRAW_TOOL;
    const DESCRIPTION: &str = "Take back a call of yours that waits for an owner, so that it never runs.";

    async fn plan(_: &Call, _: &Args) -> Result<Plan, ToolError> {
        Ok(Plan::harmless().inside())
    }

    async fn run(call: &Call, Args { id }: Args) -> Result<Output, ToolError> {
        let found = approvals::find(call.store(), &id).await?;
        let own = found.filter(|it| is_own(it, &call.turn));
        let mut approval = own.ok_or_else(|| ToolError::failed(format!("no call of yours here has the id {id:?}")))?;
        (approval.state, approval.decided_by) =
            (ApprovalState::Withdrawn.into(), Speaker::Agent(call.agent_id()).to_string());
        let mut commit = Commit::new();
        decide::settle(&mut commit, &approval);
        if commit.run_unless_done(call.store()).await? {
            return Ok(Output::text(format!("Withdrew {}. It did not run, and will not.", approval.id)));
        }
        let decided = approvals::find(call.store(), &id).await?.unwrap_or(approval);
        Err(ToolError::Failed(wording::already_decided(Language::En, &decided)))
    }
}
