//! What every replica does by the clock. Each write is conditional, so no replica has to be the leader.

use std::time::Duration;

use guildhall_store::clock::{DRIFT, later};
use guildhall_store::workflow::inbox;
use tokio::time::sleep;
use tracing::warn;

use crate::engine::{Engine, Result};
use crate::{schedules, workflows};

const TICK: Duration = Duration::from_millis(200);
const FILE_POLL: Duration = Duration::from_secs(2);

pub async fn run(engine: &Engine) {
    let mut followed = 0;
    let sync_with_config = async || {
        let snapshot = engine.snapshot();
        if snapshot.version > followed {
            schedules::sync_with_config(engine, &snapshot).await?;
            schedules::sync_audiences(engine, snapshot.config(), schedules::Search::Transcripts).await?;
            followed = snapshot.version;
        }
        Ok(())
    };
    let mut last_tick = None;
    let follow_clock = async || {
        let now = engine.clock.now();
        // This runs at the start too, since the clock may have been set back while the service was stopped.
        if last_tick.is_none_or(|last| last > later(now, DRIFT)) {
            schedules::rewind(engine).await?;
            inbox::fire_timers_after(&engine.store, later(engine.clock.now(), DRIFT)).await?;
        }
        last_tick = Some(now);
        Ok(())
    };
    let start_due = async || {
        engine.clock.follow().await?;
        inbox::fire_due_timers(&engine.store, engine.clock.now()).await?;
        while schedules::fire_due(engine).await? {}
        Ok(())
    };
    tokio::join!(
        repeat(TICK, "follow the config's schedules", sync_with_config),
        repeat(TICK, "follow the clock", follow_clock),
        repeat(TICK, "start what is due", start_due),
        repeat(FILE_POLL, "follow the workflow files", async || workflows::sync_files(engine).await),
    );
}

/// Of several failures in a row, only the first is logged.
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
