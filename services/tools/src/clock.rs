//! Times in milliseconds since the epoch, which is how approvals and the audit log store and compare them.

use guildhall_proto::{Timestamp, instant, stamp};

pub fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// An unset time is 0.
pub fn millis(time: Option<Timestamp>) -> i64 {
    instant(time).as_millisecond()
}

pub fn after(millis: i64, seconds: u32) -> Timestamp {
    timestamp(millis + i64::from(seconds) * 1000)
}

pub fn timestamp(millis: i64) -> Timestamp {
    stamp(jiff::Timestamp::from_millisecond(millis).unwrap_or_default())
}
