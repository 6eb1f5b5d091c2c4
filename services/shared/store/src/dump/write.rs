//! Copying every key as of one instant, while the team goes on working.
//!
//! Redis reports each key that changes during the copy, and those are copied again. Each round is shorter than the one
//! before, and only the last makes writers wait.

use std::collections::{BTreeSet, HashSet};
use std::io::Write;
use std::sync::Arc;
use std::time::Duration;

use guildhall_proto::common::DumpedKey;
use parking_lot::Mutex;
use prost::Message;
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, Cmd, ProtocolVersion, PushInfo, PushKind};
use tokio::time::Instant;

use super::{BACKING_UP, RESPONSE_TIMEOUT};
use crate::queue::STREAMS;
use crate::{Store, StoreError};

/// Redis ends the pause by itself after this, should we die.
const MAX_PAUSE: Duration = Duration::from_secs(60);
/// A round that took no longer than this is followed by the last.
const SHORT_ROUND: Duration = Duration::from_millis(200);
const MAX_ROUNDS: usize = 8;
/// Other commands wait behind a batch, so it is small.
const BATCH: usize = 200;

/// The keys that have changed since they were last asked for.
struct Changes {
    connection: MultiplexedConnection,
    /// `None` once Redis has been emptied or the connection has broken.
    keys: Arc<Mutex<Option<BTreeSet<String>>>>,
}

impl Changes {
    async fn follow(store: &Store) -> Result<Self, StoreError> {
        let keys = Arc::new(Mutex::new(Some(BTreeSet::new())));
        let (changed, prefix) = (keys.clone(), store.prefix.clone());
        let note = move |push: PushInfo| {
            let names = push.data.into_iter().next().filter(|_| push.kind == PushKind::Invalidate);
            let names = names.and_then(|names| redis::from_redis_value::<Option<Vec<String>>>(names).ok().flatten());
            let mut changed = changed.lock();
            match (changed.as_mut(), names) {
                (Some(keys), Some(names)) => keys.extend(names.iter().map(|name| prefix.strip(name).to_owned())),
                _ => *changed = None,
            }
            Ok::<_, redis::aio::SendError>(())
        };
        let info = store.client.get_connection_info().clone();
        let settings = info.redis_settings().clone().set_protocol(ProtocolVersion::RESP3);
        let config = AsyncConnectionConfig::new().set_push_sender(note).set_response_timeout(Some(RESPONSE_TIMEOUT));
        let client = Client::open(info.set_redis_settings(settings))?;
        let mut connection = client.get_multiplexed_async_connection_with_config(&config).await?;
        let tracking = ("TRACKING", "ON", "BCAST", "PREFIX", store.prefix.as_str());
        redis::cmd("CLIENT").arg(tracking).exec_async(&mut connection).await?;
        Ok(Self { connection, keys })
    }

    async fn take(&mut self) -> Result<BTreeSet<String>, StoreError> {
        // Redis sends its reports after the replies of the same round, so a second reply comes after all of them.
        for _ in 0..2 {
            Cmd::ping().exec_async(&mut self.connection).await?;
        }
        let lost = || StoreError::Dump(std::io::Error::other("Redis was emptied or restarted meanwhile"));
        self.keys.lock().as_mut().map(std::mem::take).ok_or_else(lost)
    }
}

struct Dump<'a> {
    store: Store,
    to: &'a mut (dyn Write + Send),
    /// The keys that it holds, by a hash of their names.
    held: HashSet<u64>,
    hasher: std::hash::RandomState,
}

impl Store {
    /// Writes every key as of one instant, and returns how many there were.
    pub async fn dump(&self, to: &mut (dyn Write + Send)) -> Result<u64, StoreError> {
        let changes = match Changes::follow(self).await {
            Ok(changes) => Some(changes),
            // Some hosts withhold CLIENT. It is not needed while nothing writes.
            Err(_) if self.replicas().await?.is_empty() => None,
            Err(error) => return Err(error),
        };
        let store = self.with_timeout(RESPONSE_TIMEOUT).await?;
        let mut dump = Dump { store, to, held: HashSet::new(), hasher: std::hash::RandomState::new() };
        let mut scan = self.scan("*");
        while let Some(keys) = scan.next_batch().await? {
            dump.copy(keys).await?;
        }
        if let Some(mut changes) = changes {
            for _ in 0..MAX_ROUNDS {
                let start = Instant::now();
                dump.copy(changes.take().await?.into_iter().collect()).await?;
                if start.elapsed() <= SHORT_ROUND {
                    break;
                }
            }
            dump.copy_the_rest(&mut changes).await?;
        }
        Ok(dump.held.len() as u64)
    }
}

impl Dump<'_> {
    async fn copy_the_rest(&mut self, changes: &mut Changes) -> Result<(), StoreError> {
        let start = Instant::now();
        self.store.query::<()>(redis::cmd("CLIENT").arg(("PAUSE", MAX_PAUSE.as_millis() as u64, "WRITE"))).await?;
        let copied = async {
            let mut keys = changes.take().await?;
            // Redis does not report a lease that is taken or renewed.
            keys.extend(self.store.query::<Vec<String>>(&Cmd::smembers(STREAMS)).await?);
            self.copy(keys.into_iter().collect()).await
        };
        let copied = copied.await;
        self.store.query::<()>(redis::cmd("CLIENT").arg("UNPAUSE")).await?;
        if start.elapsed() < MAX_PAUSE { copied } else { Err(StoreError::SlowDump) }
    }

    async fn copy(&mut self, mut keys: Vec<String>) -> Result<(), StoreError> {
        keys.retain(|key| key != BACKING_UP);
        for batch in keys.chunks(BATCH) {
            let mut reads = redis::pipe();
            for key in batch {
                reads.pttl(key).cmd("DUMP").arg(key);
            }
            let values: Vec<(i64, Option<Vec<u8>>)> = self.store.pipeline(&reads).await?;
            for (key, (left, value)) in batch.iter().zip(values) {
                // A key at the very end of its life must not come back as one that never expires.
                let value = value.filter(|_| left != 0).unwrap_or_default();
                let hash = std::hash::BuildHasher::hash_one(&self.hasher, key);
                if !value.is_empty() {
                    self.held.insert(hash);
                } else if !self.held.remove(&hash) {
                    continue;
                }
                let record =
                    DumpedKey { key: key.clone().into(), milliseconds_left: left.try_into().unwrap_or(0), value };
                self.to.write_all(&(record.encoded_len() as u64).to_be_bytes())?;
                self.to.write_all(&record.encode_to_vec())?;
            }
        }
        Ok(())
    }
}
