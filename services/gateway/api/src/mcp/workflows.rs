//! `list_workflows`, `run_workflow` and `get_workflow_run`. A run may read anybody's data, so they are the operator's.

use std::time::Duration;

use guildhall_proto::workflow::{
    GetArtifactRequest, GetRunRequest, GivenInputs, ListWorkflowsRequest, Run, RunMode, RunState,
    TriggerWorkflowRequest, Workflow,
};
use guildhall_store::metrics::label;
use guildhall_text::truncate;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};
use tokio::time::{Instant, sleep};
use tonic::Status;

use super::Handler;
use super::tool::{Output, Tool, text, wait};

const POLL: Duration = Duration::from_millis(200);
const OUTPUT_CHARS: usize = 30_000;

pub(super) struct List;

#[derive(Deserialize, JsonSchema)]
pub(super) struct NoArgs {}

impl Tool for List {
    type Args = NoArgs;
    const NAME: &str = "list_workflows";
    const TITLE: &str = "List the workflows";
    const DESCRIPTION: &str = "List the team's workflows, with what each is for and the inputs that it takes.";

    fn is_offered(handler: &Handler) -> bool {
        handler.speaker.is_operator
    }

    async fn run(handler: &Handler, _: NoArgs) -> Output {
        let all = handler.mcp.clients.workflow().list_workflows(ListWorkflowsRequest {}).await?.into_inner().workflows;
        let listed: Vec<String> = all.iter().filter(|workflow| !workflow.retired).map(described).collect();
        text(if listed.is_empty() { "This team has no workflow.".to_owned() } else { listed.join("\n\n") })
    }
}

fn described(workflow: &Workflow) -> String {
    let state = if workflow.live_version.is_empty() { "not live yet" } else { "live" };
    let mut lines = vec![format!("{} ({state})", workflow.name), workflow.description.clone()];
    lines.push(match workflow.input_schema_json.as_str() {
        "" => "It takes no inputs.".to_owned(),
        schema => format!("The JSON Schema of its inputs: {schema}"),
    });
    lines.extend((!workflow.problem.is_empty()).then(|| format!("Its file is refused: {}", workflow.problem)));
    lines.retain(|line| !line.is_empty());
    lines.join("\n")
}

pub(super) struct Start;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct StartArgs {
    /// The workflow, as list_workflows names it
    name: String,
    /// Values that fit the schema that list_workflows shows
    inputs: Option<Map<String, Value>>,
    /// How long to wait for the output, at most 50. Default: 50
    wait_seconds: Option<u64>,
}

impl Tool for Start {
    type Args = StartArgs;
    const NAME: &str = "run_workflow";
    const TITLE: &str = "Run a workflow";
    const DESCRIPTION: &str = "Start one of the team's workflows, and get its output. A live workflow also posts the \
        output where its file says, and each call starts a new run. If it is still running when the wait ends, follow \
        it with get_workflow_run.";
    const IS_READ_ONLY: bool = false;

    fn is_offered(handler: &Handler) -> bool {
        handler.speaker.is_operator
    }

    async fn run(handler: &Handler, args: StartArgs) -> Output {
        let request = TriggerWorkflowRequest {
            name: args.name,
            request_id: uuid::Uuid::new_v4().to_string(),
            inputs: Some(GivenInputs { json: Value::from(args.inputs.unwrap_or_default()).to_string(), pairs: vec![] }),
            started_by: handler.speaker.person().into(),
        };
        // The live version's run comes first. A shadow version's beside it is for the gate, and not for the caller.
        let runs = handler.mcp.clients.workflow().trigger_workflow(request).await?.into_inner().runs;
        let run =
            runs.first().ok_or_else(|| Status::failed_precondition("that workflow has no version that can run"))?;
        // The run has begun, and an error without its id would lead the caller to start another.
        let with_id = |status: Status| Status::new(status.code(), format!("Run {}: {}", run.id, status.message()));
        follow(handler, &run.id, args.wait_seconds).await.map_err(with_id)
    }
}

pub(super) struct GetRun;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct GetArgs {
    /// The id that run_workflow gave
    run_id: String,
    /// How long to wait while it is still running, at most 50. Default: 50
    wait_seconds: Option<u64>,
}

impl Tool for GetRun {
    type Args = GetArgs;
    const NAME: &str = "get_workflow_run";
    const TITLE: &str = "Follow a workflow's run";
    const DESCRIPTION: &str = "Get the output of a workflow's run, or how far it is, waiting if it is still running.";

    fn is_offered(handler: &Handler) -> bool {
        handler.speaker.is_operator
    }

    async fn run(handler: &Handler, args: GetArgs) -> Output {
        follow(handler, &args.run_id, args.wait_seconds).await
    }
}

async fn follow(handler: &Handler, id: &str, wait_seconds: Option<u64>) -> Output {
    let (mut workflows, deadline) = (handler.mcp.clients.workflow(), Instant::now() + wait(wait_seconds));
    let run = loop {
        let run = workflows.get_run(GetRunRequest { id: id.to_owned() }).await?.into_inner().run.unwrap_or_default();
        if run.state() != RunState::Running || Instant::now() >= deadline {
            break run;
        }
        sleep(POLL).await;
    };
    match run.state() {
        RunState::Succeeded | RunState::Delivering => {}
        RunState::Failed => return Err(Status::aborted(format!("it failed: {}. {}", run.failure, steps(&run)))),
        _ => return text(format!("Run {id} is still running. {} Call get_workflow_run for its output.", steps(&run))),
    }
    let who_gets_it = match run.mode() {
        RunMode::Live => "Its output also goes where the workflow's file says.",
        RunMode::Shadow => "The workflow is not live yet, so its output goes to the owner alone.",
        _ => "It was a test, so its output goes to nobody else.",
    };
    let mut parts = vec![format!("Run {id} has finished. {who_gets_it}")];
    parts.extend(run.gaps.iter().map(|gap| format!("The source {} could not be read: {}", gap.source, gap.reason)));
    if let Some(name) = [run.text_artifact, run.output_artifact].into_iter().find(|name| !name.is_empty()) {
        let json = workflows.get_artifact(GetArtifactRequest { run_id: run.id, name }).await?.into_inner().json;
        let output: String = serde_json::from_str(&json).unwrap_or(json);
        parts.push(format!("The output:\n{}", truncate(&output, OUTPUT_CHARS)));
    }
    text(parts.join("\n\n"))
}

fn steps(run: &Run) -> String {
    let steps = run.steps.iter().map(|step| match step.pending_calls {
        0 => format!("{} {}", step.id, label(step.state().as_str_name())),
        _ => format!("{} waits for a person or another agent", step.id),
    });
    format!("Its steps: {}.", steps.collect::<Vec<_>>().join(", "))
}
