//! Keeps a socket's messages in order within each conversation, and runs the conversations side by side.
//!
//! A message is read from memory at once, and most are routed within milliseconds. One that takes longer is also
//! written to the bot's backlog in the store. It can then be acknowledged, so the platform goes on sending. Whoever
//! holds the lease next reads the backlog before anything new.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use guildhall_proto::gateway::AccountState;
use guildhall_rpc::Role;
use guildhall_store::Store;
use guildhall_store::gateway::{BacklogEntry, BotLease};
use parking_lot::Mutex;
use tokio::sync::{Semaphore, watch};
use tokio::time::{Instant, sleep};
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
    /// When the router was last found running.
    router_seen: tokio::sync::Mutex<Option<Instant>>,
    stop: CancellationToken,
}

#[derive(Default)]
struct Order {
    last_position: u64,
    /// The newest unfinished message of each conversation, with its position.
    newest: HashMap<String, (u64, Receipt)>,
}

impl SocketInbox {
    /// Starts with what the lease's last holder left unfinished.
    pub async fn open(intake: AccountIntake, lease: BotLease) -> Result<Self, PlatformError> {
        let backlog = lease.backlog().await?;
        let stop = CancellationToken::new();
        let (room, order, router_seen) = (Arc::new(Semaphore::new(MAX_WAITING)), Mutex::default(), Default::default());
        let state = Arc::new(State { intake, lease, room, order, router_seen, stop: stop.clone() });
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
            (position, order.newest.insert(conversation.clone(), (position, receipt.clone())))
        };
        let (entry, previous) = (BacklogEntry { position, conversation, payload }, previous.map(|(_, it)| it));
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
            self.intake.read(&entry.payload).await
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
        self.forget(entry);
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

    fn forget(&self, entry: &BacklogEntry) {
        let newest = &mut self.order.lock().newest;
        if newest.get(&entry.conversation).is_some_and(|(position, _)| *position == entry.position) {
            newest.remove(&entry.conversation);
        }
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
