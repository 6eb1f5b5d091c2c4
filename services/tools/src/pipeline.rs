//! The one way that every call takes: policy, schema, hard limits, tier, the tool itself, receipt, audit.

use guildhall_config::Tier;
use guildhall_domain::ToolProperties;
use guildhall_domain::tool::canonical_tool;
use guildhall_proto::common::{Provenance, Receipt, ToolResult};
use guildhall_proto::tools::CallRecord;
use guildhall_rpc::store_status;
use guildhall_store::tools::calls::{Claim, Earlier};
use guildhall_store::{Commit, StoreError, retry_on_conflict};
use guildhall_text::first_bytes;
use tonic::Status;
use tracing::{Instrument, info_span};

use crate::approvals::Authorization;
use crate::call::Call;
use crate::checked::CheckedCall;
use crate::provenance::{self, marks};
use crate::steps::frozen;
use crate::tiers::{TierDecision, ToolRules, destinations, quota};
use crate::tool::{Output, Pinned, Plan, ToolError};
use crate::{approvals, audit, catalogue, stopping, text};

/// Runs a call to its end, even if the caller goes away.
pub async fn execute(call: Call) -> Result<CallRecord, Status> {
    execute_under(call, Commit::new(), None).await
}

/// The same, and nothing is begun unless the conditions of `fence` hold. `earlier` saves a read, if the caller has it.
pub async fn execute_under(call: Call, fence: Commit, mut earlier: Option<Earlier>) -> Result<CallRecord, Status> {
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
        // A conflict means that another copy of the call, or another approval, was stored first.
        retry_on_conflict(|| attempt(&call, fence.clone(), earlier.take())).await
    };
    let ended = calls.spawn(work.instrument(span)).await;
    ended.map_err(|error| Status::internal(format!("the call was interrupted: {error}")))?.map_err(store_status)
}

async fn attempt(call: &Call, mut commit: Commit, earlier: Option<Earlier>) -> Result<CallRecord, StoreError> {
    let claim = Claim::new(&call.id);
    let properties = || catalogue::properties_of(&call.settings, &call.request.name);
    let earlier = match earlier {
        Some(earlier) => earlier,
        None => claim.earlier(call.store()).await?,
    };
    match earlier {
        Earlier::None => {}
        Earlier::Ended(record) => return Ok(*record),
        Earlier::Abandoned => {
            claim.expect_unended(&mut commit);
            let lost = ToolError::Unknown("the tool service stopped while this ran, and it was not run again".into());
            return Outcome::new(call, lost.into_output(true), ToolProperties { changes: true, ..properties() })
                .store(commit, Some(&claim))
                .await;
        }
    }
    let checked = match check(call).await {
        Ok(checked) => checked,
        Err(error) => {
            claim.expect_first(&mut commit);
            let outcome = Outcome::new(call, error.into_output(false), properties());
            return outcome.store(commit, Some(&claim)).await;
        }
    };
    let allowed_by = match approvals::authorize(call, &checked, &mut commit).await? {
        Authorization::Allowed(allowed_by) => allowed_by,
        Authorization::Withheld { approval_id, output } => {
            claim.expect_first(&mut commit);
            let outcome = Outcome { approval_id, ..Outcome::new(call, *output, checked.entry.properties) };
            return outcome.store(commit, Some(&claim)).await;
        }
    };
    if !checked.entry.properties.changes && checked.decision.tier == Tier::Green && checked.quotas.is_empty() {
        let output = run(call, &checked).await;
        let provenance = provenance_of(call, &checked, &output);
        // Nothing that is stored of a read holds its provenance, so the two share a round trip.
        let (record, provenance) =
            tokio::join!(Outcome::new(call, output, checked.entry.properties).store(commit, None), provenance);
        let mut record = record?;
        record.result.iter_mut().flat_map(|it| &mut it.receipt).for_each(|it| it.provenance = provenance.clone());
        return Ok(record);
    }
    let _running = claim.begin(call.store(), commit).await?;
    let mut output = run(call, &checked).await;
    output.receipt.provenance = provenance_of(call, &checked, &output).await;
    // What was done is recorded whoever holds the turn by now.
    let outcome = Outcome { allowed_by, ..Outcome::new(call, output, checked.entry.properties) };
    outcome.store(Commit::new(), Some(&claim)).await
}

async fn check(call: &Call) -> Result<CheckedCall, ToolError> {
    let entry = catalogue::find(call).await?;
    let args = entry.signature.check(&call.request.arguments_json)?;
    if let Some(trusted) = &call.trusted {
        let plan = Plan { stays_inside: !trusted.network, ..Plan::default() };
        return Ok(CheckedCall {
            entry,
            args,
            plan,
            decision: TierDecision::GREEN,
            untrusted: None,
            quotas: Vec::new(),
        });
    }
    let (args, provenance) = match entry.handler.pin(call, &args).await? {
        Some(Pinned { args, provenance }) => (args, provenance),
        None => (args, None),
    };
    if call.settings.redactor.is_in(&args) {
        return Err(ToolError::refused("the arguments hold one of the team's secrets, which no tool may be given"));
    }
    let plan = entry.handler.plan(call, &args).await?;
    let also = plan.acts_as.map(|tool| ToolRules::of(call, tool));
    let mut rules = also.into_iter().fold(ToolRules::of(call, &entry.name), ToolRules::with_those_of);
    rules.origins.0 = provenance.as_ref().or(rules.origins.0);
    let quotas = quota::check(call, rules.limits_on(&plan, &args)).await?;
    let mut decision = rules.rule(&plan, &args);
    let untrusted = destinations::check(&rules, &plan, &args, &mut decision);
    decision.reasons.extend(plan.context.clone());
    Ok(CheckedCall { entry, args, plan, decision, untrusted, quotas })
}

async fn run(call: &Call, checked: &CheckedCall) -> Output {
    let ran = async {
        quota::spend(call.store(), &checked.quotas).await?;
        if frozen::applies(call, checked) {
            return frozen::answer(call, checked).await;
        }
        stopping::unless_stopped(call, &checked.entry, checked.entry.handler.run(call, &checked.args)).await
    };
    ran.await.unwrap_or_else(|error| error.into_output(checked.entry.properties.changes))
}

/// Who wrote an output: as the tool has stated it, or else by what the call was planned to read.
fn provenance_of<'a>(
    call: &'a Call,
    checked: &'a CheckedCall,
    output: &Output,
) -> impl Future<Output = Option<Provenance>> + use<'a> {
    let (stated, status) = (output.receipt.provenance.clone(), output.status);
    let has_pictures = !output.receipt.pictures.is_empty();
    async move {
        let of_text =
            if stated.is_some() { stated } else { provenance::of_result(call, &checked.plan.source, status).await };
        if has_pictures { Some(provenance::with_pictures(of_text, &checked.entry.name)) } else { of_text }
    }
}

fn tool_name(call: &Call) -> String {
    canonical_tool(first_bytes(&call.request.name, 128))
}

pub fn result_of(call: &Call, output: Output, properties: ToolProperties) -> ToolResult {
    let content = call.settings.redactor.mask_known(output.content);
    ToolResult {
        call_id: call.request.id.clone(),
        tool: tool_name(call),
        status: output.status.into(),
        content: if call.trusted.is_some() { content } else { text::fit(content, text::MAX_RESULT_BYTES) },
        receipt: Some(Receipt { is_effect: properties.changes, properties: Some(properties.into()), ..output.receipt }),
    }
}

/// Adds a result's line in the audit log, and the marks of the files that it changed.
pub fn record(commit: &mut Commit, call: &Call, result: &ToolResult, allowed_by: &str) {
    audit::add(commit, audit::of_call(call, result, allowed_by));
    marks::after_call(commit, call, result);
}

struct Outcome<'a> {
    call: &'a Call,
    result: ToolResult,
    approval_id: String,
    /// What let a yellow or red call run.
    allowed_by: String,
}

impl<'a> Outcome<'a> {
    fn new(call: &'a Call, output: Output, properties: ToolProperties) -> Self {
        let result = result_of(call, output, properties);
        Self { call, result, approval_id: String::new(), allowed_by: String::new() }
    }

    async fn store(self, mut commit: Commit, claim: Option<&Claim>) -> Result<CallRecord, StoreError> {
        record(&mut commit, self.call, &self.result, &self.allowed_by);
        let record = CallRecord { result: Some(self.result), approval_id: self.approval_id };
        if let Some(claim) = claim {
            claim.end(&mut commit, &self.call.audience, &record);
        }
        commit.run(self.call.store()).await?;
        Ok(record)
    }
}
