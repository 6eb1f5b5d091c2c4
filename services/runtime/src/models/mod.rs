//! Getting an answer from a chain of models: budget, retries, cool-downs, then the next model.

mod chain;
mod chat;
mod cooldown;
mod embed;
mod failure;
mod wire;

use std::time::Duration;

use guildhall_proto::common::Usage;
use guildhall_store::{Commit, Store, StoreError};
use tokio::time::{Instant, sleep, timeout};
use tracing::field::Empty;
use tracing::{Instrument, Span, info_span, warn};

pub use self::chain::{Chain, Target};
pub use self::chat::Chat;
use self::cooldown::Cooldowns;
pub use self::embed::Embed;
use self::failure::{Failure, Kind};
use crate::budget::{self, Advance, Hold, Payer, Reservation, Tokens};

const ATTEMPTS: u32 = 3;
const FIRST_BACKOFF: Duration = Duration::from_millis(250);
/// How long a model's cool-down is waited out while another model could be tried.
const PATIENCE: Duration = Duration::from_secs(5);
/// And when it is the last: a little over the minute of most rate limits.
const LAST_PATIENCE: Duration = Duration::from_secs(65);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// Something to ask of a model.
pub trait Request {
    /// Its name in spans.
    const OPERATION: &'static str;
    type Body;
    type Output;

    /// The request as this model gets it, and the most tokens that it can send and receive.
    fn prepare(&mut self, target: &Target) -> (Self::Body, u64, u32);

    async fn send(
        &mut self,
        client: &genai::Client,
        target: &Target,
        body: Self::Body,
        max_tokens: u32,
    ) -> Result<(Self::Output, Tokens), Failure>;

    /// What was held for it ahead of time, once.
    fn take_advance(&mut self) -> Option<Advance> {
        None
    }

    /// Makes the next request smaller, if it can be.
    fn shrink(&mut self) -> bool {
        false
    }
}

/// A model's answer, which is not paid for yet.
pub struct Answer<T> {
    output: T,
    pub model: String,
    pub usage: Usage,
    hold: Hold,
}

impl<T> Answer<T> {
    /// Settles the call's cost in the commit that acts on it.
    pub fn pay(self, commit: &mut Commit, payer: &Payer) -> T {
        self.hold.settle(commit, &self.usage);
        budget::usage::record(commit, payer, &self.model, &self.usage);
        self.output
    }
}

/// Why no model answered, in words for the person who asked.
#[derive(Debug, thiserror::Error)]
pub enum NoAnswer {
    #[error("{0}")]
    OverBudget(String),
    /// No model of the chain could even be tried.
    #[error("{0}")]
    NotSetUp(String),
    /// The last model would not take this request, and would not take it again.
    #[error("{0}")]
    Rejected(String),
    #[error("{0}")]
    Unavailable(String),
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub struct Models {
    client: genai::Client,
    store: Store,
    cooldowns: Cooldowns,
}

impl Models {
    pub fn new(store: Store) -> Result<Self, Box<dyn std::error::Error + Send + Sync>> {
        // A redirect would carry a key in a custom header to another host.
        let http =
            reqwest::Client::builder().connect_timeout(CONNECT_TIMEOUT).redirect(reqwest::redirect::Policy::none());
        let client = genai::Client::builder().with_reqwest(http.build()?).build()?;
        Ok(Self { client, store, cooldowns: Cooldowns::default() })
    }

    /// The first answer that the chain gives. Models that failed a moment ago are tried last.
    pub async fn ask<R: Request>(
        &self,
        chain: &Chain,
        payer: &Payer,
        request: &mut R,
    ) -> Result<Answer<R::Output>, NoAnswer> {
        let mut targets: Vec<&Target> = chain.usable().collect();
        targets.sort_by_cached_key(|target| self.cooldowns.is_ailing(&target.account));
        let mut reasons = chain.problems();
        let mut verdict: fn(String) -> NoAnswer = NoAnswer::NotSetUp;
        for (index, target) in targets.iter().enumerate() {
            let patience = if index + 1 == targets.len() { LAST_PATIENCE } else { PATIENCE };
            let failure = match self.ask_one(target, payer, request, patience).await? {
                Ok(answer) => return Ok(answer),
                Err(failure) => failure,
            };
            warn!(model = target.name, "gave up on a model: {}", failure.reason);
            verdict = if failure.is_about_request() { NoAnswer::Rejected } else { NoAnswer::Unavailable };
            reasons.push(format!("`{}`: {}", target.name, failure.reason));
        }
        Err(verdict(format!("No model could answer.\n- {}", reasons.join("\n- "))))
    }

    /// Holds the budget for a chat of about this size, while it is still being put together.
    pub async fn advance(
        &self,
        chain: &Chain,
        payer: &Payer,
        fixed_bytes: usize,
        conversation_bytes: usize,
    ) -> Result<Option<Advance>, StoreError> {
        let Some(target) = chain.first().filter(|target| !self.cooldowns.is_ailing(&target.account)) else {
            return Ok(None);
        };
        let bytes = fixed_bytes + conversation_bytes.min(target.room(fixed_bytes));
        let guess = target.bound(chat::most_input_tokens(target, bytes, 0), target.max_output_tokens);
        budget::advance(&self.store, payer, &guess).await
    }

    /// The outer error ends the whole chain; the inner one moves on to the next model.
    async fn ask_one<R: Request>(
        &self,
        target: &Target,
        payer: &Payer,
        request: &mut R,
        patience: Duration,
    ) -> Result<Result<Answer<R::Output>, Failure>, NoAnswer> {
        let (mut attempts, mut patience) = (0, patience);
        loop {
            let cooling = self.cooldowns.remaining(&target.account);
            if !wait(cooling, &mut patience).await {
                return Ok(Err(Failure::cooling(cooling)));
            }
            let (body, input_tokens, output_tokens) = request.prepare(target);
            let bound = target.bound(input_tokens, output_tokens);
            let hold = match budget::reserve(&self.store, payer, &bound, request.take_advance()).await? {
                Reservation::Held(hold) => hold,
                Reservation::OverBudget(refusal) => return Err(NoAnswer::OverBudget(refusal)),
                Reservation::Paced(delay) if wait(delay, &mut patience).await => continue,
                Reservation::Paced(delay) => return Ok(Err(Failure::paced(delay))),
            };
            let failure = match self.attempt(target, request, body, hold.output_tokens).await {
                Ok((output, usage)) => {
                    self.cooldowns.recovered(&target.account);
                    return Ok(Ok(Answer { output, model: target.name.clone(), usage, hold }));
                }
                Err(failure) => failure,
            };
            if failure.may_be_billed {
                drop(hold);
            } else {
                hold.release().await?;
            }
            if !failure.is_about_request() {
                self.cooldowns.failed(&target.account, failure.retry_after);
            }
            attempts += 1;
            match failure.kind {
                _ if attempts == ATTEMPTS => return Ok(Err(failure)),
                Kind::TooLong if request.shrink() => {}
                Kind::Passing if failure.retry_after.is_some_and(|delay| delay <= patience) => {}
                Kind::Passing if failure.retry_after.is_none() => {
                    sleep((FIRST_BACKOFF * 4_u32.pow(attempts - 1)).mul_f64(rand::random_range(0.75..1.25))).await;
                }
                _ => return Ok(Err(failure)),
            }
        }
    }

    async fn attempt<R: Request>(
        &self,
        target: &Target,
        request: &mut R,
        body: R::Body,
        max_tokens: u32,
    ) -> Result<(R::Output, Usage), Failure> {
        let (span, started) = (call_span(R::OPERATION, target), Instant::now());
        let sending = request.send(&self.client, target, body, max_tokens).instrument(span.clone());
        match timeout(target.timeout(), sending).await.unwrap_or_else(|_| Err(Failure::timed_out(started.elapsed()))) {
            Ok((output, tokens)) => {
                span.record("gen_ai.usage.input_tokens", tokens.input as i64);
                span.record("gen_ai.usage.output_tokens", tokens.output as i64);
                Ok((output, tokens.priced(&target.cost)))
            }
            Err(failure) => {
                span.record("otel.status_code", "error").record("error.type", failure.kind.name());
                Err(failure)
            }
        }
    }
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
