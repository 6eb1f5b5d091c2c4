//! What a platform's folder gives the gateway, and the plain values that pass between the two.

mod content;
mod link;
mod receiving;
mod sending;
mod webhook;

use std::sync::Arc;
use std::time::Duration;

use guildhall_config::MenuCommand;
use guildhall_domain::PersonId;
use guildhall_proto::gateway::TableRow;
use guildhall_text::Language;
use secrecy::{ExposeSecret, SecretString};

pub use self::content::{Content, Inbound, Quoted, RemoteFile};
pub use self::link::{BridgedBot, Link, PendingEvent, Port};
pub use self::receiving::{Arrival, Inbox, Intake, Listener, MessageReceiver, Progress, Receipt, Team};
pub use self::sending::{Body, Found, MessageSender, Post, Posted, Window, check};
pub use self::webhook::{News, Tracker, Webhook, WebhookContent};
use super::text::Dialect;

/// A platform's limits and abilities, and how to connect a bot to it.
pub struct ChatPlatform {
    /// The name that its `Descriptor` has.
    pub name: &'static str,
    pub dialect: Dialect,
    /// The longest message, as the dialect counts.
    pub max_length: usize,
    pub max_length_with_buttons: usize,
    /// Whether a reply to a message is a post in that message's thread.
    pub replies_in_threads: bool,
    /// Whether a bot that has posted in a thread goes on answering there without a mention.
    pub follows_threads: bool,
    /// Whether it can show this table as one.
    pub shows_table: fn(&[TableRow]) -> bool,
    /// `None` if a post can't be changed.
    pub edits: Option<Edits>,
    pub connect: fn(reqwest::Client, &Connection) -> Adapter,
}

/// How a platform takes changes to a post.
pub struct Edits {
    /// The least time between two changes of one preview.
    pub pause_in_private: Duration,
    pub pause_in_room: Duration,
    /// The least time between two changes by one bot, of any previews.
    pub pause_for_bot: Duration,
    /// Whether a link that an edit brings may be fetched, with no way to forbid it.
    pub may_fetch_links: bool,
}

/// All that an adapter is made from. While none of it changes, a new config version keeps the connection.
pub struct Connection {
    /// In the order of the descriptor's `all_tokens`.
    pub tokens: Vec<SecretString>,
    pub api_url: Option<String>,
    /// What the descriptor has read from the platform's own keys.
    pub options: serde_json::Value,
    pub menu: Vec<MenuCommand>,
    /// The team's language.
    pub language: Language,
}

impl Connection {
    pub fn token(&self, position: usize) -> SecretString {
        self.tokens.get(position).cloned().unwrap_or_default()
    }
}

impl PartialEq for Connection {
    fn eq(&self, other: &Self) -> bool {
        let tokens = self.tokens.iter().map(ExposeSecret::expose_secret);
        (&self.api_url, &self.menu, self.language) == (&other.api_url, &other.menu, other.language)
            && self.options == other.options
            && tokens.eq(other.tokens.iter().map(ExposeSecret::expose_secret))
    }
}

/// One bot account on one platform. The sender and the receiver work on any gateway, with no open connection.
#[derive(Clone)]
pub struct Adapter {
    pub sender: Arc<dyn MessageSender>,
    pub receiver: Arc<dyn MessageReceiver>,
    pub transport: Transport,
}

/// How messages reach the gateway.
#[derive(Clone)]
pub enum Transport {
    /// The gateway that holds the bot's lease keeps a connection open, or polls.
    Socket(Arc<dyn Listener>),
    /// A bridge opens a stream to any gateway, and that gateway then takes the bot's lease.
    Bridge(Arc<Port>),
    /// The platform calls any gateway at `/platforms/<name>`.
    Webhook(Arc<dyn Webhook>),
}

/// Who a token belongs to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Bot {
    pub user: PersonId,
    pub name: String,
    /// Where a person opens a chat with it. Empty if the platform has no such link.
    pub chat_url: String,
    /// Where a person adds it to a room or a server, likewise.
    pub invite_url: String,
}

impl Bot {
    /// The platform's own id for the bot's user.
    pub fn user_id(&self) -> &str {
        self.user.local_id()
    }
}
