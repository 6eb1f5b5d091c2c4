//! Copies of what a platform will later name by its id alone: a message that is replied to, or a post that has failed.
//!
//! Each key ends with its person's id, so that forgetting the person finds it.

use guildhall_domain::{DeliveryId, PersonId};
use guildhall_proto::common::Outbound;
use redis::Cmd;

use crate::packed::pack_message;
use crate::{Commit, RETENTION, Store, StoreError};

/// A message in a private chat.
#[derive(Clone, PartialEq, prost::Message)]
pub struct MessageCopy {
    #[prost(bool, tag = "1")]
    pub is_by_bot: bool,
    /// The plain text of a bot's message. For a person's, it is what the platform's adapter reads it from.
    #[prost(string, tag = "2")]
    pub content: String,
}

fn message_key(id: &str, with: &PersonId) -> String {
    format!("channel:said:{id}:{with}")
}

fn post_key(id: &DeliveryId, to: &PersonId) -> String {
    format!("channel:sent:{id}:{to}")
}

impl Commit {
    /// `id` is the platform's.
    pub fn record_message_copy(&mut self, id: &str, with: &PersonId, copy: &MessageCopy) -> &mut Self {
        self.write(&Cmd::set_ex(message_key(id, with), pack_message(copy), RETENTION.as_secs()))
    }

    /// Keeps a post that the platform has accepted, so that it can be sent again if it does not arrive.
    pub fn record_post_copy(&mut self, post: &Outbound, to: &PersonId) -> &mut Self {
        self.write(&Cmd::set_ex(post_key(&post.delivery_id(), to), pack_message(post), RETENTION.as_secs()))
    }

    pub fn remove_post_copy(&mut self, id: &DeliveryId, to: &PersonId) -> &mut Self {
        self.delete(&post_key(id, to))
    }
}

impl Store {
    pub async fn message_copy(&self, id: &str, with: &PersonId) -> Result<Option<MessageCopy>, StoreError> {
        self.message(&Cmd::get(message_key(id, with))).await
    }

    pub async fn post_copy(&self, id: &DeliveryId, to: &PersonId) -> Result<Option<Outbound>, StoreError> {
        self.message(&Cmd::get(post_key(id, to))).await
    }
}
