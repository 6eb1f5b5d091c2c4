//! An application's queues.

use std::fmt::Display;
use std::marker::PhantomData;

use prost::Message;

use crate::{Commit, Job, Queue, Store, StoreError, Worker};

/// A durable queue of `M`s. The entries of one lane are handled in order, and lanes run side by side.
pub struct WorkQueue<M>(Queue, PhantomData<fn() -> M>);

impl<M> WorkQueue<M> {
    /// Name it `<application>-<work>`, because all services share the names of queues.
    pub const fn named(name: &'static str) -> Self {
        Self(Queue::named(name), PhantomData)
    }
}

impl<M: Message + Default + 'static> WorkQueue<M> {
    pub fn push(&self, commit: &mut Commit, lane: &str, entry: &M) {
        commit.push(&self.0.lane(Queue::ALL, lane), entry);
    }

    /// A worker that handles up to `capacity` entries at once. [`Worker::new`] says how a handler ends its job.
    pub fn worker<Work, Failure>(
        &self,
        store: &Store,
        capacity: usize,
        handle: impl Fn(Job, M) -> Work + Send + Sync + 'static,
    ) -> Worker
    where
        Work: Future<Output = Result<(), Failure>> + Send + 'static,
        Failure: Display + From<StoreError>,
    {
        let partitions = || vec![Queue::ALL.to_owned()];
        Worker::new(store.clone(), self.0, capacity, partitions, move |job| {
            let work = job.entry().map(|entry| handle(job, entry));
            async move { work?.await }
        })
    }
}
