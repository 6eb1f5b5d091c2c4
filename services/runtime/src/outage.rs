//! Telling whoever waits for a turn that its models are down.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use guildhall_proto::common::{Outbound, Turn, TurnEvent, turn_event::News};
use guildhall_store::{Commit, Job, Store, StoreError};
use guildhall_text::{Language, say};

use crate::guard::leaks::Leaks;
use crate::localized::Localized;

/// Is sent at most once in a turn.
pub struct OutageNotice<'a> {
    pub store: &'a Store,
    pub job: &'a Job,
    pub turn: &'a Turn,
    pub leaks: &'a Leaks,
    pub language: Language,
    /// True while somebody waits for the turn and has not been told.
    pub is_due: AtomicBool,
}

impl OutageNotice<'_> {
    pub async fn send(&self, cause: Option<Localized>, longest: Duration) -> Result<(), StoreError> {
        let Self { store, job, turn, language, .. } = *self;
        if !self.is_due.swap(false, Ordering::Relaxed) {
            return Ok(());
        }
        let heading = say!(language, "models-down", minutes = longest.as_secs().div_ceil(60));
        let text = self.leaks.masked(format!("{heading}\n{}", cause.as_ref().map_or("", |it| it.get(language))));
        let news = Some(News::Notice(text.clone()));
        store.publish_preview(&TurnEvent { turn_id: turn.id.clone(), fence: job.lease.fence, news }).await.ok();
        let Some(mut address) = turn.reply_address.clone() else { return Ok(()) };
        address.new_thread_name.clear();
        // A replica that takes the turn over uses the same id, so the notice is posted once.
        let notice =
            Outbound { id: format!("{}/outage", turn.id), address: Some(address), text, ..Outbound::default() };
        Commit::under(&job.lease).queue_outbound(&notice).run(store).await
    }
}
