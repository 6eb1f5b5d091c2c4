//! How much work waits.

use std::collections::HashSet;
use std::time::Duration;

use guildhall_config::Config;
use redis::Cmd;
use redis::streams::StreamRangeReply;
use tokio::sync::watch;
use tracing::debug;

use super::{Queue, STREAMS};
use crate::{ConfigFeed, Store, StoreError};

const ORPHAN_POLL: Duration = Duration::from_secs(2);

/// The lanes of one partition that wait or are being worked on.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Backlog {
    pub queue: String,
    pub partition: String,
    pub depth: u64,
    pub oldest: Duration,
}

impl Store {
    /// The partitions that have work and are not among those that the config has `named`, such as a renamed agent's.
    /// A worker takes them too, so that all that was queued comes to an end. The list is kept current until dropped.
    pub fn orphaned_partitions(
        &self,
        queue: Queue,
        feed: ConfigFeed,
        named: fn(&Config) -> Vec<String>,
    ) -> watch::Receiver<Vec<String>> {
        let (store, (found, orphaned)) = (self.clone(), watch::channel(Vec::new()));
        tokio::spawn(async move {
            while !found.is_closed() {
                match store.find_orphaned(queue, &feed, named).await {
                    Ok(orphaned) => drop(found.send_replace(orphaned)),
                    Err(error) => debug!(queue = queue.name(), "can't look for work that nobody takes: {error}"),
                }
                tokio::time::timeout(ORPHAN_POLL, feed.changes().changed()).await.ok();
            }
        });
        orphaned
    }

    async fn find_orphaned(
        &self,
        queue: Queue,
        feed: &ConfigFeed,
        named: fn(&Config) -> Vec<String>,
    ) -> Result<Vec<String>, StoreError> {
        let (streams, prefix): (Vec<String>, _) = (self.query(&Cmd::smembers(STREAMS)).await?, queue.stream(""));
        // Read second, so that a partition of a config that was just saved is not taken for an orphan.
        feed.refresh().await?;
        let named: HashSet<String> = named(feed.current().config()).into_iter().collect();
        let mut orphaned = Vec::new();
        for partition in streams.iter().filter_map(|stream| stream.strip_prefix(&prefix)) {
            if !named.contains(partition) && self.queue_depth(queue, partition).await? > 0 {
                orphaned.push(partition.to_owned());
            }
        }
        Ok(orphaned)
    }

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
