//! Times, as messages carry them.

use crate::Timestamp;

/// The present time.
pub fn now() -> Timestamp {
    std::time::SystemTime::now().into()
}

pub fn stamp(time: jiff::Timestamp) -> Timestamp {
    Timestamp { seconds: time.as_second(), nanos: time.subsec_nanosecond() }
}

/// A stored time. An unset one is the epoch.
pub fn instant(time: Option<Timestamp>) -> jiff::Timestamp {
    time.and_then(|time| jiff::Timestamp::new(time.seconds, time.nanos).ok()).unwrap_or(jiff::Timestamp::UNIX_EPOCH)
}
