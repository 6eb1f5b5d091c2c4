//! Waiting for a turn, whichever runtime takes it.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use futures::StreamExt;
use guildhall_domain::TurnId;
use guildhall_proto::common::{TurnEvent, TurnResult, turn_event::News};
use parking_lot::Mutex;
use redis::aio::PubSubStream;
use tokio::sync::mpsc;
use tokio::time::{sleep, timeout};

use crate::turns::CHANNEL;
use crate::{Store, StoreError, decode};

/// Published news can be lost, so a quiet listener also reads the stored result this often.
const QUIET_POLL: Duration = Duration::from_secs(4);
/// How often a listener that is known to have missed news reads it.
const MISSED_POLL: Duration = Duration::from_millis(200);
const BACKLOG: usize = 4096;

type Listeners = Mutex<HashMap<TurnId, Vec<mpsc::Sender<Arc<TurnEvent>>>>>;

/// One subscription for a process, whose events go to those who wait. Cheap to clone.
#[derive(Clone)]
pub struct TurnWatch {
    store: Store,
    listeners: Arc<Listeners>,
}

impl TurnWatch {
    pub async fn start(store: Store) -> Result<Self, StoreError> {
        let listeners = Arc::default();
        tokio::spawn(dispatch(store.clone(), store.subscribe(CHANNEL).await?, Arc::downgrade(&listeners)));
        Ok(Self { store, listeners })
    }

    /// Call this before the turn is queued, so that no news is missed.
    pub fn listen(&self, turn_id: &TurnId) -> TurnListener {
        let (sender, news) = mpsc::channel(BACKLOG);
        self.listeners.lock().entry(turn_id.to_owned()).or_default().push(sender);
        TurnListener { watch: self.clone(), turn_id: turn_id.to_owned(), news, late: false }
    }
}

/// One caller's wait for one turn. The preview that it gives has no gaps: once news is missed, only the result comes.
pub struct TurnListener {
    watch: TurnWatch,
    turn_id: TurnId,
    news: mpsc::Receiver<Arc<TurnEvent>>,
    late: bool,
}

impl TurnListener {
    /// Says that the turn was queued before this listener began, as on a retry: it may be over already.
    pub fn joined_late(&mut self) {
        self.late = true;
        self.news.close();
        while self.news.try_recv().is_ok() {}
    }

    /// The next news. The last is a result. The caller bounds the wait; it outlasts a restart of Redis.
    pub async fn next(&mut self) -> TurnEvent {
        loop {
            if !std::mem::take(&mut self.late) {
                match timeout(QUIET_POLL, self.news.recv()).await {
                    Ok(Some(event)) => return Arc::unwrap_or_clone(event),
                    Ok(None) => sleep(MISSED_POLL).await,
                    Err(_quiet) => {}
                }
            }
            if let Ok(Some(result)) = self.watch.store.turn_result(&self.turn_id).await {
                return TurnEvent { turn_id: self.turn_id.to_string(), fence: 0, news: Some(News::Result(result)) };
            }
        }
    }

    /// Skips the preview and waits for the result. The caller bounds the wait.
    pub async fn result(mut self) -> TurnResult {
        loop {
            if let Some(News::Result(result)) = self.next().await.news {
                return result;
            }
        }
    }
}

impl Drop for TurnListener {
    fn drop(&mut self) {
        self.news.close();
        let mut listeners = self.watch.listeners.lock();
        if let Some(senders) = listeners.get_mut(&self.turn_id) {
            senders.retain(|sender| !sender.is_closed());
            if senders.is_empty() {
                listeners.remove(&self.turn_id);
            }
        }
    }
}

impl Store {
    pub(crate) async fn subscribe(&self, channel: &str) -> Result<PubSubStream, StoreError> {
        let mut subscription = self.client.get_async_pubsub().await?;
        subscription.subscribe(format!("{}{channel}", self.prefix.as_str())).await?;
        Ok(subscription.into_on_message())
    }
}

async fn dispatch(store: Store, mut published: PubSubStream, listeners: Weak<Listeners>) {
    loop {
        let message = published.next().await;
        let Some(listeners) = listeners.upgrade() else { return };
        let Some(message) = message else {
            match store.subscribe(CHANNEL).await {
                Ok(again) => published = again,
                Err(_) => sleep(MISSED_POLL).await,
            }
            // They may have missed news, so they go over to polling.
            listeners.lock().clear();
            continue;
        };
        if let Ok(event) = decode::<TurnEvent>(message.get_payload_bytes()).map(Arc::new)
            && let Some(senders) = listeners.lock().get_mut(event.turn_id.as_str())
        {
            senders.retain(|sender| sender.try_send(event.clone()).is_ok());
        }
    }
}
