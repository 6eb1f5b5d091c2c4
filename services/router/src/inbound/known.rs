//! What Redis knows that bears on a message, read in one round trip.

use futures::future::OptionFuture;
use guildhall_proto::common::Event;
use guildhall_rpc::store_status;
use guildhall_store::redis;
use tonic::Status;

use super::objections::Unopposed;
use crate::decide::{EventExt, is_from_owner};
use crate::records::messages::{Fields, Stored};
use crate::router::Router;
use crate::{Facts, Rules, applications, pairing};

#[derive(Default)]
pub(crate) struct Known {
    pub facts: Facts,
    pub stored: Stored,
    /// Whether the sender was told of a limit within the last minute.
    pub was_told: bool,
    /// Read for an owner's message alone.
    pub(super) unopposed: Option<Unopposed>,
}

impl Known {
    pub async fn read(router: &Router, rules: &Rules, event: &Event) -> Result<Self, Status> {
        let mut reads = redis::pipe();
        reads.add_command(Stored::read(&event.message_id)).add_command(pairing::is_paired(event));
        reads.get(rate_key(event)).get(streak_key(event)).exists(told_key(event));
        let unopposed =
            OptionFuture::from(is_from_owner(rules.config(), event).then(|| router.store.unopposed_calls()));
        let (read, unopposed) = tokio::join!(router.store.pipeline(&reads), unopposed);
        let (fields, paired, recent, streak, was_told): (Fields, bool, Option<u32>, Option<u32>, bool) =
            read.map_err(store_status)?;
        let unopposed = unopposed.transpose().map_err(store_status)?;
        let facts = Facts {
            live: !event.message_id.is_empty(),
            paired,
            vouched: applications::recognize_sender(rules.config(), event, &router.clients).await?,
            recent_messages: recent.unwrap_or(0),
            bot_streak: streak.unwrap_or(0),
            inbox_full: false,
            busy_agents: super::stop::busy_agents(&router.store, rules, event).await.map_err(store_status)?,
        };
        Ok(Self { facts, stored: Stored::from_fields(&fields).map_err(store_status)?, was_told, unopposed })
    }
}

pub(super) fn rate_key(event: &Event) -> String {
    format!("sender-rate:{}", event.person())
}

pub(super) fn told_key(event: &Event) -> String {
    format!("sender-told:{}", event.person())
}

/// By room, as an answer in a new thread would otherwise start the count again.
pub(super) fn streak_key(event: &Event) -> String {
    format!("bot-streak:{}", if event.is_direct() { event.person().into() } else { event.room_name() })
}
