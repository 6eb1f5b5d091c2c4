//! Where an audience's notes are, as the agent writes their paths.

use jiff::civil::Date;

pub const LONG_TERM: &str = "MEMORY.md";
pub const GROUP_MEMORY: &str = "GROUP_MEMORY.md";
pub const STATE: &str = "state.md";
pub const LOGS: &str = "memory";
pub const ARCHIVE: &str = "memory/archive";
pub const SUPERSEDED: &str = "memory/superseded.md";

/// The day of a daily log. OpenClaw also writes logs such as `2026-02-14-release-plan.md`.
pub fn log_date(path: &str) -> Option<Date> {
    path.rsplit('/').next()?.get(..10)?.parse().ok()
}

/// The path that a log had before it was archived.
pub fn unarchived(path: &str) -> String {
    path.strip_prefix(ARCHIVE)
        .filter(|name| name.starts_with('/'))
        .map_or(path.to_owned(), |name| [LOGS, name].concat())
}
