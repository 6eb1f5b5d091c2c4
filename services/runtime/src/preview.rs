//! The reply as it is being written, for a caller who streams it. It is never stored, and shows only checked text.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use guildhall_domain::TurnId;
use guildhall_proto::common::{Turn, TurnEvent, turn_event::News};
use guildhall_store::{Job, Store};
use tokio::time::{Instant, sleep_until};

use crate::guard::leaks::Leaks;
use crate::reply;
use crate::text::{identifier, plain};

/// A text is looked at again once it has grown by one part in this many.
const LOOK_AGAIN_AFTER: usize = 256;

/// Pieces that come faster than this are shown together. Each showing passes through Redis and every gateway, and a
/// reader sees no difference.
const INTERVAL: Duration = Duration::from_millis(50);
/// The interval is at least this for each preview, so that all together make at most 4,000 showings a second.
const SHARE: Duration = Duration::from_micros(250);

/// How many previews this process has open.
static OPEN: AtomicU32 = AtomicU32::new(0);

/// `None` when nobody watches.
pub struct Preview(Option<Watched>);

struct Watched {
    store: Store,
    turn_id: TurnId,
    fence: u64,
    shows_tools: bool,
    leaks: Arc<Leaks>,
    shown: String,
    /// The length of the text at the last look.
    looked_at: usize,
    /// Until then, new text is held back.
    next_showing: Instant,
    is_behind: bool,
}

impl Preview {
    pub fn new(store: &Store, turn: &Turn, job: &Job, leaks: Arc<Leaks>) -> Self {
        let is_watched = turn.api.as_ref().is_some_and(|api| api.stream);
        OPEN.fetch_add(is_watched.into(), Ordering::Relaxed);
        Self(is_watched.then(|| Watched {
            store: store.clone(),
            turn_id: turn.turn_id(),
            fence: job.lease.fence,
            shows_tools: turn.api.as_ref().is_some_and(|api| !api.text_only),
            leaks,
            shown: String::new(),
            looked_at: 0,
            next_showing: Instant::now(),
            is_behind: false,
        }))
    }

    /// Shows what is new and safe in all that the model has written so far, unless something was shown just now.
    pub async fn show(&mut self, written: &str) {
        let Some(watched) = &mut self.0 else { return };
        // Each look reads the whole text, so a long one is looked at less often.
        if written.len().abs_diff(watched.looked_at) <= written.len() / LOOK_AGAIN_AFTER {
            watched.is_behind = false;
        } else if Instant::now() < watched.next_showing {
            watched.is_behind = true;
        } else {
            self.show_now(written).await;
        }
    }

    /// Ends when text that was held back is due. It never ends if there is none.
    pub async fn until_due(&self) {
        match self.0.as_ref().filter(|watched| watched.is_behind) {
            Some(watched) => sleep_until(watched.next_showing).await,
            None => std::future::pending().await,
        }
    }

    /// Shows what was held back.
    pub async fn catch_up(&mut self, written: &str) {
        if self.0.as_ref().is_some_and(|watched| watched.is_behind) {
            self.show_now(written).await;
        }
    }

    async fn show_now(&mut self, written: &str) {
        let Some(watched) = &mut self.0 else { return };
        watched.is_behind = false;
        watched.looked_at = written.len();
        let settled = reply::settled(written);
        // What was shown was reasoning. Its opening tag was in the chat template, so only the closing tag revealed it.
        if !watched.shown.starts_with(&settled) && !settled.starts_with(&watched.shown) {
            watched.withdraw().await;
        }
        let Some(new) = settled.strip_prefix(watched.shown.as_str()) else { return };
        let safe = watched.leaks.safe_start(new);
        if !safe.is_empty() {
            watched.shown.push_str(safe);
            watched.next_showing = Instant::now() + INTERVAL.max(SHARE * OPEN.load(Ordering::Relaxed));
            watched.publish(News::TextDelta(plain(safe))).await;
        }
    }

    /// Says that what was shown is not the reply.
    pub async fn withdraw(&mut self) {
        if let Some(watched) = self.0.as_mut().filter(|watched| !watched.shown.is_empty()) {
            watched.withdraw().await;
        }
    }

    pub async fn withdraw_unless_start_of(&mut self, text: &str) {
        if self.0.as_ref().is_some_and(|watched| !text.starts_with(&plain(&watched.shown))) {
            self.withdraw().await;
        }
    }

    pub async fn tool_started(&self, name: &str) {
        if let Some(watched) = self.0.as_ref().filter(|watched| watched.shows_tools) {
            watched.publish(News::ToolStarted(identifier(name))).await;
        }
    }

    /// Shows nothing more. The caller gets the whole reply with the result.
    pub fn close(&mut self) {
        self.0 = None;
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        OPEN.fetch_sub(1, Ordering::Relaxed);
    }
}

impl Watched {
    async fn withdraw(&mut self) {
        self.shown.clear();
        self.publish(News::PreviewVoid(true)).await;
    }

    async fn publish(&self, news: News) {
        let event = TurnEvent { turn_id: self.turn_id.to_string(), fence: self.fence, news: Some(news) };
        // Listeners fall back on the stored result when Redis drops them, so a lost preview loses nothing.
        self.store.publish_preview(&event).await.ok();
    }
}
