//! Copying the whole store out and back in, as a run of `DumpedKey`s, each after its length in eight bytes.

use std::io::{BufRead, Read, Write};
use std::time::Duration;

use guildhall_proto::common::DumpedKey;
use prost::Message;
use redis::Cmd;
use tokio::time::Instant;

use crate::connection::FORMAT_KEY;
use crate::{Store, StoreError, decode};

/// Redis ends the pause by itself after this, should we die.
const MAX_PAUSE: Duration = Duration::from_secs(60);
const BATCH: usize = 1000;

impl Store {
    /// Writes every key as of one instant, and returns how many there were.
    ///
    /// While services run, their writes wait meanwhile: a queue copied in two halves would not work.
    pub async fn dump(&self, to: &mut impl Write) -> Result<u64, StoreError> {
        if self.replicas().await?.is_empty() {
            return self.dump_keys(to).await;
        }
        let start = Instant::now();
        self.query::<()>(redis::cmd("CLIENT").arg("PAUSE").arg(MAX_PAUSE.as_millis() as u64).arg("WRITE")).await?;
        let dumped = self.dump_keys(to).await;
        self.query::<()>(redis::cmd("CLIENT").arg("UNPAUSE")).await?;
        if start.elapsed() < MAX_PAUSE { dumped } else { Err(StoreError::SlowDump) }
    }

    async fn dump_keys(&self, to: &mut impl Write) -> Result<u64, StoreError> {
        let (mut cursor, mut count) = (0, 0);
        loop {
            let (next, keys): (u64, Vec<Vec<u8>>) =
                self.query(redis::cmd("SCAN").arg(cursor).arg("COUNT").arg(BATCH)).await?;
            let mut reads = redis::pipe();
            reads.ping().ignore();
            for key in &keys {
                reads.pttl(key).cmd("DUMP").arg(key);
            }
            let values: Vec<(i64, Option<Vec<u8>>)> = self.pipeline(&reads).await?;
            for (key, (left, value)) in keys.into_iter().zip(values) {
                // A key at the very end of its life must not come back as one that never expires.
                let Some(value) = value.filter(|_| left != 0) else { continue };
                let record = DumpedKey { key, milliseconds_left: left.try_into().unwrap_or(0), value }.encode_to_vec();
                to.write_all(&(record.len() as u64).to_be_bytes())?;
                to.write_all(&record)?;
                count += 1;
            }
            if next == 0 {
                return Ok(count);
            }
            cursor = next;
        }
    }

    /// Whether nothing has been stored yet.
    pub async fn is_blank(&self) -> Result<bool, StoreError> {
        let (keys, formats): (u64, u64) = self.pipeline(redis::pipe().cmd("DBSIZE").exists(FORMAT_KEY)).await?;
        Ok(keys == formats)
    }

    /// Replaces everything with a dump's keys.
    pub async fn load(&self, from: &mut impl BufRead) -> Result<(), StoreError> {
        self.query::<()>(&Cmd::flushdb()).await?;
        let mut writes = redis::pipe();
        while !from.fill_buf()?.is_empty() {
            let (mut length, mut record) = ([0; 8], Vec::new());
            from.read_exact(&mut length)?;
            from.by_ref().take(u64::from_be_bytes(length)).read_to_end(&mut record)?;
            let DumpedKey { key, milliseconds_left, value } = decode(&record)?;
            // SCAN may give a key twice.
            writes.cmd("RESTORE").arg(key).arg(milliseconds_left).arg(value).arg("REPLACE");
            if writes.len() == BATCH || from.fill_buf()?.is_empty() {
                self.pipeline::<()>(&std::mem::take(&mut writes)).await?;
            }
        }
        self.forget_replicas().await
    }
}
