//! The writes that go to Redis with a turn's next step.

use std::ops::{Deref, DerefMut};

use guildhall_store::{Commit, Job, Store, StoreError};

/// A commit that is made only while this replica holds the turn's lease.
pub struct LeasedCommit<'a> {
    store: &'a Store,
    job: &'a Job,
    commit: Commit,
}

impl<'a> LeasedCommit<'a> {
    pub fn new(store: &'a Store, job: &'a Job) -> Self {
        Self { store, job, commit: Commit::under(&job.lease) }
    }

    /// Runs the writes gathered so far, and begins a new commit.
    pub async fn flush(&mut self) -> Result<(), StoreError> {
        std::mem::replace(&mut self.commit, Commit::under(&self.job.lease)).run(self.store).await
    }
}

impl Deref for LeasedCommit<'_> {
    type Target = Commit;

    fn deref(&self) -> &Commit {
        &self.commit
    }
}

impl DerefMut for LeasedCommit<'_> {
    fn deref_mut(&mut self) -> &mut Commit {
        &mut self.commit
    }
}
