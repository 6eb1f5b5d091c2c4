//! Moving versions between shadow and live.

use guildhall_proto::stamp;
use guildhall_proto::tools::AuditEvent;
use guildhall_proto::workflow::{Job, RunMode, Workflow, WorkflowVersion};
use guildhall_store::workflow::ScheduleId;
use guildhall_store::workflow::workflows::{self, StoredWorkflow};
use guildhall_store::{Commit, retry_on_conflict};
use guildhall_text::say;
use jiff::Timestamp;

use super::file::file_name;
use super::gate;
use super::records;
use crate::destination::notify_owners;
use crate::engine::{Engine, Error, Result};
use crate::schedules;

const EARLIER_VERSIONS_KEPT: usize = 10;

/// Stores a workflow's new state together with the schedules that it needs. A new time counts from `from`.
pub async fn save(
    engine: &Engine,
    mut commit: Commit,
    stored: &StoredWorkflow,
    workflow: &Workflow,
    new_version: Option<&WorkflowVersion>,
    from: Timestamp,
) -> Result<()> {
    let (snapshot, name) = (engine.snapshot(), &workflow.name);
    let mut times = Vec::new();
    for id in
        [&workflow.live_version, &workflow.shadow_version].into_iter().filter(|id| !id.is_empty() && !workflow.retired)
    {
        let version = match new_version.filter(|version| version.id == *id) {
            Some(version) => records::Version::new(engine, version.clone()).map(Into::into),
            None => records::version(engine, id).await,
        };
        match version {
            Ok(version) => times.extend(version.file().when(snapshot.config())),
            // A version that can't be read must not keep its successor from being stored.
            Err(error) if error.is_permanent() => {}
            Err(error) => return Err(error),
        }
    }
    // Versions with the same time share one schedule, so that a promotion never moves it.
    times.dedup();
    let (mut times, mut has_changed) = (times.into_iter(), *workflow != stored.workflow || !stored.exists());
    for id in [format!("workflow:{name}"), format!("workflow:{name}:shadow")].map(ScheduleId::from) {
        let job = |when| Job {
            id: id.to_string(),
            when: Some(when),
            workflow: name.clone(),
            declared: true,
            ..Job::default()
        };
        has_changed |=
            schedules::declare(&engine.store, &mut commit, snapshot.config(), &id, times.next().map(job), from).await?;
    }
    if !has_changed {
        return Ok(());
    }
    if let Some(version) = new_version {
        workflows::add_version(&mut commit, version);
    }
    stored.replace(&mut commit, workflow, snapshot.config().run_retention());
    Ok(commit.run(&engine.store).await?)
}

/// Promotes a version that has passed. It is done as its next run starts, so that the last can still be corrected.
pub async fn promote_if_passed(engine: &Engine, name: &str, from: Timestamp) -> Result<()> {
    retry_on_conflict(|| async {
        let stored = records::existing(&engine.store, name).await?;
        let is_automatic = !stored.workflow.gate.unwrap_or_default().manual;
        let report = gate::report(engine, &stored.workflow, RunMode::Shadow).await?;
        let Some(report) = report.filter(|report| report.passed && is_automatic) else { return Ok(()) };
        let mut commit = Commit::new();
        audit(&mut commit, "system", "promote", format!("{name} {}: it passed its gate", report.version));
        let text = say!(engine.team_language(), "workflow-live", workflow = name, version = report.version);
        notify_owners(&mut commit, &format!("workflow:{name}:live:{}", engine.clock.now().as_millisecond()), &text);
        save(engine, commit, &stored, &promoted(&stored.workflow), None, from).await
    })
    .await
}

pub async fn promote(engine: &Engine, name: &str, override_reason: &str) -> Result<Workflow> {
    retry_on_conflict(|| async {
        let (stored, mut commit) = (records::existing(&engine.store, name).await?, Commit::new());
        refuse_faulty(&stored.workflow)?;
        let report = gate::report(engine, &stored.workflow, RunMode::Shadow).await?;
        let report = report
            .ok_or_else(|| Error::precondition(format!("{name} has no shadow version; its file is already live")))?;
        let missed = report.gate.iter().filter(|line| !line.passed);
        let missed: Vec<_> =
            missed.map(|line| format!("{} is {}, and must be {}", line.name, line.measured, line.needed)).collect();
        let (version, missed) = (&report.version, missed.join("; "));
        match (report.passed, override_reason.trim()) {
            (true, _) => audit(&mut commit, "operator", "promote", format!("{name} {version}: it passed its gate")),
            (false, "") => {
                return Err(Error::precondition(format!(
                    "{name} has not passed its gate: {missed}. Wait, or give --override REASON"
                )));
            }
            (false, reason) => {
                audit(&mut commit, "operator", "override", format!("{name} {version}: {reason} ({missed})"))
            }
        }
        let workflow = promoted(&stored.workflow);
        save(engine, commit, &stored, &workflow, None, engine.clock.now()).await?;
        Ok(workflow)
    })
    .await
}

fn promoted(workflow: &Workflow) -> Workflow {
    let mut workflow = workflow.clone();
    let before = std::mem::replace(&mut workflow.live_version, std::mem::take(&mut workflow.shadow_version));
    workflow.earlier_versions.extend((!before.is_empty()).then_some(before));
    workflow.earlier_versions.drain(..workflow.earlier_versions.len().saturating_sub(EARLIER_VERSIONS_KEPT));
    workflow
}

/// The version before the live one delivers again, or none if there was none. The withdrawn one starts its gate again.
pub async fn roll_back(engine: &Engine, name: &str) -> Result<Workflow> {
    retry_on_conflict(|| async {
        let (stored, mut commit) = (records::existing(&engine.store, name).await?, Commit::new());
        let mut workflow = stored.workflow.clone();
        if workflow.live_version.is_empty() {
            return Err(Error::precondition(format!("{name} has no live version to roll back")));
        }
        let withdrawn =
            std::mem::replace(&mut workflow.live_version, workflow.earlier_versions.pop().unwrap_or_default());
        let now_live = if workflow.live_version.is_empty() { "none" } else { &workflow.live_version };
        audit(&mut commit, "operator", "rollback", format!("{name}: from {withdrawn} to {now_live}"));
        if workflow.shadow_version.is_empty() {
            (workflow.shadow_version, workflow.shadow_time) = (withdrawn, Some(stamp(engine.clock.now())));
        } else if workflow.shadow_version == workflow.live_version {
            workflow.shadow_version.clear();
        }
        save(engine, commit, &stored, &workflow, None, engine.clock.now()).await?;
        Ok(workflow)
    })
    .await
}

/// Someone who has just edited the file expects that file to be used. So if it is faulty, no older version is.
pub fn refuse_faulty(workflow: &Workflow) -> Result<()> {
    if workflow.retired {
        return Err(Error::precondition(format!("{} has been removed", file_name(&workflow.name))));
    }
    if workflow.problem.is_empty() { Ok(()) } else { Err(Error::precondition(workflow.problem.clone())) }
}

pub fn audit(commit: &mut Commit, actor: &str, action: &str, detail: String) {
    let [kind, actor, action, outcome] = ["workflow", actor, action, "ok"].map(str::to_owned);
    commit.audit(&AuditEvent { kind, actor, action, outcome, detail, ..AuditEvent::default() });
}
