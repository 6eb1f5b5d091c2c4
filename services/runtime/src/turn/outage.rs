//! Telling whoever waits for a turn that its models are down.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use guildhall_proto::common::{Outbound, Turn, TurnEvent, turn_event::News};
use guildhall_store::{Commit, Job, Store, StoreError};

use crate::guard::leaks::Leaks;
use crate::text::count;

/// One notice for a whole turn.
pub struct OutageNotice<'a> {
    pub store: &'a Store,
    pub job: &'a Job,
    pub turn: &'a Turn,
    pub leaks: &'a Leaks,
    pub was_told: &'a AtomicBool,
}

impl OutageNotice<'_> {
    pub async fn tell(&self, cause: &str, longest: Duration) -> Result<(), StoreError> {
        let Self { store, job, turn, .. } = *self;
        // Nobody is waiting for a schedule, a step of work or a compaction.
        if self.was_told.swap(true, Ordering::Relaxed)
            || !turn.report_to.is_empty()
            || super::compaction::is_automatic(turn)
        {
            return Ok(());
        }
        let minutes = count(longest.as_secs().div_ceil(60) as usize, "minute");
        let text = self
            .leaks
            .masked(format!("No model can answer just now. I will keep trying for up to {minutes}.\n{cause}"));
        let news = Some(News::Notice(text.clone()));
        store.publish_preview(&TurnEvent { turn_id: turn.id.clone(), fence: job.lease.fence, news }).await.ok();
        let Some(mut address) = turn.reply_address.clone() else { return Ok(()) };
        address.new_thread_name.clear();
        // A takeover sends the same id, which is posted once.
        let notice =
            Outbound { id: format!("{}/outage", turn.id), address: Some(address), text, ..Outbound::default() };
        Commit::under(&job.lease).queue_outbound(&notice).run(store).await
    }
}
