//! Whether a checked call runs now, waits for an owner, or is refused.

use guildhall_config::Tier;
use guildhall_proto::common::OpenWork;
use guildhall_proto::tools::{Approval, ApprovalState};
use guildhall_store::tools::approvals::{self, MAX_PENDING, Slot};
use guildhall_store::{Commit, StoreError, lineage_after};
use guildhall_text::Language;

use super::{describe, grants, notice, records, rehearsal, to_model, waits};
use crate::call::{Call, MAX_HOPS};
use crate::checked::CheckedCall;
use crate::output::{Output, ToolError};
use crate::plan::{Subject, TierReason, explain};
use crate::{clock, tiers};

/// An owner could not read more, and a page of approvals must fit in one gRPC message.
const MAX_ARGUMENT_BYTES: usize = 256 * 1024;

pub enum Authorization {
    /// The call may run now. For a yellow or red call, this says what allowed it.
    Allowed(String),
    /// It waits for this approval. With no id, it is refused or only recorded.
    Withheld { approval_id: String, output: Box<Output> },
}

impl Authorization {
    fn answered(output: Output) -> Self {
        Self::Withheld { approval_id: String::new(), output: output.into() }
    }

    fn refused(why: String) -> Self {
        Self::answered(ToolError::Refused(why).into_output(false))
    }
}

/// Adds to `commit` whatever the owners must be told or asked.
pub async fn authorize(call: &Call, checked: &CheckedCall, commit: &mut Commit) -> Result<Authorization, StoreError> {
    let (tier, reason) = (checked.decision.tier, || explain(Language::En, &checked.decision.reasons));
    if checked.entry.properties.changes || tier > Tier::Green {
        let lineage = lineage_after(&call.turn);
        if let Some(why) = call.store().why_stopped(&lineage).await? {
            return Ok(Authorization::refused(format!("the work that asked for it is over. {why}")));
        }
        // This commit begins the effect or opens the approval, so neither can come after the end of the work.
        commit.expect_not_stopped(&lineage);
    }
    if let Some(output) = rehearsal::record(call, checked, commit) {
        return Ok(Authorization::answered(output));
    }
    // In a task, which file a relative path names depends on which files there are.
    let is_other_file = |it: &Subject| matches!(it, Subject::Path(path) if !call.approved_subjects.contains(path));
    if call.approved_tier > Tier::Green && checked.plan.subjects.iter().any(is_other_file) {
        return Ok(Authorization::refused("its path names another file now; make the call again".to_owned()));
    }
    if tier <= call.approved_tier && (call.has_explicit_approval || !checked.is_asked_each_time()) {
        return Ok(Authorization::Allowed(if call.approved_tier == Tier::Green {
            String::new()
        } else {
            call.id.clone()
        }));
    }
    if let Some(grant) = grants::covering(call, checked).await? {
        return Ok(Authorization::Allowed(format!("standing approval {grant}")));
    }
    if call.approved_tier > Tier::Green {
        return Ok(Authorization::refused(format!(
            "the config or the files changed while this call waited, and it now needs a stricter approval ({}). \
             Make the call again to ask for that approval.",
            reason()
        )));
    }
    let is_unattended = call.turn.sender.is_none() && !call.turn.id.is_empty();
    if is_unattended && checked.untrusted.as_ref().is_some_and(|it| it.is_sole_reason) {
        return Ok(Authorization::refused(to_model::unattended(&reason())));
    }
    ask_owners(call, checked, commit).await
}

async fn ask_owners(call: &Call, checked: &CheckedCall, commit: &mut Commit) -> Result<Authorization, StoreError> {
    let (approval, reasons, language) =
        (draft(call, checked), &checked.decision.reasons, call.config().language_for(None));
    if approval.wait_seconds == 0 {
        commit.notify_owners(&notice::running_now(language, &approval, reasons));
        return Ok(Authorization::Allowed("the owners were told".to_owned()));
    }
    let refuse = |why| Ok(Authorization::refused(why));
    let (approval, is_duplicate) = match approvals::slot_for(call.store(), &approval).await? {
        Slot::Duplicate(id) => (approvals::find(call.store(), &id).await?.unwrap_or(Approval { id, ..approval }), true),
        Slot::Full => {
            return refuse(format!("{MAX_PENDING} calls already wait for an owner; try again when some are decided"));
        }
        Slot::Free if approval.arguments_json.len() > MAX_ARGUMENT_BYTES => {
            return refuse(
                "it needs an owner's approval, and such a call has a limit of 256 KiB; send less".to_owned(),
            );
        }
        Slot::Free if call.turn.cause.as_ref().is_some_and(|cause| cause.hops >= MAX_HOPS) => {
            return refuse(format!(
                "this work has gone on for {MAX_HOPS} turns, so it can't wait for another approval"
            ));
        }
        Slot::Free => {
            let OpenWork { asker, asker_is_bot, .. } = guildhall_store::work_of(&call.turn);
            approvals::open(commit, &approval, &OpenWork { asker, asker_is_bot, ..records::work_of(&approval) });
            commit.notify_owners(&notice::request(language, &approval, reasons));
            commit.show_approval_in_chat(&call.turn, &approval.id);
            (approval, false)
        }
    };
    let mut output = Output::pending(to_model::pending(&approval));
    output.receipt.was_already_pending = is_duplicate;
    Ok(Authorization::Withheld { output: output.into(), approval_id: approval.id })
}

fn draft(call: &Call, checked: &CheckedCall) -> Approval {
    let CheckedCall { entry, args, plan, decision, .. } = checked;
    let (now, times) = (clock::now(), &call.config().tools.approvals);
    let is_yellow = decision.tier == Tier::Yellow;
    let approval = Approval {
        id: records::new_id(),
        agent_id: call.turn.agent_id.clone(),
        audience: call.turn.audience.clone(),
        turn_id: call.turn.id.clone(),
        tool: entry.name.clone(),
        arguments_json: args.to_string(),
        tier: tiers::to_proto(decision.tier).into(),
        reason: explain(Language::En, &decision.reasons),
        state: ApprovalState::Pending.into(),
        create_time: Some(clock::timestamp(now)),
        due_time: Some(clock::after(now, times.expire_seconds)),
        wait_seconds: if is_yellow { times.yellow_wait_seconds } else { times.expire_seconds },
        title: describe::title_of(checked),
        task_covers_tool: plan.subjects.iter().all(|subject| matches!(subject, Subject::Path(_))),
        lineage: Some(lineage_after(&call.turn)),
        subjects: grants::subjects(plan, args),
        once_only: checked.is_asked_each_time(),
        provenance: call.request.provenance.clone(),
        host: if let [Subject::Host(host)] = plan.subjects.as_slice() { host.clone() } else { String::new() },
        task_id: call.task_id().to_owned(),
        resumes_turn: call.resumes_turn,
        files_agent_id: call.host().map(|host| host.id.clone()).unwrap_or_default(),
        ..Approval::default()
    };
    if is_yellow && !call.config().can_tell_an_owner() {
        return waits::as_red(approval, times.expire_seconds, TierReason::NoOwnerInChat);
    }
    approval
}
