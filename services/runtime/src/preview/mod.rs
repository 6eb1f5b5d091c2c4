//! The reply as it is being written, for whoever watches. It is never stored, and shows only checked text.

mod deltas;
mod drafts;

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use guildhall_config::Config;
use guildhall_proto::common::Turn;
use guildhall_store::{Job, Store};
use tokio::time::{Instant, sleep_until, timeout};

use self::deltas::Deltas;
use self::drafts::Drafts;
use crate::guard::leaks::Leaks;
use crate::reply;
use crate::text::plain;

/// A text is looked at again once it has grown by one part in this many.
const LOOK_AGAIN_AFTER: usize = 256;
/// Pieces that come faster than this are shown together. Each showing passes through Redis and every gateway, and a
/// reader sees no difference.
const INTERVAL: Duration = Duration::from_millis(50);
/// The same for a chat, whose platform takes few changes. The first words wait this long too, so that a reply which is
/// over by then costs no more than its one post.
const CHAT_INTERVAL: Duration = Duration::from_millis(150);
/// Work that is over sooner gets no line in a chat, where the line would only flash.
const BRIEF_WORK: Duration = Duration::from_millis(700);
/// The interval is at least this for each preview, so that all together make at most 4,000 showings a second.
const SHARE: Duration = Duration::from_micros(250);

/// How many previews this process has open.
static OPEN: AtomicU32 = AtomicU32::new(0);

/// `None` when nobody watches.
pub struct Preview(Option<Watched>);

struct Watched {
    store: Store,
    leaks: Arc<Leaks>,
    watcher: Watcher,
    /// The length of the text at the last look.
    looked_at: usize,
    /// Until then, new text is held back. `None` before a chat's first words.
    next_showing: Option<Instant>,
    is_behind: bool,
    is_closed: bool,
}

enum Watcher {
    Caller(Deltas),
    Chat(Box<Drafts>),
}

impl Preview {
    pub fn new(store: &Store, config: &Config, turn: &Turn, job: &Job, leaks: Arc<Leaks>) -> Self {
        let fence = job.lease.fence;
        let watcher = match turn.api.as_ref().filter(|api| api.stream) {
            Some(api) => Some(Watcher::Caller(Deltas {
                turn_id: turn.turn_id(),
                fence,
                shows_tools: !api.text_only,
                has_directives: reply::directives::apply_to(turn),
                shown: String::new(),
            })),
            None => Drafts::of(config, turn, fence).map(|drafts| Watcher::Chat(drafts.into())),
        };
        OPEN.fetch_add(watcher.is_some().into(), Ordering::Relaxed);
        Self(watcher.map(|watcher| Watched {
            store: store.clone(),
            leaks,
            next_showing: matches!(watcher, Watcher::Caller(_)).then(Instant::now),
            watcher,
            looked_at: 0,
            is_behind: false,
            is_closed: false,
        }))
    }

    fn open(&mut self) -> Option<&mut Watched> {
        self.0.as_mut().filter(|watched| !watched.is_closed)
    }

    /// Shows what is new and safe in all that the model has written so far, unless something was shown just now.
    pub async fn show(&mut self, written: &str) {
        let Some(watched) = self.open() else { return };
        // Each look reads the whole text, so a long one is looked at less often.
        if written.len().abs_diff(watched.looked_at) <= written.len() / LOOK_AGAIN_AFTER {
            watched.is_behind = false;
        } else if Instant::now() < *watched.next_showing.get_or_insert_with(|| Instant::now() + CHAT_INTERVAL) {
            watched.is_behind = true;
        } else {
            watched.show(written).await;
        }
    }

    /// Ends when text that was held back is due. It never ends if there is none.
    pub async fn until_due(&self) {
        match self.0.as_ref().filter(|watched| watched.is_behind).and_then(|watched| watched.next_showing) {
            Some(due) => sleep_until(due).await,
            None => std::future::pending().await,
        }
    }

    /// Shows what was held back. A chat still waits until it is due.
    pub async fn catch_up(&mut self, written: &str) {
        let is_due = |it: &Watched| matches!(it.watcher, Watcher::Caller(_)) || it.next_showing <= Some(Instant::now());
        if let Some(watched) = self.open().filter(|watched| watched.is_behind && is_due(watched)) {
            watched.show(written).await;
        }
    }

    /// Says that what was shown is not the reply. A chat goes on showing it until there is something newer.
    pub async fn withdraw(&mut self) {
        let Some(watched) = &mut self.0 else { return };
        (watched.looked_at, watched.is_behind) = (0, false);
        match &mut watched.watcher {
            Watcher::Caller(deltas) => deltas.withdraw(&watched.store).await,
            Watcher::Chat(_) => watched.next_showing = None,
        }
    }

    pub async fn withdraw_unless_start_of(&mut self, text: &str) {
        if matches!(&self.0, Some(Watched { watcher: Watcher::Caller(deltas), .. }) if !text.starts_with(&plain(&deltas.shown)))
        {
            self.withdraw().await;
        }
    }

    pub async fn tool_started(&mut self, name: &str) {
        if let Some(Watched { store, watcher: Watcher::Caller(deltas), .. }) = self.open() {
            deltas.tool_started(store, name).await;
        }
    }

    /// Does some work. If that takes a while, a chat is shown a line about it.
    pub async fn during<T>(&mut self, activity: impl FnOnce() -> String, work: impl Future<Output = T>) -> T {
        let mut work = pin!(work);
        if let Some(Watched { store, watcher: Watcher::Chat(drafts), .. }) = self.open() {
            match timeout(BRIEF_WORK, &mut work).await {
                Ok(done) => return done,
                Err(_) => drafts.show_activity(store, activity()).await,
            }
        }
        work.await
    }

    /// Shows nothing more. The watcher gets the whole reply with the result.
    pub fn close(&mut self) {
        self.0.iter_mut().for_each(|watched| watched.is_closed = true);
    }

    /// Whether this runtime has sent a chat any draft, which the turn's end must then replace.
    pub fn is_in_chat(&self) -> bool {
        matches!(&self.0, Some(Watched { watcher: Watcher::Chat(drafts), .. }) if drafts.was_published)
    }
}

impl Watched {
    async fn show(&mut self, written: &str) {
        (self.is_behind, self.looked_at) = (false, written.len());
        let settled = reply::settled(written);
        let (was_shown, interval) = match &mut self.watcher {
            Watcher::Caller(deltas) => (deltas.show(&self.store, &self.leaks, &settled).await, INTERVAL),
            Watcher::Chat(drafts) => (drafts.show(&self.store, &self.leaks, &settled).await, CHAT_INTERVAL),
        };
        if was_shown {
            self.next_showing = Some(Instant::now() + interval.max(SHARE * OPEN.load(Ordering::Relaxed)));
        }
    }
}

impl Drop for Watched {
    fn drop(&mut self) {
        OPEN.fetch_sub(1, Ordering::Relaxed);
    }
}
