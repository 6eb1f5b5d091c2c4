//! The loop that takes jobs, keeps their leases alive, and drains.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use futures::future::BoxFuture;
use guildhall_proto::common::{Envelope, Lease};
use redis::Cmd;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::{Instrument, info_span, warn};

use super::leases::Consumer;
use super::{Job, Lane, Queue};
use crate::{DRAIN_TIME, Store, StoreError, metrics, trace};

const TICK: Duration = Duration::from_secs(1);
const BATCH: usize = 256;

type Partitions = dyn Fn() -> Vec<String> + Send + Sync;
type Handler = dyn Fn(Job) -> BoxFuture<'static, Result<(), String>> + Send + Sync;

/// Works on a queue, beside any number of other workers.
pub struct Worker {
    store: Store,
    queue: Queue,
    partitions: Box<Partitions>,
    handler: Box<Handler>,
    slots: Semaphore,
    consumer: Consumer,
    held: Mutex<HashMap<Lease, Held>>,
    tasks: TaskTracker,
}

struct Held {
    since: Instant,
    lost: CancellationToken,
}

impl Worker {
    /// `partitions` is asked before each read, so it can follow the config. At most `capacity` jobs run at once.
    ///
    /// A handler ends its job with a commit that has `finish`, as its last step. A job that fails, or is left
    /// unfinished, is handed out again once its lease lapses, with a higher `lease.fence`: give up on it at some
    /// count. A handler whose lease is lost is dropped.
    pub fn new<Work, Failure>(
        store: Store,
        queue: Queue,
        capacity: usize,
        partitions: impl Fn() -> Vec<String> + Send + Sync + 'static,
        handler: impl Fn(Job) -> Work + Send + Sync + 'static,
    ) -> Self
    where
        Work: Future<Output = Result<(), Failure>> + Send + 'static,
        Failure: std::fmt::Display,
    {
        let handler: Box<Handler> = Box::new(move |job| {
            let work = handler(job);
            Box::pin(async move { work.await.map_err(|failure| failure.to_string()) })
        });
        Self {
            store,
            queue,
            partitions: Box::new(partitions),
            handler,
            slots: Semaphore::new(capacity),
            consumer: Consumer::new(),
            held: Mutex::default(),
            tasks: TaskTracker::new(),
        }
    }

    /// Works until `stop`, then gives the jobs in hand [`DRAIN_TIME`] to end and hands the rest to other workers.
    pub async fn run(self, stop: CancellationToken) {
        let worker = Arc::new(self);
        let work = async {
            while !stop.is_cancelled() {
                if let Err(error) = worker.take_new(&stop).await {
                    warn!(queue = worker.queue.name(), "can't take work: {error}");
                    stop.run_until_cancelled(sleep(TICK)).await;
                }
            }
            worker.tasks.close();
            timeout(DRAIN_TIME, worker.tasks.wait()).await.ok();
        };
        tokio::select! {
            () = work => {}
            () = worker.tend_leases(&stop) => {}
        }
        worker.hand_over().await;
    }

    async fn take_new(self: &Arc<Self>, stop: &CancellationToken) -> Result<(), StoreError> {
        let blocking = self.store.dedicated().await?;
        while let Some(slot) = stop.run_until_cancelled(self.slots.acquire()).await {
            drop(slot);
            let streams = self.streams();
            if streams.is_empty() {
                stop.run_until_cancelled(sleep(TICK)).await;
                continue;
            }
            let each = (self.free_slots() / streams.len()).max(1);
            self.start(self.consumer.take_new(&blocking, &streams, each).await?);
            // Lets the new jobs take their slots before the free ones are counted again.
            tokio::task::yield_now().await;
        }
        Ok(())
    }

    async fn tend_leases(self: &Arc<Self>, stop: &CancellationToken) {
        loop {
            let mut tended = self.renew().await;
            if tended.is_ok() && !stop.is_cancelled() {
                tended = self.take_lapsed().await;
            }
            if let Err(error) = tended {
                warn!(queue = self.queue.name(), "can't keep leases: {error}");
            }
            sleep(TICK).await;
        }
    }

    async fn take_lapsed(self: &Arc<Self>) -> Result<(), StoreError> {
        // One big batch would hold Redis up, and too many small ones would delay the next renewal.
        for _ in 0..16 {
            let taken = self.consumer.take_lapsed(&self.store, &self.streams(), self.free_slots()).await?;
            let more = taken.len() == BATCH;
            self.start(taken);
            if !more {
                break;
            }
        }
        Ok(())
    }

    async fn renew(&self) -> Result<(), StoreError> {
        let due: Vec<Lease> = self
            .held()
            .iter()
            .filter(|(_, held)| held.since.elapsed() >= TICK)
            .map(|(lease, _)| lease.clone())
            .collect();
        for batch in due.chunks(BATCH) {
            for position in self.consumer.renew(&self.store, batch).await? {
                if let Some(held) = batch.get(position).and_then(|lease| self.held().remove(lease)) {
                    held.lost.cancel();
                }
            }
        }
        Ok(())
    }

    async fn hand_over(&self) {
        let (unfinished, jobs): (Vec<Lease>, Vec<Held>) = self.held().drain().unzip();
        jobs.iter().for_each(|job| job.lost.cancel());
        for batch in unfinished.chunks(BATCH) {
            if let Err(error) = self.consumer.release(&self.store, batch).await {
                warn!(queue = self.queue.name(), "unfinished work will wait for its leases to lapse: {error}");
                return;
            }
        }
    }

    fn start(self: &Arc<Self>, taken: Vec<(Lane, Lease)>) {
        for (lane, lease) in taken {
            let lost = CancellationToken::new();
            self.held().insert(lease.clone(), Held { since: Instant::now(), lost: lost.clone() });
            let holding = Holding { worker: self.clone(), lease };
            self.tasks.spawn(async move {
                lost.run_until_cancelled(holding.worker.work(lane, holding.lease.clone())).await;
                drop(holding);
            });
        }
    }

    async fn work(&self, lane: Lane, lease: Lease) {
        let _slot = self.slots.acquire().await;
        let queue = self.queue.name();
        let envelope: Envelope = match self.store.message(&Cmd::lindex(&lane.key, 0)).await {
            Ok(Some(envelope)) => envelope,
            Ok(None) => return,
            Err(error) => return warn!(queue, "can't read a job; it will be tried again: {error}"),
        };
        let span = info_span!(
            parent: None,
            "process",
            otel.name = format!("process {queue}"),
            otel.kind = "consumer",
            messaging.system = "redis",
            "messaging.operation.type" = "process",
            messaging.destination.template = queue,
            guildhall.fence = lease.fence,
        );
        trace::continue_from(&span, &envelope.traceparent);
        let job = Job { lane, lease, payload: envelope.payload };
        if job.is_takeover() {
            metrics::TAKEOVERS.with([queue]).inc();
        }
        let handle = async {
            let start = Instant::now();
            let handled = (self.handler)(job).await;
            let outcome = if handled.is_ok() { "done" } else { "stopped" };
            metrics::JOB_SECONDS.with([queue, outcome]).observe(start.elapsed().as_secs_f64());
            if let Err(error) = handled {
                warn!(queue, "a job stopped, and will be tried again: {error}");
            }
        };
        handle.instrument(span).await;
    }

    fn streams(&self) -> Vec<String> {
        (self.partitions)().iter().map(|partition| self.queue.stream(partition)).collect()
    }

    fn free_slots(&self) -> usize {
        self.slots.available_permits().min(BATCH)
    }

    fn held(&self) -> MutexGuard<'_, HashMap<Lease, Held>> {
        self.held.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Stops a lease being renewed when its task ends, even by a panic.
struct Holding {
    worker: Arc<Worker>,
    lease: Lease,
}

impl Drop for Holding {
    fn drop(&mut self) {
        self.worker.held().remove(&self.lease);
    }
}
