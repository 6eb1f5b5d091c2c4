//! The deliveries that each webhook has taken, and how many turns they have started.

use std::time::Duration;

use guildhall_config::RateLimit;
use jiff::Timestamp;
use redis::Cmd;

use super::Result;
use crate::{Commit, Store};

/// GitHub signs no time, so a copy stays valid for ever. Marks are therefore bounded by number, and not by age.
const MAX_MARKS: isize = 200_000;

fn marks_key(name: &str) -> String {
    format!("webhook-marks:{name}")
}

/// Whether a delivery with any of these marks was taken.
pub async fn was_taken(store: &Store, name: &str, marks: &[String]) -> Result<bool> {
    let times: Vec<Option<f64>> = store.query(redis::cmd("ZMSCORE").arg(marks_key(name)).arg(marks)).await?;
    Ok(times.iter().any(Option::is_some))
}

/// It is a conflict if a delivery with any of these marks was taken.
pub fn take(commit: &mut Commit, name: &str, marks: &[String], now: Timestamp) {
    let key = marks_key(name);
    for mark in marks {
        commit.expect(&Cmd::zscore(&key, mark), "").write(&Cmd::zadd(&key, mark, now.as_millisecond()));
    }
    commit.write(&Cmd::zremrangebyrank(&key, 0, -MAX_MARKS - 1));
}

/// Counts a turn. Past the limit, the commit fails with [`crate::StoreError::LaneFull`].
pub fn count_turn(commit: &mut Commit, name: &str, limit: &RateLimit, now: Timestamp) {
    let key = format!("webhook-turns:{name}:{}", now.as_second() / i64::from(limit.window_seconds.max(1)));
    commit.expect_shorter(&key, limit.messages as usize).write(&Cmd::rpush(&key, ""));
    commit.expire(&key, Duration::from_secs(limit.window_seconds.into()));
}
