//! What every replica does by the clock. Each write is conditional, so no replica need lead.

use std::time::Duration;

use tokio::time::sleep;
use tracing::warn;

use crate::engine::{Engine, Result};
use crate::{inbox, schedules, workflows};
use guildhall_store::clock::{DRIFT, later};

const TICK: Duration = Duration::from_millis(200);
const FILE_POLL: Duration = Duration::from_secs(2);

pub async fn run(engine: &Engine) {
    let mut followed = 0;
    let follow_config = async || {
        let snapshot = engine.snapshot();
        if snapshot.version > followed {
            schedules::follow_config(engine, &snapshot).await?;
            schedules::follow_makers(engine, snapshot.config(), schedules::Search::Transcripts).await?;
            followed = snapshot.version;
        }
        Ok(())
    };
    let mut last_tick = None;
    let follow_clock = async || {
        let now = engine.clock.now();
        // At the start too, since it may have been set back while the service was stopped.
        if last_tick.is_none_or(|last| last > later(now, DRIFT)) {
            schedules::rewind(engine).await?;
            inbox::wake_distant(engine).await?;
        }
        last_tick = Some(now);
        Ok(())
    };
    let start_due = async || {
        engine.clock.follow().await?;
        inbox::wake_due(engine).await?;
        while schedules::fire_due(engine).await? {}
        Ok(())
    };
    tokio::join!(
        repeat(TICK, "follow the config's schedules", follow_config),
        repeat(TICK, "follow the clock", follow_clock),
        repeat(TICK, "start what is due", start_due),
        repeat(FILE_POLL, "follow the workflow files", async || workflows::follow_files(engine).await),
    );
}

/// Logs the first failure of each run of them.
async fn repeat(pause: Duration, what: &str, mut work: impl AsyncFnMut() -> Result<()>) {
    let mut is_failing = false;
    loop {
        let done = work().await;
        if let (Err(error), false) = (&done, is_failing) {
            warn!("can't {what}, and will keep trying: {error}");
        }
        is_failing = done.is_err();
        sleep(pause).await;
    }
}
