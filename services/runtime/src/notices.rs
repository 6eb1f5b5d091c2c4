//! Notices to the owners.

use guildhall_config::Config;
use guildhall_proto::common::{Button, Notice};
use guildhall_store::runtime::notices;
use guildhall_store::{Store, StoreError};
use tracing::warn;

use crate::localized::Localized;

/// Something that the owners should know.
#[derive(Debug, Clone)]
pub struct OwnerNotice {
    /// Only one notice with this id is sent in a day, however many turns and replicas meet the same thing.
    pub id: String,
    pub text: Localized,
    pub buttons: Vec<Button>,
}

impl OwnerNotice {
    pub fn new(id: String, text: Localized) -> Self {
        Self { id, text, buttons: Vec::new() }
    }

    /// Tells the owners, and writes it to the log.
    pub async fn send(self, store: &Store, config: &Config) -> Result<(), StoreError> {
        let Self { id, text, buttons } = self;
        let notice = Notice {
            id,
            text: text.get(config.language_for(None)).to_owned(),
            buttons,
            is_context: true,
            is_unexposed: true,
            ..Notice::default()
        };
        if notices::send_once(store, &notice).await? {
            warn!("{text}");
        }
        Ok(())
    }
}
