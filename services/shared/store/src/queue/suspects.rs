//! Finding the poison job that kills its worker, among all the jobs that ran beside it.
//!
//! Every job of a dead worker is taken over, and so is a suspect. A try that begins after a takeover and never ends is
//! counted as lost. The more tries a job has lost, the fewer suspects may run beside it, and its last two tries have no
//! other suspect beside them. So a job is given up only for crashes that no other suspect can have caused.
//! New jobs never wait for any of this, and a first try costs no Redis command.

use std::collections::HashMap;

use guildhall_proto::common::Lease;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, SemaphorePermit};

use crate::Store;

/// How many jobs run at once that have each lost one try after a takeover.
const GROUP: u32 = 64;
/// One try beside everything, one in a group, and two alone.
const MOST_LOST: u64 = 4;
const KEPT_SECONDS: i64 = 24 * 60 * 60;

/// What is known of a job's earlier tries.
#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Tries {
    /// The tries that began after a takeover. The lease also passes on while a job only waits for its permits.
    pub again: u64,
    /// How many of those never ended.
    pub lost: u64,
}

impl Tries {
    pub fn kills_its_worker(self) -> bool {
        self.lost >= MOST_LOST
    }

    /// How much of a [`GROUP`] its next try takes.
    fn permits(self) -> u32 {
        match self.lost {
            0 => 0,
            1 => 1,
            _ => GROUP,
        }
    }
}

/// The counts only help, so work goes on without them when Redis is full or away.
pub(super) struct Suspects {
    store: Store,
    permits: Semaphore,
    /// The tries in hand that are counted as lost, each with its job's count before it.
    counted: Mutex<HashMap<Lease, u64>>,
}

impl Suspects {
    pub fn new(store: Store) -> Self {
        Self { store, permits: Semaphore::new(GROUP as usize), counted: Mutex::default() }
    }

    /// Waits until a job may be tried. It may run for as long as the permit is held.
    pub async fn admit(&self, lease: &Lease) -> (Tries, Option<SemaphorePermit<'_>>) {
        if lease.fence <= 1 {
            return (Tries::default(), None);
        }
        let counts = self.store.query(redis::cmd("HMGET").arg(key(lease)).arg(&["again", "lost"])).await;
        let (again, lost): (Option<u64>, Option<u64>) = counts.unwrap_or((Some(lease.fence - 2), None));
        let tries = Tries { again: again.unwrap_or(0) + 1, lost: lost.unwrap_or(0) };
        match tries.permits() {
            0 => (tries, None),
            permits => (tries, self.permits.acquire_many(permits).await.ok()),
        }
    }

    /// Counts a try as lost, until [`Self::end`] says otherwise.
    pub async fn begin(&self, lease: &Lease, tries: &mut Tries) {
        if lease.fence <= 1 {
            return;
        }
        let (key, mut count) = (key(lease), redis::pipe());
        count.hset_multiple(&key, &[("again", tries.again), ("lost", tries.lost + 1)]).expire(&key, KEPT_SECONDS);
        match self.store.pipeline::<()>(&count).await {
            Ok(()) => drop(self.counted.lock().insert(lease.clone(), tries.lost)),
            Err(_) => tries.again = lease.fence - 1,
        }
    }

    /// The try has ended, well or badly.
    pub async fn end(&self, lease: &Lease) {
        let Some(ended) = self.counted.lock().remove_entry(lease) else { return };
        self.uncount([ended]).await;
    }

    /// The worker is stopping in good order. The tries are taken at once, so they may be dropped before this is awaited.
    pub fn end_all(&self) -> impl Future<Output = ()> {
        let ended = std::mem::take(&mut *self.counted.lock());
        self.uncount(ended)
    }

    async fn uncount(&self, ended: impl IntoIterator<Item = (Lease, u64)>) {
        let mut counts = redis::pipe();
        for (lease, lost) in ended {
            counts.hset(key(&lease), "lost", lost).expire(key(&lease), KEPT_SECONDS);
        }
        if !counts.is_empty() {
            self.store.pipeline::<()>(&counts).await.ok();
        }
    }

    /// The try stays counted: it panicked, or held up its worker until the lease lapsed.
    pub fn forget(&self, lease: &Lease) {
        self.counted.lock().remove(lease);
    }
}

/// A lane is announced anew for each of its entries, so the announcement's id names one job.
fn key(lease: &Lease) -> String {
    format!("tries:{}:{}", lease.stream, lease.entry_id)
}
