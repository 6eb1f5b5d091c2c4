//! Getting an answer from a chain of models: each model in turn, and the whole chain again while an outage lasts.

mod attempts;
mod audio;
mod chain;
mod chat;
mod cooldown;
mod embed;
mod failure;
mod prefix;
pub mod probe;
mod refusals;
mod repairs;
mod validate;
mod wire;

use std::time::Duration;

use guildhall_domain::FailureKind;
use guildhall_proto::common::Usage;
use guildhall_store::{Commit, RetryPolicy, Store, StoreError};
use guildhall_text::{Language, say};
use tokio::time::{Instant, sleep};
use tracing::warn;

use self::attempts::Attempts;
pub use self::audio::{Speak, Transcribe};
use self::chain::Size;
pub use self::chain::{Chain, Target, choices};
pub use self::chat::{Chat, Counted, Reply};
use self::cooldown::Cooldowns;
pub use self::embed::Embed;
use self::failure::{Failure, Flaw};
pub use self::repairs::Repairs;
use self::wire::http::{self, Endpoint};
use crate::budget::{self, Hold, Overrun, Payer};
use crate::localized::Localized;
use crate::outage::OutageNotice;

/// How long a model's cool-down is waited out while another model could be tried.
const COOL_DOWN_WAIT: Duration = Duration::from_secs(5);
/// The same for the last model, if the caller does not wait out outages. Most rate limits last a minute.
const LAST_COOL_DOWN_WAIT: Duration = Duration::from_secs(65);
const DURING_OUTAGE: RetryPolicy = RetryPolicy::new(Duration::from_secs(1), Duration::from_secs(20));
/// A shorter delay is not worth a notice.
const NOTICE_AFTER: Duration = Duration::from_secs(10);
/// Added to a guess, for the lines that code writes round a message and for another audience's notes.
const GUESS_MARGIN_BYTES: usize = 2048;

/// Something to ask of a model.
pub trait Request {
    /// Its name in spans.
    const OPERATION: &'static str;
    type Body;
    type Output;

    /// Why this model can't be asked it at all.
    fn unsupported_by(&self, target: &Target) -> Option<Failure>;

    /// The request as this model gets it.
    fn prepare(&mut self, target: &Target) -> (Self::Body, Size);

    /// Keeps what is due on the hold up to date.
    async fn send(
        &mut self,
        endpoint: Endpoint<'_>,
        body: Self::Body,
        hold: &mut Hold,
    ) -> Result<Self::Output, Failure>;

    /// What was held for it ahead of time, once.
    fn take_held_ahead(&mut self) -> Option<Hold> {
        None
    }

    /// Whether it must leave enough of the budget for one more short call.
    fn spares_last_step(&self) -> bool {
        false
    }

    /// Changes the next request so that it may not have this flaw, if that can be done.
    fn repair(&mut self, _: Flaw, _: &Target) -> bool {
        false
    }
}

/// Who asks, and how long they wait.
pub struct Caller<'a> {
    pub payer: &'a Payer,
    /// Every charge is added to this, a failed call's too.
    pub spent: &'a mut Usage,
    /// How long an outage is waited out, and who is told of it.
    pub outage: Option<(Duration, &'a OutageNotice<'a>)>,
}

/// What is known of a chat that is not written yet.
pub struct Guess<'a> {
    /// The size of the system prompt and the tools.
    pub fixed_bytes: usize,
    pub conversation_bytes: usize,
    /// The count of an earlier request that it will begin with.
    pub counted: Option<&'a Counted>,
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
    pub fn pay(mut self, commit: &mut Commit) -> T {
        self.hold.settle(commit);
        self.output
    }
}

/// Why no model answered, in words for the person who asked.
#[derive(Debug, thiserror::Error)]
pub enum NoAnswer {
    #[error("{}", .0.refusal)]
    OverBudget(Box<Overrun>),
    /// The request was to spare a last step, and can't.
    #[error("{}", .0.refusal)]
    NearLimit(Box<Overrun>),
    /// No model of the chain could even be tried.
    #[error("{0}")]
    NotSetUp(Localized),
    /// The last model would not take this request, and would not take it again.
    #[error("{0}")]
    Rejected(Localized),
    #[error("{0}")]
    Unavailable(Localized),
    #[error(transparent)]
    Store(#[from] StoreError),
}

pub struct Models {
    client: reqwest::Client,
    store: Store,
    cooldowns: Cooldowns,
    pub refusals: refusals::Refusals,
}

impl Models {
    pub fn new(store: Store) -> reqwest::Result<Self> {
        Ok(Self { client: http::client()?, store, cooldowns: Cooldowns::default(), refusals: Default::default() })
    }

    /// The first answer that the chain gives. Models that failed a moment ago are tried last.
    pub async fn ask<R: Request>(
        &self,
        chain: &Chain,
        mut caller: Caller<'_>,
        request: &mut R,
    ) -> Result<Answer<R::Output>, NoAnswer> {
        let mut models: Vec<Attempts> = chain.usable().map(|target| Attempts::new(self, target)).collect();
        models.sort_by_cached_key(|model| self.is_unhealthy(model.target));
        let (started, mut backoff, last) = (Instant::now(), DURING_OUTAGE.backoff(), models.len().saturating_sub(1));
        let outage = caller.outage.filter(|(longest, _)| !longest.is_zero());
        loop {
            for (index, model) in models.iter_mut().enumerate().filter(|(_, model)| model.is_open()) {
                let longest_wait = if index == last && outage.is_none() { LAST_COOL_DOWN_WAIT } else { COOL_DOWN_WAIT };
                if let Some(answer) = model.run(&mut caller, request, longest_wait).await? {
                    return Ok(answer);
                }
            }
            let soonest = models.iter().filter(|model| model.is_open()).map(Attempts::closed_for).min();
            let (Some((longest, notice)), Some(soonest)) = (outage, soonest) else { break };
            let Some(left) = longest.checked_sub(started.elapsed()).filter(|left| soonest <= *left) else { break };
            let delay = with_jitter(backoff.after(FailureKind::Unavailable).unwrap_or_default()).max(soonest).min(left);
            if started.elapsed() + delay >= NOTICE_AFTER {
                let cause = models.iter().find(|model| model.is_open()).and_then(Attempts::reason);
                notice.send(cause, longest).await?;
            }
            sleep(delay).await;
        }
        let no_answer = match models.last().and_then(Attempts::diagnosis) {
            None => NoAnswer::NotSetUp,
            Some(diagnosis) if diagnosis.is_about_request() => NoAnswer::Rejected,
            Some(_) => NoAnswer::Unavailable,
        };
        let reasons: Vec<Localized> =
            chain.problems().into_iter().chain(models.iter().filter_map(Attempts::reason)).collect();
        let list = |language, separator| reasons.iter().map(|it| it.get(language)).collect::<Vec<_>>().join(separator);
        warn!("no model could answer: {}", list(Language::En, "; "));
        let text = |language| format!("{}\n- {}", say!(language, "no-model-answered"), list(language, "\n- "));
        Err(no_answer(Localized::new(text)))
    }

    /// Holds the budget for a chat of about this size, while it is still being put together.
    pub async fn hold_ahead(&self, chain: &Chain, payer: &Payer, guess: Guess<'_>) -> Result<Option<Hold>, StoreError> {
        let Some(target) = chain.first().filter(|target| !self.is_unhealthy(target)) else { return Ok(None) };
        let fitted = guess.conversation_bytes.min(target.capacity(guess.fixed_bytes).wanted);
        let mut size = chat::size_of(target, guess.fixed_bytes + fitted + GUESS_MARGIN_BYTES, target.max_output_tokens);
        if let Some(last) = guess.counted.filter(|last| last.is_by(target) && fitted == guess.conversation_bytes) {
            last.narrow(&mut size, fitted + GUESS_MARGIN_BYTES);
        }
        budget::reserve_ahead(&self.store, payer, &target.bound(&size)).await
    }

    fn is_unhealthy(&self, target: &Target) -> bool {
        target.keys.iter().all(|key| self.cooldowns.is_unhealthy(&key.account))
    }
}

/// Up to a quarter shorter or longer, so that turns which failed together don't try again together.
fn with_jitter(pause: Duration) -> Duration {
    pause.mul_f64(rand::random_range(0.75..1.25))
}
