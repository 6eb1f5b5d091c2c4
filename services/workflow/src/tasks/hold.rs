//! A stop gate on an ordinary turn: its reply waits while the files that it changed are reviewed.

use guildhall_proto::tools::{DropBaselineRequest, TakeBaselineRequest};
use guildhall_proto::workflow::{GateClass, HandOff, TaskReport, TaskState};
use guildhall_store::{Commit, TurnRecord};
use tonic::Code;

use super::admission::turn_gate_class;
use super::machine::Step;
use super::{evidence, new_task, records};
use crate::engine::{Engine, Error, Result, until_settled};
use crate::text::{digest, head};

async fn record(engine: &Engine, turn_id: &str) -> Result<TurnRecord> {
    engine.store.turn(turn_id).await?.ok_or_else(|| Error::not_found(format!("there is no turn {turn_id:?}")))
}

pub async fn watch(engine: &Engine, turn_id: &str) -> Result<()> {
    let turn = record(engine, turn_id).await?.turn;
    let id = records::key(&digest([turn_id]));
    let request = TakeBaselineRequest { id, agent_id: turn.agent_id, audience: turn.audience, paths: Vec::new() };
    match engine.baselines().take_baseline(request).await.map_err(Error::from) {
        // Trying again would hold the turn for ever. With no baseline, `hold` goes by the receipts.
        Err(error) if !error.is_lasting() => Err(error),
        _ => Ok(()),
    }
}

/// What to say in place of the reply, or nothing when the turn changed no file.
pub async fn hold(engine: &Engine, turn_id: &str, reply: &str) -> Result<String> {
    let id = digest([turn_id]);
    let notice = format!("Files were changed, so this reply is held until they pass review (task {id}).");
    until_settled(|| async {
        if records::load(&engine.store, &id).await?.is_some() {
            return Ok(notice.clone());
        }
        let (record, snapshot) = (record(engine, turn_id).await?, engine.snapshot());
        let gate = turn_gate_class(snapshot.config().turn_gate(&record.turn.agent_id));
        if gate == GateClass::Unspecified {
            return Ok(String::new());
        }
        let goal = format!("Answer this message: {}", head(&record.turn.text, 4000));
        let hand_off = HandOff { goal, agent_id: record.turn.agent_id.clone(), ..HandOff::default() };
        let mut task = new_task(snapshot.config(), &id, &record.turn, hand_off, engine.clock.now())?;
        task.hand_off.get_or_insert_default().set_gate(gate);
        task.holds_reply = true;
        let mut step = Step::new(engine, task);
        evidence::note(step.activity(), &record);
        step.attempt().report = Some(TaskReport { summary: reply.to_owned(), ..TaskReport::default() });
        step.enter(TaskState::Checking);
        let has_changed = match step.judge_files().await {
            Ok(()) => !step.attempt().changes.is_empty(),
            // What can't be compared is held all the same, and ends unverified with the reason.
            Err(Error::Call(status)) if matches!(status.code(), Code::NotFound | Code::FailedPrecondition) => {
                step.activity().ran_commands || !step.activity().written.is_empty()
            }
            Err(error) => return Err(error),
        };
        if !has_changed {
            // One that is not dropped lapses by itself.
            engine.baselines().drop_baseline(DropBaselineRequest { id: records::key(&id) }).await.ok();
            return Ok(String::new());
        }
        let mut commit = Commit::new();
        records::add(&mut commit, &step.task);
        commit.run(&engine.store).await?;
        Ok(notice.clone())
    })
    .await
}
