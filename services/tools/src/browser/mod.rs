//! A headless Chromium for each agent and audience, in a sandbox whose only way out is the proxy.
//!
//! A page on `localhost` is the agent's own work, and could send anything anywhere. So it is opened in another browser,
//! inside the network of the agent's commands, and reaches only what they do.

mod devtools;
mod launch;
mod page;
mod requests;
mod tree;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;
use tokio::time::sleep;

pub use self::launch::{Side, program};
pub use self::page::{Key, Page};
pub use self::requests::Sending;
use crate::call::Call;

/// Long enough for an owner to approve a form that waits.
const IDLE: Duration = Duration::from_secs(30 * 60);
const IDLE_POLL: Duration = Duration::from_secs(30);

type Slot = Arc<tokio::sync::Mutex<Option<Page>>>;

#[derive(Default)]
pub struct Browsers(Mutex<HashMap<(String, String), Slot>>);

impl Browsers {
    /// The page that the call's agent has open in its audience. Calls take turns with it.
    pub async fn of(&self, call: &Call) -> OwnedMutexGuard<Option<Page>> {
        let key = (call.turn.agent_id.clone(), call.audience.to_string());
        let slot = self.0.lock().entry(key).or_default().clone();
        slot.lock_owned().await
    }

    pub async fn keep_closing_idle(&self) {
        loop {
            sleep(IDLE_POLL).await;
            self.close_unused_for(IDLE).await;
        }
    }

    /// Chromium writes its cookies as it closes.
    pub async fn close_unused_for(&self, time: Duration) {
        let mut unused = Vec::new();
        self.0.lock().retain(|_, slot| {
            let Ok(mut page) = slot.try_lock() else { return true };
            unused.extend(page.take_if(|page| page.unused_for() >= time));
            page.is_some() || Arc::strong_count(slot) > 1
        });
        futures::future::join_all(unused.into_iter().map(Page::close)).await;
    }
}
