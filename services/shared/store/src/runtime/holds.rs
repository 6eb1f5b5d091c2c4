//! Holds: the money and tokens that are set aside for a model call until its real cost is known.

use std::sync::LazyLock;
use std::time::Duration;

use guildhall_domain::TurnId;
use guildhall_proto::common::Usage;
use guildhall_proto::runtime::{HoldRecord, HoldShare};
use prost::Message;
use redis::{Cmd, Script};

use super::budgets::{DAY_KEPT, Limit, Unit};
use super::usage;
use crate::{Commit, Store, StoreError, decode};

static RESERVE: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("reserve.lua")));

/// Every open hold, as `<id> <owner>`, scored by the second at which it counts as abandoned.
const OPEN_HOLDS: &str = "holds";
const SWEEP_BATCH: isize = 1_000;

/// One owner's open holds: each record under its id, and the length of its answer under [`tokens_field`].
fn records_key(owner: &str) -> String {
    format!("holds:{owner}")
}

fn tokens_field(id: &str) -> String {
    format!("{id}:tokens")
}

/// The conditions on which a hold is made.
#[derive(Clone, Copy)]
pub struct HoldTerms<'a> {
    /// One for each share of the hold's record, in the same order.
    pub limits: &'a [&'a Limit],
    /// The answer may be shortened to this many tokens, so that the hold fits.
    pub shortest_answer: u32,
    /// An answer of this many tokens must still be affordable afterwards. Zero asks for none.
    pub last_step_tokens: u32,
    /// Whether the caller can wait for other holds to be settled.
    pub may_wait: bool,
    /// How many times the amount must be free.
    pub headroom: u32,
    /// The provider, and the requests that it may be sent in a minute.
    pub rate_limit: Option<(&'a str, u32)>,
    /// After this long the hold counts as abandoned.
    pub lifetime: Duration,
}

/// A position is that of the limit in [`HoldTerms::limits`].
#[derive(Debug, PartialEq, Eq)]
pub enum HoldOutcome {
    Held,
    /// There would be enough if other calls' holds were settled.
    Busy,
    /// Too little is left of this limit.
    Over(usize),
    /// Too little of this limit would be left for a last step.
    Low(usize),
    /// The provider has had its requests for this minute. It takes another after this long.
    RateLimited(Duration),
}

/// One call's hold.
pub struct StoredHold {
    /// The id of the turn that made the call, or empty.
    owner: String,
    id: String,
    record: HoldRecord,
    output_tokens: u32,
}

impl StoredHold {
    /// Nothing is held until [`Self::reserve`] succeeds. `id` must be random.
    pub fn new(turn: Option<&TurnId>, id: u64, record: HoldRecord, output_tokens: u32) -> Self {
        let owner = turn.map(ToString::to_string).unwrap_or_default();
        Self { owner, id: format!("{id:016x}"), record, output_tokens }
    }

    /// The longest answer that it pays for.
    pub fn output_tokens(&self) -> u32 {
        self.output_tokens
    }

    /// Whether it takes nothing from any limit.
    pub fn is_empty(&self) -> bool {
        self.record.shares.is_empty()
    }

    /// Takes its shares from all the limits, or from none. It may shorten the answer to fit.
    pub async fn reserve(&mut self, store: &Store, terms: &HoldTerms<'_>) -> Result<HoldOutcome, StoreError> {
        if self.is_empty() && terms.rate_limit.is_none() {
            return Ok(HoldOutcome::Held);
        }
        let (provider, per_minute) = terms.rate_limit.unwrap_or_default();
        let mut script = store.script(&RESERVE);
        script.arg(self.output_tokens).arg(terms.shortest_answer).arg(terms.may_wait).arg(terms.headroom);
        script.arg(terms.last_step_tokens).arg(format!("pace:{provider}")).arg(per_minute);
        script.arg(&self.owner).arg(&self.id).arg(self.record.encode_to_vec()).arg(terms.lifetime.as_secs());
        for (Limit { counter, unit, most }, share) in terms.limits.iter().zip(&self.record.shares) {
            script.arg(&counter.key).arg(unit.field()).arg(most).arg(counter.kept.as_secs());
            script.arg(share.base).arg(share.rate);
        }
        let (outcome, number): (String, u32) = store.invoke(&script).await?;
        Ok(match outcome.as_str() {
            "busy" => HoldOutcome::Busy,
            "over" => HoldOutcome::Over(number as usize),
            "low" => HoldOutcome::Low(number as usize),
            "paced" => HoldOutcome::RateLimited(Duration::from_millis(number.into())),
            _ => {
                self.output_tokens = number;
                HoldOutcome::Held
            }
        })
    }

    /// Whether it is for the same account, and has at least as much of each limit as the other needs.
    pub fn covers(&self, other: &Self) -> bool {
        let (held, needed) = (&self.record, &other.record);
        let is_enough = |(held, needed): (&HoldShare, &HoldShare)| {
            (&held.key, held.counts_tokens) == (&needed.key, needed.counts_tokens)
                && self.amount(held) >= other.amount(needed)
        };
        held.account == needed.account
            && held.shares.len() == needed.shares.len()
            && held.shares.iter().zip(&needed.shares).all(is_enough)
    }

    /// Gives back what was held, and charges what was used. The commit is a conflict if the hold is settled already.
    pub fn settle(&self, commit: &mut Commit, used: Option<&Usage>) {
        if let Some((account, used)) = self.record.account.as_ref().zip(used) {
            usage::record(commit, account, used);
        }
        if self.is_empty() {
            return;
        }
        let records = records_key(&self.owner);
        commit.expect(&Cmd::hexists(&records, &self.id), 1);
        commit.write(&Cmd::hdel(&records, &[self.id.clone(), tokens_field(&self.id)]));
        commit.write(&Cmd::zrem(OPEN_HOLDS, format!("{} {}", self.id, self.owner)));
        for share in &self.record.shares {
            let (unit, held) = (Unit::of_share(share), self.amount(share));
            let used = used.map_or(0, |used| unit.amount(used)) as i64;
            commit.write(&Cmd::hincr(&share.key, unit.field(), used - held));
            commit.write(&Cmd::hincr(&share.key, format!("{}:held", unit.field()), -held));
        }
    }

    fn amount(&self, share: &HoldShare) -> i64 {
        share.base as i64 + (share.rate * f64::from(self.output_tokens)).ceil() as i64
    }
}

/// Settles the holds that a turn's last runtime left open.
pub async fn settle_abandoned_by(store: &Store, turn: &TurnId) -> Result<(), StoreError> {
    let fields: Vec<String> = store.query(&Cmd::hkeys(records_key(turn))).await?;
    for id in fields.iter().filter(|field| !field.contains(':')) {
        settle_abandoned(store, turn, id).await?;
    }
    Ok(())
}

/// Settles the holds that have outlived their lifetime, up to a thousand at once.
pub async fn settle_overdue(store: &Store) -> Result<(), StoreError> {
    let (now, _): (u64, u64) = store.query(&redis::cmd("TIME")).await?;
    let overdue: Vec<String> = store.query(&Cmd::zrangebyscore_limit(OPEN_HOLDS, 0, now, 0, SWEEP_BATCH)).await?;
    for (id, owner) in overdue.iter().filter_map(|member| member.split_once(' ')) {
        settle_abandoned(store, owner, id).await?;
    }
    Ok(())
}

/// Charges the estimated cost of sending the request.
async fn settle_abandoned(store: &Store, owner: &str, id: &str) -> Result<(), StoreError> {
    let read = redis::cmd("HMGET").arg(records_key(owner)).arg(id).arg(tokens_field(id)).to_owned();
    let (Some(record), Some(output_tokens)): (Option<Vec<u8>>, _) = store.query(&read).await? else { return Ok(()) };
    let hold = StoredHold { owner: owner.to_owned(), id: id.to_owned(), record: decode(&record)?, output_tokens };
    let mut commit = Commit::new();
    hold.settle(&mut commit, hold.record.sent.as_ref());
    // A counter may have expired meanwhile. Settling creates it again, and it must not then last for ever.
    for share in &hold.record.shares {
        commit.write(redis::cmd("EXPIRE").arg(&share.key).arg(DAY_KEPT.as_secs()).arg("NX"));
    }
    commit.run_unless_done(store).await.map(drop)
}
