//! Showing replies while they are written. A preview is never the reply: that comes through the outbox, and ends it.

mod showing;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use futures::StreamExt;
use guildhall_domain::{BotId, TurnId};
use guildhall_proto::common::{Address, Draft};
use guildhall_proto::gateway::{PostPart, PreviewPost};
use guildhall_store::{Commit, StoreError};
use moka::sync::Cache;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{Instant, sleep};
use tokio_util::sync::CancellationToken;
use tracing::warn;

use super::plan::key;
use crate::channels::adapter::{Body, Found, MessageSender, Post};
use crate::channels::error::{LOOKUP_RETRY, PlatformError};
use crate::channels::{Shared, cache};

/// Further replies appear only when they are whole.
const MAX_SHOWN: usize = 1000;
/// A draft can't be later than this behind its turn's reply.
const ENDED_LIFETIME: Duration = Duration::from_secs(600);
const RESUBSCRIBE_PAUSE: Duration = Duration::from_secs(1);

/// The previews that this gateway shows.
pub struct Previews {
    shown: Mutex<HashMap<TurnId, Arc<Preview>>>,
    ended: Cache<TurnId, ()>,
    /// When each bot may next change a preview.
    next_changes: Mutex<HashMap<BotId, Instant>>,
}

struct Preview {
    address: Address,
    newest: watch::Sender<Draft>,
    /// Whether anything has been posted below it.
    is_buried: AtomicBool,
    stop: CancellationToken,
    /// Cancelled once no call for it is under way, and none will be made.
    stopped: CancellationToken,
}

impl Previews {
    pub fn new() -> Self {
        Self { shown: Mutex::default(), ended: cache::expiring(ENDED_LIFETIME), next_changes: Mutex::default() }
    }

    /// Notes that something was posted at an address.
    pub fn bury(&self, address: &Address) {
        for preview in self.shown.lock().values().filter(|preview| is_same_place(&preview.address, address)) {
            preview.is_buried.store(true, Ordering::Relaxed);
        }
    }

    /// Takes a bot's next free time for a change.
    fn book(&self, bot: &BotId, pause: Duration) -> Instant {
        let mut next_changes = self.next_changes.lock();
        let time = next_changes.get(bot).map_or(Instant::now(), |next| Instant::now().max(*next));
        next_changes.insert(bot.clone(), time + pause);
        time
    }
}

fn is_same_place(one: &Address, other: &Address) -> bool {
    (&one.conversation_id, &one.thread_id, &one.channel) == (&other.conversation_id, &other.thread_id, &other.channel)
}

/// Shows the drafts for the accounts that this gateway holds. It never returns.
pub(super) async fn follow(shared: &Arc<Shared>) {
    loop {
        if let Ok(drafts) = shared.store.drafts().await {
            drafts.for_each(async |draft| _ = take(shared, draft)).await;
        }
        sleep(RESUBSCRIBE_PAUSE).await;
    }
}

fn take(shared: &Arc<Shared>, draft: Draft) -> Option<()> {
    let post = draft.post.as_ref()?;
    let (turn, address) = (TurnId::from(&post.turn_id), post.address.clone()?);
    // Every gateway serves an account that uses a webhook, so each would post a preview of its own.
    let account = shared.accounts.get(&address.bot()).filter(|it| it.is_served() && !it.uses_webhook())?;
    let mut shown = shared.previews.shown.lock();
    if let Some(preview) = shown.get(&turn) {
        if draft.fence >= preview.newest.borrow().fence {
            preview.newest.send_replace(draft);
        }
    } else if shown.len() < MAX_SHOWN && !shared.previews.ended.contains_key(&turn) {
        let (newest, stop, stopped) = (watch::Sender::new(draft), CancellationToken::new(), CancellationToken::new());
        let preview = Arc::new(Preview { address, newest, is_buried: AtomicBool::new(false), stop, stopped });
        shown.insert(turn.clone(), preview.clone());
        tokio::spawn(showing::run(shared.clone(), account, turn, preview));
    }
    Some(())
}

/// The message that showed a preview, which no longer changes.
pub(super) struct Ended {
    turn: TurnId,
    pub post: PreviewPost,
    /// Whether this gateway knows that nothing has been posted below it.
    is_last: bool,
}

/// Stops a turn's preview, and returns its message if it has one.
pub(super) async fn end(shared: &Shared, turn: &TurnId) -> Result<Option<Ended>, StoreError> {
    shared.previews.ended.insert(turn.clone(), ());
    let preview = shared.previews.shown.lock().get(turn).cloned();
    if let Some(preview) = &preview {
        preview.stop.cancel();
        preview.stopped.cancelled().await;
    }
    let is_last = preview.is_some_and(|preview| !preview.is_buried.load(Ordering::Relaxed));
    Ok(shared.store.preview(turn).await?.map(|post| Ended { turn: turn.clone(), post, is_last }))
}

impl Ended {
    /// Whether a post for this address would be in the same place if the preview became it.
    pub fn is_where(&self, address: &Address) -> bool {
        self.is_last
            && !self.post.id.is_empty()
            && self.post.address.as_ref().is_some_and(|own| is_same_place(own, address))
    }

    pub async fn remove(&self, sender: &dyn MessageSender, commit: &mut Commit) {
        if let Err(error) = LOOKUP_RETRY.run(|| self.delete(sender)).await {
            warn!(turn = self.turn.as_str(), "a preview was not removed: {error}");
        }
        commit.remove_preview(&self.turn);
    }

    async fn delete(&self, sender: &dyn MessageSender) -> Result<(), PlatformError> {
        let address = &self.post.address.clone().unwrap_or_default();
        if !self.post.id.is_empty() {
            return sender.delete(address, &self.post.id).await;
        }
        // The platform's answer was lost. Posting again under the same key gives the same message, or else a new one.
        let part = PostPart { markup: "…".to_owned(), plain: "…".to_owned(), table: Vec::new() };
        let post = Post::new(address, preview_key(&self.turn), Body::Text(&part, &[]));
        match sender.find(&post).await? {
            Found::Posted(posted) => sender.delete(address, &posted.id).await,
            Found::SafeToRepeat => sender.delete(address, &sender.post(&post).await?.id).await,
            Found::CannotTell => Err(PlatformError::refused("it is not known whether it was posted")),
        }
    }
}

fn preview_key(turn: &TurnId) -> String {
    key(&format!("{turn}/preview"), 0)
}
