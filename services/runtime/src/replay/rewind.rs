//! Reading a session from its end, on into its archive.

use std::collections::HashSet;

use guildhall_proto::instant;
use guildhall_proto::runtime::Exchange;
use guildhall_rpc::store_status;
use guildhall_store::Store;
use guildhall_store::runtime::transcripts::Transcript;
use jiff::Timestamp;
use tonic::Status;

/// An exchange comes with its steps, which can be large.
const READ_AT_ONCE: usize = 16;
const MAX_EXCHANGES: usize = 50_000;

pub struct Rewind<'a> {
    store: &'a Store,
    /// Its `exchanges` are those that are read and not yet given out.
    transcript: Transcript,
    /// How much of the archive is left to read. `None` until the live exchanges are used up.
    unread: Option<usize>,
    /// A compaction meanwhile puts exchanges into the archive that were read as live ones.
    given: HashSet<(String, Timestamp)>,
}

impl<'a> Rewind<'a> {
    pub fn new(store: &'a Store, transcript: Transcript) -> Self {
        Self { store, transcript, unread: None, given: HashSet::new() }
    }

    /// The exchange before the last one. One whose object is lost has no turn ids.
    pub async fn next(&mut self) -> Result<Option<Exchange>, Status> {
        loop {
            while let Some(exchange) = self.transcript.exchanges.pop() {
                let end = instant(exchange.end_time);
                if exchange.turn_ids.first().is_none_or(|id| self.given.insert((id.clone(), end))) {
                    return Ok(Some(exchange));
                }
            }
            if self.given.len() > MAX_EXCHANGES {
                let why = format!("over {MAX_EXCHANGES} turns have followed it in its session; choose a later one");
                return Err(Status::failed_precondition(why));
            }
            let end = match self.unread {
                Some(end) => end,
                None => self.transcript.archived_count(self.store).await.map_err(store_status)?,
            };
            let start = *self.unread.insert(end.saturating_sub(READ_AT_ONCE));
            if end == 0 {
                return Ok(None);
            }
            self.transcript.exchanges = self.transcript.archived(self.store, start..end).await.map_err(store_status)?;
        }
    }

    /// Up to `count` further exchanges, the oldest first.
    pub async fn take(&mut self, count: usize) -> Result<Vec<Exchange>, Status> {
        let mut exchanges = Vec::new();
        while exchanges.len() < count
            && let Some(exchange) = self.next().await?
        {
            exchanges.push(exchange);
        }
        exchanges.reverse();
        Ok(exchanges)
    }

    /// Gives the last exchange out again.
    pub fn put_back(&mut self, exchange: Exchange) {
        self.given.remove(&(exchange.turn_ids.first().cloned().unwrap_or_default(), instant(exchange.end_time)));
        self.transcript.exchanges.push(exchange);
    }

    /// The session's summary and the number of live exchanges that are left, unless it has reached the archive.
    pub fn live(&self) -> Option<(String, usize)> {
        self.unread.is_none().then(|| (self.transcript.summary.clone(), self.transcript.exchanges.len()))
    }
}
