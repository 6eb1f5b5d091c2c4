//! A platform that calls the gateway: how its requests are checked, and what they hold.

use axum::http::Request;
use guildhall_proto::common::PostReceipt;
use guildhall_proto::gateway::ProbeCheck;
use jiff::Timestamp;

use super::Arrival;
use crate::channels::error::PlatformError;

const TRACKER_MARK: &str = "guildhall";

/// One account's share of its platform's address. A request there may be for several accounts.
#[tonic::async_trait]
pub trait Webhook: Send + Sync {
    /// Checks that the platform made this request, by this account's secret. The error says what is wrong with it.
    fn verify(&self, request: &Request<&[u8]>) -> Result<(), &'static str>;

    /// Reads a genuine request, with what it holds for any account.
    fn unpack(&self, request: &Request<&[u8]>) -> Result<WebhookContent, &'static str>;

    /// Whether this is the platform's id for the account's bot.
    fn is_for(&self, recipient: &str) -> bool;

    /// Gives the platform the command menu. It is called each time that a gateway starts the account.
    async fn offer_menu(&self) -> Result<(), PlatformError> {
        Ok(())
    }

    /// Checks what can be put right only once the account is in the config, such as the address that is called.
    async fn probe(&self) -> Vec<ProbeCheck> {
        Vec::new()
    }
}

/// What a genuine request holds.
#[derive(Default)]
pub struct WebhookContent {
    /// Each with the platform's id for the bot that it is for.
    pub news: Vec<(String, News)>,
    /// The body of the answer, such as the challenge of a handshake. It is sent once the news is stored.
    pub response: String,
}

pub enum News {
    Message {
        /// The platform's id for it, by which a replay is known.
        id: String,
        /// When it was written.
        time: Timestamp,
        /// Whether the bot may write freely for a while after it. Its conversation is then its writer's id.
        opens_window: bool,
        arrival: Arrival,
    },
    Receipt {
        conversation: String,
        receipt: PostReceipt,
    },
}

/// Names one part of a delivery. It goes to the platform with the part, and comes back in each receipt.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Tracker {
    pub conversation: String,
    pub delivery_id: String,
    pub position: u32,
}

impl Tracker {
    /// `None` for the receipt of a message that another program sent.
    pub fn parse(text: &str) -> Option<Self> {
        let words: Vec<&str> = text.splitn(4, ' ').collect();
        let [TRACKER_MARK, position, conversation, delivery_id] = words[..] else { return None };
        let (conversation, delivery_id) = (conversation.to_owned(), delivery_id.to_owned());
        Some(Self { conversation, delivery_id, position: position.parse().ok()? })
    }
}

impl std::fmt::Display for Tracker {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{TRACKER_MARK} {} {} {}", self.position, self.conversation, self.delivery_id)
    }
}
