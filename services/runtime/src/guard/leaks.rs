//! Secrets and the prompt's canary, which no reply may hold.

use std::sync::Arc;

use guildhall_config::KnownSecrets;
use guildhall_proto::common::ToolCall;
use guildhall_store::runtime::canary;
use guildhall_store::{Snapshot, Store, StoreError};
use parking_lot::Mutex;

use crate::prompt::Toolset;

/// Keeps the [`Leaks`] of the newest config.
pub struct LeakGuard {
    /// A marker in every system prompt: a reply that holds it is reciting the prompt. All replicas share one, so
    /// that providers' caches stay warm.
    pub canary: String,
    newest: Mutex<Option<(u64, Arc<Leaks>)>>,
}

impl LeakGuard {
    pub async fn start(store: &Store) -> Result<Self, StoreError> {
        let fresh = format!("gh-canary-{:012x}", rand::random::<u64>() >> 16);
        Ok(Self { canary: canary::get_or_set(store, &fresh).await?, newest: Mutex::default() })
    }

    pub fn leaks(&self, snapshot: &Snapshot) -> Arc<Leaks> {
        let mut newest = self.newest.lock();
        match &*newest {
            Some((version, leaks)) if *version >= snapshot.version => leaks.clone(),
            _ => newest.insert((snapshot.version, Arc::new(Leaks::new(snapshot, &self.canary)))).1.clone(),
        }
    }
}

/// The team's secrets, and the canary.
pub struct Leaks {
    all: KnownSecrets,
    canary: KnownSecrets,
}

impl Leaks {
    fn new(snapshot: &Snapshot, canary: &str) -> Self {
        let canary = [(canary.to_owned(), "the system prompt's marker".to_owned())];
        Self {
            all: KnownSecrets::of(&snapshot.document).with(canary.clone()),
            canary: KnownSecrets::default().with(canary),
        }
    }

    /// What a model's reply would give away, in words for the owner. Every call counts, whatever its tool.
    pub fn found_in(&self, text: &str, calls: &[ToolCall], tools: &Toolset) -> Option<&str> {
        let in_call = |call: &ToolCall| {
            // The tool service refuses to write a secret to a file, and the turn can then go on without it.
            let known = if tools.properties(&call.name).writes_files { &self.canary } else { &self.all };
            // JSON can write any letter as an escape, so the arguments are also read as the tool would read them.
            let parsed = || known.found_in_json(&serde_json::from_str(&call.arguments_json).ok()?);
            known.found_in(&call.name).or_else(|| known.found_in(&call.arguments_json)).or_else(parsed)
        };
        self.all.found_in(text).or_else(|| calls.iter().find_map(in_call))
    }

    /// The start of an unfinished text that holds no secret, and no beginning of one.
    pub fn safe_start<'a>(&self, text: &'a str) -> &'a str {
        self.all.safe_start(text)
    }

    /// Hides any secret in a message of ours that quotes outside text, such as a provider's error.
    pub fn masked(&self, text: String) -> String {
        self.all.mask(text)
    }
}
