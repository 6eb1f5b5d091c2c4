//! Budgets. A call's upper bound is held before it is made and settled after, so replicas together can't overshoot.

pub mod abandoned;
mod hold;
mod payer;
mod price;
pub mod usage;

use std::sync::LazyLock;
use std::time::Duration;

use guildhall_config::Cost;
use guildhall_proto::common::Usage;
use guildhall_proto::runtime::HoldRecord;
use guildhall_store::redis::Script;
use guildhall_store::{Store, StoreError};
use prost::Message;
use tokio::time::{Instant, sleep};

pub use self::hold::Hold;
use self::hold::StoredHold;
use self::payer::Limit;
pub use self::payer::{Overrun, Payer};
pub use self::price::{Tokens, add_usage, dollars, input_ceiling, price};

static RESERVE: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("reserve.lua")));

const DAY_KEPT: Duration = Duration::from_secs(2 * 24 * 60 * 60);
/// An answer is allowed fewer tokens as a budget runs out, but fewer than this would be of no use.
const SHORTEST_ANSWER: u32 = 256;
/// Enough for a model to write down where its work stands.
const LAST_STEP_TOKENS: u32 = 2_048;
/// How long a call waits for others to settle, when only what they hold is in its way.
const SETTLE_WAIT: Duration = Duration::from_secs(60);
/// How long after its call's time limit a hold counts as abandoned.
const SETTLE_GRACE: Duration = Duration::from_secs(120);
const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// Near a limit a guess could keep other calls waiting.
const GUESS_HEADROOM: u32 = 4;

/// The most that a call can take.
pub struct Bound<'a> {
    /// As `provider/model`.
    pub model: &'a str,
    pub input_tokens: u64,
    pub output_tokens: u32,
    pub cost: &'a Cost,
    /// Whether its provider may report a cost, though it has no price.
    pub may_report_cost: bool,
    /// What sending the request is thought to cost.
    pub sent: Usage,
    pub timeout: Duration,
    /// The provider, and its requests a minute.
    pub pace: Option<(&'a str, u32)>,
    /// Whether enough must be left afterwards for one more short call.
    pub spares_last_step: bool,
}

pub enum Reservation {
    Held(Hold),
    Over(Overrun),
    /// The call could leave too little for a last step.
    Low(Overrun),
    /// The provider has had its requests for this minute; there is room again after this long.
    Paced(Duration),
}

/// One try at a hold.
struct Attempt<'a> {
    store: &'a Store,
    payer: &'a Payer,
    bound: &'a Bound<'a>,
    limits: Vec<&'a Limit>,
    record: HoldRecord,
    id: String,
}

/// Takes the bound from every limit of the payer, or from none. An advance that covers it spares the write.
pub async fn reserve(
    store: &Store,
    payer: &Payer,
    bound: &Bound<'_>,
    advance: Option<Hold>,
) -> Result<Reservation, StoreError> {
    let attempt = Attempt::new(store, payer, bound);
    let advance = advance.filter(|_| bound.pace.is_none());
    if let Some(hold) = advance.and_then(|advance| advance.reuse_for(&attempt.record, bound.output_tokens)) {
        return Ok(Reservation::Held(hold));
    }
    let (deadline, mut pause) = (Instant::now() + SETTLE_WAIT, FIRST_PAUSE);
    loop {
        let may_wait = Instant::now() < deadline;
        let (outcome, number) = attempt.run(may_wait, 1).await?;
        match (outcome.as_str(), attempt.limits.get(number as usize)) {
            ("busy", _) => sleep(pause.mul_f64(rand::random_range(0.5..1.5))).await,
            ("paced", _) => return Ok(Reservation::Paced(Duration::from_millis(number.into()))),
            ("over", Some(limit)) => return Ok(Reservation::Over(limit.overrun(payer, !may_wait))),
            ("low", Some(limit)) => return Ok(Reservation::Low(limit.overrun(payer, !may_wait))),
            _ => return Ok(Reservation::Held(attempt.into_hold(number))),
        }
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

/// Holds a guess at the bound of a call that is not written yet, if every limit has plenty left. It never waits.
pub async fn advance(store: &Store, payer: &Payer, guess: &Bound<'_>) -> Result<Option<Hold>, StoreError> {
    // A place in a provider's minute could not be given back.
    if guess.pace.is_some() {
        return Ok(None);
    }
    let attempt = Attempt::new(store, payer, guess);
    let (outcome, output_tokens) = attempt.run(false, GUESS_HEADROOM).await?;
    Ok((outcome == "held").then(|| attempt.into_hold(output_tokens)))
}

impl<'a> Attempt<'a> {
    fn new(store: &'a Store, payer: &'a Payer, bound: &'a Bound<'a>) -> Self {
        let (limits, record) = hold::plan(payer, bound);
        Self { store, payer, bound, limits, record, id: format!("{:016x}", rand::random::<u64>()) }
    }

    /// `headroom` is how many times the amount must be free.
    async fn run(&self, may_wait: bool, headroom: u32) -> Result<(String, u32), StoreError> {
        let Bound { output_tokens, pace, timeout, spares_last_step, .. } = *self.bound;
        if self.limits.is_empty() && pace.is_none() {
            return Ok(("held".to_owned(), output_tokens));
        }
        let (provider, per_minute) = pace.unwrap_or_default();
        let last_step = if spares_last_step { LAST_STEP_TOKENS.min(output_tokens) } else { 0 };
        let mut script = RESERVE.prepare_invoke();
        script.arg(output_tokens).arg(output_tokens.min(SHORTEST_ANSWER)).arg(may_wait).arg(headroom).arg(last_step);
        script.arg(format!("pace:{provider}")).arg(per_minute);
        script.arg(&self.payer.turn_id).arg(&self.id).arg(self.record.encode_to_vec());
        script.arg((timeout + SETTLE_GRACE).as_secs());
        for (limit, share) in self.limits.iter().zip(&self.record.shares) {
            script.arg(&limit.key).arg(limit.unit.field()).arg(limit.most).arg(limit.kept.as_secs());
            script.arg(share.base).arg(share.rate);
        }
        Ok(script.invoke_async(&mut self.store.connection()).await?)
    }

    fn into_hold(self, output_tokens: u32) -> Hold {
        let Self { store, payer, record, id, .. } = self;
        Hold::new(store, StoredHold { owner: payer.turn_id.clone(), id, record, output_tokens })
    }
}
