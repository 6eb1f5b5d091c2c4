//! Keeps a socket's messages in order within each conversation, and runs the conversations side by side.
//!
//! A message is read from memory at once, and most are routed within milliseconds. One that takes longer is also
//! written to the bot's backlog in the store. It can then be acknowledged, so the platform goes on sending. Whoever
//! holds the lease next reads the backlog before anything new.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use guildhall_proto::gateway::AccountState;
use guildhall_rpc::Role;
use guildhall_store::Store;
use guildhall_store::gateway::{BacklogEntry, BotLease};
use parking_lot::Mutex;
use tokio::sync::{Semaphore, watch};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::{CancellationToken, DropGuard};
use tracing::warn;

use super::intake::AccountIntake;
use super::services::UNTIL_STORED;
use crate::channels::adapter::{Arrival, Bot, Inbox, Progress, Receipt};
use crate::channels::error::PlatformError;

/// How long a message may hold back its acknowledgement before it goes to the backlog.
const SAVE_AFTER: Duration = Duration::from_millis(250);
/// For one bot. Beyond this, the listener waits.
const MAX_WAITING: usize = 4096;
/// How long the result of the router's health check is trusted.
const HEALTH_INTERVAL: Duration = Duration::from_secs(1);

/// How long the next piece of an album or a cut text is waited for.
const PIECE_WAIT: Duration = Duration::from_secs(1);
/// Pieces beyond this many bytes of payload make a message of their own.
const MAX_JOINED_BYTES: usize = 200 * 1024;

/// The messages that one bot has in hand while this gateway holds its lease. Dropping it ends the work on them.
pub struct SocketInbox {
    state: Arc<State>,
    _stop: DropGuard,
}

struct State {
    intake: AccountIntake,
    lease: BotLease,
    room: Arc<Semaphore>,
    order: Mutex<Order>,
    /// Changes at each arrival.
    arrivals: watch::Sender<()>,
    /// When the router was last found running.
    router_seen: tokio::sync::Mutex<Option<Instant>>,
    stop: CancellationToken,
}

#[derive(Default)]
struct Order {
    last_position: u64,
    /// The unfinished messages of each conversation, oldest first.
    waiting: HashMap<String, VecDeque<Waiting>>,
}

struct Waiting {
    position: u64,
    payload: Arc<str>,
    receipt: Receipt,
}

impl SocketInbox {
    /// Starts with what the lease's last holder left unfinished.
    pub async fn open(intake: AccountIntake, lease: BotLease) -> Result<Self, PlatformError> {
        let backlog = lease.backlog().await?;
        let stop = CancellationToken::new();
        let (room, order, router_seen) = (Arc::new(Semaphore::new(MAX_WAITING)), Mutex::default(), Default::default());
        let state = Arc::new(State {
            intake,
            lease,
            room,
            order,
            arrivals: Default::default(),
            router_seen,
            stop: stop.clone(),
        });
        let inbox = Self { state, _stop: stop.drop_guard() };
        for BacklogEntry { position, conversation, payload } in backlog {
            inbox.start(Arrival { conversation, payload }, Some(position)).await;
        }
        Ok(inbox)
    }

    /// `saved_at` is the position of an arrival that is in the backlog already.
    async fn start(&self, Arrival { conversation, payload }: Arrival, saved_at: Option<u64>) -> Receipt {
        let state = self.state.clone();
        let slot = state.room.clone().acquire_owned().await;
        let (progress, receipt) = watch::channel(if saved_at.is_some() { Progress::Saved } else { Progress::InMemory });
        let receipt = Receipt(receipt);
        let (position, previous) = {
            let mut order = state.order.lock();
            // The time keeps this holder's positions apart from those that an earlier holder used.
            let now = jiff::Timestamp::now().as_microsecond().unsigned_abs();
            let position = saved_at.unwrap_or(now.max(order.last_position + 1));
            order.last_position = position;
            let waiting = order.waiting.entry(conversation.clone()).or_default();
            let previous = waiting.back().map(|previous| previous.receipt.clone());
            waiting.push_back(Waiting { position, payload: payload.as_str().into(), receipt: receipt.clone() });
            (position, previous)
        };
        state.arrivals.send_replace(());
        let entry = BacklogEntry { position, conversation, payload };
        tokio::spawn(async move {
            state.stop.run_until_cancelled(state.process(&entry, previous, &progress)).await;
            drop(slot);
        });
        receipt
    }
}

impl State {
    async fn process(&self, entry: &BacklogEntry, previous: Option<Receipt>, progress: &watch::Sender<Progress>) {
        let mut may_be_saved = *progress.borrow() == Progress::Saved;
        let read = async {
            if let Some(previous) = previous.clone() {
                previous.finished().await;
            }
            self.unless_stopped().await;
            self.read(entry).await
        };
        let save_if_slow = async {
            if !may_be_saved {
                sleep(SAVE_AFTER).await;
                // After a crash the backlog is read first, so it must not hold a message and lack an earlier one.
                if let Some(previous) = previous.clone() {
                    previous.stored().await.ok();
                }
                self.unless_stopped().await;
                self.wait_for_router().await;
                may_be_saved = true;
                if self.save(entry).await.is_ok() {
                    progress.send_replace(Progress::Saved);
                }
            }
            std::future::pending().await
        };
        let note = tokio::select! {
            biased;
            note = read => note,
            never = save_if_slow => never,
        };
        progress.send_replace(Progress::Done(note));

        // An entry that stays behind is read again by the next holder, and the router knows its message by the id.
        if may_be_saved && let Err(error) = self.lease.remove_from_backlog(entry).await {
            warn!("a routed message stays in the backlog: {error}");
        }
    }

    /// When the inbox stops, the wait for an earlier message ends too. That must not let a later one pass it.
    async fn unless_stopped(&self) {
        if self.stop.is_cancelled() {
            std::future::pending().await
        }
    }

    /// While no router runs, no conversation can move. The platform then keeps the messages, and the store does not.
    async fn wait_for_router(&self) {
        let mut seen = self.router_seen.lock().await;
        while seen.is_none_or(|seen| seen.elapsed() > HEALTH_INTERVAL) {
            match self.intake.shared.clients.check(Role::Router).await {
                Ok(()) => *seen = Some(Instant::now()),
                Err(_) => sleep(HEALTH_INTERVAL).await,
            }
        }
    }

    async fn save(&self, entry: &BacklogEntry) -> Result<(), PlatformError> {
        UNTIL_STORED.run(|| async { Ok(self.lease.add_to_backlog(entry).await?) }).await
    }

    /// Reads a message whose turn has come, with its further pieces. Those then find nothing left to do.
    async fn read(&self, entry: &BacklogEntry) -> Option<String> {
        let conversation = entry.conversation.as_str();
        let (_, first) = self.waiting(conversation, 0).filter(|(position, _)| *position == entry.position)?;
        let pieces = self.gather(conversation, first).await;
        let note = match pieces.as_slice() {
            [whole] => self.intake.read(whole).await,
            pieces => {
                self.intake.read_together(pieces).await;
                None
            }
        };
        let waiting = &mut self.order.lock().waiting;
        if waiting.get_mut(conversation).is_some_and(|queue| {
            queue.drain(..pieces.len());
            queue.is_empty()
        }) {
            waiting.remove(conversation);
        }
        note
    }

    async fn gather(&self, conversation: &str, first: Arc<str>) -> Vec<Arc<str>> {
        let (receiver, mut arrivals) = (&self.intake.receiver, self.arrivals.subscribe());
        let (mut bytes, mut last, mut pieces) = (first.len(), first.clone(), vec![first]);
        while receiver.awaits_more(&last) {
            timeout(PIECE_WAIT, arrivals.wait_for(|()| self.waiting(conversation, pieces.len()).is_some())).await.ok();
            let Some((_, next)) = self.waiting(conversation, pieces.len()) else { break };
            bytes += next.len();
            if bytes > MAX_JOINED_BYTES || !receiver.continues(&last, &next) {
                break;
            }
            pieces.push(next.clone());
            last = next;
        }
        pieces
    }

    /// The position and payload of a conversation's `nth` unfinished message.
    fn waiting(&self, conversation: &str, nth: usize) -> Option<(u64, Arc<str>)> {
        self.order.lock().waiting.get(conversation)?.get(nth).map(|it| (it.position, it.payload.clone()))
    }
}

#[tonic::async_trait]
impl Inbox for SocketInbox {
    fn bot(&self) -> &Bot {
        &self.state.intake.bot
    }

    fn store(&self) -> &Store {
        &self.state.intake.shared.store
    }

    fn report_connected(&self) {
        self.state.intake.account.report(AccountState::Connected, "");
    }

    async fn accept(&self, arrival: Arrival) -> Receipt {
        self.start(arrival, None).await
    }
}
