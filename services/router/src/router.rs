//! What the router's calls and workers share.

use std::sync::Arc;

use guildhall_rpc::Clients;
use guildhall_rpc::paging::PageLimits;
use guildhall_store::{ConfigFeed, Store};
use parking_lot::Mutex;
use tonic::Status;

use crate::Rules;

/// The page sizes of the lists of messages, routes and pairings.
pub(crate) const PAGES: PageLimits = PageLimits { default: 50, max: 500 };

/// Cheap to clone.
#[derive(Clone)]
pub(crate) struct Router {
    pub store: Store,
    pub clients: Clients,
    pub feed: ConfigFeed,
    rules: Arc<Mutex<Arc<Rules>>>,
    /// Why new messages are refused, while there is no room for them.
    pub refusal: Arc<Mutex<Option<String>>>,
}

impl Router {
    pub fn new(store: Store, clients: Clients, feed: ConfigFeed) -> Self {
        let config = feed.current();
        let rules = Arc::new(Mutex::new(Arc::new(Rules::of_version(&config.document, config.version))));
        Self { store, clients, feed, rules, refusal: Arc::default() }
    }

    pub fn rules(&self) -> Arc<Rules> {
        let config = self.feed.current();
        let mut rules = self.rules.lock();
        if rules.version < config.version {
            *rules = Arc::new(Rules::of_version(&config.document, config.version));
        }
        rules.clone()
    }

    pub fn check_room(&self) -> Result<(), Status> {
        self.refusal.lock().clone().map_or(Ok(()), |why| Err(Status::resource_exhausted(why)))
    }
}
