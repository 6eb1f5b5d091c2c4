//! Posts that wait for the gateway, and the record of their delivery.

use guildhall_domain::{Audience, DeliveryId, SessionId};
use guildhall_proto::common::{Decided, Delivery, DeliveryStatus, Notice, Outbound, Settlement, Turn};
use prost::Message;
use redis::Cmd;

use crate::{Commit, Queue, RETENTION, Store, StoreError, metrics};

fn delivery_key(id: &str) -> String {
    format!("delivery:{id}")
}

impl Commit {
    /// Queues a post behind the others for its conversation, threads included.
    pub fn queue_outbound(&mut self, outbound: &Outbound) -> &mut Self {
        let address = outbound.address.clone().unwrap_or_default();
        let account = address.bot();
        let conversation = if address.conversation_id.is_empty() { &address.user_id } else { &address.conversation_id };
        self.push(&Queue::OUTBOX.lane(&account, conversation), outbound)
    }

    /// Answers where somebody asked: at the post's address, or in their conversation in the console or a terminal.
    /// An API caller who keeps no conversation in view has neither.
    pub fn answer_with(&mut self, post: &Outbound, chat: Option<SessionId>) -> &mut Self {
        if post.address.is_some() { self.queue_outbound(post) } else { self.post_in_chat(chat, post) }
    }

    /// Has the buttons about `subject` under a turn's reply replaced by what was decided.
    pub fn settle_buttons(&mut self, turn: &Turn, subject: &str, decided: Decided) -> &mut Self {
        if turn.reply_address.is_none() {
            return self;
        }
        let settlement =
            Settlement { post_id: format!("{}/reply", turn.id), subject: subject.to_owned(), decided: decided.into() };
        self.queue_outbound(&Outbound {
            address: turn.reply_address.clone(),
            settlement: Some(settlement),
            ..Outbound::default()
        })
    }

    /// Queues a notice, which the router sends to wherever the owners can be reached in private.
    pub fn notify_owners(&mut self, notice: &Notice) -> &mut Self {
        self.push(&Queue::NOTICES.lane(Queue::ALL, "owners"), notice)
    }

    /// Queues a notice that was written from an audience's files. If that is one owner's, the others don't get it.
    pub fn notify_owners_of(&mut self, audience: &Audience, notice: &Notice) -> &mut Self {
        self.push(&Queue::NOTICES.lane(Queue::ALL, &audience.to_string()), notice)
    }

    pub fn record_delivery(&mut self, delivery: &Delivery) -> &mut Self {
        if delivery.status() != DeliveryStatus::Sending {
            self.count(&metrics::DELIVERIES, [&metrics::label(delivery.status().as_str_name())], 1);
        }
        self.amend_delivery(delivery)
    }

    /// Adds to the record of a delivery whose status stays as it was.
    pub fn amend_delivery(&mut self, delivery: &Delivery) -> &mut Self {
        self.write(&Cmd::set_ex(delivery_key(&delivery.id), delivery.encode_to_vec(), RETENTION.as_secs()))
    }
}

impl Store {
    /// How far a delivery has come. Nothing until the gateway has begun it.
    pub async fn delivery(&self, id: &DeliveryId) -> Result<Option<Delivery>, StoreError> {
        self.message(&Cmd::get(delivery_key(id))).await
    }
}
