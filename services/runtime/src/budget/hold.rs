//! What is held for a call, and how it is settled.

use std::time::Duration;

use guildhall_proto::common::Usage;
use guildhall_store::runtime::holds::{self, StoredHold};
use guildhall_store::{Commit, Store, StoreError};
use tracing::warn;

const SWEEP_INTERVAL: Duration = Duration::from_secs(60);

/// What is held for one call. If it is dropped unsettled, as when its turn is stopped, it charges what is due so far.
pub struct Hold {
    /// `None` once it is settled.
    stored: Option<Box<(Store, StoredHold)>>,
    /// The longest answer that it pays for.
    pub output_tokens: u32,
    /// What the call has cost so far. `None` while the provider has done no work on it.
    pub due: Option<Usage>,
}

impl Hold {
    pub(super) fn new(store: &Store, stored: StoredHold) -> Self {
        Self { output_tokens: stored.output_tokens(), stored: Some(Box::new((store.clone(), stored))), due: None }
    }

    /// For a call that is made while no service runs.
    pub fn of_no_budget(output_tokens: u32) -> Self {
        Self { stored: None, output_tokens, due: None }
    }

    /// Charges what is due, when the commit runs.
    pub fn settle(&mut self, commit: &mut Commit) {
        if let Some(stored) = self.stored.take() {
            stored.1.settle(commit, self.due.as_ref());
        }
    }

    pub async fn settle_now(mut self) -> Result<(), StoreError> {
        let Some((store, commit)) = self.settlement() else { return Ok(()) };
        commit.run(&store).await
    }

    /// Uses a hold that was made ahead of time for this call, if it has enough of each limit.
    pub(super) fn reuse_for(mut self, needed: &StoredHold) -> Option<Self> {
        let is_enough = self.stored.as_deref()?.1.covers(needed);
        self.output_tokens = needed.output_tokens();
        is_enough.then_some(self)
    }

    /// Nothing for a free call that never began.
    fn settlement(&mut self) -> Option<(Store, Commit)> {
        let ((store, stored), mut commit) = (*self.stored.take()?, Commit::new());
        stored.settle(&mut commit, self.due.as_ref());
        (!stored.is_empty() || self.due.is_some()).then_some((store, commit))
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        // If this is lost, the hold is settled as abandoned once its time is up.
        if let (Some((store, commit)), Ok(runtime)) = (self.settlement(), tokio::runtime::Handle::try_current()) {
            runtime.spawn(async move { commit.run(&store).await.ok() });
        }
    }
}

/// Settles the holds of runtimes that died, where no takeover of a turn finds them. It never returns.
pub async fn sweep_abandoned_holds(store: Store) {
    loop {
        if let Err(error) = holds::settle_overdue(&store).await {
            warn!("can't settle the holds of calls that never ended, and will try again: {error}");
        }
        tokio::time::sleep(SWEEP_INTERVAL).await;
    }
}
