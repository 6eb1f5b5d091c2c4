//! How much work waits.

use std::time::Duration;

use redis::Cmd;
use redis::streams::StreamRangeReply;

use super::STREAMS;
use crate::{Store, StoreError};

/// The lanes of one partition that wait or are being worked on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Backlog {
    pub queue: String,
    pub partition: String,
    pub depth: u64,
    pub oldest: Duration,
}

impl Store {
    /// Every partition that has ever been used, by name.
    pub async fn backlogs(&self) -> Result<Vec<Backlog>, StoreError> {
        let mut streams: Vec<String> = self.query(&Cmd::smembers(STREAMS)).await?;
        streams.sort();
        // Entry ids are Redis's time, so their age is taken by its clock.
        let (seconds, micros): (u64, u64) = self.query(&redis::cmd("TIME")).await?;
        let now = Duration::from_secs(seconds) + Duration::from_micros(micros);
        let backlogs = streams.iter().map(async |stream| {
            let (depth, first): (u64, StreamRangeReply) =
                self.pipeline(redis::pipe().xlen(stream).xrange_count(stream, "-", "+", 1)).await?;
            let since = first.ids.first().and_then(|entry| entry.id.split('-').next()?.parse().ok());
            let oldest = since.map_or(Duration::ZERO, |since| now.saturating_sub(Duration::from_millis(since)));
            let mut name = stream.splitn(3, ':').skip(1).map(str::to_owned);
            let (queue, partition) = (name.next().unwrap_or_default(), name.next().unwrap_or_default());
            Ok(Backlog { queue, partition, depth, oldest })
        });
        futures::future::try_join_all(backlogs.collect::<Vec<_>>()).await
    }
}
