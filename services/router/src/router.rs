//! What the router's calls and workers share.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use guildhall_rpc::Clients;
use guildhall_store::{ConfigFeed, Store};
use parking_lot::Mutex;
use tonic::Status;
use tracing::{info, warn};

use crate::Rules;

/// The rest is kept for the work that was already accepted.
const FULL_AT: f64 = 0.9;
const MEMORY_POLL: Duration = Duration::from_secs(1);

/// How often a write is planned afresh because another got in first.
pub(crate) const MAX_ATTEMPTS: usize = 32;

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
}

pub(crate) fn too_contended() -> Status {
    Status::unavailable("too many writes raced with this one; try again")
}
