//! Checking a dump, and putting it in the place of a team's keys.

use std::collections::HashMap;
use std::io::{self, BufRead, Read};

use crc::{CRC_64_REDIS, Crc, Table};
use guildhall_proto::common::DumpedKey;
use prost::Message;
use redis::Cmd;

use super::{BACKUP_TIME, RESPONSE_TIMEOUT, RESTORING, TIME_AWAY};
use crate::format::{FORMAT_KEY, UNQUEUED, UPGRADE_TIME};
use crate::{Store, StoreError};

/// By then the restored records have expired, unless a retention is longer than this.
const TIME_AWAY_KEPT_SECONDS: u64 = 400 * 24 * 60 * 60;
const BATCH_KEYS: usize = 500;
const BATCH_BYTES: usize = 4 << 20;
/// The settings that bound the size of one value, with their defaults.
const SIZE_LIMITS: [(&str, u64); 2] = [("proto-max-bulk-len", 512 << 20), ("client-query-buffer-limit", 1 << 30)];
static CHECKSUM: Crc<u64, Table<16>> = Crc::<u64, Table<16>>::new(&CRC_64_REDIS);

/// What [`check_dump`] found.
#[derive(Debug, Clone, Copy, Default)]
pub struct DumpSummary {
    largest_value_bytes: u64,
}

fn next_key(from: &mut dyn BufRead) -> io::Result<Option<DumpedKey>> {
    if from.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let (mut length, mut record) = ([0; 8], Vec::new());
    from.read_exact(&mut length)?;
    if from.take(u64::from_be_bytes(length)).read_to_end(&mut record)? as u64 != u64::from_be_bytes(length) {
        return Err(io::Error::other("its last key is cut short"));
    }
    Ok(Some(DumpedKey::decode(record.as_slice())?))
}

/// Reads a whole dump, and checks each value as Redis would.
pub fn check_dump(from: &mut dyn BufRead) -> io::Result<DumpSummary> {
    let mut summary = DumpSummary::default();
    while let Some(DumpedKey { key, value, .. }) = next_key(from)? {
        let is_sound = |(content, sum): (&[u8], &[u8; 8])| CHECKSUM.checksum(content) == u64::from_le_bytes(*sum);
        if !value.is_empty() && !value.split_last_chunk().is_some_and(is_sound) {
            return Err(io::Error::other(format!("the key {:?} is damaged", String::from_utf8_lossy(&key))));
        }
        summary.largest_value_bytes = summary.largest_value_bytes.max(value.len() as u64);
    }
    Ok(summary)
}

impl Store {
    /// Makes sure that Redis takes a dump's largest value. A limit that is raised for it stays so until Redis restarts.
    pub async fn prepare_load(&self, summary: DumpSummary) -> Result<(), StoreError> {
        let needed = summary.largest_value_bytes + 2 * BATCH_BYTES as u64;
        for (name, default) in SIZE_LIMITS {
            // A managed Redis often withholds CONFIG.
            let found: HashMap<String, u64> =
                self.query(redis::cmd("CONFIG").arg(("GET", name))).await.unwrap_or_default();
            if needed > found.get(name).copied().unwrap_or(default) {
                let raised = self.query::<()>(redis::cmd("CONFIG").arg(("SET", name, needed))).await;
                raised.map_err(|_| StoreError::ValueTooLarge { setting: name, needed })?;
            }
        }
        Ok(())
    }

    /// Replaces the team's keys with those of a dump of this format. No service starts until [`Self::finish_load`].
    pub async fn load(&self, from: &mut (dyn BufRead + Send), format: u32) -> Result<(), StoreError> {
        let store = self.with_timeout(RESPONSE_TIMEOUT).await?;
        store.write::<()>(&[Cmd::set(RESTORING, 1)]).await?;
        let mut scan = store.scan("*");
        while let Some(keys) = scan.next_batch().await? {
            let old: Vec<Cmd> = keys.iter().filter(|key| *key != RESTORING).map(Cmd::unlink).collect();
            store.write::<()>(&old).await?;
        }
        let (mut writes, mut bytes) = (Vec::new(), 0);
        while let Some(DumpedKey { key, milliseconds_left, value }) = next_key(from)? {
            bytes += value.len();
            if value.is_empty() {
                writes.push(Cmd::unlink(key));
            } else if key != FORMAT_KEY.as_bytes() {
                let mut restore = redis::cmd("RESTORE");
                restore.arg(key).arg(milliseconds_left).arg(value).arg("REPLACE");
                writes.push(restore);
            }
            if writes.len() == BATCH_KEYS || bytes >= BATCH_BYTES {
                store.write::<()>(&std::mem::take(&mut writes)).await?;
                bytes = 0;
            }
        }
        if format == 1 {
            writes.extend([UPGRADE_TIME, UNQUEUED].map(|key| Cmd::set(key, jiff::Timestamp::now().as_millisecond())));
        }
        store.write::<()>(&writes).await?;
        store.note_time_away().await?;
        store.forget_replicas().await
    }

    async fn note_time_away(&self) -> Result<(), StoreError> {
        let (taken, earlier): (Option<i64>, Option<i64>) = self.query(&Cmd::mget(&[BACKUP_TIME, TIME_AWAY])).await?;
        let Some(taken) = taken else { return Ok(()) };
        let away = (jiff::Timestamp::now().as_second() - taken).max(0) + earlier.unwrap_or(0);
        self.write(&[Cmd::set_ex(TIME_AWAY, away, TIME_AWAY_KEPT_SECONDS)]).await
    }

    /// Says that the objects and the home are in place too.
    pub async fn finish_load(&self) -> Result<(), StoreError> {
        self.query(&Cmd::del(RESTORING)).await
    }
}
