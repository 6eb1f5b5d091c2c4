//! Webhook requests that were refused. Each is stored as a dropped message, so that `explain` and the console show it.

use guildhall_domain::{Audience, MessageId, Reason};
use guildhall_proto::common::{Event, Peer, PeerKind, Sender};
use guildhall_proto::router::{Decision, MessageRecord, Outcome, Step};
use guildhall_text::excerpt;
use sha2::{Digest, Sha256};
use tracing::info;

use crate::router::messages::{MessageState, StoredMessage};
use crate::{Commit, Store, StoreError, metrics, trace};

/// What a webhook's request has in place of a platform.
pub const CHANNEL: &str = "webhook";
/// Anyone can send a request, so those that are refused alike within this time share one record.
const SHARED_SECONDS: i64 = 5 * 60;
const DELIVERY_ID_CHARS: usize = 80;

/// Why a request was refused.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    /// It has no signature, or a wrong one.
    Unsigned,
    Stale,
    Replayed,
    Oversized,
    /// It is genuine, but what it holds can't be used.
    Unreadable,
    UnknownAddress,
    /// The config lacks something that the address needs.
    NotReady,
    RateLimit,
}

impl Cause {
    /// The rule's name, the reason's word, and the remedy.
    fn words(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Unsigned => (
                "signature",
                "unsigned",
                "if you know the sender, give it the same secret as the config has, and let no proxy change the body",
            ),
            Self::Stale => ("age", "stale", "check the sender's clock and this machine's"),
            Self::Replayed => ("once", "replayed", "none is needed, because the first copy was taken"),
            Self::Oversized => ("size", "oversized", "have the sender send less, or a link to the rest"),
            Self::Unreadable => ("body", "unreadable", "correct what the sender sends"),
            Self::UnknownAddress => ("address", "unknown-address", "correct the address that the sender was given"),
            Self::NotReady => ("config", "not-ready", "run `guildhall doctor --lint`, and then have it sent again"),
            Self::RateLimit => {
                ("rate-limit", Reason::RateLimit.as_str(), "raise the webhook's `rateLimit`, or narrow its `events`")
            }
        }
    }
}

/// The event that stands for a request to this address.
pub fn request_event(message_id: &MessageId, address: &str, sender: Sender) -> Event {
    Event {
        message_id: message_id.to_string(),
        channel: CHANNEL.to_owned(),
        account_id: address.to_owned(),
        peer: Some(Peer { kind: PeerKind::Channel.into(), id: address.to_owned() }),
        sender: Some(sender),
        ..Event::default()
    }
}

impl Commit {
    /// Stores what became of a request. It is a conflict if its id has a record.
    pub fn record_request(&mut self, event: Event, audience: &Audience, decision: Decision) -> &mut Self {
        let (id, outcome) = (event.id(), metrics::label(decision.outcome().as_str_name()));
        self.count(&metrics::MESSAGES, [&outcome, &decision.reason], 1);
        let record = MessageRecord {
            event: Some(event),
            decision: Some(decision),
            create_time: Some(guildhall_proto::now()),
            trace_id: trace::trace_id(),
            conversation: None,
        };
        StoredMessage::default().replace(self, &id, audience, &record, MessageState::Settled);
        self
    }
}

impl Store {
    /// Returns the id that `explain` takes. A stranger must not be able to choose `address` or `detail`, because each
    /// pair gets records of its own. `delivery_id` is the sender's, and may be empty.
    pub async fn record_refusal(
        &self,
        address: &str,
        cause: Cause,
        detail: &str,
        delivery_id: &str,
    ) -> Result<String, StoreError> {
        let (rule, reason, fix) = cause.words();
        let period = guildhall_proto::now().seconds / SHARED_SECONDS;
        let digest = Sha256::digest(format!("{period}\n{address}\n{reason}\n{detail}"));
        let id = MessageId::new(CHANNEL, &hex::encode(&digest[..8]));
        let name =
            if delivery_id.is_empty() { "a request".to_owned() } else { excerpt(delivery_id, DELIVERY_ID_CHARS) };
        let sender = Sender { id: "refused".to_owned(), name, is_bot: true, ..Sender::default() };
        let decision = Decision {
            outcome: Outcome::Drop.into(),
            reason: reason.to_owned(),
            steps: vec![Step { rule: rule.to_owned(), detail: detail.to_owned(), ..Step::default() }],
            fix: fix.to_owned(),
            config_version: self.config_number().await?,
            ..Decision::default()
        };
        let mut commit = Commit::new();
        commit.record_request(request_event(&id, address, sender), &Audience::Owner, decision);
        if commit.run_unless_done(self).await? {
            info!(message_id = id.as_str(), address, reason, "refused a webhook's request: {detail}. Fix: {fix}");
        }
        Ok(id.into())
    }
}
