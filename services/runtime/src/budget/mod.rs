//! Budgets. A call's upper bound is held before it is made and settled after, so replicas together can't overshoot.

mod hold;
mod payer;
mod price;
pub mod usage;

use std::sync::LazyLock;
use std::time::Duration;

use guildhall_config::Cost;
use guildhall_store::redis::Script;
use guildhall_store::{Store, StoreError};
use tokio::time::{Instant, sleep};

use self::hold::Meter;
pub use self::hold::{Advance, Hold};
pub use self::payer::Payer;
pub use self::price::{Tokens, add_usage, dollars, input_ceiling};
use crate::notices::tell_owners;

static RESERVE: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("reserve.lua")));

/// An answer is allowed fewer tokens as a budget runs out, but fewer than this would be of no use.
const SHORTEST_ANSWER: u32 = 256;
/// How long a call waits for others to settle, when only what they hold is in its way.
const SETTLE_WAIT: Duration = Duration::from_secs(60);
const FIRST_PAUSE: Duration = Duration::from_millis(20);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);
/// Near a limit a guess could keep other calls waiting, or leave too little for the retry if its runtime dies.
const GUESS_HEADROOM: u32 = 4;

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

#[derive(Clone, Copy)]
struct Terms {
    may_wait: bool,
    /// How many times the amount must be free.
    headroom: u32,
}

/// Takes the bound from every limit of the payer, or from none. An advance that covers it spares the write.
pub async fn reserve(
    store: &Store,
    payer: &Payer,
    bound: &Bound<'_>,
    advance: Option<Advance>,
) -> Result<Reservation, StoreError> {
    let meters = Meter::all(payer, bound);
    let advance = advance.filter(|_| bound.pace.is_none());
    if let Some(hold) = advance.and_then(|advance| advance.spend_on(&meters, bound.output_tokens)) {
        return Ok(Reservation::Held(hold));
    }
    let (deadline, mut pause) = (Instant::now() + SETTLE_WAIT, FIRST_PAUSE);
    loop {
        let may_wait = Instant::now() < deadline;
        let (outcome, number) = try_reserve(store, &meters, bound, Terms { may_wait, headroom: 1 }).await?;
        match (outcome.as_str(), meters.get(number as usize)) {
            ("busy", _) => sleep(pause.mul_f64(rand::random_range(0.5..1.5))).await,
            ("paced", _) => return Ok(Reservation::Paced(Duration::from_millis(number.into()))),
            ("over", Some(Meter { limit, .. })) => {
                let (id, text) = limit.notice(payer, !may_wait);
                tell_owners(store, id, text).await?;
                return Ok(Reservation::OverBudget(limit.refusal(!may_wait)));
            }
            _ => return Ok(Reservation::Held(Hold::new(store, &meters, number))),
        }
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

/// Holds a guess at a call's bound, if every limit has plenty left. It never waits, and tells nobody of a limit.
pub async fn advance(store: &Store, payer: &Payer, guess: &Bound<'_>) -> Result<Option<Advance>, StoreError> {
    // A place in a provider's minute could not be given back.
    if guess.pace.is_some() {
        return Ok(None);
    }
    let meters = Meter::all(payer, guess);
    let terms = Terms { may_wait: false, headroom: GUESS_HEADROOM };
    let (outcome, output_tokens) = try_reserve(store, &meters, guess, terms).await?;
    Ok((outcome == "held").then(|| Advance::new(Hold::new(store, &meters, output_tokens))))
}

async fn try_reserve(
    store: &Store,
    meters: &[Meter<'_>],
    bound: &Bound<'_>,
    terms: Terms,
) -> Result<(String, u32), StoreError> {
    if meters.is_empty() && bound.pace.is_none() {
        return Ok(("held".to_owned(), bound.output_tokens));
    }
    let (provider, per_minute) = bound.pace.unwrap_or_default();
    let mut script = RESERVE.prepare_invoke();
    script
        .arg(bound.output_tokens)
        .arg(bound.output_tokens.min(SHORTEST_ANSWER))
        .arg(terms.may_wait)
        .arg(terms.headroom);
    script.arg(format!("pace:{provider}")).arg(per_minute);
    for Meter { limit, base, rate } in meters {
        script.arg(&limit.key).arg(limit.unit.field()).arg(limit.most).arg(limit.kept.as_secs()).arg(base).arg(rate);
    }
    Ok(script.invoke_async(&mut store.connection()).await?)
}
