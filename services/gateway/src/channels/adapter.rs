//! What a chat platform must do, and the plain values that cross that line.

use std::fmt;
use std::time::Duration;

use guildhall_proto::common::{Address, Button, Event, OutboundFile};
use guildhall_proto::gateway::{PostPart, ProbeCheck};

use super::accounts::Listed;
use super::fault::Fault;
use super::inbound::Intake;

/// One bot account on one platform. A call that posts makes one attempt: whether to try again is the caller's choice.
#[tonic::async_trait]
pub trait Adapter: Send + Sync {
    /// Asks whose token this is.
    async fn identify(&self) -> Result<Bot, Fault>;

    /// Hands messages to `intake`, and acknowledges each only once that has returned. `Ok` asks for a new connection.
    async fn listen(&self, intake: &Intake) -> Result<(), Fault>;

    /// Fetches an attachment, unless it has more than `limit` bytes.
    async fn download(&self, file: &RemoteFile, limit: u64) -> Result<Vec<u8>, Fault>;

    async fn is_in_room(&self, bot: &Bot, room: &str) -> Result<bool, Fault>;

    /// Opens the direct conversation or the thread that an address asks for, and returns where to post.
    async fn open(&self, address: &Address) -> Result<Address, Fault>;

    /// Links get no preview: the platform would fetch any address that a model wrote, and whatever it put in it.
    async fn post(&self, post: &Post<'_>) -> Result<Posted, Fault>;

    /// Finds out what became of a post whose answer was lost.
    async fn find(&self, post: &Post<'_>) -> Result<Found, Fault>;

    /// Adds an emoji to the message that the address answers.
    async fn react(&self, address: &Address, emoji: &str) -> Result<(), Fault>;

    /// Shows that the bot is typing, and says when to do so again. `None` where the platform has no such sign.
    async fn show_typing(&self, address: &Address) -> Result<Option<Duration>, Fault>;

    /// Checks the settings that are particular to the platform.
    async fn probe(&self, listed: &Listed) -> Result<Vec<ProbeCheck>, Fault>;
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Platform {
    Discord,
    Telegram,
    Slack,
}

impl Platform {
    pub fn name(self) -> &'static str {
        match self {
            Self::Discord => "discord",
            Self::Telegram => "telegram",
            Self::Slack => "slack",
        }
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// Who a token belongs to.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Bot {
    pub user_id: String,
    pub name: String,
}

/// A message as an adapter read it. What takes the store or another account to know is added later.
#[derive(Debug, Default)]
pub struct Inbound {
    pub event: Event,
    pub files: Vec<RemoteFile>,
    /// The id, as [`Posted`] had it, of the message that this one replies to.
    pub replied_id: Option<String>,
}

/// An attachment that is still on the platform.
#[derive(Debug, Clone, Default)]
pub struct RemoteFile {
    pub name: String,
    pub media_type: String,
    /// Zero when the platform does not say.
    pub size_bytes: u64,
    /// Its URL, or the platform's id for it.
    pub location: String,
}

/// One platform message to make.
pub struct Post<'a> {
    pub address: &'a Address,
    /// The same at every attempt, and short enough for a Discord nonce.
    pub key: String,
    pub body: Body<'a>,
    pub as_reply: bool,
}

#[derive(Clone, Copy)]
pub enum Body<'a> {
    Text(&'a PostPart, &'a [Button]),
    File(&'a OutboundFile),
}

pub struct Posted {
    pub id: String,
    /// Set when the post itself became a thread, as a forum post does.
    pub opened_thread: Option<String>,
}

impl Posted {
    pub fn message(id: impl ToString) -> Self {
        Self { id: id.to_string(), opened_thread: None }
    }
}

/// What is known of a post whose answer was lost.
pub enum Found {
    Posted(Posted),
    /// It is not there, or the platform itself discards a repeat.
    SafeToRepeat,
    CannotTell,
}

/// A probe's check: `good` if it passed, else `bad`.
pub fn check(name: &str, passed: bool, good: impl Into<String>, bad: impl Into<String>) -> ProbeCheck {
    ProbeCheck { name: name.to_owned(), passed, detail: if passed { good.into() } else { bad.into() } }
}
