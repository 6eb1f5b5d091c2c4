//! Sending, and the other calls that a bot makes to its platform.

use std::time::Duration;

use guildhall_config::BotAccount;
use guildhall_proto::common::{Address, Button, OutboundFile};
use guildhall_proto::gateway::{PostPart, ProbeCheck};

use super::{Bot, Tracker};
use crate::channels::error::PlatformError;

/// A call that posts makes one attempt. The caller decides whether to try again.
#[tonic::async_trait]
pub trait MessageSender: Send + Sync {
    /// Asks whose token this is.
    async fn identify(&self) -> Result<Bot, PlatformError>;

    async fn is_in_room(&self, room: &str) -> Result<bool, PlatformError>;

    /// Opens the direct conversation or the thread that an address asks for, and returns where to post.
    async fn open(&self, address: Address) -> Result<Address, PlatformError>;

    /// Links must get no preview: the platform would fetch any address that a model wrote, with any secret in it.
    async fn post(&self, post: &Post<'_>) -> Result<Posted, PlatformError>;

    /// Finds out what became of a post whose answer was lost.
    async fn find(&self, _post: &Post<'_>) -> Result<Found, PlatformError> {
        Ok(Found::CannotTell)
    }

    /// Replaces a post's text and buttons.
    async fn edit(
        &self,
        _address: &Address,
        _id: &str,
        _part: &PostPart,
        _buttons: &[Button],
    ) -> Result<(), PlatformError> {
        Err(PlatformError::refused("a post can't be changed here"))
    }

    async fn delete(&self, _address: &Address, _id: &str) -> Result<(), PlatformError> {
        Err(PlatformError::refused("a post can't be deleted here"))
    }

    /// Shows text that is no message, and goes by itself within half a minute or at the next post. A later call with the
    /// same key replaces it. Says whether the platform has such drafts at this address.
    async fn show_draft(&self, _address: &Address, _key: &str, _part: &PostPart) -> Result<bool, PlatformError> {
        Ok(false)
    }

    /// Adds an emoji to the message that the address answers.
    async fn react(&self, address: &Address, emoji: &str) -> Result<(), PlatformError>;

    /// Shows that the bot is typing, and says when to do so again. `None` where the platform has no such sign.
    async fn show_typing(&self, _address: &Address) -> Result<Option<Duration>, PlatformError> {
        Ok(None)
    }

    /// Checks the settings that are particular to the platform.
    async fn probe(&self, account: &BotAccount) -> Result<Vec<ProbeCheck>, PlatformError>;

    /// The rooms that the account's config names, `"*"` included.
    fn listed_rooms<'a>(&self, account: &'a BotAccount) -> Vec<&'a String> {
        account.rooms.keys().collect()
    }

    /// Set if the bot may write freely only soon after the person has.
    fn window(&self) -> Option<&Window> {
        None
    }

    /// Whether the platform says later what became of each post, with the post's tracker.
    fn has_receipts(&self) -> bool {
        false
    }

    /// Whether a reply names the post that it answers by its id alone, so that the gateway must keep each post's text.
    fn quotes_by_id(&self) -> bool {
        false
    }
}

/// The time after a person's message in which a bot may write to them freely.
pub struct Window {
    pub length: jiff::SignedDuration,
    /// Set if a template may be sent outside it: how many characters of a post the template holds, which may be none.
    pub template_room: Option<usize>,
}

/// One platform message to make.
pub struct Post<'a> {
    pub address: &'a Address,
    /// The same at every attempt, and 24 characters long.
    pub key: String,
    pub body: Body<'a>,
    pub as_reply: bool,
    /// Whether the text goes in the account's template, because the [`Window`] has closed.
    pub as_template: bool,
    pub tracker: Tracker,
}

impl<'a> Post<'a> {
    pub fn new(address: &'a Address, key: String, body: Body<'a>) -> Self {
        Self { address, key, body, as_reply: false, as_template: false, tracker: Tracker::default() }
    }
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
