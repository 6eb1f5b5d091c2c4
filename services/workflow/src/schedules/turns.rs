//! A job's turn, and the delivery of its reply.

use guildhall_domain::Audience;
use guildhall_proto::common::{Cause, CauseKind, Outbound, Provenance, Turn, TurnStatus};
use guildhall_proto::workflow::{Job, Schedule, ScheduleRunState};
use guildhall_store::workflow::inbox::InboxLane;
use guildhall_store::workflow::schedules::StoredSchedule;
use guildhall_store::workflow::{ScheduleId, schedule_runs};
use guildhall_store::{Commit, TurnRecord, retry_on_conflict};

use super::job::destination;
use super::runs::{count_failure, end_run};
use crate::destination::Destination;
use crate::engine::{Engine, Result};
use crate::{journal, unattended};

pub fn queue(commit: &mut Commit, schedule: &mut Schedule, run_id: &str, job: &Job, text: &str) {
    let maker = job.maker.clone().unwrap_or_default();
    let session_key = match (job.main_session, maker.session_key.is_empty()) {
        (true, true) => format!("agent:{}:main", job.agent_id),
        (true, false) => maker.session_key,
        (false, _) => format!("agent:{}:{run_id}", job.agent_id),
    };
    let cause = Cause { kind: CauseKind::Schedule.into(), budget_turn_id: run_id.to_owned(), ..Cause::default() };
    // The turn's text begins with the failing check's output, which is outside text.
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
        chat_session_key: maker.chat_session_key,
        create_time: Some(guildhall_proto::now()),
        cause: Some(cause),
        model: job.model.clone(),
        report_to: InboxLane::Schedule(job.id.as_str().into()).to_string(),
        ..Turn::default()
    });
    schedule.last_turn_id = run_id.to_owned();
}

/// Delivers and records a job's turn, or a later one that an approval or a task's verdict started.
pub async fn turn_ended(
    engine: &Engine,
    entry: &guildhall_store::Job,
    id: &ScheduleId,
    ended: &TurnRecord,
) -> Result<()> {
    let audience = ended.turn.audience().ok();
    retry_on_conflict(|| async {
        let (snapshot, mut commit) = (engine.snapshot(), Commit::new());
        let (config, stored) = (snapshot.config(), StoredSchedule::read(&engine.store, id).await?);
        let mut schedule = stored.schedule.clone().unwrap_or_default();
        let found = match schedule_runs::due_time(&ended.turn.message_id) {
            Some(due) => schedule_runs::load(&engine.store, id, due).await?,
            None => None,
        };
        let mut run = found.clone().unwrap_or_default();
        let job = run.job.clone().or_else(|| schedule.job.clone()).unwrap_or_default();
        // If the run is no longer stored, the job's target may have changed. It must still have the turn's audience.
        let may_read = |(to, audience): &(Destination, &Audience)| found.is_some() || to.audience(config) == **audience;
        let recipient = destination(config, &job).ok().zip(audience.as_ref()).filter(may_read);

        let language = config.language_for(job.maker.as_ref().and_then(|maker| maker.sender.as_ref()));
        if let Some(((to, audience), post)) = recipient.zip(unattended::post(ended, language)) {
            // A turn in the conversation's own session is shown there already.
            let chat = ended.turn.chat_session_id();
            commit.post_in_chat(chat.clone().filter(|_| !ended.turn.is_shown_in_chat()), &post);
            // With no bot, that conversation is the only place where an owner reads, and a notice would only fail.
            let to = if chat.is_some() && to == Destination::Owners && !config.can_tell_an_owner() {
                Destination::Nobody
            } else {
                to
            };
            let (text, delivery_id) = (unattended::signed(&to, &post, id.as_str()), post.id.clone());
            if to.post(&mut commit, audience, Outbound { text, ..post }) {
                run.delivery_id = delivery_id;
            }
        }
        run.micro_usd += journal::micro_usd(ended);
        // A health check's state and failures are the check's, not those of the agent that it woke.
        if job.check.is_none() {
            match unattended::reply(ended, language) {
                Ok(text) => end_run(&mut run, ScheduleRunState::Ok, &text, engine.clock.now()),
                Err(reason) => end_run(&mut run, ScheduleRunState::Failed, reason, engine.clock.now()),
            }
            match ended.result.as_ref().map(|result| result.status()) {
                Some(TurnStatus::Failed) => count_failure(&mut commit, &mut schedule, &run, config.language_for(None)),
                // The turn reached a limit. The runtime tells the owners, and the limit ends by itself.
                Some(TurnStatus::Refused) => {}
                _ => schedule.failures = 0,
            }
        }
        if found.is_some() {
            schedule_runs::save(&mut commit, &run);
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
