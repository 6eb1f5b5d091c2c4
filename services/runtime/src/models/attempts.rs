//! Trying one model for one request: the budget, its keys in turn, quick retries and repairs.

use std::time::Duration;

use guildhall_domain::Classified;
use guildhall_store::{Backoff, RetryPolicy};
use tokio::time::{sleep, timeout};
use tracing::field::Empty;
use tracing::{Instrument, Span, info_span, warn};

use super::chain::Key;
use super::failure::{Diagnosis, Failure, Flaw};
use super::wire::http::Endpoint;
use super::{Answer, Caller, Models, NoAnswer, Request, Target, with_jitter};
use crate::budget::{self, Hold, Reservation, add_usage};
use crate::localized::Localized;

/// The most failures that are paid for.
const MAX_BILLED: u32 = 3;
const MAX_REPAIRS: u32 = 5;
/// A model gets three quick tries, 250 ms and 1 s apart.
const QUICK_RETRIES: RetryPolicy =
    RetryPolicy::new(Duration::from_millis(250), Duration::from_secs(1)).factor(4.0).attempts(3);

pub(super) struct Attempts<'a> {
    models: &'a Models,
    pub target: &'a Target,
    failure: Option<Failure>,
    /// The keys that were refused, or have no credit.
    bad_keys: Vec<&'a str>,
    backoff: Backoff,
    billed: u32,
    repairs: u32,
}

impl<'a> Attempts<'a> {
    pub fn new(models: &'a Models, target: &'a Target) -> Self {
        Self {
            models,
            target,
            failure: None,
            bad_keys: Vec::new(),
            backoff: QUICK_RETRIES.backoff(),
            billed: 0,
            repairs: 0,
        }
    }

    /// Whether it is worth asking, or asking again later.
    pub fn is_open(&self) -> bool {
        self.failure.as_ref().is_none_or(|failure| failure.failure_kind().is_transient()) && self.billed < MAX_BILLED
    }

    pub fn diagnosis(&self) -> Option<Diagnosis> {
        self.failure.as_ref().map(|failure| failure.diagnosis)
    }

    pub fn reason(&self) -> Option<Localized> {
        let (failure, Target { name, advice, .. }) = (self.failure.as_ref()?, self.target);
        Some(Localized::new(|language| match (failure.reason.get(language), advice) {
            (reason, Some(advice)) => format!("`{name}`: {reason}. {}", advice.get(language)),
            (reason, None) => format!("`{name}`: {reason}"),
        }))
    }

    /// How long until its provider takes a request again.
    pub fn closed_for(&self) -> Duration {
        let paced =
            self.failure.as_ref().filter(|it| it.diagnosis == Diagnosis::Transient).and_then(|it| it.retry_after);
        self.best_key(&[]).map(|(_, cooling)| cooling).max(paced).unwrap_or_default()
    }

    /// The key that can be used soonest, and how soon.
    fn best_key(&self, skipped: &[&str]) -> Option<(&'a Key, Duration)> {
        let cooldowns = &self.models.cooldowns;
        let keys =
            self.target.keys.iter().filter(|key| !self.bad_keys.iter().chain(skipped).any(|it| *it == key.account));
        keys.map(|key| (key, cooldowns.remaining(&key.account)))
            .min_by_key(|(key, cooling)| (*cooling, cooldowns.is_unhealthy(&key.account)))
    }

    /// An error ends the whole chain; `None` moves on to the next model.
    pub async fn run<R: Request>(
        &mut self,
        caller: &mut Caller<'_>,
        request: &mut R,
        mut wait_left: Duration,
    ) -> Result<Option<Answer<R::Output>>, NoAnswer> {
        let (target, mut limited) = (self.target, Vec::new());
        if let Some(failure) = request.unsupported_by(target) {
            self.failure = Some(failure);
            return Ok(None);
        }
        while let Some((key, cooling)) = self.best_key(&limited) {
            if !wait(cooling, &mut wait_left).await {
                // The provider's own words say more than ours.
                self.failure = self
                    .failure
                    .take()
                    .filter(|it| it.failure_kind().is_transient())
                    .or_else(|| Some(Failure::cooling(cooling)));
                break;
            }
            let (body, size) = request.prepare(target);
            let bound = budget::Bound { spares_last_step: request.spares_last_step(), ..target.bound(&size) };
            let mut hold =
                match budget::reserve(&self.models.store, caller.payer, &bound, request.take_held_ahead()).await? {
                    Reservation::Held(hold) => hold,
                    Reservation::Over(overrun) => return Err(NoAnswer::OverBudget(overrun)),
                    Reservation::Low(overrun) => return Err(NoAnswer::NearLimit(overrun)),
                    Reservation::RateLimited(delay) if wait(delay, &mut wait_left).await => continue,
                    Reservation::RateLimited(delay) => {
                        self.failure = Some(Failure::paced(delay));
                        break;
                    }
                };
            hold.due = Some(bound.sent);
            let sent = attempt(Endpoint { client: &self.models.client, target, key }, request, body, &mut hold).await;
            hold.due.take_if(|_| sent.as_ref().is_err_and(|failure| !failure.is_billed));
            let usage = hold.due.unwrap_or_default();
            add_usage(caller.spent, &usage);
            let failure = match sent {
                Ok(output) => {
                    self.models.cooldowns.recovered(&key.account);
                    self.models.refusals.forget(&target.name);
                    return Ok(Some(Answer { output, model: target.name.clone(), usage, hold }));
                }
                Err(failure) => failure,
            };
            hold.settle_now().await?;
            if !self.goes_on_after(failure, key, request, &mut limited).await {
                break;
            }
        }
        Ok(None)
    }

    /// Records a failure, prepares the next attempt, and says whether to make one. `limited` are the keys that have been
    /// rate-limited in this round.
    async fn goes_on_after(
        &mut self,
        failure: Failure,
        key: &'a Key,
        request: &mut impl Request,
        limited: &mut Vec<&'a str>,
    ) -> bool {
        let Failure { diagnosis, retry_after, is_billed, .. } = failure;
        let kind = failure.failure_kind();
        warn!(model = self.target.name, "a call failed: {}", failure.reason);
        if !diagnosis.is_about_request() {
            self.models.cooldowns.failed(&key.account, retry_after);
        }
        if diagnosis == Diagnosis::BadKey {
            self.models.refusals.note(self.target, key, failure.reason.to_string());
        }
        self.billed += u32::from(is_billed);
        // One key with no credit does not end the wait for another that is only busy.
        if diagnosis != Diagnosis::BadKey || limited.is_empty() {
            self.failure = Some(failure);
        }
        match diagnosis {
            _ if self.billed >= MAX_BILLED => return false,
            Diagnosis::Unusable | Diagnosis::Rejected => return false,
            Diagnosis::Repairable(flaw) => return self.repair(flaw, request),
            Diagnosis::BadKey => self.bad_keys.push(&key.account),
            Diagnosis::RateLimited => limited.push(&key.account),
            Diagnosis::Transient => {}
        }
        if diagnosis != Diagnosis::Transient && self.best_key(limited).is_some_and(|(_, cooling)| cooling.is_zero()) {
            return true;
        }
        limited.clear();
        let pause = self.backoff.after(kind).filter(|_| self.best_key(&[]).is_some());
        // A pause that the provider asked for is the key's cool-down, which `run` waits out.
        if let Some(pause) = pause.filter(|_| retry_after.is_none()) {
            sleep(with_jitter(pause)).await;
        }
        pause.is_some()
    }

    fn repair(&mut self, flaw: Flaw, request: &mut impl Request) -> bool {
        self.repairs += 1;
        self.repairs <= MAX_REPAIRS && request.repair(flaw, self.target)
    }
}

/// One call, in a span of its own and within the provider's time limit.
pub(super) async fn attempt<R: Request>(
    endpoint: Endpoint<'_>,
    request: &mut R,
    body: R::Body,
    hold: &mut Hold,
) -> Result<R::Output, Failure> {
    let (span, limit) = (call_span(R::OPERATION, endpoint.target), endpoint.target.timeout());
    let sending = request.send(endpoint, body, hold).instrument(span.clone());
    let sent = timeout(limit, sending).await.unwrap_or_else(|_| Err(Failure::timed_out(limit)));
    match (&sent, hold.due) {
        (Err(failure), _) => span.record("otel.status_code", "error").record("error.type", failure.diagnosis.name()),
        (Ok(_), usage) => span
            .record("gen_ai.usage.input_tokens", usage.map(|usage| usage.input_tokens as i64))
            .record("gen_ai.usage.output_tokens", usage.map(|usage| usage.output_tokens as i64)),
    };
    sent
}

/// Waits, unless that would take more than `wait_left`.
async fn wait(delay: Duration, wait_left: &mut Duration) -> bool {
    let Some(left) = wait_left.checked_sub(delay) else { return false };
    if !delay.is_zero() {
        *wait_left = left;
        sleep(delay).await;
    }
    true
}

fn call_span(operation: &'static str, target: &Target) -> Span {
    info_span!(
        "model",
        otel.name = format!("{operation} {}", target.model.id),
        otel.kind = "client",
        otel.status_code = Empty,
        "error.type" = Empty,
        gen_ai.operation.name = operation,
        gen_ai.provider.name = target.model.provider,
        gen_ai.request.model = target.model.id,
        gen_ai.response.finish_reasons = Empty,
        gen_ai.usage.input_tokens = Empty,
        gen_ai.usage.output_tokens = Empty,
    )
}
