//! Carrying out a decision: the stored call runs once, and its result starts a new turn.

use std::sync::Arc;

use guildhall_config::Tier;
use guildhall_domain::JobId;
use guildhall_proto::common::{
    ApiRequest, Cause, CauseKind, Outbound, PriorMessage, Receipt, ToolCall, ToolResult, Turn,
};
use guildhall_proto::tools::{self, Approval, ApprovalState};
use guildhall_rpc::store_status;
use guildhall_store::tools::approvals::{DECIDED, save_decided};
use guildhall_store::{Commit, Job, Queue, TurnRecord, Worker, lineage_after};
use tokio_util::sync::CancellationToken;
use tonic::Status;

use crate::approvals::{self, to_model, wording};
use crate::call::{Call, placeholder_turn};
use crate::steps::question;
use crate::tool::ToolError;
use crate::toolbox::Toolbox;
use crate::{catalogue, pipeline};

const JOBS_AT_ONCE: usize = 64;

/// Carries out decisions until it is told to stop.
pub async fn run(toolbox: &Arc<Toolbox>, stop: &CancellationToken) {
    let (store, toolbox) = (toolbox.store.clone(), toolbox.clone());
    let handle = move |job| carry_out(toolbox.clone(), job);
    Worker::new(store, DECIDED, JOBS_AT_ONCE, || vec![Queue::ALL.to_owned()], handle).run(stop.clone()).await;
}

async fn carry_out(toolbox: Arc<Toolbox>, job: Job) -> Result<(), Status> {
    let store = &toolbox.store;
    let mut approval = approvals::load(store, &job.entry::<String>().map_err(store_status)?).await?;
    let asker = store.turn(&approval.turn_id.as_str().into()).await.map_err(store_status)?;
    // The call is judged again, by the config as it is now.
    toolbox.feed.refresh().await.map_err(store_status)?;
    let result = match stored_call(&toolbox, &approval, asker.as_ref()) {
        Ok(call) => pipeline::execute(call).await?.result.unwrap_or_default(),
        Err(why) => refusal(&toolbox, &approval, why),
    };
    let mut commit = Commit::new();
    // An agent knows of a call that it withdrew, but a task or a run still counts on a turn for it.
    let is_awaited = |asker: &TurnRecord| approval.state() != ApprovalState::Withdrawn || asker.turn.job().is_some();
    if let Some(asker) = asker.filter(|asker| approval.resumes_turn && is_awaited(asker)) {
        // Work that reports to the workflow service is judged there, and whoever stopped the work has been told. The
        // turn of stopped work asks no model: it only leaves the outcome in the transcript.
        let is_stopped = store.why_stopped(&lineage_after(&asker.turn)).await.map_err(store_status)?.is_some();
        let address = asker.turn.reply_address.clone().filter(|_| asker.turn.report_to.is_empty() && !is_stopped);
        let language = toolbox.settings().config().language_for(asker.turn.sender.as_ref());
        if let (Some(text), Some(_)) = (wording::failure(language, &approval.tool, result.status()), &address) {
            let id = format!("approval-trouble:{}", approval.id);
            commit.queue_outbound(&Outbound { id, address, text, ..Outbound::default() });
        }
        let (id, text) = (format!("approval:{}", approval.id), to_model::outcome(&approval, &result));
        let sequel = Sequel { kind: CauseKind::Approval, id, text, call: call_of(&approval) };
        commit.queue_turn(&sequel.after(asker, &result, toolbox.feed.current().version));
    }
    if approval.tool == question::TOOL {
        for run in approval.lineage.iter().flat_map(|lineage| &lineage.jobs).filter_map(|job| JobId::parse(job)) {
            commit.wake_job(&run);
        }
    }
    approval.result = Some(result);
    save_decided(&mut commit, &approval);
    commit.close_work(&approvals::work_of(&approval)).finish(&job).run(store).await.map_err(store_status)
}

fn stored_call(toolbox: &Arc<Toolbox>, approval: &Approval, asker: Option<&TurnRecord>) -> Result<Call, String> {
    if !matches!(approval.state(), ApprovalState::Approved | ApprovalState::Unopposed) {
        return Err(to_model::why_not_run(approval));
    }
    let (agent_id, audience) = (approval.agent_id.clone(), approval.audience.clone());
    let mut turn = match asker {
        Some(asker) => Turn { agent_id, audience, ..asker.turn.clone() },
        None if approval.turn_id.is_empty() => placeholder_turn(agent_id, audience),
        None => return Err("the turn that asked for it has been removed".to_owned()),
    };
    turn.lineage = approval.lineage.clone().or(turn.lineage);
    let mut call = Call::new(toolbox, format!("approval:{}", approval.id), turn, call_of(approval))
        .and_then(|call| call.on_files_of(&approval.files_agent_id))
        .map_err(|status| status.message().to_owned())?;
    call.approved_tier = if approval.tier() == tools::Tier::Red { Tier::Red } else { Tier::Yellow };
    call.has_explicit_approval = approval.once_only;
    call.approved_subjects.clone_from(&approval.subjects);
    Ok(call)
}

fn call_of(approval: &Approval) -> ToolCall {
    let Approval { tool: name, arguments_json, provenance, .. } = approval.clone();
    ToolCall { name, arguments_json, provenance, ..ToolCall::default() }
}

fn refusal(toolbox: &Toolbox, approval: &Approval, why: String) -> ToolResult {
    let properties = catalogue::properties_of(&toolbox.settings(), &approval.tool);
    let output = ToolError::Refused(why).into_output(false);
    ToolResult {
        call_id: String::new(),
        tool: approval.tool.clone(),
        status: output.status.into(),
        content: output.content,
        receipt: Some(Receipt {
            is_effect: properties.changes,
            properties: Some(properties.into()),
            ..Receipt::default()
        }),
    }
}

/// The news of a call that ended after its turn did.
pub struct Sequel {
    pub kind: CauseKind,
    /// What the new turn's id is made from, so that it is queued once.
    pub id: String,
    pub text: String,
    pub call: ToolCall,
}

impl Sequel {
    /// The asking turn again, with its session, audience, reply address, limits and budget.
    pub fn after(self, asker: TurnRecord, ended: &ToolResult, config_version: u64) -> Turn {
        let TurnRecord { turn, result, .. } = asker;
        let before = turn.cause.clone().unwrap_or_default();
        let cause = Cause {
            kind: self.kind.into(),
            from_turn_id: turn.id.clone(),
            budget_turn_id: if before.budget_turn_id.is_empty() { turn.id.clone() } else { before.budget_turn_id },
            hops: before.hops + 1,
            spawn_depth: before.spawn_depth,
            decided_call: Some(self.call),
            decided_result: Some(ToolResult { content: String::new(), ..ended.clone() }),
            ..Cause::default()
        };
        let api = turn.api.clone().map(|mut api| {
            if api.stateless {
                let said = [("user", turn.text.clone()), ("assistant", result.unwrap_or_default().text)];
                let said = said.into_iter().filter(|(_, text)| !text.is_empty());
                let prior = |(role, text): (&str, _)| PriorMessage { role: role.into(), text, ..Default::default() };
                api.history.extend(said.map(prior));
            }
            ApiRequest { stream: false, ..api }
        });
        Turn {
            id: guildhall_domain::TurnId::of_message(&self.id, &turn.agent_id).into(),
            text: self.text,
            api,
            cause: Some(cause),
            lineage: Some(lineage_after(&turn)),
            config_version,
            create_time: Some(guildhall_proto::now()),
            handed_paths: turn.paths_to_hand_on(),
            attachments: Vec::new(),
            room_history: Vec::new(),
            command: String::new(),
            ..turn
        }
    }
}
