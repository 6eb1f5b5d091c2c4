//! What every call shares.

use std::sync::Arc;

use guildhall_config::Home;
use guildhall_rpc::{Clients, Context};
use guildhall_store::{ConfigFeed, Store};
use guildhall_text::Language;
use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use crate::mcp;
use crate::settings::Settings;

pub struct Toolbox {
    pub home: Home,
    pub store: Store,
    pub clients: Clients,
    pub feed: ConfigFeed,
    pub mcp: mcp::Servers,
    pub shutdown: CancellationToken,
    /// Running calls. They outlive their callers, so that a dropped connection interrupts no effect.
    pub calls: TaskTracker,
    /// This process's writers of files queue here, before they take the lock that all processes share.
    pub writing: tokio::sync::Mutex<()>,
    /// Held while the speech model is fetched, so that it is fetched once.
    pub fetching_model: tokio::sync::Mutex<()>,
    settings: Mutex<Arc<Settings>>,
}

impl Toolbox {
    pub fn new(context: &Context, feed: ConfigFeed) -> Arc<Self> {
        Arc::new(Self {
            home: context.home.clone(),
            store: context.store.clone(),
            clients: context.clients.clone(),
            settings: Mutex::new(Settings::new(&context.home, feed.current())),
            feed,
            mcp: mcp::Servers::default(),
            shutdown: context.shutdown.clone(),
            calls: TaskTracker::new(),
            writing: tokio::sync::Mutex::default(),
            fetching_model: tokio::sync::Mutex::default(),
        })
    }

    /// The newest config.
    pub fn settings(&self) -> Arc<Settings> {
        let newest = self.feed.current();
        let mut settings = self.settings.lock();
        if settings.snapshot.version < newest.version {
            *settings = Settings::new(&self.home, newest);
        }
        settings.clone()
    }

    /// The language of what the owners are told.
    pub fn owners_language(&self) -> Language {
        self.settings().config().language_for(None)
    }

    /// Keeps the running MCP servers in step with the config.
    pub async fn follow_config(&self) {
        let mut changes = self.feed.changes();
        loop {
            self.mcp.apply(&self.home, &self.settings());
            if changes.changed().await.is_err() {
                return;
            }
        }
    }
}
