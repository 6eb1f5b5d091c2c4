//! What services share in Redis: queues, leases, turns and config versions.
//!
//! Every write that must happen together with another goes through a [`Commit`]. A key that only one service
//! touches is that service's own, and is named in that service.

mod audit;
mod commit;
mod config_feed;
mod connection;
mod dump;
mod durability;
mod error;
mod lineage;
pub mod metrics;
mod open_work;
mod outbox;
mod pauses;
mod presence;
mod queue;
mod rehearsals;
mod tokens;
pub mod trace;
mod trail;
mod turn_watch;
mod turns;
mod verdicts;
mod waiting_calls;

pub use commit::Commit;
pub use config_feed::{ConfigFeed, Snapshot};
pub use connection::{FORMAT, Store, decode};
pub use durability::{DURABLE_SETTINGS, RedisState};
pub use error::StoreError;
pub use lineage::{is_step_of_job, lineage_after};
pub use open_work::{SWEEPS, work_of};
pub use pauses::{PausedTurn, pause_code};
pub use queue::{Backlog, Job, LEASE_TIME, Lane, Queue, Worker};
pub use redis;
pub use turn_watch::{TurnListener, TurnWatch};
pub use turns::{TurnRecord, session_id, session_lane};
pub use waiting_calls::{HOLD_COMMAND, WITHDRAW_TOOL, account_name, approval_notice_id};

use std::time::Duration;

/// How long the record of a finished message, turn or delivery is kept.
pub const RETENTION: Duration = Duration::from_secs(14 * 24 * 60 * 60);

/// How long a service that is told to stop waits for work in hand.
pub const DRAIN_TIME: Duration = Duration::from_secs(20);
