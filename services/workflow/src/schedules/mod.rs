//! Work that comes due: cron jobs, heartbeats, health checks and workflows' schedules.
//!
//! A schedule's next instant is part of its record. Claiming an instant is one commit that moves the record on and
//! queues the work, on condition that the record is as it was read. So an instant runs once, whatever the number of
//! replicas and however long the work takes.

mod declared;
mod firing;
mod health;
mod job;
mod makers;
mod rewind;
mod runs;
mod service;
mod timing;
mod turns;

pub use declared::{Declared, declare, declared_jobs, sync_with_config};
pub use firing::fire_due;
pub use health::run_health_check;
pub use job::when;
pub use makers::{Search, sync_audiences};
pub use rewind::rewind;
pub use runs::end_run;
pub use service::Schedules;
pub use timing::{BadTiming, Timing, parse_time};
pub use turns::turn_ended;
