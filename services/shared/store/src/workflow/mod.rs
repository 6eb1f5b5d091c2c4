//! What the workflow service keeps: schedules, tasks, workflows and their runs, and the inbox that moves them on.

pub mod checks;
pub mod inbox;
pub mod runs;
mod schedule_id;
pub mod schedule_runs;
pub mod schedules;
pub mod tasks;
pub mod webhooks;
pub mod workflows;

pub use schedule_id::ScheduleId;

type Result<T> = std::result::Result<T, crate::StoreError>;
