//! Ending a task, and telling whoever waits for it.

use guildhall_domain::JobId;
use guildhall_proto::common::{Cause, CauseKind, Decided, Lineage, Outbound, Turn};
use guildhall_proto::scorer::Difference;
use guildhall_proto::tools::AuditEvent;
use guildhall_proto::workflow::TaskState;
use guildhall_store::lineage_after;
use guildhall_text::{say, truncate};

use super::step::{Next, Step};
use super::{records, summary};
use crate::destination::notify_owners;

/// Ends the task as unverified, with no further try.
pub fn give_up(step: &mut Step, code: &str, message: String) -> Next {
    step.attempt().differences.push(Difference { code: code.to_owned(), subject: String::new(), message });
    end(step, TaskState::Unverified)
}

/// `why` is the sentence that the stop mark holds.
pub fn cancel(step: &mut Step, why: &str) -> Next {
    let message = format!("{why} The work is not finished, and its changes so far have not been undone.");
    step.attempt().differences.push(Difference { code: "cancelled".to_owned(), subject: String::new(), message });
    end(step, TaskState::Cancelled)
}

pub fn end(step: &mut Step, verdict: TaskState) -> Next {
    step.enter(verdict);
    step.task.missing.clear();
    step.commit.audit(&AuditEvent {
        kind: "task".to_owned(),
        actor: "system".to_owned(),
        agent_id: step.doer.to_string(),
        audience: step.audience.to_string(),
        turn_id: step.parent.id.clone(),
        action: "verdict".to_owned(),
        outcome: records::state_name(&step.task),
        detail: format!("{}: {}", step.task.id, truncate(&step.hand_off.goal, 200)),
        create_time: None,
    });
    let decided = if verdict == TaskState::Cancelled { Decided::Cancelled } else { Decided::Finished };
    step.commit.settle_buttons(&step.parent, &step.task.id, decided);
    return_verdict(step);
    Next::AfterTurn
}

/// Wakes the run that the task is a step of, or posts the reply that it held, or gives its delegator a turn.
fn return_verdict(step: &mut Step) {
    let (id, config) = (format!("{}:verdict", step.job()), step.snapshot.config());
    if !step.task.run_id.is_empty() {
        step.commit.wake_job(&JobId::Run(step.task.run_id.as_str().into()));
        return;
    }
    if let Some(JobId::Run(run)) = JobId::parse(&step.parent.message_id)
        && step.task.state() != TaskState::Verified
    {
        // A step answers in JSON, so no reply can carry the verdict. The notice quotes nothing from the run.
        let text = say!(config.language_for(None), "task-unverified-in-run", run = run.as_str(), task = step.task.id);
        notify_owners(&mut step.commit, &format!("{id}:notice"), &text);
    }
    let language = config.language_for(step.parent.sender.as_ref());
    let verdicts = summary::verdicts(&step.task, language);
    if step.task.holds_reply {
        let is_cancelled = step.task.state() == TaskState::Cancelled;
        if !is_cancelled {
            let post = Outbound {
                id,
                address: step.parent.reply_address.clone(),
                text: summary::released_reply(&step.task, language),
                agent_id: step.parent.agent_id.clone(),
                turn_id: step.parent.id.clone(),
                ..Outbound::default()
            };
            step.commit.answer_with(&post, step.parent.chat_session_id().filter(|_| step.parent.is_shown_in_chat()));
        }
        if is_cancelled || step.parent.reply_address.is_none() {
            for verdict in &verdicts {
                step.commit.keep_untold_verdict(&step.parent, verdict);
            }
        }
    } else if !step.parent.id.is_empty() {
        let turn = Turn {
            id,
            text: summary::summary(&step.task),
            sender_is_owner: false,
            lineage: Some(verdict_lineage(step)),
            create_time: Some(guildhall_proto::now()),
            cause: Some(Cause { from_agent_id: step.doer.to_string(), verdicts, ..step.cause(CauseKind::Return) }),
            ..step.parent.clone()
        };
        step.commit.queue_turn(&turn);
    }
}

/// The delegator of a cancelled task must not start it again. So the verdict's turn is stopped too, and only adds the
/// verdict to the transcript. A delegator that has a task or a step of its own to finish is not stopped.
fn verdict_lineage(step: &Step) -> Lineage {
    match step.task.state() {
        TaskState::Cancelled if step.parent.job().is_none() => step.lineage(),
        _ => lineage_after(&step.parent),
    }
}
