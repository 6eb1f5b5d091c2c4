//! Trying one model for one request: the budget, its keys in turn, quick retries and repairs.

use std::time::Duration;

use tokio::time::{sleep, timeout};
use tracing::field::Empty;
use tracing::{Instrument, Span, info_span, warn};

use super::chain::Key;
use super::failure::{Failure, Flaw, Kind};
use super::wire::http::Endpoint;
use super::{Answer, Caller, Models, NoAnswer, Request, Target};
use crate::budget::{self, Hold, Reservation, add_usage};

/// Quick tries of a passing failure before the next model, and also the most failures that are paid for.
const ATTEMPTS: u32 = 3;
const MAX_REPAIRS: u32 = 5;
const FIRST_BACKOFF: Duration = Duration::from_millis(250);

pub(super) struct Attempts<'a> {
    models: &'a Models,
    pub target: &'a Target,
    failure: Option<Failure>,
    /// The keys that were refused, or have no credit.
    bad_keys: Vec<&'a str>,
    passing: u32,
    billed: u32,
    repairs: u32,
}

impl<'a> Attempts<'a> {
    pub fn new(models: &'a Models, target: &'a Target) -> Self {
        Self { models, target, failure: None, bad_keys: Vec::new(), passing: 0, billed: 0, repairs: 0 }
    }

    /// Whether it is worth asking, or asking again later.
    pub fn is_open(&self) -> bool {
        self.kind().is_none_or(Kind::may_pass) && self.billed < ATTEMPTS
    }

    pub fn kind(&self) -> Option<Kind> {
        self.failure.as_ref().map(|failure| failure.kind)
    }

    pub fn reason(&self) -> Option<String> {
        let (failure, Target { name, advice, .. }) = (self.failure.as_ref()?, self.target);
        let advice = advice.as_ref().map(|words| format!(". {words}")).unwrap_or_default();
        Some(format!("`{name}`: {}{advice}", failure.reason))
    }

    /// How long until its provider takes a request again.
    pub fn closed_for(&self) -> Duration {
        let paced = self.failure.as_ref().filter(|it| it.kind == Kind::Passing).and_then(|it| it.retry_after);
        self.best_key(&[]).map(|(_, cooling)| cooling).max(paced).unwrap_or_default()
    }

    /// The key that can be used soonest, and how soon.
    fn best_key(&self, skipped: &[&str]) -> Option<(&'a Key, Duration)> {
        let cooldowns = &self.models.cooldowns;
        let keys =
            self.target.keys.iter().filter(|key| !self.bad_keys.iter().chain(skipped).any(|it| *it == key.account));
        keys.map(|key| (key, cooldowns.remaining(&key.account)))
            .min_by_key(|(key, cooling)| (*cooling, cooldowns.is_ailing(&key.account)))
    }

    /// An error ends the whole chain; `None` moves on to the next model.
    pub async fn run<R: Request>(
        &mut self,
        caller: &mut Caller<'_>,
        request: &mut R,
        mut patience: Duration,
    ) -> Result<Option<Answer<R::Output>>, NoAnswer> {
        let (target, mut limited) = (self.target, Vec::new());
        if let Some(obstacle) = request.obstacle(target) {
            self.failure = Some(Failure::new(Kind::Rejected, obstacle));
            return Ok(None);
        }
        while let Some((key, cooling)) = self.best_key(&limited) {
            if !wait(cooling, &mut patience).await {
                // The provider's own words say more than ours.
                self.failure = self.failure.take().filter(|it| it.kind.may_pass()).or(Some(Failure::cooling(cooling)));
                break;
            }
            let (body, size) = request.prepare(target);
            let bound = budget::Bound { spares_last_step: request.spares_last_step(), ..target.bound(&size) };
            let mut hold =
                match budget::reserve(&self.models.store, caller.payer, &bound, request.take_advance()).await? {
                    Reservation::Held(hold) => hold,
                    Reservation::Over(overrun) => return Err(NoAnswer::OverBudget(overrun.into())),
                    Reservation::Low(overrun) => return Err(NoAnswer::NearLimit(overrun.into())),
                    Reservation::Paced(delay) if wait(delay, &mut patience).await => continue,
                    Reservation::Paced(delay) => {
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

    /// Takes note of a failure, and does what may get the next attempt through. `limited` are this round's busy keys.
    async fn goes_on_after(
        &mut self,
        failure: Failure,
        key: &'a Key,
        request: &mut impl Request,
        limited: &mut Vec<&'a str>,
    ) -> bool {
        let Failure { kind, retry_after, is_billed, .. } = failure;
        warn!(model = self.target.name, "a call failed: {}", failure.reason);
        if !kind.is_about_request() {
            self.models.cooldowns.failed(&key.account, retry_after);
        }
        self.billed += u32::from(is_billed);
        // One key with no credit does not end the wait for another that is only busy.
        if kind != Kind::BadKey || limited.is_empty() {
            self.failure = Some(failure);
        }
        match kind {
            _ if self.billed >= ATTEMPTS => return false,
            Kind::Lasting | Kind::Rejected => return false,
            Kind::Repairable(flaw) => return self.repair(flaw, request),
            Kind::BadKey => self.bad_keys.push(&key.account),
            Kind::RateLimited => limited.push(&key.account),
            Kind::Passing => {}
        }
        if kind != Kind::Passing && self.best_key(limited).is_some_and(|(_, cooling)| cooling.is_zero()) {
            return true;
        }
        limited.clear();
        self.passing += 1;
        let is_retried = self.passing < ATTEMPTS && self.best_key(&[]).is_some();
        if is_retried && retry_after.is_none() {
            sleep((FIRST_BACKOFF * 4_u32.pow(self.passing - 1)).mul_f64(rand::random_range(0.75..1.25))).await;
        }
        is_retried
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
        (Err(failure), _) => span.record("otel.status_code", "error").record("error.type", failure.kind.name()),
        (Ok(_), usage) => span
            .record("gen_ai.usage.input_tokens", usage.map(|usage| usage.input_tokens as i64))
            .record("gen_ai.usage.output_tokens", usage.map(|usage| usage.output_tokens as i64)),
    };
    sent
}

/// Waits, unless that would take more than what is left of `patience`.
async fn wait(delay: Duration, patience: &mut Duration) -> bool {
    let Some(left) = patience.checked_sub(delay) else { return false };
    if !delay.is_zero() {
        *patience = left;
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
