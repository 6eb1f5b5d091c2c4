//! After the clock has been set back. A next instant that was worked out while it ran ahead would keep its schedule
//! silent until the real time had caught up.

use guildhall_store::Commit;
use jiff::Timestamp;
use tracing::warn;

use super::records;
use super::timing::Timing;
use crate::engine::{Engine, Result};
use guildhall_proto::{instant, stamp};
use guildhall_store::clock::{DRIFT, later};

pub async fn rewind(engine: &Engine) -> Result<()> {
    let mut after = String::new();
    while let Some(batch) = records::next_batch(&engine.store, &mut after).await? {
        for stored in batch {
            let Some(mut schedule) = stored.schedule.clone() else { continue };
            let timing = schedule.job.as_ref().and_then(|job| Timing::parse(job.when.as_ref()?).ok());
            let next = timing.and_then(|it| sooner(&it, instant(schedule.next_time), engine.clock.now()));
            if let Some(next) = next {
                warn!(schedule = stored.id, "the clock has been set back, so its next run moves to {next}");
                schedule.next_time = Some(stamp(next));
                let mut commit = Commit::new();
                stored.replace(&mut commit, &schedule);
                commit.run(&engine.store).await?;
            }
        }
    }
    Ok(())
}

/// The instant that should come next, if the stored one is later than any clock near ours could have made it.
fn sooner(timing: &Timing, stored: Timestamp, now: Timestamp) -> Option<Timestamp> {
    timing.next_after(later(now, DRIFT)).filter(|latest| stored > *latest).and_then(|_| timing.next_after(now))
}
