//! How a run ends: delivered, or with an alert.

use guildhall_proto::common::{DeliveryStatus, Outbound};
use guildhall_proto::workflow::{RunMode, RunState};
use guildhall_proto::{instant, stamp};
use guildhall_store::clock::later;
use guildhall_text::markdown::fenced;
use guildhall_text::{say, truncate};
use jiff::{SignedDuration, Timestamp};

use super::execution::{Execution, Next};
use super::file::File;
use super::{rehearsal, steps};
use crate::destination::{Destination, notify_owners};
use crate::engine::Result;

const DELIVERY_TIME: SignedDuration = SignedDuration::from_hours(1);
const FIRST_POLL: SignedDuration = SignedDuration::from_millis(200);

/// The post, with any gap that `render` did not have: it was skipped, or a source below it was lost.
pub async fn text(execution: &Execution) -> Result<String> {
    let rendered = execution.artifact(&execution.run.text_artifact).await?;
    let rendered = rendered.as_str().unwrap_or_default();
    let gaps = steps::gap_lines(&execution.run, execution.engine.team_language()).into_iter();
    Ok(gaps
        .filter(|line| !rendered.contains(line))
        .fold(rendered.to_owned(), |text, line| text + "\n\n" + &line)
        .trim_start()
        .to_owned())
}

/// The post is queued in the commit that records it, so it is queued once.
pub async fn deliver(execution: &mut Execution, file: &File) -> Result<Next> {
    let (store, run, run_id) = (&execution.engine.store, &execution.run, &execution.id);
    let text = text(execution).await?;
    if text.is_empty() {
        return Ok(succeed(execution, "there was nothing to say"));
    }
    let (target, audience) = file.destination_and_audience(execution.snapshot.config())?;
    let (to, text) = match run.mode() {
        RunMode::Live => (target, text),
        RunMode::Shadow if target != Destination::Nobody => {
            let language = execution.engine.team_language();
            let heading = say!(language, "shadow-heading", workflow = run.workflow, run = run.id);
            let skipped = rehearsal::summary(run_id, &store.rehearsed(run_id).await?, language);
            (Destination::Owners, format!("{heading}\n\n{text}{skipped}"))
        }
        _ => (Destination::Nobody, text),
    };
    let id = execution.job().to_string();
    let post = Outbound { id: id.clone(), agent_id: file.delivery.agent.clone(), text, ..Outbound::default() };
    if !to.post(&mut execution.commit, &audience, post) {
        return Ok(succeed(execution, "not delivered: it is a test, or its target is none"));
    }
    execution.note("", if to == Destination::Owners { "queued for the owners" } else { "queued for its target" });
    let now = execution.engine.clock.now();
    execution.run.set_state(RunState::Delivering);
    (execution.run.delivery_id, execution.run.expire_time) = (id, Some(stamp(later(now, DELIVERY_TIME))));
    Ok(Next::At(later(now, FIRST_POLL)))
}

pub async fn await_delivery(execution: &mut Execution) -> Result<Next> {
    let delivery =
        execution.engine.store.delivery(&execution.run.delivery_id.as_str().into()).await?.unwrap_or_default();
    let now = execution.engine.clock.now();
    let time_left = instant(execution.run.expire_time).duration_since(now);
    let problem = match delivery.status() {
        DeliveryStatus::Sent => {
            // The gateway's record is by the real clock, and ours may be a test's clock.
            let since = Timestamp::now().duration_since(instant(delivery.update_time)).max(SignedDuration::ZERO);
            let latency = now.duration_since(instant(execution.run.due_time)) - since;
            execution.measures().latency_millis = Some(latency.as_millis().try_into().unwrap_or(0));
            return Ok(succeed(execution, "delivered"));
        }
        DeliveryStatus::Dead => delivery.detail,
        _ if !time_left.is_positive() => "it was not posted within an hour; see `guildhall channels status`".into(),
        // The longer it has waited, the less often it looks.
        _ => return Ok(Next::At(later(now, ((DELIVERY_TIME - time_left) / 4).max(FIRST_POLL)))),
    };
    execution.measures().delivery_failed = true;
    Ok(fail(execution, format!("its delivery failed: {problem}")))
}

fn succeed(execution: &mut Execution, note: &str) -> Next {
    end(execution, RunState::Succeeded, note)
}

pub fn fail(execution: &mut Execution, reason: String) -> Next {
    let (run, reason) = (&execution.run, truncate(&reason, 2000));
    if run.mode() != RunMode::Test {
        let (language, reason) = (execution.engine.team_language(), fenced("", &reason));
        let text = match run.mode() {
            RunMode::Shadow => {
                say!(language, "shadow-run-failed", workflow = run.workflow, run = run.id, reason = reason)
            }
            _ => say!(language, "run-failed", workflow = run.workflow, run = run.id, reason = reason),
        };
        let id = format!("{}:alert", execution.job());
        notify_owners(&mut execution.commit, &id, &text);
    }
    fail_quietly(execution, &reason)
}

pub fn fail_quietly(execution: &mut Execution, reason: &str) -> Next {
    reason.clone_into(&mut execution.run.failure);
    end(execution, RunState::Failed, reason)
}

fn end(execution: &mut Execution, state: RunState, note: &str) -> Next {
    execution.note("", note);
    execution.run.set_state(state);
    execution.run.end_time = Some(stamp(execution.engine.clock.now()));
    Next::Now
}
