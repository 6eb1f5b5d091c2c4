//! The service's time, which a test can move.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use guildhall_config::Env;
use guildhall_rpc::{StartError, store_status};
use guildhall_store::redis::{self, Cmd};
use guildhall_store::{Store, StoreError};
use jiff::{SignedDuration, Timestamp};
use tonic::Status;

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
    pub async fn new(store: Store, env: &Env) -> Result<Self, StartError> {
        let Some(start) = env.get(VARIABLE) else { return Ok(Self { store, offset: None }) };
        let start: Timestamp = start
            .parse()
            .map_err(|_| StartError::service(format!("{VARIABLE} must be a time such as 2027-01-01T00:00:00Z")))?;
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

    pub async fn set(&self, time: Timestamp) -> Result<(), Status> {
        if self.offset.is_none() {
            return Err(Status::failed_precondition(format!("the clock moves only when {VARIABLE} is set")));
        }
        self.store.query::<()>(&Cmd::set(OFFSET, offset_of(time))).await.map_err(store_status)?;
        self.follow().await.map_err(store_status)
    }
}

/// Rounded up, so that the clock never reads earlier than it was set to.
fn offset_of(time: Timestamp) -> i64 {
    time.as_millisecond() - Timestamp::now().as_millisecond() + 1
}

pub fn later(time: Timestamp, by: SignedDuration) -> Timestamp {
    time.checked_add(by).unwrap_or(Timestamp::MAX)
}

/// A time as stored messages carry it.
pub fn stamp(time: Timestamp) -> guildhall_proto::Timestamp {
    guildhall_proto::Timestamp { seconds: time.as_second(), nanos: time.subsec_nanosecond() }
}

/// A stored time. An unset one is the epoch.
pub fn instant(time: Option<guildhall_proto::Timestamp>) -> Timestamp {
    time.and_then(|time| Timestamp::new(time.seconds, time.nanos).ok()).unwrap_or(Timestamp::UNIX_EPOCH)
}
