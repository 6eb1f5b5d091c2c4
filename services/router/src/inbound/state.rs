//! What must be looked up before a message can be decided.

use futures::future::OptionFuture;
use guildhall_proto::common::Event;
use guildhall_store::router::inbound::InboundRecords;
use guildhall_store::router::messages::StoredMessage;

use super::objections::Unopposed;
use super::stop;
use crate::decide::is_from_owner;
use crate::error::CallError;
use crate::router::Router;
use crate::{Facts, Rules, applications};

#[derive(Default)]
pub(crate) struct InboundState {
    pub facts: Facts,
    pub stored: StoredMessage,
    /// Whether the sender was told of a limit within the last minute.
    pub was_warned: bool,
    /// It is read only for an owner's message.
    pub(super) unopposed: Option<Unopposed>,
}

impl InboundState {
    pub async fn read(router: &Router, rules: &Rules, event: &Event) -> Result<Self, CallError> {
        let store = &router.store;
        let unopposed = OptionFuture::from(is_from_owner(rules.config(), event).then(|| store.unopposed_calls()));
        let (records, unopposed) = tokio::join!(InboundRecords::read(store, event), unopposed);
        let (records, unopposed) = (records?, unopposed.transpose()?);
        let facts = Facts {
            live: !event.message_id.is_empty(),
            paired: records.is_paired,
            recognized_by: applications::recognize_sender(rules.config(), event, &router.clients).await?,
            recent_messages: records.recent_messages,
            bot_streak: records.bot_streak,
            inbox_full: false,
            is_known: records.message.record.is_some(),
            busy_agents: stop::busy_agents(store, rules, event).await?,
        };
        Ok(Self { facts, stored: records.message, was_warned: records.was_warned, unopposed })
    }
}
