//! Gives each entry of the service's two queues to the task, run, schedule or webhook that it is for.

use guildhall_domain::JobId;
use guildhall_proto::instant;
use guildhall_proto::workflow::{ScheduleRun, ScheduleRunState};
use guildhall_store::workflow::inbox::{InboxEntry, InboxLane};
use guildhall_store::workflow::schedule_runs;
use guildhall_store::{Commit, Job};
use guildhall_text::say;

use crate::destination::notify_owners;
use crate::engine::{Engine, Result};
use crate::{schedules, tasks, webhooks, workflows};

pub async fn handle(engine: Engine, job: Job) -> Result<()> {
    let Some(InboxEntry { lane, ended_turn }) = InboxEntry::read(&job)? else { return engine.discard(&job).await };
    let ended = match ended_turn {
        None => None,
        Some(turn_id) => match engine.store.turn(&turn_id).await? {
            None => return engine.discard(&job).await,
            record => record,
        },
    };
    match (lane, ended) {
        (InboxLane::Job(JobId::Task(id)), ended) => tasks::advance(&engine, &job, &id, ended).await,
        (InboxLane::Job(JobId::Run(id)), ended) => workflows::advance(&engine, &job, &id, ended).await,
        (InboxLane::Schedule(id), Some(ended)) => schedules::turn_ended(&engine, &job, &id, &ended).await,
        (InboxLane::Webhook(name), Some(ended)) => webhooks::turn_ended(&engine, &job, &name, &ended).await,
        (InboxLane::Schedule(_) | InboxLane::Webhook(_), None) => engine.discard(&job).await,
    }
}

/// Does a schedule's run that needs no model: a health check, or the start of a workflow.
pub async fn handle_firing(engine: Engine, entry: Job) -> Result<()> {
    let mut run: ScheduleRun = entry.entry()?;
    let job = run.job.clone().unwrap_or_default();
    if job.workflow.is_empty() {
        return schedules::run_health_check(&engine, &entry, &run, &job).await;
    }
    let (state, detail) = match workflows::start_scheduled(&engine, &job, instant(run.due_time)).await {
        Ok(runs) if runs.is_empty() => (ScheduleRunState::Skipped, "no version has this schedule now".to_owned()),
        Ok(runs) => (ScheduleRunState::Ok, format!("started {}", runs.join(", "))),
        Err(error) if error.is_permanent() => (ScheduleRunState::Failed, error.to_string()),
        Err(error) => return Err(error),
    };
    schedules::end_run(&mut run, state, &detail, engine.clock.now());
    let mut commit = Commit::new();
    if state == ScheduleRunState::Failed {
        let text = say!(engine.team_language(), "workflow-not-started", workflow = job.workflow, reason = detail);
        notify_owners(&mut commit, &run.id, &text);
    }
    schedule_runs::save(&mut commit, &run);
    Ok(commit.finish(&entry).run(&engine.store).await?)
}
