//! The `approval` step. The tool service asks the owners, as it does of any call, and wakes the run with their answer.

use guildhall_proto::tools::{AskOwnersRequest, AskOwnersResponse};
use guildhall_proto::workflow::{RunCorrection, StepState};
use guildhall_proto::{instant, stamp};
use guildhall_store::clock::later;
use guildhall_store::workflow::runs;
use guildhall_text::markdown::fenced;
use jiff::SignedDuration;
use serde_json::{Value, json};

use super::delivery;
use super::execution::{Execution, Next, Unit};
use super::file::{Code, IfDenied};
use super::records::Version;
use super::work::Work;
use crate::engine::{Error, Result};

/// Asks each question that is open, or looks how it stands. It gives the run's end, if a denial ends it.
pub async fn follow(execution: &mut Execution, version: &Version) -> Result<Option<Next>> {
    let file = version.file();
    let mut open = execution.units(StepState::Running);
    open.retain(|unit| file.steps[unit.step].code == Some(Code::Approval));
    for unit in open {
        if file.steps[unit.step].inputs.contains(&execution.run.text_artifact)
            && delivery::text(execution).await?.is_empty()
        {
            // There is nothing to approve, and so nothing that waits for the approval may be done.
            execution.state_mut(unit).skipped = true;
            execution.finish(unit, Value::Null, "not asked, since there is no post");
            return delivery::deliver(execution, file).await.map(Some);
        }
        let AskOwnersResponse { approval_id, approved, decided_by, comment } =
            ask(Work { execution, version, unit }).await?;
        let Some(approved) = approved else {
            note_waiting(execution, unit, approval_id, file.failure.timeout_minutes);
            continue;
        };
        let note = match (approved, decided_by.as_str()) {
            (true, "") => "taken as approved, since nobody is asked in a run that is not live".to_owned(),
            (true, owner) => format!("approved by {owner}"),
            (false, "") => "not approved in time".to_owned(),
            (false, owner) => format!("denied by {owner}. {comment}").trim_end().to_owned(),
        };
        execution.state_mut(unit).attempts = 1;
        if !approved && file.steps[unit.step].if_denied != Some(IfDenied::Continue) {
            return Ok(Some(stop(execution, unit, note, (!decided_by.is_empty()).then_some(comment))));
        }
        execution.finish(unit, json!({"approved": approved, "by": decided_by, "comment": comment}), &note);
    }
    Ok(None)
}

async fn ask(work: Work<'_>) -> Result<AskOwnersResponse> {
    let (Execution { engine, snapshot, run, .. }, file) = (work.execution, work.file());
    let (config, (_, audience)) = (snapshot.config(), file.destination_and_audience(snapshot.config())?);
    let agent = config.agent(&file.delivery.agent).or(config.default_agent());
    let request = AskOwnersRequest {
        request_id: format!("{}:{}", run.id, work.execution.state(work.unit).id),
        agent_id: agent
            .ok_or_else(|| Error::precondition("the team has no agent in whose name to ask"))?
            .id
            .to_string(),
        audience: audience.to_string(),
        workflow: run.workflow.clone(),
        question: question(work).await?,
        lineage: Some(work.execution.lineage()),
    };
    Ok(engine.steps().ask_owners(request).await?.into_inner())
}

/// Its template, or else its inputs: a rendered post as it will be posted, and anything else as JSON.
async fn question(work: Work<'_>) -> Result<String> {
    if let Some(text) = work.filled(&work.scope().await?)? {
        return Ok(text);
    }
    let mut shown = Vec::new();
    for (name, value) in work.inputs().await? {
        let is_post = name == work.execution.run.text_artifact;
        shown.push(if is_post { delivery::text(work.execution).await? } else { fenced("json", &format!("{value:#}")) });
    }
    Ok(shown.join("\n\n"))
}

/// The owners' time is not taken from the run's own.
fn note_waiting(execution: &mut Execution, unit: Unit, approval_id: String, own_minutes: u32) {
    if !execution.state(unit).work_id.is_empty() {
        return;
    }
    execution.note_on(unit, &format!("waits for an owner, as approval {approval_id}"));
    execution.state_mut(unit).work_id = approval_id;
    let seconds = i64::from(execution.snapshot.config().tools.approvals.expire_seconds) + 60 * i64::from(own_minutes);
    let limit = later(execution.engine.clock.now(), SignedDuration::from_secs(seconds));
    execution.run.expire_time = Some(stamp(limit.max(instant(execution.run.expire_time))));
}

/// A denial is the owner's own verdict on the run, so it needs no alert, and its reason reaches the next run.
fn stop(execution: &mut Execution, unit: Unit, note: String, denial: Option<String>) -> Next {
    let reason = format!("the step {} was {note}", execution.state(unit).id);
    execution.fail(unit, vec![note]);
    let Some(note) = denial else { return delivery::fail(execution, reason) };
    execution.run.correction = Some(RunCorrection { fields: Vec::new(), rejected: true, note });
    runs::list_as_corrected(&mut execution.commit, &execution.run, execution.snapshot.config().run_retention());
    delivery::fail_quietly(execution, &reason)
}
