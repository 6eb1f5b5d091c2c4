//! The loop that takes jobs, keeps their leases alive, and drains.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use guildhall_proto::common::{Envelope, Lease};
use parking_lot::Mutex;
use redis::Cmd;
use tokio::sync::{Notify, Semaphore};
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tracing::{Instrument, info_span, warn};

use super::leases::{Consumer, Taken};
use super::shares::{self, BATCH, Share};
use super::suspects::Suspects;
use super::{Job, Queue};
use crate::{DRAIN_TIME, Store, StoreError, decode, metrics, trace};

const TICK: Duration = Duration::from_secs(1);
/// How often a worker that is nearly full looks for work of the partitions that it keeps slots for.
const CROWDED_POLL: Duration = Duration::from_millis(100);

type Partitions = dyn Fn() -> Vec<String> + Send + Sync;
type Handler = dyn Fn(Job) -> BoxFuture<'static, Result<(), String>> + Send + Sync;

/// Works on a queue, beside any number of other workers.
pub struct Worker {
    store: Store,
    queue: Queue,
    partitions: Box<Partitions>,
    handler: Box<Handler>,
    capacity: usize,
    /// One read may take a job from each partition, and so more than there is room for.
    slots: Semaphore,
    /// How many jobs of each stream are in hand.
    in_hand: Mutex<HashMap<String, usize>>,
    /// The streams to search for lapsed leases, as soon as they may start a job.
    unsearched: Mutex<HashSet<String>>,
    job_ended: Notify,
    consumer: Consumer,
    suspects: Suspects,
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
    /// count of [`Job::tries`], and when [`Job::kills_its_worker`]. A handler whose lease is lost is dropped.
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
            suspects: Suspects::new(store.clone()),
            store,
            queue,
            partitions: Box::new(partitions),
            handler,
            capacity,
            slots: Semaphore::new(capacity),
            in_hand: Mutex::default(),
            unsearched: Mutex::default(),
            job_ended: Notify::new(),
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
                if let Err(error) = worker.take_jobs(&stop).await {
                    warn!(queue = worker.queue.name(), "can't take work: {error}");
                    stop.run_until_cancelled(sleep(TICK)).await;
                }
            }
            worker.tasks.close();
            timeout(DRAIN_TIME, worker.tasks.wait()).await.ok();
        };
        tokio::select! {
            () = work => {}
            () = worker.keep_leases() => {}
        }
        worker.hand_over().await;
    }

    async fn take_jobs(self: &Arc<Self>, stop: &CancellationToken) -> Result<(), StoreError> {
        let blocking = self.store.dedicated().await?;
        while !stop.is_cancelled() {
            let all = self.streams();
            let (streams, share) = self.next_share(&all);
            // Lapsed jobs go first, or a steady backlog would take every slot that comes free.
            if self.take_lapsed(&streams, share.jobs).await? {
                continue;
            }
            // A read that blocked on some streams would miss a slot that comes free for the others.
            let waits = !all.is_empty() && streams.len() == all.len();
            let taken = self.consumer.take_new(&blocking, &streams, share.each(), waits).await?;
            if taken.is_empty() && !waits {
                timeout(CROWDED_POLL, self.job_ended.notified()).await.ok();
            }
            self.start(taken);
        }
        Ok(())
    }

    /// Whether it took any.
    async fn take_lapsed(self: &Arc<Self>, streams: &[String], limit: usize) -> Result<bool, StoreError> {
        let due: Vec<String> = streams.iter().filter(|it| self.unsearched.lock().contains(*it)).cloned().collect();
        if due.is_empty() {
            return Ok(false);
        }
        let taken = self.consumer.take_lapsed(&self.store, &due, limit).await?;
        if taken.len() < limit {
            self.unsearched.lock().retain(|stream| !due.contains(stream));
        }
        let took_any = !taken.is_empty();
        self.start(taken);
        Ok(took_any)
    }

    /// A search is allowed only after a renewal, so that a worker back from an outage does not take over its own jobs.
    async fn keep_leases(&self) {
        loop {
            self.unsearched.lock().clear();
            match self.renew().await {
                Ok(()) => self.unsearched.lock().extend(self.streams()),
                Err(error) => warn!(queue = self.queue.name(), "can't keep leases: {error}"),
            }
            sleep(TICK).await;
        }
    }

    async fn renew(&self) -> Result<(), StoreError> {
        let due: Vec<Lease> = self
            .held
            .lock()
            .iter()
            .filter(|(_, held)| held.since.elapsed() >= TICK)
            .map(|(lease, _)| lease.clone())
            .collect();
        for batch in due.chunks(BATCH) {
            for position in self.consumer.renew(&self.store, batch).await? {
                if let Some(held) = batch.get(position).and_then(|lease| self.held.lock().remove(lease)) {
                    held.lost.cancel();
                }
            }
        }
        Ok(())
    }

    async fn hand_over(&self) {
        let (unfinished, jobs): (Vec<Lease>, Vec<Held>) = self.held.lock().drain().unzip();
        let uncounted = self.suspects.end_all();
        jobs.iter().for_each(|job| job.lost.cancel());
        uncounted.await;
        for batch in unfinished.chunks(BATCH) {
            if let Err(error) = self.consumer.release(&self.store, batch).await {
                warn!(queue = self.queue.name(), "unfinished work will wait for its leases to lapse: {error}");
                return;
            }
        }
    }

    fn start(self: &Arc<Self>, taken: Vec<Taken>) {
        for taken in taken {
            let (lease, lost) = (taken.lease.clone(), CancellationToken::new());
            self.held.lock().insert(lease.clone(), Held { since: Instant::now(), lost: lost.clone() });
            *self.in_hand.lock().entry(lease.stream.clone()).or_default() += 1;
            let guard = LeaseGuard { worker: self.clone(), lease };
            self.tasks.spawn(async move {
                lost.run_until_cancelled(guard.worker.work(taken)).await;
                drop(guard);
            });
        }
    }

    async fn work(&self, Taken { lane, lease, head }: Taken) {
        let (mut tries, _permit) = self.suspects.admit(&lease).await;
        let _slot = self.slots.acquire().await;
        let queue = self.queue.name();
        let read = if head.is_empty() {
            self.store.message(&Cmd::lindex(&lane.key, 0)).await
        } else {
            decode(&head).map(Some)
        };
        let envelope: Envelope = match read {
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
        self.suspects.begin(&lease, &mut tries).await;
        let job = Job { lane, lease: lease.clone(), payload: envelope.payload, tries };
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
        self.suspects.end(&lease).await;
    }

    fn streams(&self) -> Vec<String> {
        (self.partitions)().iter().map(|partition| self.queue.stream(partition)).collect()
    }

    /// Those of `streams` that may start jobs now, and how many.
    fn next_share(&self, streams: &[String]) -> (Vec<String>, Share) {
        let in_hand = self.in_hand.lock();
        let counts: Vec<usize> = streams.iter().map(|stream| in_hand.get(stream).copied().unwrap_or(0)).collect();
        let share = shares::next(self.capacity, &counts);
        (share.partitions.iter().map(|&at| streams[at].clone()).collect(), share)
    }
}

/// Stops a lease being renewed when its task ends, even by a panic.
struct LeaseGuard {
    worker: Arc<Worker>,
    lease: Lease,
}

impl Drop for LeaseGuard {
    fn drop(&mut self) {
        self.worker.held.lock().remove(&self.lease);
        self.worker.suspects.forget(&self.lease);
        if let Some(count) = self.worker.in_hand.lock().get_mut(&self.lease.stream) {
            *count -= 1;
        }
        self.worker.job_ended.notify_one();
    }
}
