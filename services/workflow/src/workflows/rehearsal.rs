//! A test or shadow run makes no outward effect. The tool service records them, for every turn of the run's lineage.

use guildhall_domain::RunId;
use guildhall_proto::common::RehearsedCall;
use guildhall_proto::workflow::RunMode;
use guildhall_text::{Language, say, truncate};
use serde_json::json;

use super::execution::{Execution, Unit};
use super::file::File;

const MAX_LISTED: usize = 10;
const NOT_RUN: &str = "not run, since its harness has the network and this run is not live";

/// Skips a harness that has the network, since its outward effects can't be stopped. It says whether it did.
///
/// The step is recorded, and gets an empty result.
pub fn skip_harness(execution: &mut Execution, file: &File, unit: Unit, goal: &str) -> bool {
    let (step, config) = (&file.steps[unit.step], execution.snapshot.config());
    let harness = step.task.as_ref().map_or("", |task| &task.harness);
    if execution.run.mode() == RunMode::Live || !config.harness_has_network(harness) {
        return false;
    }
    let call = RehearsedCall {
        agent_id: step.agent.clone().unwrap_or_default(),
        tool: "exec".to_owned(),
        title: format!("run the harness `{harness}`"),
        arguments: truncate(goal, 8000),
        needs_approval: false,
    };
    execution.commit.record_rehearsed(&execution.id, &call, config.run_retention());
    let artifact = json!({"task": "", "summary": NOT_RUN, "changed": [], "diff": "", "branch": ""});
    execution.finish(unit, artifact, NOT_RUN);
    true
}

/// The same for a script that writes to the network. Its artifact is the step's `otherwise`.
pub fn skip_effect(execution: &mut Execution, file: &File, unit: Unit) -> bool {
    let step = &file.steps[unit.step];
    if execution.run.mode() == RunMode::Live || !step.is_effect() {
        return false;
    }
    let call = RehearsedCall {
        agent_id: execution.run.workflow.clone(),
        tool: "script".to_owned(),
        title: format!("run the script of the step `{}`", execution.state(unit).id),
        // The command itself may hold the value of a variable.
        arguments: String::new(),
        needs_approval: false,
    };
    execution.commit.record_rehearsed(&execution.id, &call, execution.snapshot.config().run_retention());
    execution.finish(
        unit,
        step.otherwise.clone().unwrap_or_default(),
        "not run, since it writes to the network and this run is not live",
    );
    true
}

/// What the owners read under a shadow run's output.
pub fn summary(run_id: &RunId, calls: &[RehearsedCall], language: Language) -> String {
    if calls.is_empty() {
        return String::new();
    }
    let line = |call: &RehearsedCall| say!(language, "shadow-skipped-call", agent = call.agent_id, action = call.title);
    let listed: String = calls.iter().take(MAX_LISTED).map(|call| format!("\n- {}", line(call))).collect();
    format!("\n\n{}{listed}", say!(language, "shadow-skipped-calls", run = run_id.as_str()))
}
