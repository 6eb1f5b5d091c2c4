//! Removing a person from Redis, from the object store and from the audit log. Every step can be repeated.

mod audit;
mod records;

use std::collections::BTreeSet;
use std::time::Duration;

use guildhall_domain::{Audience, PersonId};
use jiff::Timestamp;
use tokio::time::{Instant, sleep};

pub use self::audit::{FORGET_KIND, ForgottenDigest};
use self::records::Pass;
use crate::keeper::{Keeper, Urgency};
use crate::{Queue, StoreError, dump};

/// How long their running work gets to stop.
const STOP_WAIT: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(200);

/// A person, by every name that records have for them.
#[derive(Debug, Clone, Default)]
pub struct Person {
    pub ids: BTreeSet<PersonId>,
    /// What applications call them, as an actor in the audit log.
    pub other_names: BTreeSet<String>,
}

impl Person {
    fn audiences(&self) -> impl Iterator<Item = Audience> {
        self.ids.iter().cloned().map(Audience::Person)
    }

    fn has_audience(&self, audience: &str) -> bool {
        matches!(audience.parse(), Ok(Audience::Person(id)) if self.ids.contains(&id))
    }
}

/// What was removed.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Removed {
    pub transcripts: u32,
    pub turns: u32,
    pub messages: u32,
    pub approvals: u32,
    pub schedules: u32,
    pub tasks: u32,
    /// The rooms that they have lately written in.
    pub rooms: BTreeSet<Audience>,
}

impl Keeper {
    /// It is an error while a backup is taken, which would have some of a person's records and lack others.
    pub async fn require_no_backup(&self) -> Result<(), StoreError> {
        if dump::is_running(&self.store).await? { Err(StoreError::BackupRuns) } else { Ok(()) }
    }

    /// The files that came with a person's messages in rooms, each with its room. [`Self::forget`] removes the records
    /// that name them.
    pub async fn room_attachments(&self, person: &Person) -> Result<BTreeSet<(Audience, String)>, StoreError> {
        Pass::new(&self.store, person).room_attachments().await
    }

    /// Stops a person's running work, waits for it to end, and removes their records and objects.
    pub async fn forget(&self, person: &Person) -> Result<Removed, StoreError> {
        let (deadline, mut pass) = (Instant::now() + STOP_WAIT, Pass::new(&self.store, person));
        while pass.stop_work().await? {
            if Instant::now() >= deadline {
                return Err(StoreError::StillWorking);
            }
            sleep(POLL).await;
        }
        let removed = pass.remove().await?;
        for audience in person.audiences() {
            self.objects.delete_folder(&audience.folder()).await?;
        }
        Ok(removed)
    }

    /// Removes the bodies of a person's entries, and returns how many there were.
    pub async fn forget_in_audit(&self, person: &Person, now: Timestamp) -> Result<u64, StoreError> {
        self.until_chained().await?;
        // An entry can't be changed in Redis, so the whole log becomes objects first.
        self.close_audit_stretches(Urgency::Everything, now).await?;
        let count = audit::blank(self, person, now).await?;
        self.until_chained().await.map(|()| count)
    }

    /// False if Redis can't be made to rewrite its files, which then still hold what was deleted.
    pub async fn forget_in_redis_files(&self) -> Result<bool, StoreError> {
        self.store.rewrite_files().await
    }

    /// Waits until every event that is queued now is in the log.
    async fn until_chained(&self) -> Result<(), StoreError> {
        let (deadline, start) = (Instant::now() + STOP_WAIT, guildhall_proto::now());
        let lane = Queue::AUDIT.lane(Queue::ALL, "log");
        loop {
            let first: Vec<guildhall_proto::tools::AuditEvent> = self.store.lane_entries(&lane, 0, 1).await?;
            if first
                .iter()
                .all(|event| guildhall_proto::instant(event.create_time) > guildhall_proto::instant(Some(start)))
            {
                return Ok(());
            } else if Instant::now() >= deadline {
                return Err(StoreError::StillWorking);
            }
            sleep(POLL / 4).await;
        }
    }
}
