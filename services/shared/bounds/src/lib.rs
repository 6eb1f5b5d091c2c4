//! Reads text that anyone may have written, within bounds on memory and time.
//!
//! A small input can cost a parser gigabytes or minutes. Where a quick scan can tell such an input, it is refused
//! before the parser sees it: see [`markdown`] and [`yaml`]. Where none can, the parser runs [`apart`].

pub mod apart;
pub mod html;
pub mod markdown;
pub mod process;
pub mod yaml;

use tokio::task::{JoinError, spawn_blocking};

/// Work on less than this is quicker than the trip to another thread.
const SHORT_TEXT_BYTES: usize = 2048;

/// Does work whose cost follows the length of a text: at once if that is short, and otherwise off the async threads.
pub async fn off_thread_if_long<T: Send + 'static>(
    text_bytes: usize,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, JoinError> {
    if text_bytes <= SHORT_TEXT_BYTES { Ok(work()) } else { spawn_blocking(work).await }
}
