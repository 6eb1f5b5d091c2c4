//! `/stop`. The router carries it out in the commit that accepts it, so it waits behind no turn, tool or queue.

mod active_work;
mod selection;

use guildhall_domain::{JobId, SessionId, TaskId};
use guildhall_proto::common::{Event, Outbound, Turn, TurnResult, TurnStatus, WorkKind};
use guildhall_store::{Commit, Store, StoreError};
use guildhall_text::say;

pub(super) use self::active_work::busy_agents;
use self::selection::{Requester, Selection};
use crate::Rules;
use crate::decide::audience;

const TASK_ID_LENGTH: usize = 16;

/// `turns` has one turn for each agent that the command addresses. Only the first of them posts the answer.
pub(super) async fn carry_out(
    store: &Store,
    rules: &Rules,
    commit: &mut Commit,
    event: &Event,
    turns: &[Turn],
) -> Result<(), StoreError> {
    let Some(first) = turns.first() else { return Ok(()) };
    let requester = Requester {
        person: event.person(),
        is_owner: first.sender_is_owner,
        audience: audience(rules.config(), event),
        language: rules.config().language_for(event.sender.as_ref()),
    };
    let mut text = match first.text.as_str() {
        id if id.len() == TASK_ID_LENGTH && id.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
            cancel_task(store, commit, &requester, &id.to_lowercase().into()).await?
        }
        _ if names_nobody(event) => stop(store, commit, &requester, &active_work::room_sessions(rules, event)).await?,
        _ => stop(store, commit, &requester, turns).await?,
    };
    for turn in turns {
        let text = std::mem::take(&mut text);
        let status = if text.is_empty() { TurnStatus::Silent } else { TurnStatus::Answered };
        let end_time = Some(guildhall_proto::now());
        let mut result = TurnResult { status: status.into(), text, end_time, ..TurnResult::default() };
        if turn.reply_address.is_some() && !result.text.is_empty() {
            result.delivery_id = format!("{}/reply", turn.id);
            commit.queue_outbound(&Outbound {
                id: result.delivery_id.clone(),
                address: turn.reply_address.clone(),
                text: result.text.clone(),
                agent_id: turn.agent_id.clone(),
                turn_id: turn.id.clone(),
                ..Outbound::default()
            });
        }
        commit.answer_turn(turn, &result);
    }
    Ok(())
}

/// In a room, such a `/stop` is for every agent.
fn names_nobody(event: &Event) -> bool {
    let is_addressed = !event.mentions.is_empty() || !event.reply_to.is_empty();
    !event.is_direct() && !is_addressed && event.text.trim_start().starts_with('/')
}

async fn stop(
    store: &Store,
    commit: &mut Commit,
    requester: &Requester,
    sessions: &[Turn],
) -> Result<String, StoreError> {
    let session_ids: Vec<SessionId> = sessions.iter().map(Turn::session_id).collect();
    let found = active_work::work_following(store, &requester.audience, sessions).await?;
    let selection = Selection::new(requester, &found);
    for ancestor in selection.ancestors_in(&session_ids) {
        commit.stop_turn(&ancestor.turn_id.as_str().into(), &say!(requester.language, "stopped-by-command"));
    }
    for session_id in selection.sessions_to_sweep(&session_ids) {
        commit.sweep(session_id);
    }
    Ok(selection.summary(requester.language))
}

/// `/stop ID`, which is what a task's button sends.
async fn cancel_task(
    store: &Store,
    commit: &mut Commit,
    requester: &Requester,
    task_id: &TaskId,
) -> Result<String, StoreError> {
    let (job, id, language) = (JobId::Task(task_id.clone()), task_id.as_str(), requester.language);
    let found = active_work::described(store, store.open_work(&job.to_string()).await?).await?;
    let task = found.iter().map(|it| &it.work).find(|work| work.kind() == WorkKind::Task && work.id == id);
    let Some(task) = task.filter(|task| requester.is_owner || requester.shares_audience(task)) else {
        return Ok(say!(language, "no-such-task", id = id));
    };
    if !requester.may_stop(task) {
        return Ok(say!(language, "task-is-not-yours", id = id));
    }
    commit.stop_job(&job, &say!(language, "task-cancelled-by", id = id, person = requester.person.as_str()));
    // Only the task's own audience may see what it is about.
    Ok(match requester.shares_audience(task) {
        true => Selection::new(requester, &found).summary(language),
        false => say!(language, "task-stopped", id = id),
    })
}
