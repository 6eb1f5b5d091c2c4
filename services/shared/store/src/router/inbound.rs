//! All that is stored about a message and its sender, read in one round trip.

use guildhall_proto::common::Event;

use super::messages::{Fields, StoredMessage};
use super::{pairings, senders};
use crate::{Store, StoreError};

#[derive(Debug, Default)]
pub struct InboundRecords {
    pub message: StoredMessage,
    /// Whether the sender is paired with the bot that received this copy.
    pub is_paired: bool,
    /// The sender's messages in the present rate window.
    pub recent_messages: u32,
    /// Outside bots' messages that were answered here since a person last spoke.
    pub bot_streak: u32,
    /// Whether the sender was recently told of a limit.
    pub was_warned: bool,
}

impl InboundRecords {
    pub async fn read(store: &Store, event: &Event) -> Result<Self, StoreError> {
        let (sender, mut reads) = (event.person(), redis::pipe());
        reads.add_command(StoredMessage::read_command(&event.id()));
        reads.add_command(pairings::is_approved_command(&event.bot(), &sender));
        reads.get(senders::rate_key(&sender)).get(senders::streak_key(event)).exists(senders::warned_key(&sender));
        let (fields, is_paired, recent, streak, was_warned): (Fields, bool, Option<u32>, Option<u32>, bool) =
            store.pipeline(&reads).await?;
        let (recent_messages, bot_streak) = (recent.unwrap_or(0), streak.unwrap_or(0));
        Ok(Self {
            message: StoredMessage::from_fields(store, fields).await?,
            is_paired,
            recent_messages,
            bot_streak,
            was_warned,
        })
    }
}
