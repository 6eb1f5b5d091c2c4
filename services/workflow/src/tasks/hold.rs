//! A stop gate on an ordinary turn: its reply waits while the files that it changed are reviewed.

use guildhall_domain::{JobId, TaskId, TurnId};
use guildhall_proto::tools::{DropBaselineRequest, TakeBaselineRequest};
use guildhall_proto::workflow::{GateClass, HandOff, Task, TaskReport, TaskState};
use guildhall_store::workflow::tasks;
use guildhall_store::{Commit, TurnRecord, retry_on_conflict};
use guildhall_text::{say, truncate};
use tonic::Code;

use super::admission::{new_task, turn_gate_class};
use super::step::Step;
use super::{evidence, records, verification};
use crate::engine::{Engine, Error, Result};
use crate::names::digest;

async fn record(engine: &Engine, turn_id: &TurnId) -> Result<TurnRecord> {
    engine
        .store
        .turn(turn_id)
        .await?
        .ok_or_else(|| Error::not_found(format!("there is no turn {:?}", turn_id.as_str())))
}

/// The task that would hold this turn's reply.
fn task_id(turn_id: &TurnId) -> TaskId {
    digest([turn_id.as_str()]).into()
}

/// Records the files as they are before the turn changes any.
pub async fn watch(engine: &Engine, turn_id: &TurnId) -> Result<()> {
    let turn = record(engine, turn_id).await?.turn;
    let id = JobId::Task(task_id(turn_id)).to_string();
    let request = TakeBaselineRequest { id, agent_id: turn.agent_id, audience: turn.audience, paths: Vec::new() };
    match engine.baselines().take_baseline(request).await.map_err(Error::from) {
        // Trying again would hold the turn for ever. With no baseline, `hold` goes by the receipts.
        Err(error) if !error.is_permanent() => Err(error),
        _ => Ok(()),
    }
}

/// What to say in place of the reply, or nothing when the turn changed no file.
pub async fn hold(engine: &Engine, turn_id: &TurnId, reply: &str) -> Result<String> {
    let id = task_id(turn_id);
    let notice = |task: &Task| {
        let sender = task.parent.as_ref().and_then(|parent| parent.sender.as_ref());
        say!(engine.snapshot().config().language_for(sender), "reply-held", task = task.id)
    };
    retry_on_conflict(|| async {
        if let Some(task) = tasks::load(&engine.store, &id).await? {
            return Ok(notice(&task));
        }
        let (record, snapshot) = (record(engine, turn_id).await?, engine.snapshot());
        let gate = turn_gate_class(snapshot.config().turn_gate(&record.turn.agent_id));
        if gate == GateClass::Unspecified {
            return Ok(String::new());
        }
        let goal = format!("Answer this message: {}", truncate(&record.turn.text, 4000));
        let hand_off = HandOff { goal, agent_id: record.turn.agent_id.clone(), ..HandOff::default() };
        let mut task = new_task(snapshot.config(), &id, &record.turn, hand_off, engine.clock.now())?;
        task.hand_off.get_or_insert_default().set_gate(gate);
        task.holds_reply = true;
        let mut step = Step::new(engine, task)?;
        evidence::record(step.activity(), &record);
        step.attempt().report = Some(TaskReport { summary: reply.to_owned(), ..TaskReport::default() });
        step.enter(TaskState::Checking);
        let has_changed = match verification::judge_files(&mut step).await {
            Ok(()) => !step.attempt().changes.is_empty(),
            // If the files can't be compared, the reply is still held. The task then ends as unverified, and says why.
            Err(Error::Call(status)) if matches!(status.code(), Code::NotFound | Code::FailedPrecondition) => {
                step.activity().ran_commands || !step.activity().written.is_empty()
            }
            Err(error) => return Err(error),
        };
        if !has_changed {
            // If this fails, the baseline expires by itself.
            engine.baselines().drop_baseline(DropBaselineRequest { id: step.job().to_string() }).await.ok();
            return Ok(String::new());
        }
        let mut commit = Commit::new();
        records::add(&mut commit, &step.task);
        commit.run(&engine.store).await?;
        Ok(notice(&step.task))
    })
    .await
}
