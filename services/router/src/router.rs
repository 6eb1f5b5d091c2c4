//! What the router's calls and workers share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use guildhall_rpc::Clients;
use guildhall_rpc::paging::PageLimits;
use guildhall_store::router::messages;
use guildhall_store::{ConfigFeed, Store};
use parking_lot::Mutex;
use tonic::Status;
use tracing::{info, warn};

use crate::Rules;

/// The share of Redis's memory above which new messages are refused. The rest is for work that was already accepted.
const FULL_AT: f64 = 0.9;
const MEMORY_POLL: Duration = Duration::from_secs(1);
const SWEEP_INTERVAL: Duration = Duration::from_secs(600);

/// The page sizes of the lists of messages, routes and pairings.
pub(crate) const PAGES: PageLimits = PageLimits { default: 50, max: 500 };

/// Cheap to clone.
#[derive(Clone)]
pub(crate) struct Router {
    pub store: Store,
    pub clients: Clients,
    pub feed: ConfigFeed,
    rules: Arc<Mutex<Arc<Rules>>>,
    is_full: Arc<AtomicBool>,
}

impl Router {
    pub fn new(store: Store, clients: Clients, feed: ConfigFeed) -> Self {
        let config = feed.current();
        let rules = Arc::new(Mutex::new(Arc::new(Rules::of_version(&config.document, config.version))));
        Self { store, clients, feed, rules, is_full: Arc::default() }
    }

    pub fn rules(&self) -> Arc<Rules> {
        let config = self.feed.current();
        let mut rules = self.rules.lock();
        if rules.version < config.version {
            *rules = Arc::new(Rules::of_version(&config.document, config.version));
        }
        rules.clone()
    }

    pub fn check_memory(&self) -> Result<(), Status> {
        if self.is_full.load(Ordering::Relaxed) {
            let message = "Redis is nearly full, so no new message is taken; raise its maxmemory, then send it again";
            return Err(Status::resource_exhausted(message));
        }
        Ok(())
    }

    pub async fn watch_memory(&self) {
        loop {
            // A Redis that can't be reached fails each call by itself.
            if let Ok(fullness) = self.store.fullness().await {
                let is_full = fullness >= FULL_AT;
                match (self.is_full.swap(is_full, Ordering::Relaxed), is_full) {
                    (false, true) => warn!("Redis is {:.0}% full: new messages are refused", fullness * 100.0),
                    (true, false) => info!("Redis has room again: new messages are taken"),
                    _ => {}
                }
            }
            tokio::time::sleep(MEMORY_POLL).await;
        }
    }

    /// Takes expired messages off the lists, for as long as it is polled.
    pub async fn sweep_message_lists(&self) {
        loop {
            if let Err(error) = messages::sweep(&self.store).await {
                warn!("expired messages stay on the lists until the next sweep: {error}");
            }
            tokio::time::sleep(SWEEP_INTERVAL).await;
        }
    }
}
