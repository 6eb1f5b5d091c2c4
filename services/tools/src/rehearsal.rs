//! In a test or shadow run, and in all that follows from one, an outward effect is recorded and not made.

use guildhall_config::Tier;
use guildhall_proto::common::{Receipt, RehearsedCall};
use guildhall_store::{Commit, WITHDRAW_TOOL};

use crate::approvals::describe;
use crate::builtin::has_network;
use crate::call::Call;
use crate::pipeline::Vetted;
use crate::text;
use crate::tool::Output;

const MAX_ARGUMENT_BYTES: usize = 30_000;
const RECORDED: &str = "Recorded, and not done: this is a test run, in which nothing reaches outside. \
    Do not try it another way. Go on as if it had succeeded.";

/// Adds the record to `commit`, and returns what the model is told, if this call is not to be made.
pub fn record(call: &Call, vetted: &Vetted, commit: &mut Commit) -> Option<Output> {
    let run_id = &call.turn.lineage.as_ref()?.rehearsed_run_id;
    if run_id.is_empty() || !is_outward(call, vetted) {
        return None;
    }
    let rehearsed = RehearsedCall {
        agent_id: call.turn.agent_id.clone(),
        tool: vetted.entry.name.clone(),
        title: describe::title_of(vetted),
        arguments: text::fit(describe::full_text(&vetted.args), MAX_ARGUMENT_BYTES),
        needs_approval: vetted.ruling.tier > Tier::Green,
    };
    commit.record_rehearsed(run_id, &rehearsed, call.config().run_retention());
    Some(Output { receipt: Receipt { rehearsed: true, ..Receipt::default() }, ..Output::text(RECORDED) })
}

/// An effect counts as outward unless it is known to stay among the team's own files and agents.
fn is_outward(call: &Call, Vetted { entry, args, plan, .. }: &Vetted) -> bool {
    match entry.name.as_str() {
        "write" | "edit" | "apply_patch" | "sessions_send" | WITHDRAW_TOOL => false,
        "memory_write" => args["layer"] == "group",
        "gateway" => args["action"] == "config.patch",
        "exec" => has_network(call),
        "sessions_spawn" => args["runtime"].as_str().is_some_and(|name| call.config().harness_has_network(name)),
        _ => entry.properties.changes && !plan.only_reads,
    }
}
