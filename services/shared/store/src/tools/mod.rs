//! What the tools service keeps.

pub mod approvals;
pub mod audit;
pub(crate) mod audit_stretches;
pub mod baselines;
pub mod calls;
pub mod file_marks;
pub mod grants;
pub mod guarded_numbers;
pub mod processes;
pub mod quotas;

use guildhall_proto::{Timestamp, instant};

/// A stored time as Redis sorts it. An unset one is 0.
fn millis(time: Option<Timestamp>) -> i64 {
    instant(time).as_millisecond()
}
