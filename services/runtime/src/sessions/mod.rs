//! The rules for sessions: how long they are kept, when they reset, and which audience they belong to.

pub mod reset;
mod sorting;
mod speakers;

use std::time::Duration;

use guildhall_config::Config;
use guildhall_store::runtime::transcripts::Transcript;

pub use self::sorting::{is_misplaced, keep_sorted};
use crate::prompt::messages::exchange_bytes;

const DEFAULT_TRANSCRIPT_DAYS: u32 = 90;

pub fn retention(config: &Config) -> Duration {
    let days = config.agents.defaults.transcript_days.unwrap_or(DEFAULT_TRANSCRIPT_DAYS);
    Duration::from_secs(u64::from(days) * 24 * 60 * 60)
}

/// About what a transcript takes in a request.
pub fn transcript_bytes(transcript: &Transcript) -> usize {
    transcript.summary.len() + transcript.exchanges.iter().map(exchange_bytes).sum::<usize>()
}
