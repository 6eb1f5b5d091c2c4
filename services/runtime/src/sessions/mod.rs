//! The rules for sessions: when they reset, and which audience they belong to.

pub mod backdrop;
pub mod reset;
mod sorting;
mod speakers;

use guildhall_store::runtime::transcripts::Transcript;

pub use self::sorting::{is_misplaced, keep_sorted};
use crate::prompt::messages::exchange_bytes;

/// About what a transcript takes in a request.
pub fn transcript_bytes(transcript: &Transcript) -> usize {
    transcript.summary.len() + transcript.exchanges.iter().map(exchange_bytes).sum::<usize>()
}
