//! What is held for a call, and how it is given back.

use guildhall_proto::common::Usage;
use guildhall_store::redis::Cmd;
use guildhall_store::{Commit, Store, StoreError};

use super::payer::{Limit, Unit};
use super::{Bound, Payer, input_ceiling};

/// What a call takes from one limit: a base for its input, and a rate for each token of its answer.
pub(super) struct Meter<'a> {
    pub limit: &'a Limit,
    pub base: u64,
    pub rate: f64,
}

impl<'a> Meter<'a> {
    /// Leaves out the limits that the call takes nothing from, so that a free model costs no write.
    pub fn all(payer: &'a Payer, bound: &Bound) -> Vec<Self> {
        let meter = |limit: &'a Limit| {
            let (input, rate) = match limit.unit {
                Unit::MicroUsd => (input_ceiling(bound.cost), bound.cost.output),
                Unit::Tokens => (1.0, 1.0),
            };
            (input + rate > 0.0).then(|| Self { limit, base: (input * bound.input_tokens as f64).ceil() as u64, rate })
        };
        payer.limits.iter().filter_map(meter).collect()
    }

    fn amount(&self, output_tokens: u32) -> i64 {
        self.base as i64 + (self.rate * f64::from(output_tokens)).ceil() as i64
    }
}

/// A hold's part in one limit.
struct Share {
    key: String,
    unit: Unit,
    held: i64,
    /// What stays spent if the call's cost is never learned.
    bound: i64,
}

impl Share {
    fn settle(&self, commit: &mut Commit, spent: i64) {
        commit.write(&Cmd::hincr(&self.key, self.unit.field(), spent - self.held));
        commit.write(&Cmd::hincr(&self.key, self.unit.held_field(), -self.held));
    }
}

/// What is held for one call. Dropped unsettled, its bound is spent: nobody knows what the provider will charge.
pub struct Hold {
    store: Box<Store>,
    shares: Vec<Share>,
    /// The longest answer that it pays for.
    pub output_tokens: u32,
}

impl Hold {
    pub(super) fn new(store: &Store, meters: &[Meter], output_tokens: u32) -> Self {
        let share = |meter: &Meter| {
            let held = meter.amount(output_tokens);
            Share { key: meter.limit.key.clone(), unit: meter.limit.unit, held, bound: held }
        };
        Self { store: Box::new(store.clone()), shares: meters.iter().map(share).collect(), output_tokens }
    }

    /// Exchanges what was held for what was used, when the commit runs.
    pub fn settle(mut self, commit: &mut Commit, used: &Usage) {
        self.shares.drain(..).for_each(|share| share.settle(commit, share.unit.of(used) as i64));
    }

    /// Gives it all back, for a call that the provider turned away.
    pub async fn release(self) -> Result<(), StoreError> {
        if self.shares.is_empty() {
            return Ok(());
        }
        let (store, mut commit) = (self.store.clone(), Commit::new());
        self.settle(&mut commit, &Usage::default());
        commit.run(&store).await
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        if self.shares.is_empty() {
            return;
        }
        let (store, mut commit) = (self.store.clone(), Commit::new());
        self.shares.iter().for_each(|share| share.settle(&mut commit, share.bound));
        // If this is lost, the amount still counts; others only wait longer before they are refused.
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            runtime.spawn(async move { commit.run(&store).await.ok() });
        }
    }
}

/// What is held for a call that is not written yet. Dropped, all of it is given back.
pub struct Advance(Hold);

impl Advance {
    pub(super) fn new(mut hold: Hold) -> Self {
        hold.shares.iter_mut().for_each(|share| share.bound = 0);
        Self(hold)
    }

    pub async fn release(self) -> Result<(), StoreError> {
        self.0.release().await
    }

    /// The call's hold, if this has enough of each limit.
    pub(super) fn spend_on(self, meters: &[Meter], output_tokens: u32) -> Option<Hold> {
        let Self(mut hold) = self;
        let covers = |(share, meter): (&Share, &Meter)| {
            (&share.key, share.unit) == (&meter.limit.key, meter.limit.unit)
                && share.held >= meter.amount(output_tokens)
        };
        if hold.shares.len() != meters.len() || !hold.shares.iter().zip(meters).all(covers) {
            return None;
        }
        hold.shares.iter_mut().zip(meters).for_each(|(share, meter)| share.bound = meter.amount(output_tokens));
        hold.output_tokens = output_tokens;
        Some(hold)
    }
}
