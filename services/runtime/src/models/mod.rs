//! Getting an answer from a chain of models: each model in turn, and the whole chain again while an outage lasts.

mod attempts;
mod chain;
mod chat;
mod cooldown;
mod embed;
mod failure;
mod prefix;
pub mod probe;
mod repairs;
mod verdict;
mod wire;

use std::time::Duration;

use guildhall_proto::common::Usage;
use guildhall_store::{Commit, Store, StoreError};
use tokio::time::{Instant, sleep};
use tracing::warn;

use self::attempts::Attempts;
use self::chain::Size;
pub use self::chain::{Chain, Target};
pub use self::chat::{Chat, Counted, Reply};
use self::cooldown::Cooldowns;
pub use self::embed::Embed;
use self::failure::{Failure, Flaw};
pub use self::repairs::Repairs;
use self::wire::http::{self, Endpoint};
use crate::budget::{self, Hold, Overrun, Payer};
use crate::turn::OutageNotice;

/// How long a model's cool-down is waited out while another model could be tried.
const PATIENCE: Duration = Duration::from_secs(5);
/// And when it is the last, for a caller who waits out no outage: a little over the minute of most rate limits.
const LAST_PATIENCE: Duration = Duration::from_secs(65);
const FIRST_OUTAGE_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_OUTAGE_PAUSE: Duration = Duration::from_secs(20);
/// A shorter delay is not worth a notice.
const NOTICE_AFTER: Duration = Duration::from_secs(10);

/// Something to ask of a model.
pub trait Request {
    /// Its name in spans.
    const OPERATION: &'static str;
    type Body;
    type Output;

    /// Why this model can't be asked it at all.
    fn obstacle(&self, target: &Target) -> Option<&'static str>;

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
    fn take_advance(&mut self) -> Option<Hold> {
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
    client: reqwest::Client,
    store: Store,
    cooldowns: Cooldowns,
}

impl Models {
    pub fn new(store: Store) -> reqwest::Result<Self> {
        Ok(Self { client: http::client()?, store, cooldowns: Cooldowns::default() })
    }

    /// The first answer that the chain gives. Models that failed a moment ago are tried last.
    pub async fn ask<R: Request>(
        &self,
        chain: &Chain,
        mut caller: Caller<'_>,
        request: &mut R,
    ) -> Result<Answer<R::Output>, NoAnswer> {
        let mut models: Vec<Attempts> = chain.usable().map(|target| Attempts::new(self, target)).collect();
        models.sort_by_cached_key(|model| self.is_ailing(model.target));
        let (started, mut pause, last) = (Instant::now(), FIRST_OUTAGE_PAUSE, models.len().saturating_sub(1));
        let outage = caller.outage.filter(|(longest, _)| !longest.is_zero());
        loop {
            for (index, model) in models.iter_mut().enumerate().filter(|(_, model)| model.is_open()) {
                let patience = if index == last && outage.is_none() { LAST_PATIENCE } else { PATIENCE };
                if let Some(answer) = model.run(&mut caller, request, patience).await? {
                    return Ok(answer);
                }
            }
            let soonest = models.iter().filter(|model| model.is_open()).map(Attempts::closed_for).min();
            let (Some((longest, notice)), Some(soonest)) = (outage, soonest) else { break };
            let Some(left) = longest.checked_sub(started.elapsed()).filter(|left| soonest <= *left) else { break };
            let delay = pause.mul_f64(rand::random_range(0.75..1.25)).max(soonest).min(left);
            if started.elapsed() + delay >= NOTICE_AFTER {
                let cause = models.iter().find(|model| model.is_open()).and_then(Attempts::reason);
                notice.tell(&cause.unwrap_or_default(), longest).await?;
            }
            sleep(delay).await;
            pause = LONGEST_OUTAGE_PAUSE.min(pause * 2);
        }
        let verdict = match models.last().and_then(Attempts::kind) {
            None => NoAnswer::NotSetUp,
            Some(kind) if kind.is_about_request() => NoAnswer::Rejected,
            Some(_) => NoAnswer::Unavailable,
        };
        let reasons: Vec<String> =
            chain.problems().into_iter().chain(models.iter().filter_map(Attempts::reason)).collect();
        warn!("no model could answer: {}", reasons.join("; "));
        Err(verdict(format!("No model could answer.\n- {}", reasons.join("\n- "))))
    }

    /// Holds the budget for a chat of about this size, while it is still being put together.
    pub async fn advance(
        &self,
        chain: &Chain,
        payer: &Payer,
        fixed_bytes: usize,
        conversation_bytes: usize,
    ) -> Result<Option<Hold>, StoreError> {
        let Some(target) = chain.first().filter(|target| !self.is_ailing(target)) else { return Ok(None) };
        let bytes = fixed_bytes + conversation_bytes.min(target.room(fixed_bytes).wanted);
        budget::advance(&self.store, payer, &target.bound(&chat::size_of(target, bytes, target.max_output_tokens)))
            .await
    }

    fn is_ailing(&self, target: &Target) -> bool {
        target.keys.iter().all(|key| self.cooldowns.is_ailing(&key.account))
    }
}
