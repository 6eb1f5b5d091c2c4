//! Correcting the schedules after the clock has been set back.
//!
//! A next instant that was worked out while the clock ran ahead would otherwise keep its schedule from running.

use guildhall_proto::{instant, stamp};
use guildhall_store::Commit;
use guildhall_store::clock::{DRIFT, later};
use guildhall_store::workflow::schedules::Scan;
use jiff::Timestamp;
use tracing::warn;

use super::timing::Timing;
use crate::engine::{Engine, Result};

pub async fn rewind(engine: &Engine) -> Result<()> {
    let mut scan = Scan::default();
    while let Some(batch) = scan.next_batch(&engine.store).await? {
        for stored in batch {
            let Some(mut schedule) = stored.schedule.clone() else { continue };
            let timing = schedule.job.as_ref().and_then(|job| Timing::parse(job.when.as_ref()?).ok());
            let next = timing.and_then(|it| sooner(&it, instant(schedule.next_time), engine.clock.now()));
            if let Some(next) = next {
                warn!(schedule = stored.id.as_str(), "the clock has been set back, so its next run moves to {next}");
                schedule.next_time = Some(stamp(next));
                let mut commit = Commit::new();
                stored.replace(&mut commit, &schedule);
                commit.run(&engine.store).await?;
            }
        }
    }
    Ok(())
}

/// The right next instant, if the stored one is too late to have come from a correct clock.
fn sooner(timing: &Timing, stored: Timestamp, now: Timestamp) -> Option<Timestamp> {
    timing.next_after(later(now, DRIFT)).filter(|latest| stored > *latest).and_then(|_| timing.next_after(now))
}
