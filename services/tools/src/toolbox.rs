//! What every call shares.

use std::sync::{Arc, OnceLock};

use guildhall_config::{Config, Home, Secret};
use guildhall_rpc::{Clients, Context};
use guildhall_store::{ConfigFeed, Snapshot, Store};
use parking_lot::Mutex;
use secrecy::ExposeSecret;
use tokio_util::task::TaskTracker;

use crate::net::{FetchError, Fetcher};
use crate::redact::Redactor;
use crate::tool::{Entry, ToolError};
use crate::{application, mcp};

pub struct Toolbox {
    pub home: Home,
    pub store: Store,
    pub clients: Clients,
    pub feed: ConfigFeed,
    pub mcp: mcp::Servers,
    /// Calls in hand. They outlive their callers, so that a dropped connection cuts no effect short.
    pub calls: TaskTracker,
    /// This process's writers of files queue here, before they take the lock that all processes share.
    pub writing: tokio::sync::Mutex<()>,
    settings: Mutex<Arc<Settings>>,
}

impl Toolbox {
    pub fn new(context: &Context, feed: ConfigFeed) -> Arc<Self> {
        Arc::new(Self {
            home: context.home.clone(),
            store: context.store.clone(),
            clients: context.clients.clone(),
            settings: Mutex::new(Settings::new(feed.current())),
            feed,
            mcp: mcp::Servers::default(),
            calls: TaskTracker::new(),
            writing: tokio::sync::Mutex::default(),
        })
    }

    /// The newest config.
    pub fn settings(&self) -> Arc<Settings> {
        let newest = self.feed.current();
        let mut settings = self.settings.lock();
        if settings.snapshot.version < newest.version {
            *settings = Settings::new(newest);
        }
        settings.clone()
    }
}

/// One config version, and what is built from it once.
pub struct Settings {
    pub snapshot: Arc<Snapshot>,
    pub redactor: Redactor,
    pub application_tools: Vec<Arc<Entry>>,
    fetcher: OnceLock<Result<Fetcher, FetchError>>,
}

impl Settings {
    fn new(snapshot: Arc<Snapshot>) -> Arc<Self> {
        let application_tools = application::tools(snapshot.config()).into_iter().map(Arc::new).collect();
        Arc::new(Self { redactor: Redactor::of(&snapshot), application_tools, snapshot, fetcher: OnceLock::new() })
    }

    pub fn config(&self) -> &Config {
        self.snapshot.config()
    }

    pub fn secret(&self, secret: &Secret) -> Result<String, ToolError> {
        Ok(self.snapshot.env.resolve(secret).map_err(ToolError::failed)?.expose_secret().to_owned())
    }

    pub fn fetcher(&self) -> Result<&Fetcher, FetchError> {
        self.fetcher.get_or_init(|| Fetcher::new(&self.config().tools.web.fetch)).as_ref().map_err(Clone::clone)
    }
}
