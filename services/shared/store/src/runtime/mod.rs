//! The runtime's records: sessions, budgets, usage and a few small counters.

pub mod budgets;
pub mod canary;
pub(crate) mod exchanges;
pub mod history;
pub mod holds;
pub mod idle_runs;
pub mod notices;
pub mod session_index;
pub(crate) mod session_keys;
pub mod session_moves;
pub(crate) mod session_removal;
#[cfg(test)]
mod tests;
pub mod transcripts;
pub mod usage;
