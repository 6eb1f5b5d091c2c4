//! After the clock has been set back. A next instant that was worked out while it ran ahead would keep its schedule
//! silent until the real time had caught up.

use guildhall_store::Commit;
use jiff::Timestamp;
use tracing::warn;

use super::records::{self, Stored};
use super::timing::Timing;
use crate::clock::{DRIFT, instant, later, stamp};
use crate::engine::{Engine, Result};

const BATCH: usize = 500;

pub async fn rewind(engine: &Engine) -> Result<()> {
    let mut after = String::new();
    loop {
        let ids = records::ids(&engine.store, "", &after, BATCH).await?;
        let Some(last) = ids.last().cloned() else { return Ok(()) };
        for stored in Stored::read_all(&engine.store, ids).await? {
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
        after = last;
    }
}

/// The instant that should come next, if the stored one is later than any clock near ours could have made it.
fn sooner(timing: &Timing, stored: Timestamp, now: Timestamp) -> Option<Timestamp> {
    timing.next_after(later(now, DRIFT)).filter(|latest| stored > *latest).and_then(|_| timing.next_after(now))
}
