//! Holding a call's upper bound against the payer's limits.

use std::time::Duration;

use guildhall_config::Cost;
use guildhall_domain::FailureKind;
use guildhall_proto::common::Usage;
use guildhall_proto::runtime::HoldRecord;
use guildhall_store::runtime::budgets::{Limit, Unit};
use guildhall_store::runtime::holds::{HoldOutcome, HoldTerms, StoredHold};
use guildhall_store::{RetryPolicy, Store, StoreError};
use tokio::time::{Instant, sleep};

use super::hold::Hold;
use super::payer::{Budget, Overrun, Payer};
use super::price::input_ceiling;

/// An answer is allowed fewer tokens as a budget runs out, but fewer than this would be of no use.
const SHORTEST_ANSWER: u32 = 256;
/// Enough for a model to write down the state of its work.
const LAST_STEP_TOKENS: u32 = 2_048;
/// How long a call waits when it would fit the budget once other calls have settled their holds.
const SETTLE_WAIT: Duration = Duration::from_secs(60);
const WHILE_BUSY: RetryPolicy = RetryPolicy::new(Duration::from_millis(20), Duration::from_secs(1));
/// How long after its call's time limit a hold counts as abandoned.
const SETTLE_GRACE: Duration = Duration::from_secs(120);
/// A guess is held only if this many times as much is free. Near a limit it could keep other calls waiting.
const GUESS_HEADROOM: u32 = 4;

/// The most that a call can take.
pub struct Bound<'a> {
    /// As `provider/model`.
    pub model: &'a str,
    pub input_tokens: u64,
    pub output_tokens: u32,
    pub cost: &'a Cost,
    /// Whether its provider may report a cost, though the model has no price.
    pub may_report_cost: bool,
    /// The estimated cost of sending the request.
    pub sent: Usage,
    pub timeout: Duration,
    /// The provider, and the requests that it may be sent in a minute.
    pub rate_limit: Option<(&'a str, u32)>,
    /// Whether enough must be left afterwards for one more short call.
    pub spares_last_step: bool,
}

pub enum Reservation {
    Held(Hold),
    Over(Box<Overrun>),
    /// The call could leave too little for a last step.
    Low(Box<Overrun>),
    /// The provider has had its requests for this minute. It takes another after this long.
    RateLimited(Duration),
}

/// Takes the bound from every limit of the payer, or from none. If `held_ahead` covers it, nothing is written.
pub async fn reserve(
    store: &Store,
    payer: &Payer,
    bound: &Bound<'_>,
    held_ahead: Option<Hold>,
) -> Result<Reservation, StoreError> {
    let (budgets, mut hold) = plan(payer, bound);
    if let Some(held) = held_ahead.filter(|_| bound.rate_limit.is_none()).and_then(|held| held.reuse_for(&hold)) {
        return Ok(Reservation::Held(held));
    }
    let limits: Vec<&Limit> = budgets.iter().map(|budget| &budget.limit).collect();
    let (deadline, mut backoff) = (Instant::now() + SETTLE_WAIT, WHILE_BUSY.backoff());
    loop {
        let may_wait = Instant::now() < deadline;
        let overrun = |position: usize| Box::new(budgets[position].overrun(payer, !may_wait));
        match hold.reserve(store, &HoldTerms { may_wait, ..terms(bound, &limits) }).await? {
            HoldOutcome::Held => return Ok(Reservation::Held(Hold::new(store, hold))),
            HoldOutcome::Over(position) => return Ok(Reservation::Over(overrun(position))),
            HoldOutcome::Low(position) => return Ok(Reservation::Low(overrun(position))),
            HoldOutcome::RateLimited(delay) => return Ok(Reservation::RateLimited(delay)),
            HoldOutcome::Busy => {
                let pause = backoff.after(FailureKind::Unavailable).unwrap_or_default();
                sleep(pause.mul_f64(rand::random_range(0.5..1.5))).await;
            }
        }
    }
}

/// Holds a guess at the bound of a call that is not written yet, if every limit has plenty left. It never waits.
pub async fn reserve_ahead(store: &Store, payer: &Payer, guess: &Bound<'_>) -> Result<Option<Hold>, StoreError> {
    // A request that has been counted against a rate limit can't be given back.
    if guess.rate_limit.is_some() {
        return Ok(None);
    }
    let (budgets, mut hold) = plan(payer, guess);
    let limits: Vec<&Limit> = budgets.iter().map(|budget| &budget.limit).collect();
    let outcome = hold.reserve(store, &HoldTerms { headroom: GUESS_HEADROOM, ..terms(guess, &limits) }).await?;
    Ok((outcome == HoldOutcome::Held).then(|| Hold::new(store, hold)))
}

/// The budgets that a call takes something from, and its hold. A free model takes from none, and needs no write.
fn plan<'a>(payer: &'a Payer, bound: &Bound) -> (Vec<&'a Budget>, StoredHold) {
    let share = |budget: &'a Budget| {
        let (input, rate) = match budget.limit.unit {
            Unit::MicroUsd => (input_ceiling(bound.cost), bound.cost.output),
            Unit::Tokens => (1.0, 1.0),
        };
        let base = (input * bound.input_tokens as f64).ceil() as u64;
        (input + rate > 0.0 || bound.may_report_cost).then(|| (budget, budget.limit.share(base, rate)))
    };
    let (budgets, shares) = payer.budgets.iter().filter_map(share).unzip();
    let record = HoldRecord { shares, account: Some(payer.account(bound.model)), sent: Some(bound.sent) };
    (budgets, StoredHold::new(payer.turn_id.as_ref(), rand::random(), record, bound.output_tokens))
}

fn terms<'a>(bound: &Bound<'a>, limits: &'a [&'a Limit]) -> HoldTerms<'a> {
    HoldTerms {
        limits,
        shortest_answer: bound.output_tokens.min(SHORTEST_ANSWER),
        last_step_tokens: if bound.spares_last_step { LAST_STEP_TOKENS.min(bound.output_tokens) } else { 0 },
        may_wait: false,
        headroom: 1,
        rate_limit: bound.rate_limit,
        lifetime: bound.timeout + SETTLE_GRACE,
    }
}
