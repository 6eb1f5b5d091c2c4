//! What the gateway keeps: who holds each bot, messages on their way in, and what became of posts.
//!
//! A record that must not pass to another token is named after the bot's user on the platform, a `PersonId`.

mod bot_lease;
mod catch_up;
mod copies;
mod dead_letters;
mod posts;
mod previews;
#[cfg(test)]
mod tests;
mod webhooks;
mod windows;

pub use bot_lease::{BacklogEntry, BotLease, Holder};
pub use catch_up::{CursorScope, Cursors, WatchedConversation};
pub use copies::MessageCopy;
pub use posts::PostAuthor;
pub use webhooks::{WEBHOOKS, webhook_payload};
pub use windows::PrivateChat;
