//! Budgets. A call's upper bound is held before it is made and settled after, so replicas together can't overshoot.

mod payer;
mod price;
pub mod usage;

use std::sync::LazyLock;
use std::time::Duration;

use guildhall_config::Cost;
use guildhall_proto::common::Usage;
use guildhall_store::redis::{Cmd, Script};
use guildhall_store::{Commit, Store, StoreError};
use tokio::time::{Instant, sleep};

pub use self::payer::Payer;
use self::payer::{Limit, Unit};
pub use self::price::{Tokens, add_usage, dollars, input_ceiling};
use crate::notices::tell_owners;

static RESERVE: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("reserve.lua")));

/// An answer is allowed fewer tokens as a budget runs out, but fewer than this would be of no use.
const SHORTEST_ANSWER: u32 = 256;
/// How long a call waits for others to settle, when only what they hold is in its way.
const SETTLE_WAIT: Duration = Duration::from_secs(60);
const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// The most that a call can take.
pub struct Bound<'a> {
    pub input_tokens: u64,
    pub output_tokens: u32,
    pub cost: &'a Cost,
    /// The provider, and its requests a minute.
    pub pace: Option<(&'a str, u32)>,
}

pub enum Reservation {
    Held(Hold),
    /// What the person is told. The owners have been.
    OverBudget(String),
    /// The provider has had its requests for this minute; there is room again after this long.
    Paced(Duration),
}

/// Takes the bound from every limit of the payer, or from none.
pub async fn reserve(store: &Store, payer: &Payer, bound: &Bound<'_>) -> Result<Reservation, StoreError> {
    let meters: Vec<Meter> = payer.limits.iter().filter_map(|limit| Meter::new(limit, bound)).collect();
    let (deadline, mut pause) = (Instant::now() + SETTLE_WAIT, FIRST_PAUSE);
    loop {
        let may_wait = Instant::now() < deadline;
        let (outcome, number) = try_reserve(store, &meters, bound, may_wait).await?;
        match (outcome.as_str(), meters.get(number as usize)) {
            ("busy", _) => sleep(pause.mul_f64(rand::random_range(0.5..1.5))).await,
            ("paced", _) => return Ok(Reservation::Paced(Duration::from_millis(number.into()))),
            ("over", Some(Meter { limit, .. })) => {
                let (id, text) = limit.notice(payer, !may_wait);
                tell_owners(store, id, text).await?;
                return Ok(Reservation::OverBudget(limit.refusal(!may_wait)));
            }
            _ => {
                let held = meters.iter().map(|meter| (meter.limit.key.clone(), meter.limit.unit, meter.amount(number)));
                return Ok(Reservation::Held(Hold {
                    store: Box::new(store.clone()),
                    held: held.collect(),
                    output_tokens: number,
                }));
            }
        }
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

async fn try_reserve(
    store: &Store,
    meters: &[Meter<'_>],
    bound: &Bound<'_>,
    may_wait: bool,
) -> Result<(String, u32), StoreError> {
    if meters.is_empty() && bound.pace.is_none() {
        return Ok(("held".to_owned(), bound.output_tokens));
    }
    let (provider, per_minute) = bound.pace.unwrap_or_default();
    let mut script = RESERVE.prepare_invoke();
    script.arg(bound.output_tokens).arg(bound.output_tokens.min(SHORTEST_ANSWER)).arg(may_wait);
    script.arg(format!("pace:{provider}")).arg(per_minute);
    for Meter { limit, base, rate } in meters {
        script.arg(&limit.key).arg(limit.unit.field()).arg(limit.most).arg(limit.kept.as_secs()).arg(base).arg(rate);
    }
    Ok(script.invoke_async(&mut store.connection()).await?)
}

/// What a call takes from one limit: a base for its input, and a rate for each token of its answer.
struct Meter<'a> {
    limit: &'a Limit,
    base: u64,
    rate: f64,
}

impl<'a> Meter<'a> {
    /// `None` when the call takes nothing from it, so that a free model costs no write.
    fn new(limit: &'a Limit, bound: &Bound) -> Option<Self> {
        let (input, rate) = match limit.unit {
            Unit::MicroUsd => (input_ceiling(bound.cost), bound.cost.output),
            Unit::Tokens => (1.0, 1.0),
        };
        (input + rate > 0.0).then(|| Self { limit, base: (input * bound.input_tokens as f64).ceil() as u64, rate })
    }

    fn amount(&self, output_tokens: u32) -> i64 {
        self.base as i64 + (self.rate * f64::from(output_tokens)).ceil() as i64
    }
}

/// What is held for one call. Dropped unsettled, all of it is spent: nobody knows what the provider will charge.
pub struct Hold {
    store: Box<Store>,
    held: Vec<(String, Unit, i64)>,
    /// The longest answer that it pays for.
    pub output_tokens: u32,
}

impl Hold {
    /// Exchanges what was held for what was used, when the commit runs.
    pub fn settle(mut self, commit: &mut Commit, used: &Usage) {
        for (key, unit, held) in self.held.drain(..) {
            commit.write(&Cmd::hincr(&key, unit.field(), unit.of(used) as i64 - held));
            commit.write(&Cmd::hincr(&key, unit.held_field(), -held));
        }
    }

    /// Gives it all back, for a call that the provider turned away.
    pub async fn release(self) -> Result<(), StoreError> {
        if self.held.is_empty() {
            return Ok(());
        }
        let (store, mut commit) = (self.store.clone(), Commit::new());
        self.settle(&mut commit, &Usage::default());
        commit.run(&store).await
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        if self.held.is_empty() {
            return;
        }
        let (store, mut commit) = (self.store.clone(), Commit::new());
        for (key, unit, held) in &self.held {
            commit.write(&Cmd::hincr(key, unit.held_field(), -held));
        }
        // If this is lost, the amount still counts; others only wait longer before they are refused.
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move { commit.run(&store).await.ok() });
        }
    }
}
