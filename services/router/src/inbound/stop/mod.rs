//! `/stop`. The router carries it out in the commit that accepts it, so it waits behind no turn, tool or queue.

mod choice;
mod survey;

use guildhall_proto::common::{Event, Outbound, Turn, TurnResult, TurnStatus, WorkKind};
use guildhall_store::{Commit, Store, StoreError, session_id};

use self::choice::{Choice, Stopper};
pub(super) use self::survey::busy_agents;
use crate::Rules;

const STOPPED: &str = "Stopped by /stop.";
const TASK_ID_LENGTH: usize = 16;

/// `turns` are those that the command is given, one for each agent addressed. The first answers for all.
pub(super) async fn obey(
    store: &Store,
    rules: &Rules,
    commit: &mut Commit,
    event: &Event,
    turns: &[Turn],
) -> Result<(), StoreError> {
    let Some(first) = turns.first() else { return Ok(()) };
    let stopper =
        Stopper { person: event.person().into(), is_owner: first.sender_is_owner, audience: first.audience.clone() };
    let mut text = match first.text.as_str() {
        id if id.len() == TASK_ID_LENGTH && id.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
            cancel_task(store, commit, &stopper, &id.to_lowercase()).await?
        }
        _ if names_nobody(event) => stop(store, commit, &stopper, &survey::room_sessions(rules, event)).await?,
        _ => stop(store, commit, &stopper, turns).await?,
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

async fn stop(store: &Store, commit: &mut Commit, stopper: &Stopper, sessions: &[Turn]) -> Result<String, StoreError> {
    let session_ids: Vec<String> = sessions.iter().map(session_id).collect();
    let found = survey::work_following(store, sessions).await?;
    let choice = Choice::new(stopper, &found);
    for ancestor in choice.ancestors_in(&session_ids) {
        commit.stop_turn(&ancestor.turn_id, STOPPED);
    }
    for session_id in choice.sessions_to_sweep(&session_ids) {
        commit.sweep(session_id);
    }
    Ok(choice.account())
}

/// `/stop ID`, which is what a task's button sends.
async fn cancel_task(store: &Store, commit: &mut Commit, stopper: &Stopper, id: &str) -> Result<String, StoreError> {
    let job = format!("task:{id}");
    let found = survey::described(store, store.open_work(&job).await?).await?;
    let task = found.iter().map(|it| &it.work).find(|work| work.kind() == WorkKind::Task && work.id == id);
    let Some(task) = task.filter(|task| stopper.is_owner || task.audience == stopper.audience) else {
        return Ok(format!("No task {id} is open here, so nothing was stopped."));
    };
    if !stopper.may_stop(task) {
        return Ok(format!("Task {id} goes on. Only the person who asked for it, or an owner, can cancel it."));
    }
    commit.stop_job(&job, &format!("Task {id} was cancelled by {}.", stopper.person));
    // What the task is about is its own audience's to know.
    let is_here = task.audience == stopper.audience;
    Ok(if is_here { Choice::new(stopper, &found).account() } else { format!("Stopped task {id}.") })
}
