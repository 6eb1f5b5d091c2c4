//! What is held for a call, and how it is settled.

use guildhall_proto::common::Usage;
use guildhall_proto::runtime::{HoldRecord, HoldShare};
use guildhall_store::redis::Cmd;
use guildhall_store::{Commit, Store, StoreError};

use super::payer::{Limit, Unit};
use super::{Bound, DAY_KEPT, Payer, input_ceiling, usage};

/// Every hold that is open, as `<id> <owner>`, by the second at which its call must be over.
pub(super) const OPEN_HOLDS: &str = "holds";

/// An owner's open holds: the record of each under its id, and the length of its answer under [`tokens_field`].
pub(super) fn records_key(owner: &str) -> String {
    format!("holds:{owner}")
}

pub(super) fn tokens_field(id: &str) -> String {
    format!("{id}:tokens")
}

/// The limits that a call takes something from, and its record. A free model has none, and costs no write.
pub(super) fn plan<'a>(payer: &'a Payer, bound: &Bound) -> (Vec<&'a Limit>, HoldRecord) {
    let share = |limit: &'a Limit| {
        let (input, rate) = match limit.unit {
            Unit::MicroUsd => (input_ceiling(bound.cost), bound.cost.output),
            Unit::Tokens => (1.0, 1.0),
        };
        let (counts_tokens, base) = (limit.unit == Unit::Tokens, (input * bound.input_tokens as f64).ceil() as u64);
        (input + rate > 0.0 || bound.may_report_cost)
            .then(|| (limit, HoldShare { key: limit.key.clone(), counts_tokens, base, rate }))
    };
    let (limits, shares) = payer.limits.iter().filter_map(share).unzip();
    (limits, HoldRecord { shares, account: Some(payer.account(bound.model)), sent: Some(bound.sent) })
}

fn amount(share: &HoldShare, output_tokens: u32) -> i64 {
    share.base as i64 + (share.rate * f64::from(output_tokens)).ceil() as i64
}

/// A hold as Redis has it.
pub(super) struct StoredHold {
    pub owner: String,
    pub id: String,
    pub record: HoldRecord,
    pub output_tokens: u32,
}

impl StoredHold {
    /// Exchanges what was held for what was used. It is a conflict if somebody else has settled it.
    pub fn settle(&self, commit: &mut Commit, used: Option<&Usage>) {
        if let Some((account, used)) = self.record.account.as_ref().zip(used) {
            usage::record(commit, account, used);
        }
        if self.record.shares.is_empty() {
            return;
        }
        let records = records_key(&self.owner);
        commit.expect(&Cmd::hexists(&records, &self.id), 1);
        commit.write(&Cmd::hdel(&records, &[self.id.clone(), tokens_field(&self.id)]));
        commit.write(&Cmd::zrem(OPEN_HOLDS, format!("{} {}", self.id, self.owner)));
        for share in &self.record.shares {
            let (unit, held) =
                (if share.counts_tokens { Unit::Tokens } else { Unit::MicroUsd }, amount(share, self.output_tokens));
            commit.write(&Cmd::hincr(&share.key, unit.field(), used.map_or(0, |used| unit.of(used)) as i64 - held));
            commit.write(&Cmd::hincr(&share.key, unit.held_field(), -held));
        }
    }

    /// Settles it long after it was made, when a counter may have expired and would be made again to last for ever.
    pub fn settle_late(&self, commit: &mut Commit) {
        self.settle(commit, self.record.sent.as_ref());
        for share in &self.record.shares {
            commit.write(guildhall_store::redis::cmd("EXPIRE").arg(&share.key).arg(DAY_KEPT.as_secs()).arg("NX"));
        }
    }
}

/// What is held for one call. Dropped unsettled, as when its turn is stopped, it is charged what is due so far.
pub struct Hold {
    /// `None` once it is settled.
    stored: Option<Box<(Store, StoredHold)>>,
    /// The longest answer that it pays for.
    pub output_tokens: u32,
    /// What the call has cost so far. `None` while the provider has done no work on it.
    pub due: Option<Usage>,
}

impl Hold {
    pub(super) fn new(store: &Store, stored: StoredHold) -> Self {
        Self { output_tokens: stored.output_tokens, stored: Some(Box::new((store.clone(), stored))), due: None }
    }

    /// For a call that is made while no service runs.
    pub fn of_no_budget(output_tokens: u32) -> Self {
        Self { stored: None, output_tokens, due: None }
    }

    /// Charges what is due, when the commit runs.
    pub fn settle(&mut self, commit: &mut Commit) {
        if let Some(stored) = self.stored.take() {
            stored.1.settle(commit, self.due.as_ref());
        }
    }

    pub async fn settle_now(mut self) -> Result<(), StoreError> {
        let Some((store, commit)) = self.settlement() else { return Ok(()) };
        commit.run(&store).await
    }

    /// Uses a hold that was made ahead of time for this call, if it has enough of each limit.
    pub(super) fn reuse_for(mut self, record: &HoldRecord, output_tokens: u32) -> Option<Self> {
        let (_, stored) = self.stored.as_deref()?;
        let covers = |(held, needed): (&HoldShare, &HoldShare)| {
            (&held.key, held.counts_tokens) == (&needed.key, needed.counts_tokens)
                && amount(held, stored.output_tokens) >= amount(needed, output_tokens)
        };
        let is_alike = stored.record.account == record.account && stored.record.shares.len() == record.shares.len();
        self.output_tokens = output_tokens;
        (is_alike && stored.record.shares.iter().zip(&record.shares).all(covers)).then_some(self)
    }

    /// Nothing for a free call that never began.
    fn settlement(&mut self) -> Option<(Store, Commit)> {
        let ((store, stored), mut commit) = (*self.stored.take()?, Commit::new());
        stored.settle(&mut commit, self.due.as_ref());
        (!stored.record.shares.is_empty() || self.due.is_some()).then_some((store, commit))
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        // If this is lost, the hold is settled as abandoned once its time is up.
        if let (Some((store, commit)), Ok(runtime)) = (self.settlement(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(async move { commit.run(&store).await.ok() });
        }
    }
}
