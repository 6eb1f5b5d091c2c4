//! One config version, and what is built from it once.

use std::ops::Deref;
use std::sync::{Arc, OnceLock};

use guildhall_config::{Home, Secret};
use guildhall_store::Snapshot;

use crate::net::{FetchError, Fetcher};
use crate::output::ToolError;
use crate::redact::{self, Redactor};

pub struct Settings {
    pub snapshot: Arc<Snapshot>,
    pub home: Home,
    pub redactor: Redactor,
    fetcher: OnceLock<Result<Fetcher, FetchError>>,
}

impl Settings {
    pub fn new(home: &Home, snapshot: Arc<Snapshot>) -> Arc<Self> {
        Arc::new(Self { home: home.clone(), redactor: Redactor::of(&snapshot), snapshot, fetcher: OnceLock::new() })
    }

    pub fn secret(&self, secret: &Secret) -> Result<String, ToolError> {
        redact::reveal(&self.snapshot, secret)
    }

    pub fn fetcher(&self) -> Result<&Fetcher, FetchError> {
        self.fetcher.get_or_init(|| Fetcher::new(&self.config().tools.web.fetch)).as_ref().map_err(Clone::clone)
    }
}

impl Deref for Settings {
    type Target = Snapshot;

    fn deref(&self) -> &Snapshot {
        &self.snapshot
    }
}
