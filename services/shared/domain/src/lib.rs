//! The words that every service shares. Text becomes one of these types where it enters a service, and stays typed.
//!
//! Nothing here does I/O or reads the config.

mod address;
mod audience;
mod failure;
pub mod hosts;
mod ids;
mod job;
mod message;
mod reason;
mod session;
pub mod tool;

pub use address::{InvalidRecipient, Recipient, RoomPath, is_plain_id};
pub use audience::{Audience, InvalidAudience};
pub use failure::{Classified, FailureKind};
pub use ids::{
    AccountId, AgentId, BotId, DeliveryId, InvalidId, MessageId, PersonId, Platform, RoomId, RunId, SessionKey, TaskId,
    TurnId,
};
pub use job::JobId;
pub use message::Speaker;
pub use reason::Reason;
pub use session::SessionId;
pub use tool::ToolProperties;
