//! The service's time, which a test can move.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use guildhall_config::Env;
use jiff::{SignedDuration, Timestamp};
use redis::Cmd;

use crate::{Store, StoreError};

/// How far two clocks that are both right may differ.
pub const DRIFT: SignedDuration = SignedDuration::from_mins(1);
const VARIABLE: &str = "GUILDHALL_TEST_CLOCK";
/// Milliseconds by which a test's clock is ahead of the real one.
const OFFSET: &str = "clock:offset";

/// The real time, unless `GUILDHALL_TEST_CLOCK` names another to start from. Cheap to clone.
#[derive(Clone)]
pub struct Clock {
    store: Store,
    offset: Option<Arc<AtomicI64>>,
}

impl Clock {
    pub async fn new(store: Store, env: &Env) -> Result<Self, StoreError> {
        let Some(start) = env.get(VARIABLE) else { return Ok(Self { store, offset: None }) };
        let start: Timestamp = start.parse().map_err(|_| StoreError::BadTestClock)?;
        store.query::<()>(redis::cmd("SETNX").arg(OFFSET).arg(offset_of(start))).await?;
        let clock = Self { store, offset: Some(Arc::default()) };
        clock.follow().await?;
        Ok(clock)
    }

    pub fn now(&self) -> Timestamp {
        let offset = self.offset.as_ref().map_or(0, |offset| offset.load(Ordering::Relaxed));
        later(Timestamp::now(), SignedDuration::from_millis(offset))
    }

    /// Takes in a move that another replica was asked for.
    pub async fn follow(&self) -> Result<(), StoreError> {
        if let Some(offset) = &self.offset {
            offset.store(self.store.query::<Option<i64>>(&Cmd::get(OFFSET)).await?.unwrap_or(0), Ordering::Relaxed);
        }
        Ok(())
    }

    pub async fn set(&self, time: Timestamp) -> Result<(), StoreError> {
        if self.offset.is_none() {
            return Err(StoreError::FixedClock);
        }
        self.store.query::<()>(&Cmd::set(OFFSET, offset_of(time))).await?;
        self.follow().await
    }
}

/// Rounded up, so that the clock never reads earlier than it was set to.
fn offset_of(time: Timestamp) -> i64 {
    time.as_millisecond() - Timestamp::now().as_millisecond() + 1
}

pub fn later(time: Timestamp, by: SignedDuration) -> Timestamp {
    time.checked_add(by).unwrap_or(Timestamp::MAX)
}
