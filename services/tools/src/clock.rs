//! Times as Redis sorts them: milliseconds since the epoch.

use guildhall_proto::Timestamp;

pub fn now() -> i64 {
    milliseconds(guildhall_proto::now())
}

pub fn milliseconds(time: Timestamp) -> i64 {
    time.seconds.saturating_mul(1000).saturating_add(i64::from(time.nanos) / 1_000_000)
}

pub fn after(milliseconds: i64, seconds: u32) -> Timestamp {
    timestamp(milliseconds + i64::from(seconds) * 1000)
}

pub fn timestamp(milliseconds: i64) -> Timestamp {
    Timestamp { seconds: milliseconds.div_euclid(1000), nanos: (milliseconds.rem_euclid(1000) * 1_000_000) as i32 }
}
