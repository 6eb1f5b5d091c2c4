//! Finding the open tasks that need someone.

use guildhall_proto::instant;
use guildhall_proto::workflow::{Task, TaskTrouble};
use guildhall_store::workflow::{inbox, tasks};
use jiff::SignedDuration;

use super::records;
use crate::engine::{Engine, Result};

/// A task that has been in one state for this long is stuck.
const STUCK_AFTER: SignedDuration = SignedDuration::from_mins(15);

pub async fn trouble(engine: &Engine, task: &Task) -> Result<Option<TaskTrouble>> {
    let found =
        |kind: &str, message| Ok(Some(TaskTrouble { task_id: task.id.clone(), kind: kind.to_owned(), message }));
    let open_turns = task.activity.as_ref().map_or(&[][..], |activity| &activity.open_turn_ids);
    let mut unstarted = Vec::new();
    for turn_id in open_turns {
        match engine.store.turn(&turn_id.into()).await? {
            None => {
                return found(
                    "lost",
                    format!("its turn {turn_id} is gone; the task ends unverified at its time limit"),
                );
            }
            Some(record) if record.journal.is_empty() && record.result.is_none() => {
                unstarted.push(record.turn.agent_id)
            }
            Some(_) => {}
        }
    }
    if !inbox::will_wake(&engine.store, &records::job(task)).await?
        && tasks::load(&engine.store, &task.id.as_str().into()).await?.is_some_and(|now| !tasks::has_ended(&now))
    {
        return found("lost", "it has no queued step and no timer, so it will never end; delegate it again".to_owned());
    }
    if !task.missing.is_empty() {
        return found("blocked", task.missing.clone());
    }
    let idle = engine.clock.now().duration_since(instant(task.update_time));
    if idle < STUCK_AFTER {
        return Ok(None);
    }
    let state = records::state_name(task);
    let hint =
        unstarted.first().map(|agent| format!(", and no model has answered for {agent}: see `guildhall status`"));
    found("stuck", format!("it has been {state} for {} minutes{}", idle.as_mins(), hint.unwrap_or_default()))
}
