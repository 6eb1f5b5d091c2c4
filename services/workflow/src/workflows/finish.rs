//! How a run ends: delivered, or with an alert.

use guildhall_proto::common::DeliveryStatus;
use guildhall_proto::workflow::{RunMode, RunState};
use jiff::{SignedDuration, Timestamp};

use super::file::{Code, File, Nothing};
use super::records::{self, run_key};
use super::run::{Next, Pass};
use super::{rehearsal, steps};
use crate::destination::{Destination, tell_owners};
use crate::engine::{Error, Result};
use crate::text::{fenced, head};
use guildhall_proto::{instant, stamp};
use guildhall_store::clock::later;

const DELIVERY_TIME: SignedDuration = SignedDuration::from_hours(1);
const FIRST_POLL: SignedDuration = SignedDuration::from_millis(200);

impl Pass<'_> {
    /// The post is queued in the commit that records it, so it is queued once.
    pub async fn deliver(&mut self, file: &File) -> Result<Next> {
        let (store, run) = (&self.engine.store, &self.run);
        let text = records::artifact(store, &run.id, &run.text_artifact).await?.as_str().unwrap_or_default().to_owned();
        let output = records::artifact(store, &run.id, &run.output_artifact).await?;
        let template = file.step_with(Code::Render).and_then(|step| step.template.clone()).unwrap_or_default();
        let has_nothing = steps::rows(&template, &output).is_some_and(<[_]>::is_empty) && run.gaps.is_empty();
        if has_nothing && file.failure.nothing == Nothing::StaySilent {
            return Ok(self.succeed("there was nothing to say"));
        }
        let target = file.destination(self.snapshot.config()).map_err(|bad| Error::not_now(bad.to_string()))?;
        let audience = file.audience_for(self.snapshot.config(), &target);
        let (to, text) = match run.mode() {
            RunMode::Live => (target, text),
            RunMode::Shadow if target != Destination::Nobody => {
                let heading = format!(
                    "Shadow run of `{}`, for you alone. To correct it: `guildhall workflow correct {}`",
                    run.workflow, run.id
                );
                let held_back = rehearsal::summary(&run.id, &store.rehearsed(&run.id).await?);
                (Destination::Owners, format!("{heading}\n\n{text}{held_back}"))
            }
            _ => (Destination::Nobody, text),
        };
        let id = run_key(&run.id);
        if !to.post_from(&mut self.commit, &id, &file.delivery.agent, &audience, &text) {
            return Ok(self.succeed("not delivered: it is a test, or its target is none"));
        }
        self.note("", if to == Destination::Owners { "queued for the owners" } else { "queued for its target" });
        let now = self.engine.clock.now();
        self.run.set_state(RunState::Delivering);
        (self.run.delivery_id, self.run.expire_time) = (id, Some(stamp(later(now, DELIVERY_TIME))));
        Ok(Next::At(later(now, FIRST_POLL)))
    }

    pub async fn await_delivery(&mut self) -> Result<Next> {
        let delivery = self.engine.store.delivery(&self.run.delivery_id).await?.unwrap_or_default();
        let now = self.engine.clock.now();
        let time_left = instant(self.run.expire_time).duration_since(now);
        let problem = match delivery.status() {
            DeliveryStatus::Sent => {
                // The gateway's record is by the real clock, which a test's is not.
                let since = Timestamp::now().duration_since(instant(delivery.update_time)).max(SignedDuration::ZERO);
                let latency = now.duration_since(instant(self.run.due_time)) - since;
                self.measures().latency_millis = Some(latency.as_millis().try_into().unwrap_or(0));
                return Ok(self.succeed("delivered"));
            }
            DeliveryStatus::Dead => delivery.detail,
            _ if !time_left.is_positive() => "it was not posted within an hour; see `guildhall channels status`".into(),
            // The longer it has waited, the less often it looks.
            _ => return Ok(Next::At(later(now, ((DELIVERY_TIME - time_left) / 4).max(FIRST_POLL)))),
        };
        self.measures().delivery_failed = true;
        Ok(self.fail(format!("its delivery failed: {problem}")))
    }

    fn succeed(&mut self, note: &str) -> Next {
        self.end(RunState::Succeeded, note)
    }

    pub fn fail(&mut self, reason: String) -> Next {
        let (run, reason) = (&self.run, head(&reason, 2000));
        if run.mode() != RunMode::Test {
            let which = if run.mode() == RunMode::Shadow { "A shadow run" } else { "A run" };
            let text = format!(
                "⚠ {which} of `{}` failed.\n{}\nSee `guildhall workflow show {}`.",
                run.workflow,
                fenced("", &reason),
                run.id
            );
            tell_owners(&mut self.commit, &format!("{}:alert", run_key(&run.id)), &text);
        }
        self.run.failure.clone_from(&reason);
        self.end(RunState::Failed, &reason)
    }

    fn end(&mut self, state: RunState, note: &str) -> Next {
        self.note("", note);
        self.run.set_state(state);
        self.run.end_time = Some(stamp(self.engine.clock.now()));
        Next::Now
    }
}
