//! Yellow and red calls. A call is stored and its turn ends; a decision, or time, then runs it once or refuses it.
//!
//! Only two things decide: the operator's token, and a chat command that the router found to be an owner's.

mod cancel;
mod commands;
mod decide;
pub mod describe;
mod grants;
mod notice;
mod records;
mod resume;
mod service;
mod waits;
mod wording;

use std::sync::Arc;

use guildhall_config::Tier;
use guildhall_proto::tools::{Approval, ApprovalState};
use guildhall_store::{Commit, Queue, SWEEPS, StoreError, Worker, lineage_after};
use tokio_util::sync::CancellationToken;

pub use self::cancel::Withdraw;
pub use self::describe::visible;
pub use self::records::load;
pub use self::service::Approvals;
use crate::call::Call;
use crate::pipeline::Vetted;
use crate::tiers::{self, Subject};
use crate::tool::{Output, ToolError};
use crate::toolbox::Toolbox;
use crate::{clock, rehearsal};

/// Ids of approvals that have been decided: a lane for each.
const DECIDED: Queue = Queue::named("decided");
/// For one agent and audience, so that a stranger can't bury the owners in requests.
const MAX_PENDING: usize = 20;
/// More than an owner could read, and a page of them must fit in one message.
const MAX_ARGUMENT_BYTES: usize = 256 * 1024;
/// Turns in one chain, after which no call may start another.
const MAX_HOPS: u32 = 64;
const JOBS_AT_ONCE: usize = 64;

pub enum Leave {
    /// The call may run now. For a yellow or red one, this says what let it.
    Given(String),
    /// It waits for this approval or, with no id, is refused or only recorded.
    Withheld { approval_id: String, output: Box<Output> },
}

/// Adds to `commit` whatever the owners must be told or asked.
pub async fn seek_leave(call: &Call, vetted: &Vetted, commit: &mut Commit) -> Result<Leave, StoreError> {
    let tier = vetted.ruling.tier;
    let withhold = |output| Ok(Leave::Withheld { approval_id: String::new(), output: Box::new(output) });
    let refuse = |why: String| withhold(ToolError::Refused(why).into_output(false));
    if vetted.entry.properties.changes || tier > Tier::Green {
        let lineage = lineage_after(&call.turn);
        if let Some(why) = call.store().why_stopped(&lineage).await? {
            return refuse(format!("the work that asked for it is over. {why}"));
        }
        // This commit begins the effect or opens the approval, so neither can come after the end of the work.
        commit.expect_not_stopped(&lineage);
    }
    if let Some(output) = rehearsal::record(call, vetted, commit) {
        return withhold(output);
    }
    if tier <= call.cleared && (call.shown_as_grave || !vetted.is_asked_each_time()) {
        return Ok(Leave::Given(if call.cleared == Tier::Green { String::new() } else { call.id.clone() }));
    }
    if let Some(grant) = grants::covering(call, vetted).await? {
        return Ok(Leave::Given(format!("standing approval {grant}")));
    }
    if call.cleared > Tier::Green {
        return refuse(format!(
            "while it waited it came to need more ({}); call it again to ask",
            vetted.ruling.reason
        ));
    }
    let is_unattended = call.turn.sender.is_none() && !call.turn.id.is_empty();
    if is_unattended && vetted.doubt.as_ref().is_some_and(|doubt| doubt.is_sole_reason) {
        return refuse(wording::unattended(&vetted.ruling.reason));
    }
    let approval = draft(call, vetted);
    if approval.wait_seconds == 0 {
        commit.notify_owners(&notice::running_now(&approval));
        return Ok(Leave::Given("the owners were told".to_owned()));
    }
    let pending = records::pending_beside(call.store(), &approval).await?;
    let same = pending.get(&records::sameness(&approval));
    let approval = match same {
        Some(id) => records::find(call.store(), id).await?.unwrap_or(Approval { id: id.clone(), ..approval }),
        None if pending.len() >= MAX_PENDING => {
            return refuse(format!("{MAX_PENDING} calls already wait for an owner"));
        }
        None if approval.arguments_json.len() > MAX_ARGUMENT_BYTES => {
            return refuse("it needs an owner's leave, and is over the limit of 256 KiB for that".to_owned());
        }
        None if call.turn.cause.as_ref().is_some_and(|cause| cause.hops >= MAX_HOPS) => {
            return refuse(format!("this work has gone on for {MAX_HOPS} turns, and may not wait again"));
        }
        None => {
            records::open(commit, &approval, &call.turn);
            commit.notify_owners(&notice::request(&approval));
            approval
        }
    };
    let mut output = Output::pending(wording::pending(&approval));
    output.receipt.was_already_pending = same.is_some();
    Ok(Leave::Withheld { output: Box::new(output), approval_id: approval.id })
}

fn draft(call: &Call, vetted: &Vetted) -> Approval {
    let Vetted { entry, args, plan, ruling, .. } = vetted;
    let (now, times) = (clock::now(), &call.config().tools.approvals);
    let is_yellow = ruling.tier == Tier::Yellow;
    let approval = Approval {
        id: records::new_id(),
        agent_id: call.turn.agent_id.clone(),
        audience: call.turn.audience.clone(),
        turn_id: call.turn.id.clone(),
        tool: entry.name.clone(),
        arguments_json: args.to_string(),
        tier: tiers::to_proto(ruling.tier).into(),
        reason: ruling.reason.clone(),
        state: ApprovalState::Pending.into(),
        create_time: Some(clock::timestamp(now)),
        due_time: Some(clock::after(now, times.expire_seconds)),
        wait_seconds: if is_yellow { times.yellow_wait_seconds } else { times.expire_seconds },
        title: describe::title_of(vetted),
        task_covers_tool: plan.subjects.iter().all(|subject| matches!(subject, Subject::Path(_))),
        lineage: Some(lineage_after(&call.turn)),
        subjects: grants::subjects(plan, args),
        once_only: vetted.is_asked_each_time(),
        provenance: call.request.provenance.clone(),
        host: if let [Subject::Host(host)] = plan.subjects.as_slice() { host.clone() } else { String::new() },
        task_id: call.task_id().to_owned(),
        resumes_turn: call.resumes_turn,
        files_agent_id: call.host().map(|host| host.id.clone()).unwrap_or_default(),
        ..Approval::default()
    };
    if is_yellow && !call.config().can_tell_an_owner() {
        return waits::as_red(approval, times.expire_seconds, "no owner can be told in chat");
    }
    approval
}

/// Takes owners' commands, ends the waits that are due or stopped, and carries out decisions.
pub async fn run(toolbox: &Arc<Toolbox>, stop: &CancellationToken) {
    let (store, all) = (&toolbox.store, || vec![Queue::ALL.to_owned()]);
    let (for_commands, for_decisions, for_sweeps) = (toolbox.clone(), toolbox.clone(), toolbox.clone());
    let sweep = move |job| cancel::sweep(for_sweeps.clone(), job);
    let obey = move |job| commands::obey(for_commands.clone(), job);
    let carry_out = move |job| resume::carry_out(for_decisions.clone(), job);
    tokio::join!(
        Worker::new(store.clone(), Queue::TOOLS, JOBS_AT_ONCE, all, obey).run(stop.clone()),
        Worker::new(store.clone(), DECIDED, JOBS_AT_ONCE, all, carry_out).run(stop.clone()),
        Worker::new(store.clone(), SWEEPS, JOBS_AT_ONCE, all, sweep).run(stop.clone()),
        stop.run_until_cancelled(waits::keep_time(toolbox)),
    );
}
