//! What the router keeps: one module for each kind of record.

pub mod chains;
pub mod config_status;
pub mod history;
pub mod inbound;
mod lists;
pub mod messages;
pub mod notices;
pub mod pairings;
pub mod queues;
pub mod room_names;
pub mod senders;
#[cfg(test)]
mod tests;
