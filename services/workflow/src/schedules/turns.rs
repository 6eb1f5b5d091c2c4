//! A job's turn, and the delivery of its reply.

use guildhall_proto::common::{Cause, CauseKind, Provenance, Turn, TurnStatus};
use guildhall_proto::workflow::{Job, Schedule, ScheduleRunState};
use guildhall_store::{Commit, TurnRecord};

use super::firing::{count_failure, end};
use super::job::destination;
use super::records::{self, Stored};
use crate::destination::Destination;
use crate::engine::{Engine, Result, until_settled};
use crate::journal;

pub fn queue(commit: &mut Commit, schedule: &mut Schedule, run_id: &str, job: &Job, text: &str) {
    let maker = job.maker.clone().unwrap_or_default();
    let session_key = match (job.main_session, maker.session_key.is_empty()) {
        (true, true) => format!("agent:{}:main", job.agent_id),
        (true, false) => maker.session_key,
        (false, _) => format!("agent:{}:{run_id}", job.agent_id),
    };
    let cause = Cause { kind: CauseKind::Schedule.into(), budget_turn_id: run_id.to_owned(), ..Cause::default() };
    // What a failing check printed stands before the job's own message.
    let checked = job.check.as_ref().map(|_| Provenance {
        exposed_by: "what a health check found".to_owned(),
        own_words: vec![job.message.clone()],
        ..Provenance::default()
    });
    commit.queue_turn(&Turn {
        provenance: checked.or(maker.provenance),
        id: run_id.to_owned(),
        message_id: run_id.to_owned(),
        agent_id: job.agent_id.clone(),
        session_key,
        audience: job.audience.clone(),
        channel: job.address.as_ref().map_or("cron", |address| &address.channel).to_owned(),
        text: text.to_owned(),
        room_config_path: maker.room_config_path,
        tool_limit: maker.tool_limit,
        create_time: Some(guildhall_proto::now()),
        cause: Some(cause),
        model: job.model.clone(),
        report_to: format!("schedule:{}", job.id),
        ..Turn::default()
    });
    schedule.last_turn_id = run_id.to_owned();
}

/// Delivers and records a job's turn, or a later one that an approval or a task's verdict started.
pub async fn turn_ended(engine: &Engine, entry: &guildhall_store::Job, id: &str, ended: &TurnRecord) -> Result<()> {
    until_settled(|| async {
        let (snapshot, mut commit) = (engine.snapshot(), Commit::new());
        let stored = Stored::read(&engine.store, id).await?;
        let mut schedule = stored.schedule.clone().unwrap_or_default();
        let found = records::run(&engine.store, id, &ended.turn.message_id).await?;
        let mut run = found.clone().unwrap_or_default();
        let job = run.job.clone().or_else(|| schedule.job.clone()).unwrap_or_default();
        // With its run forgotten, a reply goes where the job now delivers only if the same people read there.
        let to = destination(snapshot.config(), &job)
            .ok()
            .filter(|to| found.is_some() || to.audience(snapshot.config()).to_string() == ended.turn.audience)
            .unwrap_or(Destination::Nobody);

        let reply = journal::reply(ended).map(|reply| with_facts(reply, ended));
        let delivery_id = format!("{}:reply", ended.turn.id);
        let parts = reply.iter().chain(journal::verdicts(ended)).map(String::as_str).filter(|text| !text.is_empty());
        let text = parts.collect::<Vec<_>>().join("\n\n");
        if !text.is_empty() {
            let text = match to {
                Destination::Owners => format!("**{}** (`{id}`): {text}", ended.turn.agent_id),
                _ => text,
            };
            if to.post_from(&mut commit, &delivery_id, &ended.turn.agent_id, &ended.turn.audience, &text) {
                run.delivery_id = delivery_id;
            }
        }
        run.micro_usd += journal::micro_usd(ended);
        // A health check's state and failures are the check's, not those of the agent that it woke.
        if job.check.is_none() {
            match &reply {
                Ok(text) => end(&mut run, ScheduleRunState::Ok, text, engine.clock.now()),
                Err(reason) => end(&mut run, ScheduleRunState::Failed, reason, engine.clock.now()),
            }
            match ended.result.as_ref().map(|result| result.status()) {
                Some(TurnStatus::Failed) => count_failure(&mut commit, &mut schedule, &run),
                // The runtime tells the owners of a limit, and it lifts by itself.
                Some(TurnStatus::Refused) => {}
                _ => schedule.failures = 0,
            }
        }
        if found.is_some() {
            records::save_run(&mut commit, &run);
        }
        if stored.schedule.is_some() {
            if schedule.last_turn_id == ended.turn.id {
                schedule.last_turn_id.clear();
            }
            stored.replace(&mut commit, &schedule);
        }
        Ok(commit.finish(entry).run(&engine.store).await?)
    })
    .await
}

/// Nobody watched the turn, so its reply says which of its effects did not happen.
fn with_facts(reply: &str, ended: &TurnRecord) -> String {
    let mut unfinished = journal::unfinished_effects(ended);
    unfinished.dedup();
    if reply.trim().is_empty() || unfinished.is_empty() {
        return reply.trim().to_owned();
    }
    format!("{}\n\n⚠ {}.", reply.trim(), unfinished.join("; "))
}
