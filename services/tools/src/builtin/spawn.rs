//! `sessions_spawn`: every sub-agent is a task.

use guildhall_config::{Agent, Config};
use guildhall_proto::common::Receipt;
use guildhall_proto::workflow::task_service_client::TaskServiceClient;
use guildhall_proto::workflow::{GateClass, HandOff, SpawnTaskRequest};
use guildhall_rpc::Role;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::call::Call;
use crate::tool::{Output, Plan, Subject, Tool, ToolError};

/// OpenClaw's name for an agent of our own, as opposed to a harness.
const OWN_RUNTIME: &str = "subagent";

pub struct Spawn;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Args {
    /// The goal
    task: String,
    /// What it must know: it sees nothing of this conversation
    context: Option<String>,
    /// Files, folders or * patterns that must change
    must_change: Option<Vec<String>>,
    must_not_touch: Option<Vec<String>>,
    /// Commands that must exit with 0 afterwards
    checks: Option<Vec<String>>,
    /// Its folder, where its tools, paths and checks start
    cwd: Option<String>,
    /// simple: a verifier reviews it; standard: a second reviewer too; major: a plan first too
    gate: Option<Gate>,
    /// Default: you
    agent_id: Option<String>,
    /// A coding harness to do it, in a worktree of the repository `cwd`
    runtime: Option<String>,
    label: Option<String>,
    model: Option<String>,
    run_timeout_seconds: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Gate {
    Simple,
    Standard,
    Major,
}

impl Tool for Spawn {
    type Args = Args;
    const NAME: &str = "sessions_spawn";
    const DESCRIPTION: &str = "Hand a task to a sub-agent. Its report is checked against the real files, and the verdict comes in a later turn.";
    const ALIASES: &[(&str, &str)] =
        &[("goal", "task"), ("taskName", "label"), ("harness", "runtime"), ("class", "gate")];
    const IGNORED: &[&str] = &["thinking", "thread", "mode", "cleanup", "lightContext"];

    fn note(config: &Config, agent: &Agent) -> String {
        let may_spawn = |id: &String| config.may_spawn(agent, id);
        let agents: Vec<&str> =
            config.agents.list.iter().map(|it| &it.id).filter(|id| may_spawn(id)).map(String::as_str).collect();
        let harnesses = config.tasks.harnesses.iter().filter(|(_, harness)| harness.agents.iter().any(may_spawn));
        let harnesses: Vec<&str> = harnesses.map(|(name, _)| name.as_str()).collect();
        let harnesses =
            if harnesses.is_empty() { String::new() } else { format!(" Harnesses: {}.", harnesses.join(", ")) };
        format!(" Agents: {}.{harnesses}", agents.join(", "))
    }

    async fn plan(call: &Call, args: &Args) -> Result<Plan, ToolError> {
        let agent = Subject::Recipient(args.agent_id.clone().unwrap_or_else(|| call.turn.agent_id.clone()));
        let has_network = args.runtime.as_ref().is_some_and(|name| call.config().harness_has_network(name));
        Ok(Plan { stays_inside: !has_network, ..Plan::on(agent) })
    }

    async fn run(call: &Call, args: Args) -> Result<Output, ToolError> {
        let gate = match args.gate {
            None => GateClass::Unspecified,
            Some(Gate::Simple) => GateClass::Simple,
            Some(Gate::Standard) => GateClass::Standard,
            Some(Gate::Major) => GateClass::Major,
        };
        let hand_off = HandOff {
            goal: args.task,
            context: args.context.unwrap_or_default(),
            must_change: args.must_change.unwrap_or_default(),
            must_not_touch: args.must_not_touch.unwrap_or_default(),
            checks: args.checks.unwrap_or_default(),
            cwd: args.cwd.unwrap_or_default(),
            gate: gate.into(),
            label: args.label.unwrap_or_default(),
            agent_id: args.agent_id.unwrap_or_default(),
            model: args.model.unwrap_or_default(),
            harness: args.runtime.filter(|runtime| runtime != OWN_RUNTIME).unwrap_or_default(),
            timeout_seconds: args.run_timeout_seconds.unwrap_or_default(),
        };
        let request =
            SpawnTaskRequest { request_id: call.id.clone(), parent: Some(call.turn.clone()), hand_off: Some(hand_off) };
        let spawned = TaskServiceClient::new(call.clients().channel(Role::Workflow)).spawn_task(request).await?;
        let id = spawned.into_inner().task.unwrap_or_default().id;
        let started = Output::pending(format!(
            "Task {id} has started. It is not done: end your turn, and its verdict will start another."
        ));
        Ok(Output { receipt: Receipt { started_task_id: id, ..Receipt::default() }, ..started })
    }
}
