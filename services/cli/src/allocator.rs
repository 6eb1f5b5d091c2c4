//! The process's memory comes from mimalloc: a turn makes many small allocations.

use std::time::Duration;

const TRIM_INTERVAL: Duration = Duration::from_millis(500);

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// mimalloc returns freed pages only as more are freed, so a role that falls idle would keep its peak.
pub async fn keep_trimming() {
    loop {
        tokio::time::sleep(TRIM_INTERVAL).await;
        mimalloc::collect(true);
    }
}
