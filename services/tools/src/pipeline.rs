//! The one way that every call takes: policy, schema, hard limits, tier, the tool itself, receipt, audit.

use std::sync::Arc;

use guildhall_config::Tier;
use guildhall_domain::ToolProperties;
use guildhall_domain::tool::canonical_tool;
use guildhall_proto::common::{Lease, Receipt, ToolResult};
use guildhall_proto::tools::CallRecord;
use guildhall_rpc::store_status;
use guildhall_store::{Commit, StoreError};
use serde_json::Value;
use tonic::Status;
use tracing::{Instrument, info_span};

use crate::call::Call;
use crate::once::{Earlier, Once};
use crate::provenance::{self, Doubt, marks};
use crate::tiers::{Rulebook, Ruling, Weight, quota};
use crate::tool::{Entry, Output, Plan, ToolError};
use crate::{approvals, audit, catalogue, stopping, text};

/// A conflict means that another copy of the call, or another approval, was stored first.
const ATTEMPTS: usize = 5;

/// A call that its agent may make, at once or with the owners' leave.
pub struct Vetted {
    pub entry: Arc<Entry>,
    pub args: Value,
    pub plan: Plan,
    pub ruling: Ruling,
    /// Set when outside text may have chosen where it goes.
    pub doubt: Option<Doubt>,
    quotas: Vec<quota::Quota>,
}

impl Vetted {
    /// Whether no standing approval may cover it.
    pub fn is_asked_each_time(&self) -> bool {
        matches!(self.plan.weight, Weight::Grave(_))
            || self.doubt.as_ref().is_some_and(|doubt| !doubt.is_about_subjects)
    }
}

/// Runs a call to its end, even if the caller goes away. Nothing is begun under a stale lease.
pub async fn execute(call: Call, lease: Option<Lease>) -> Result<CallRecord, Status> {
    let tool = tool_name(&call);
    let span = info_span!(
        "execute_tool",
        otel.name = format!("execute_tool {tool}"),
        gen_ai.operation.name = "execute_tool",
        gen_ai.tool.name = tool,
        "gen_ai.tool.type" = "function",
        gen_ai.tool.call.id = call.request.id,
        gen_ai.agent.id = call.turn.agent_id,
    );
    let calls = call.toolbox.calls.clone();
    let work = async move {
        let fence = lease.as_ref().map_or_else(Commit::new, Commit::under);
        for _ in 1..ATTEMPTS {
            match attempt(&call, fence.clone()).await {
                Err(StoreError::Conflict { .. }) => {}
                ended => return ended,
            }
        }
        attempt(&call, fence).await
    };
    let ended = calls.spawn(work.instrument(span)).await;
    ended.map_err(|error| Status::internal(format!("the call was cut short: {error}")))?.map_err(store_status)
}

async fn attempt(call: &Call, mut commit: Commit) -> Result<CallRecord, StoreError> {
    let once = Once::new(&call.id);
    let properties = || catalogue::properties_of(&call.settings, &call.request.name);
    match once.earlier(call.store()).await? {
        Earlier::None => {}
        Earlier::Ended(record) => return Ok(*record),
        Earlier::Abandoned => {
            once.expect_unended(&mut commit);
            let lost = ToolError::Unknown("the tool service stopped while this ran, and it was not run again".into());
            return Ending::new(call, lost.into_output(true), ToolProperties { changes: true, ..properties() })
                .store(commit, Some(&once))
                .await;
        }
    }
    let vetted = match vet(call).await {
        Ok(vetted) => vetted,
        Err(error) => {
            once.expect_first(&mut commit);
            let ending = Ending::new(call, error.into_output(false), properties());
            return ending.store(commit, Some(&once)).await;
        }
    };
    let leave = match approvals::seek_leave(call, &vetted, &mut commit).await? {
        approvals::Leave::Given(leave) => leave,
        approvals::Leave::Withheld { approval_id, output } => {
            once.expect_first(&mut commit);
            let ending = Ending { approval_id, ..Ending::new(call, *output, vetted.entry.properties) };
            return ending.store(commit, Some(&once)).await;
        }
    };
    if !vetted.entry.properties.changes && vetted.ruling.tier == Tier::Green && vetted.quotas.is_empty() {
        return Ending::new(call, run(call, &vetted).await, vetted.entry.properties).store(commit, None).await;
    }
    let _running = once.begin(call.store(), commit).await?;
    // What was done is recorded whoever holds the turn by now.
    let ending = Ending { leave, ..Ending::new(call, run(call, &vetted).await, vetted.entry.properties) };
    ending.store(Commit::new(), Some(&once)).await
}

async fn vet(call: &Call) -> Result<Vetted, ToolError> {
    let entry = catalogue::find(call).await?;
    let args = entry.signature.check(&call.request.arguments_json)?;
    if call.trusted.is_some() {
        let ruling = Ruling { tier: Tier::Green, reason: String::new() };
        return Ok(Vetted { entry, args, plan: Plan::default(), ruling, doubt: None, quotas: Vec::new() });
    }
    if call.settings.redactor.is_in(&args) {
        return Err(ToolError::refused("the arguments hold one of the team's secrets, which no tool may be given"));
    }
    let plan = entry.handler.plan(call, &args).await?;
    let rulebook = Rulebook::of(call, &entry.name);
    let quotas = quota::check(call, rulebook.limits_on(&plan, &args)).await?;
    let mut ruling = rulebook.rule(&plan, &args);
    let doubt = provenance::doubt(&rulebook, &plan, &args, &mut ruling);
    Ok(Vetted { entry, args, plan, ruling, doubt, quotas })
}

async fn run(call: &Call, vetted: &Vetted) -> Output {
    let ran = async {
        quota::spend(call.store(), &vetted.quotas).await?;
        stopping::unless_stopped(call, &vetted.entry, vetted.entry.handler.run(call, &vetted.args)).await
    };
    let mut output = ran.await.unwrap_or_else(|error| error.into_output(vetted.entry.properties.changes));
    if output.receipt.provenance.is_none() {
        output.receipt.provenance = vetted.plan.source.provenance(call, output.status).await;
    }
    output
}

fn tool_name(call: &Call) -> String {
    canonical_tool(text::head(&call.request.name, 128))
}

struct Ending<'a> {
    call: &'a Call,
    result: ToolResult,
    approval_id: String,
    /// What let a yellow or red call run.
    leave: String,
}

impl<'a> Ending<'a> {
    fn new(call: &'a Call, output: Output, properties: ToolProperties) -> Self {
        let content = call.settings.redactor.mask_known(output.content);
        let result = ToolResult {
            call_id: call.request.id.clone(),
            tool: tool_name(call),
            status: output.status.into(),
            content: if call.trusted.is_some() { content } else { text::fit(content, text::MAX_RESULT_BYTES) },
            receipt: Some(Receipt {
                is_effect: properties.changes,
                properties: Some(properties.into()),
                ..output.receipt
            }),
        };
        Self { call, result, approval_id: String::new(), leave: String::new() }
    }

    async fn store(self, mut commit: Commit, once: Option<&Once>) -> Result<CallRecord, StoreError> {
        audit::add(&mut commit, audit::of_call(self.call, &self.result, &self.leave));
        marks::keep(&mut commit, self.call, &self.result);
        let record = CallRecord { result: Some(self.result), approval_id: self.approval_id };
        if let Some(once) = once {
            once.end(&mut commit, &record);
        }
        commit.run(self.call.store()).await?;
        Ok(record)
    }
}
