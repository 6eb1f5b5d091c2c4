//! A bridge's stream, as the accounts that it serves use it.

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use guildhall_proto::gateway::attach_response::Kind;
use guildhall_proto::gateway::{AttachResponse, BridgeAck, BridgeCall, BridgeFailure, BridgeFailureKind, BridgeResult};
use guildhall_text::excerpt;
use parking_lot::Mutex;
use tokio::sync::{OwnedSemaphorePermit, mpsc, oneshot, watch};
use tokio::time::{Instant, sleep, timeout_at};
use tokio_util::sync::CancellationToken;
use tonic::Status;

use super::{Arrival, Bot, Inbox, Listener, Receipt};
use crate::channels::error::PlatformError;

const CALL_TIME: Duration = Duration::from_secs(60);
const DRAIN_TIME: Duration = Duration::from_secs(2);
const DRAIN_PAUSE: Duration = Duration::from_millis(20);
/// A call may hold a file, so few wait for a bridge that reads slowly.
const UNSENT_MESSAGES: usize = 16;
const DETAIL_CHARS: usize = 500;

/// One stream. All the bots of a bridge share it.
pub struct Link {
    pub can_edit: bool,
    pub discards_repeats: bool,
    responses: mpsc::Sender<AttachResponse>,
    last_call: AtomicU64,
    calls: Mutex<HashMap<u64, oneshot::Sender<BridgeResult>>>,
    /// What the bridge is told when the stream ends.
    ending: Mutex<Option<Status>>,
    ended: CancellationToken,
}

impl Link {
    pub const MAX_EVENT_BYTES: usize = 256 * 1024;

    /// The receiver has all that is to be sent to the bridge.
    pub fn new(can_edit: bool, discards_repeats: bool) -> (Arc<Self>, mpsc::Receiver<AttachResponse>) {
        let (responses, receiver) = mpsc::channel(UNSENT_MESSAGES);
        let (last_call, calls, ending, ended) = Default::default();
        (Arc::new(Self { can_edit, discards_repeats, responses, last_call, calls, ending, ended }), receiver)
    }

    /// Only the first cause is kept.
    pub fn end(&self, cause: Status) {
        self.ending.lock().get_or_insert(cause);
        self.ended.cancel();
    }

    fn has_ended(&self) -> bool {
        self.ended.is_cancelled() || self.responses.is_closed()
    }

    /// Waits until either side ends the stream, and says why it ended.
    pub async fn ended(&self) -> Status {
        self.ended.run_until_cancelled(self.responses.closed()).await;
        self.ending.lock().clone().unwrap_or_else(|| Status::cancelled("the bridge went away"))
    }

    /// Sends an acknowledgement, and frees its event's place just before the bridge can know of that.
    pub async fn acknowledge(&self, ack: BridgeAck, place: OwnedSemaphorePermit) {
        if let Some(Ok(room)) = self.ended.run_until_cancelled(self.responses.reserve()).await {
            drop(place);
            room.send(AttachResponse { kind: Some(Kind::Ack(ack)) });
        }
    }

    /// A result that comes too late, or for no call, has nobody to go to.
    pub fn settle(&self, result: BridgeResult) {
        if let Some(caller) = self.calls.lock().remove(&result.call_id) {
            caller.send(result).ok();
        }
    }

    /// Gives the calls in hand a moment to finish, so that ending the stream leaves no post in doubt.
    pub async fn drain(&self) {
        let deadline = Instant::now() + DRAIN_TIME;
        let has_open_calls = || self.calls.lock().values().any(|caller| !caller.is_closed());
        while has_open_calls() && Instant::now() < deadline {
            sleep(DRAIN_PAUSE).await;
        }
    }

    async fn call(&self, call: BridgeCall) -> Result<BridgeResult, PlatformError> {
        let deadline = Instant::now() + CALL_TIME;
        let room = self.ended.run_until_cancelled(timeout_at(deadline, self.responses.reserve())).await;
        let Some(Ok(Ok(room))) = room else { return Err(PlatformError::unavailable("the bridge takes no calls")) };
        let (id, (caller, result)) = (self.last_call.fetch_add(1, Ordering::Relaxed) + 1, oneshot::channel());
        {
            let mut calls = self.calls.lock();
            calls.retain(|_, caller| !caller.is_closed());
            calls.insert(id, caller);
        }
        room.send(AttachResponse { kind: Some(Kind::Call(BridgeCall { id, ..call })) });
        tokio::select! {
            biased;
            result = timeout_at(deadline, result) => match result {
                Ok(Ok(BridgeResult { failure: Some(failure), .. })) => Err(error_of(&failure)),
                Ok(Ok(result)) => Ok(result),
                _ => Err(PlatformError::unconfirmed("the bridge gave no result within 60 s")),
            },
            _ = self.ended() => Err(PlatformError::unconfirmed("the bridge went away before it gave a result")),
        }
    }
}

fn error_of(failure: &BridgeFailure) -> PlatformError {
    let detail = format!("the bridge says: {}", excerpt(&failure.detail, DETAIL_CHARS));
    match (failure.kind(), failure.retry_after_ms) {
        (BridgeFailureKind::Refused, _) => PlatformError::refused(detail),
        (BridgeFailureKind::Unavailable, 0) => PlatformError::unavailable(detail),
        (BridgeFailureKind::Unavailable, wait) => PlatformError::throttled(Duration::from_millis(wait.into())),
        (BridgeFailureKind::Unspecified, _) => PlatformError::unconfirmed(detail),
    }
}

/// An event that has passed its checks, and is not yet acknowledged.
pub struct PendingEvent {
    pub sequence: u64,
    pub arrival: Arrival,
    /// Whether its acknowledgement waits for the note to its sender.
    pub awaits_note: bool,
    /// Its place among the events that a bridge may have waiting.
    pub place: OwnedSemaphorePermit,
}

/// One bot of an attached bridge.
pub struct BridgedBot {
    pub link: Arc<Link>,
    pub bot: Bot,
    account_id: String,
    /// Their places bound how many there are.
    events: tokio::sync::Mutex<mpsc::UnboundedReceiver<PendingEvent>>,
}

impl BridgedBot {
    pub fn new(link: Arc<Link>, account_id: &str, bot: Bot) -> (Arc<Self>, mpsc::UnboundedSender<PendingEvent>) {
        let (sender, events) = mpsc::unbounded_channel();
        (Arc::new(Self { link, bot, account_id: account_id.to_owned(), events: events.into() }), sender)
    }

    pub async fn call(&self, call: BridgeCall) -> Result<BridgeResult, PlatformError> {
        self.link.call(BridgeCall { account_id: self.account_id.clone(), ..call }).await
    }
}

#[tonic::async_trait]
impl Listener for BridgedBot {
    async fn listen(&self, inbox: &dyn Inbox) -> Result<(), PlatformError> {
        inbox.report_connected();
        let mut events = self.events.lock().await;
        // An event that is taken here and then given up would let later ones pass it. On a new stream, the bridge sends
        // them all again in order.
        let _guard = EndOnDrop(&self.link);
        while let Some(PendingEvent { sequence, arrival, awaits_note, place }) = events.recv().await {
            let (receipt, link) = (inbox.accept(arrival).await, self.link.clone());
            tokio::spawn(async move {
                if let Ok(note) = outcome(receipt, awaits_note).await {
                    link.acknowledge(BridgeAck { sequence, refusal: String::new(), note }, place).await;
                }
            });
        }
        Ok(())
    }
}

async fn outcome(receipt: Receipt, awaits_note: bool) -> Result<String, PlatformError> {
    receipt.clone().stored().await?;
    Ok(if awaits_note { receipt.finished().await.unwrap_or_default() } else { String::new() })
}

struct EndOnDrop<'a>(&'a Link);

impl Drop for EndOnDrop<'_> {
    fn drop(&mut self) {
        self.0.end(Status::unavailable("this gateway no longer holds a bot of the bridge; attach again"));
    }
}

/// Where a bridge attaches to one account of this gateway.
#[derive(Default)]
pub struct Port(watch::Sender<Option<Arc<BridgedBot>>>);

fn if_live(attached: &Option<Arc<BridgedBot>>) -> Option<&Arc<BridgedBot>> {
    attached.as_ref().filter(|bot| !bot.link.has_ended())
}

impl Port {
    /// Says false if another stream has the port.
    pub fn attach(&self, bot: Arc<BridgedBot>) -> bool {
        self.0.send_if_modified(|attached| {
            let is_free = if_live(attached).is_none();
            if is_free {
                *attached = Some(bot);
            }
            is_free
        })
    }

    pub fn attached(&self) -> Result<Arc<BridgedBot>, PlatformError> {
        let attached = if_live(&self.0.borrow()).cloned();
        attached.ok_or_else(|| PlatformError::unavailable("its bridge is not attached to this gateway"))
    }

    pub async fn until_attached(&self) -> Arc<BridgedBot> {
        let mut changes = self.0.subscribe();
        loop {
            if let Ok(bot) = self.attached() {
                return bot;
            }
            changes.changed().await.ok();
        }
    }
}
