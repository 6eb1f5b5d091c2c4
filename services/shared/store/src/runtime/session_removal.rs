//! Removing a session together with what it refers to.

use std::collections::BTreeSet;

use guildhall_domain::{SessionId, TurnId};
use redis::Cmd;

use super::{exchanges, session_keys as keys};
use crate::packed::moved_to;
use crate::turns::journal_key;
use crate::{Commit, RETENTION, Store, StoreError};

/// How many entries of a list are read at a time. One that has not left Redis can be large.
pub(crate) const PAGE: usize = 64;

/// The objects and the journals that hold a session's exchanges.
#[derive(Debug, Clone, Default, PartialEq)]
pub(crate) struct References {
    pub objects: BTreeSet<String>,
    journals: Vec<TurnId>,
}

impl References {
    pub async fn of(store: &Store, id: &SessionId) -> Result<Self, StoreError> {
        let mut found = Self::default();
        // An entry only ever goes from the context to the archive, so none is missed while the archive grows.
        found.add(&store.query::<Vec<Vec<u8>>>(&Cmd::lrange(keys::live(id), 0, -1)).await?)?;
        for start in (0..).step_by(PAGE) {
            let read = Cmd::lrange(keys::archive(id), start, start + PAGE as isize - 1);
            let page: Vec<Vec<u8>> = store.query(&read).await?;
            found.add(&page)?;
            if page.len() < PAGE {
                break;
            }
        }
        Ok(found)
    }

    fn add(&mut self, entries: &[Vec<u8>]) -> Result<(), StoreError> {
        for stored in entries {
            self.objects.extend(moved_to(stored).map(|slice| slice.object));
            self.journals.extend(exchanges::journal_of(stored)?);
        }
        Ok(())
    }

    pub fn delete_journals(&self, commit: &mut Commit) {
        self.journals.iter().for_each(|turn_id| _ = commit.delete(&journal_key(turn_id)));
    }

    /// For a commit that deletes the session. Its journals are left to expire with their turns.
    pub fn release(&self, commit: &mut Commit) {
        for name in &self.objects {
            commit.discard_object(name);
        }
        for turn_id in &self.journals {
            commit.expire(&journal_key(turn_id), RETENTION);
        }
    }
}
