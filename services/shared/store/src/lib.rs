//! Every Redis key and command, and the object store, behind typed operations.
//!
//! What several services share is at the top: queues, leases, turns and config versions. What one service keeps for
//! itself is in the module of its name. Writes that must happen together go through a [`Commit`].

pub mod application;
mod audit;
mod chats;
pub mod clock;
mod commit;
mod config_feed;
mod connection;
pub mod console;
mod dump;
mod durability;
mod error;
pub mod forget;
mod format;
pub mod gateway;
pub mod keeper;
mod lineage;
pub mod memory;
pub mod metrics;
pub mod objects;
mod open_work;
mod outbox;
mod packed;
mod paging;
mod pauses;
mod pending_moves;
mod prefix;
mod presence;
mod queue;
pub mod refusals;
mod rehearsals;
mod retry;
pub mod room;
pub mod router;
pub mod runtime;
pub mod space;
#[cfg(test)]
mod testing;
#[cfg(test)]
mod tests;
mod tokens;
pub mod tools;
pub mod trace;
mod trail;
mod turn_watch;
mod turns;
mod verdicts;
mod waiting_calls;
pub mod workflow;

pub use chats::ChatMark;
pub use commit::Commit;
pub use config_feed::{ConfigFeed, Snapshot};
pub use connection::Store;
pub use dump::{BackupHold, DumpSummary, check_dump};
pub use durability::RedisState;
pub use error::StoreError;
pub use format::FORMAT;
pub use lineage::lineage_after;
pub use open_work::{SWEEPS, work_of};
use packed::decode;
pub use pauses::{PausedTurn, pause_code};
pub use queue::{Backlog, Job, LEASE_TIME, Lane, Queue, Worker};
pub use retry::{Backoff, MayConflict, RetryPolicy, retry_on_conflict};
pub use turn_watch::{TurnListener, TurnWatch};
pub use turns::{TurnRecord, TurnStep, session_lane};
pub use waiting_calls::{HOLD_COMMAND, WITHDRAW_TOOL, approval_notice_id};

use std::time::Duration;

/// How long the record of a finished message, turn or delivery is kept.
pub const RETENTION: Duration = Duration::from_secs(14 * 24 * 60 * 60);

/// How long a service that is told to stop waits for work in hand.
pub const DRAIN_TIME: Duration = Duration::from_secs(20);
