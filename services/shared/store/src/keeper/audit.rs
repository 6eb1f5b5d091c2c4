//! Closing stretches of the audit log.

use jiff::Timestamp;
use redis::Cmd;

use super::{Draft, Keeper, Urgency};
use crate::StoreError;
use crate::objects::{AUDIT_FOLDER, Kind};
use crate::tools::audit_stretches::{EntryId, LOG, Stretch, entries_of};

/// A stretch is closed when it has this many entries, or when its first is a day old.
const ENTRIES: usize = 5000;
const OPEN_MILLISECONDS: u64 = 24 * 60 * 60 * 1000;

impl Keeper {
    pub(crate) async fn close_audit_stretches(&self, urgency: Urgency, now: Timestamp) -> Result<(), StoreError> {
        let (store, all) = (&self.store, EntryId::MIN..=EntryId::MAX);
        let mut left: usize = store.query(&Cmd::xlen(LOG)).await?;
        while left > 0 {
            let is_old = |(id, _): &(EntryId, _)| id.millisecond() + OPEN_MILLISECONDS <= now.as_millisecond() as u64;
            let enough = match urgency {
                Urgency::Usual => ENTRIES,
                Urgency::Crowded => ENTRIES / 10,
                Urgency::Everything => 1,
            };
            let is_due = left >= enough || entries_of(store, &all, false, 1).await?.iter().any(is_old);
            if !is_due {
                break;
            }
            let closed = Stretch::count(store).await?;
            let entries = entries_of(store, &all, false, ENTRIES).await?;
            let Some(((first, _), (last, _))) = entries.first().zip(entries.last()) else { break };
            let mut draft = Draft::new(Kind::Audit.new_name(AUDIT_FOLDER, now));
            Stretch { first: *first, last: *last, object: draft.name.clone() }.close(&mut draft.commit, closed);
            left = left.saturating_sub(entries.len());
            draft.add(entries.into_iter().flat_map(|(id, entry)| [id.to_string().into_bytes(), entry]).collect());
            if !self.finish(draft).await? {
                break;
            }
        }
        Ok(())
    }
}
