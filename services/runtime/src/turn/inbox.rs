//! What waits behind a running turn, and what that means for it.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::Duration;

use futures::future::try_join_all;
use guildhall_config::QueueMode;
use guildhall_domain::TurnId;
use guildhall_proto::common::Turn;
use guildhall_proto::instant;
use guildhall_store::{Lane, Store, StoreError, lineage_after};
use guildhall_text::say;
use jiff::SignedDuration;
use tokio::time::Instant;

use super::context::{TurnContext, is_stateless};

/// How many of the newest entries are searched for a message that interrupts.
const LATEST: isize = 8;
const MAX_JOINED: usize = 32;
const WATCH_INTERVAL: Duration = Duration::from_millis(200);
/// The interval grows by this for each watching turn, so that all together make under 2,000 reads a second.
const WATCH_SHARE: Duration = Duration::from_micros(500);

/// A person's message that comes within this time of their last one is part of the same thought.
const BURST_GAP: SignedDuration = SignedDuration::from_secs(5);

/// Why a model call is given up.
pub enum Disturbance {
    /// With the reason.
    Cancelled(String),
    /// The same person has sent more.
    More,
}

pub struct Inbox<'a> {
    context: &'a TurnContext<'a>,
    pub mode: QueueMode,
    /// Whether senders have budgets of their own, so that one's turn must not answer another.
    senders_pay: bool,
    /// Whether a model call has lasted long enough to be watched.
    was_watched: AtomicBool,
}

/// The newest entries of an inbox, and the turn's own stop mark. Both can be read before the turn itself is.
pub struct InboxState {
    latest_ids: Vec<String>,
    stopped: Option<String>,
}

impl InboxState {
    pub async fn read(store: &Store, lane: &Lane, turn_id: &TurnId) -> Result<Self, StoreError> {
        let (latest_ids, stopped) =
            tokio::try_join!(store.lane_entries(lane, -LATEST, LATEST), store.why_turn_stopped(turn_id))?;
        Ok(Self { latest_ids, stopped })
    }
}

impl<'a> Inbox<'a> {
    pub fn new(context: &'a TurnContext<'a>) -> Self {
        let TurnContext { config, agent, turn, .. } = *context;
        let budget = config.budget(agent);
        Self {
            context,
            mode: match config.messages.queue.mode {
                // An API caller waits for the answer to each call.
                QueueMode::Burst if turn.reply_address.is_none() => QueueMode::Followup,
                mode if is_plain(turn) => mode,
                _ => QueueMode::Followup,
            },
            senders_pay: budget.usd_per_sender_per_day.is_some() || budget.tokens_per_sender_per_day.is_some(),
            was_watched: AtomicBool::new(false),
        }
    }

    /// Why the turn must end, if it has been stopped or a newer message interrupts it.
    pub async fn why_cancelled(&self) -> Result<Option<String>, StoreError> {
        match self.mode {
            QueueMode::Interrupt => {
                self.why_cancelled_given(
                    InboxState::read(self.context.store, &self.context.job.lane, &self.context.id).await?,
                )
                .await
            }
            _ => self.why_stopped(self.context.turn).await,
        }
    }

    pub async fn why_cancelled_given(&self, state: InboxState) -> Result<Option<String>, StoreError> {
        let follows_other_work = self.context.turn.lineage.is_some() || !self.context.turn.report_to.is_empty();
        let stopped = if follows_other_work { self.why_stopped(self.context.turn).await? } else { state.stopped };
        if stopped.is_some() || self.mode != QueueMode::Interrupt {
            return Ok(stopped);
        }
        let interrupts = self.turns(state.latest_ids).await?.iter().flatten().any(|turn| self.belongs_with(turn));
        Ok(interrupts.then(|| say!(self.context.language, "interrupted")))
    }

    /// Keeps a reply from being posted after the answer to `/stop`. It reads nothing after a very quick model call.
    pub async fn stopped_during_call(&self) -> Result<Option<String>, StoreError> {
        if self.was_watched.load(Ordering::Relaxed) { self.why_stopped(self.context.turn).await } else { Ok(None) }
    }

    pub async fn is_stopped(&self, turn: &Turn) -> Result<bool, StoreError> {
        Ok(self.why_stopped(turn).await?.is_some())
    }

    async fn why_stopped(&self, turn: &Turn) -> Result<Option<String>, StoreError> {
        self.context.store.why_stopped(&lineage_after(turn)).await
    }

    /// Watches the inbox during a model call. With the turns that have `joined`, it watches for more of their burst too.
    pub async fn until_disturbed(&self, joined: Option<&[Turn]>) -> Disturbance {
        let burst_end = Instant::now() + BURST_GAP.unsigned_abs();
        let watcher = Watcher::new(&self.context.runtime.watchers);
        loop {
            tokio::time::sleep(WATCH_INTERVAL.max(WATCH_SHARE * watcher.0.load(Ordering::Relaxed))).await;
            self.was_watched.store(true, Ordering::Relaxed);
            if let Ok(Some(why)) = self.why_cancelled().await {
                return Disturbance::Cancelled(why);
            }
            if let Some(joined) = joined.filter(|_| Instant::now() < burst_end)
                && self.joiners(joined).await.is_ok_and(|more| !more.is_empty())
            {
                return Disturbance::More;
            }
        }
    }

    /// The next turns in the inbox that can share this one's reply. `joined` turns share it already.
    pub async fn joiners(&self, joined: &[Turn]) -> Result<Vec<Turn>, StoreError> {
        let (mut last_time, joined) = (instant(joined.last().unwrap_or(self.context.turn).create_time), joined.len());
        if joined >= MAX_JOINED {
            return Ok(Vec::new());
        }
        let ids = self.context.store.lane_entries(
            &self.context.job.lane,
            1 + joined as isize,
            (MAX_JOINED - joined) as isize,
        );
        let waiting = self.turns(ids.await?).await?;
        let mut is_in_time = |turn: &Turn| {
            let time = instant(turn.create_time);
            self.mode != QueueMode::Burst || time.duration_since(std::mem::replace(&mut last_time, time)) <= BURST_GAP
        };
        let mut turns: Vec<Turn> = waiting
            .into_iter()
            .map_while(|turn| turn.filter(|turn| self.belongs_with(turn) && is_in_time(turn)))
            .collect();
        let stopped = try_join_all(turns.iter().map(|turn| self.is_stopped(turn))).await?;
        turns.truncate(stopped.iter().position(|is_stopped| *is_stopped).unwrap_or(turns.len()));
        Ok(turns)
    }

    /// Whether a later message comes from the same place, with the same rights.
    fn belongs_with(&self, later: &Turn) -> bool {
        let place = |turn: &Turn| {
            let address = turn.reply_address.clone();
            address.map(|it| (it.channel, it.account_id, it.conversation_id, it.thread_id, it.new_thread_name))
        };
        let sender = |turn: &Turn| {
            turn.sender.clone().map(|sender| sender.id).filter(|_| self.senders_pay || self.mode == QueueMode::Burst)
        };
        is_plain(later)
            && place(later) == place(self.context.turn)
            && later.sender_is_owner == self.context.turn.sender_is_owner
            && sender(later) == sender(self.context.turn)
    }

    /// The running turn itself, and one whose record is gone, are `None`.
    async fn turns(&self, ids: Vec<String>) -> Result<Vec<Option<Turn>>, StoreError> {
        let store = self.context.store;
        let read = |id: String| async move {
            if id == self.context.turn.id { Ok(None) } else { store.turn_alone(&TurnId::from(id)).await }
        };
        try_join_all(ids.into_iter().map(read)).await
    }
}

/// Whether it is an ordinary message from a person. Anything else in an inbox always gets its own turn.
fn is_plain(turn: &Turn) -> bool {
    turn.cause.is_none()
        && turn.tool_limit.is_none()
        && turn.continuation.is_none()
        && [&turn.command, &turn.report_to, &turn.briefing, &turn.model].iter().all(|field| field.is_empty())
        && !is_stateless(turn)
}

struct Watcher<'a>(&'a AtomicU32);

impl<'a> Watcher<'a> {
    fn new(watchers: &'a AtomicU32) -> Self {
        watchers.fetch_add(1, Ordering::Relaxed);
        Self(watchers)
    }
}

impl Drop for Watcher<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Ordering::Relaxed);
    }
}
