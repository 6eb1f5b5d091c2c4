//! Receiving, in two steps. A [`Listener`] or a `Webhook` only sorts what comes into conversations. All that can be
//! slow is left to the [`MessageReceiver`], which the gateway calls in order within each conversation.

use guildhall_domain::AccountId;
use guildhall_proto::common::Address;
use guildhall_store::Store;
use serde::Serialize;
use tokio::sync::watch;

use super::{Bot, Inbound, Quoted, RemoteFile};
use crate::channels::error::PlatformError;

/// Something that came from a platform, and is not yet read.
pub struct Arrival {
    /// Arrivals with the same conversation are read one after another.
    pub conversation: String,
    /// What the platform's [`MessageReceiver`] needs. It may be stored, and read by another gateway.
    pub payload: String,
}

impl Arrival {
    pub fn new(conversation: impl ToString, payload: &impl Serialize) -> Self {
        // Only a map whose keys are not text can fail, and an empty payload is logged as unreadable.
        Self { conversation: conversation.to_string(), payload: serde_json::to_string(payload).unwrap_or_default() }
    }
}

#[tonic::async_trait]
pub trait Listener: Send + Sync {
    /// Puts what comes into `inbox`, and acknowledges each once its receipt says that it is stored. `Ok` asks for a new
    /// connection.
    async fn listen(&self, inbox: &dyn Inbox) -> Result<(), PlatformError>;
}

#[tonic::async_trait]
pub trait MessageReceiver: Send + Sync {
    /// Hands the messages of one payload to `intake`. It is called again after any error but a refusal, and may be
    /// after a crash. It returns a note for the sender's eyes only, if there is one for the listener to show.
    async fn read(&self, intake: &dyn Intake, payload: &str) -> Result<Option<String>, PlatformError>;

    /// Whether a payload is a piece of something, such as an album, of which more may be on its way.
    fn awaits_more(&self, _payload: &str) -> bool {
        false
    }

    /// Whether `next` is a further piece of what `last` is a piece of.
    fn continues(&self, _last: &str, _next: &str) -> bool {
        false
    }

    /// The messages that a thread began with, before the one that the address answers.
    async fn opening(&self, _intake: &dyn Intake, _thread: &Address) -> Result<Vec<Quoted>, PlatformError> {
        Ok(Vec::new())
    }

    /// Fetches an attachment, unless it has more than `limit` bytes.
    async fn download(&self, file: &RemoteFile, limit: u64) -> Result<Vec<u8>, PlatformError>;
}

/// The gateway, as a [`Listener`] sees it.
#[tonic::async_trait]
pub trait Inbox: Send + Sync {
    fn bot(&self) -> &Bot;

    fn store(&self) -> &Store;

    fn report_connected(&self);

    /// Puts an arrival behind the others of its conversation. It waits only while the whole inbox is full.
    async fn accept(&self, arrival: Arrival) -> Receipt;
}

/// The gateway, as a [`MessageReceiver`] sees it.
#[tonic::async_trait]
pub trait Intake: Send + Sync {
    fn bot(&self) -> &Bot;

    fn store(&self) -> &Store;

    async fn team(&self) -> Team;

    /// Saves a message's files and routes it. It returns once the router has stored the message, or never will.
    async fn receive(&self, inbound: Inbound) -> Result<(), PlatformError>;

    /// The same for a button or a slash command. It returns what to tell the sender if nothing came of it.
    async fn receive_command(&self, inbound: Inbound) -> Result<Option<String>, PlatformError>;
}

/// How far an arrival has come.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Progress {
    InMemory,
    /// It is in the backlog, so a crash can't lose it.
    Saved,
    /// It has been read. This holds the receiver's note for the sender.
    Done(Option<String>),
}

/// Follows one arrival.
#[derive(Clone)]
pub struct Receipt(pub watch::Receiver<Progress>);

impl Receipt {
    /// Waits until the arrival may be acknowledged. After an error it must not be.
    pub async fn stored(mut self) -> Result<(), PlatformError> {
        let stored = self.0.wait_for(|progress| *progress != Progress::InMemory).await.map(drop);
        stored.map_err(|_| PlatformError::unavailable("the gateway gave up a message before it was stored"))
    }

    /// Waits until work on the arrival has ended, and returns the note for its sender, if any.
    pub async fn finished(mut self) -> Option<String> {
        match &*self.0.wait_for(|progress| matches!(progress, Progress::Done(_))).await.ok()? {
            Progress::Done(note) => note.clone(),
            Progress::InMemory | Progress::Saved => None,
        }
    }
}

/// Our bots on one platform, with the receiving one first.
pub struct Team(pub Vec<(AccountId, Bot)>);

impl Team {
    pub fn members(&self) -> impl Iterator<Item = (&str, &Bot)> {
        self.0.iter().map(|(account, bot)| (account.as_str(), bot))
    }

    /// The account whose bot this user is, as an event names it.
    pub fn account_of(&self, user_id: impl ToString) -> Option<String> {
        let user_id = user_id.to_string();
        self.members().find(|(_, bot)| bot.user_id() == user_id).map(|(account, _)| account.to_owned())
    }
}
