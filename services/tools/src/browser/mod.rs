//! A headless Chromium for each agent and audience, in a sandbox whose only way out is the proxy.
//!
//! A page on `localhost` is the agent's own work, and could send anything anywhere. So it is opened in another browser,
//! inside the network of the agent's commands, and reaches only what they do.

mod devtools;
mod launch;
mod page;
mod requests;
mod tree;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;
use tokio::time::sleep;

pub use self::launch::{Side, program};
pub use self::page::{Key, Page};
pub use self::requests::Sending;
use crate::call::{Call, Holder};

/// Long enough for an owner to approve a form that waits.
const IDLE: Duration = Duration::from_secs(30 * 60);
const IDLE_POLL: Duration = Duration::from_secs(30);

type Slot = Arc<tokio::sync::Mutex<Option<Page>>>;

static SLOTS: Mutex<BTreeMap<Holder, Slot>> = Mutex::new(BTreeMap::new());

/// The page that the call's agent has open in its audience. Calls take turns with it.
pub async fn page_of(call: &Call) -> OwnedMutexGuard<Option<Page>> {
    let slot = SLOTS.lock().entry(call.holder()).or_default().clone();
    slot.lock_owned().await
}

pub async fn keep_closing_idle() {
    loop {
        sleep(IDLE_POLL).await;
        close_unused_for(IDLE).await;
    }
}

/// Chromium writes its cookies as it closes.
pub async fn close_unused_for(time: Duration) {
    let mut unused = Vec::new();
    SLOTS.lock().retain(|_, slot| {
        let Ok(mut page) = slot.try_lock() else { return true };
        unused.extend(page.take_if(|page| page.unused_for() >= time));
        page.is_some() || Arc::strong_count(slot) > 1
    });
    futures::future::join_all(unused.into_iter().map(Page::close)).await;
}
