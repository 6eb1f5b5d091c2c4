//! `workflow`: starting the team's workflows. A run's output goes where its file says, and never to the caller.

use guildhall_domain::{JobId, Speaker};
use guildhall_policy::tier_of;
use guildhall_proto::workflow::{
    GetRunRequest, GivenInputs, ListWorkflowsRequest, Run, TriggerWorkflowRequest, Workflow,
};
use guildhall_store::metrics::label;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use crate::call::Call;
use crate::provenance::Origins;
use crate::tool::{Output, Plan, Tool, ToolError};

pub struct Workflows;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Args {
    action: Action,
    /// For run: the workflow
    name: Option<String>,
    /// For run: values that meet the inputSchema that list shows
    inputs: Option<Map<String, Value>>,
    /// For status
    run_id: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Action {
    List,
    Run,
    Status,
}

impl Tool for Workflows {
    type Args = Args;
    const NAME: &str = "workflow";
    const DESCRIPTION: &str = "List the team's workflows, start one, or see how a run stands. A run posts its own result; do not wait for it.";

    async fn plan(call: &Call, args: &Args) -> Result<Plan, ToolError> {
        if args.action != Action::Run {
            return Ok(Plan::harmless().inside());
        }
        let mut jobs = call.turn.lineage.iter().flat_map(|lineage| &lineage.jobs);
        if jobs.any(|job| matches!(JobId::parse(job), Some(JobId::Run(_)))) {
            return Err(ToolError::refused(
                "a workflow's step can't start a workflow, since that could go on for ever",
            ));
        }
        let is_plainly_asked = call.turn.sender_is_owner && Origins::of(call).exposed_by().is_none();
        let has_own_tier = tier_of(call.config(), call.agent(), Self::NAME).1.is_some();
        Ok(if is_plainly_asked && !has_own_tier { Plan::harmless() } else { Plan::default() })
    }

    async fn run(call: &Call, args: Args) -> Result<Output, ToolError> {
        let mut workflows = call.clients().workflow();
        let answer: Value = match args.action {
            Action::List => {
                let all = workflows.list_workflows(ListWorkflowsRequest {}).await?.into_inner().workflows;
                all.iter().filter(|workflow| !workflow.retired).map(described).collect()
            }
            Action::Run => {
                let json = Value::from(args.inputs.unwrap_or_default()).to_string();
                let request = TriggerWorkflowRequest {
                    name: args.name.ok_or_else(|| ToolError::refused("give the workflow's name"))?,
                    request_id: call.id.clone(),
                    inputs: Some(GivenInputs { json, pairs: Vec::new() }),
                    started_by: Speaker::Agent(call.agent_id()).to_string(),
                };
                workflows.trigger_workflow(request).await?.into_inner().runs.iter().map(standing).collect()
            }
            Action::Status => {
                let id = args.run_id.ok_or_else(|| ToolError::refused("give the runId"))?;
                standing(&workflows.get_run(GetRunRequest { id }).await?.into_inner().run.unwrap_or_default())
            }
        };
        Ok(Output::text(answer.to_string()))
    }
}

fn described(workflow: &Workflow) -> Value {
    let schema: Value = serde_json::from_str(&workflow.input_schema_json).unwrap_or_default();
    json!({"name": workflow.name, "description": workflow.description, "inputSchema": schema})
}

/// Without the reason for a failure, which may quote what another audience's run has read.
fn standing(run: &Run) -> Value {
    json!({"runId": run.id, "mode": label(run.mode().as_str_name()), "state": label(run.state().as_str_name())})
}
