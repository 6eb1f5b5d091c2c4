//! Taking, renewing and giving up leases in Redis.

use std::sync::LazyLock;
use std::time::Duration;

use guildhall_proto::common::Lease;
use redis::streams::{StreamId, StreamReadOptions, StreamReadReply};
use redis::{Cmd, Script};

use super::mend::mend;
use super::{GROUP, Lane};
use crate::{Store, StoreError};

/// How long a lease outlives its worker's last sign of life.
pub const LEASE_TIME: Duration = Duration::from_secs(5);
/// How long one read waits, and so how soon a worker sees a new partition or a request to stop.
const READ_WAIT_MS: usize = 250;

static RENEW: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("renew.lua")));
static TAKE_OVER: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("take_over.lua")));

/// A lane that a worker has been given.
pub(super) struct Taken {
    pub lane: Lane,
    pub lease: Lease,
    /// Its first entry, or nothing if that must be read from the lane.
    pub head: Vec<u8>,
}

/// One worker's name in the consumer groups.
pub(super) struct Consumer(String);

impl Consumer {
    pub fn new() -> Self {
        Self(uuid::Uuid::new_v4().simple().to_string())
    }

    /// Takes lanes that no worker has had yet: up to `limit` from each stream. If there are none, it may wait briefly.
    pub async fn take_new(
        &self,
        blocking: &Store,
        streams: &[String],
        limit: usize,
        waits: bool,
    ) -> Result<Vec<Taken>, StoreError> {
        if streams.is_empty() {
            return Ok(Vec::new());
        }
        let options = StreamReadOptions::default().group(GROUP, &self.0).count(limit);
        let options = if waits { options.block(READ_WAIT_MS) } else { options };
        let read = Cmd::xread_options(streams, &vec![">"; streams.len()], &options);
        let reply: Option<StreamReadReply> = match blocking.query(&read).await {
            Err(StoreError::Redis(error)) if error.code() == Some("NOGROUP") => {
                for stream in streams {
                    mend(blocking, stream, &[]).await?;
                }
                None
            }
            reply => reply?,
        };
        let streams = reply.into_iter().flat_map(|reply| reply.keys);
        let entries = streams.flat_map(|stream| stream.ids.into_iter().map(move |entry| (stream.key.clone(), entry)));
        let taken = |(stream, entry): (String, StreamId)| {
            let (key, head) = (entry.get("lane")?, entry.get("head").unwrap_or_default());
            Some(Taken { head, ..self.held((blocking.prefix.strip(&stream).to_owned(), entry.id, 1, key)) })
        };
        Ok(entries.filter_map(taken).collect())
    }

    /// Takes lanes whose worker has gone quiet. Each gets a higher fencing token.
    pub async fn take_lapsed(&self, store: &Store, streams: &[String], limit: usize) -> Result<Vec<Taken>, StoreError> {
        // One command finds the streams that have any work, however many agents there are.
        let first = Cmd::xread_options(streams, &vec!["0"; streams.len()], &StreamReadOptions::default().count(1));
        let Some(busy) = store.query::<Option<StreamReadReply>>(&first).await? else { return Ok(Vec::new()) };
        let mut script = store.script(&TAKE_OVER);
        script.arg(&self.0).arg(LEASE_TIME.as_millis() as u64).arg(limit);
        busy.keys.iter().for_each(|stream| _ = script.arg(store.prefix.strip(&stream.key)));
        let taken: Vec<(String, String, u64, String)> = store.invoke(&script).await?;
        Ok(taken.into_iter().map(|taken| self.held(taken)).collect())
    }

    /// Renews leases, and returns the positions of those that were already lost.
    pub async fn renew(&self, store: &Store, leases: &[Lease]) -> Result<Vec<usize>, StoreError> {
        self.set_idle(store, leases, Duration::ZERO).await
    }

    /// Lets leases lapse now, so that another worker need not wait for them.
    pub async fn release(&self, store: &Store, leases: &[Lease]) -> Result<(), StoreError> {
        self.set_idle(store, leases, LEASE_TIME).await.map(drop)
    }

    async fn set_idle(&self, store: &Store, leases: &[Lease], idle: Duration) -> Result<Vec<usize>, StoreError> {
        let mut script = store.script(&RENEW);
        script.arg(&self.0).arg(idle.as_millis() as u64);
        for lease in leases {
            script.arg(&lease.stream).arg(&lease.entry_id).arg(lease.fence);
        }
        store.invoke(&script).await
    }

    fn held(&self, (stream, entry_id, fence, key): (String, String, u64, String)) -> Taken {
        let lane = Lane { stream: stream.clone(), key };
        Taken { lane, lease: Lease { stream, entry_id, fence, holder: self.0.clone() }, head: Vec::new() }
    }
}
