//! In a test or shadow run, and in all that follows from one, an outward effect is recorded and not made.

use guildhall_config::Tier;
use guildhall_proto::common::{Receipt, RehearsedCall};
use guildhall_store::Commit;

use super::describe;
use crate::call::Call;
use crate::checked::CheckedCall;
use crate::text;
use crate::tool::Output;

const MAX_ARGUMENT_BYTES: usize = 30_000;
const RECORDED: &str = "Recorded, and not done: this is a test run, in which nothing reaches outside. \
    Do not try it another way. Go on as if it had succeeded.";

/// Adds the record to `commit`, and returns what the model is told, if this call is not to be made.
pub fn record(call: &Call, checked: &CheckedCall, commit: &mut Commit) -> Option<Output> {
    let run_id = &call.turn.lineage.as_ref()?.rehearsed_run_id;
    if run_id.is_empty() || !checked.entry.properties.changes || checked.plan.stays_inside {
        return None;
    }
    let rehearsed = RehearsedCall {
        agent_id: call.turn.agent_id.clone(),
        tool: checked.entry.name.clone(),
        title: describe::title_of(checked),
        arguments: text::fit(describe::full_text(&checked.args), MAX_ARGUMENT_BYTES),
        needs_approval: checked.decision.tier > Tier::Green,
    };
    commit.record_rehearsed(&run_id.into(), &rehearsed, call.config().run_retention());
    Some(Output { receipt: Receipt { rehearsed: true, ..Receipt::default() }, ..Output::text(RECORDED) })
}
