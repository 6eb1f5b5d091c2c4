//! The config file and the home that holds it.
//!
//! [`Document::parse`] turns text into a checked [`Config`], with its bot accounts in one shape for every platform.

mod application;
mod audience;
mod bots;
pub mod catalogue;
mod document;
mod env;
mod env_file;
mod error;
mod file;
mod home;
mod known_secrets;
mod lookup;
mod made_up;
mod nearest;
mod paths;
pub mod platforms;
mod posting;
mod room;
mod room_entry;
mod room_now;
pub mod schema;
mod secret;
mod typed;
mod variables;
mod written_ids;

pub use application::{Application, ApplicationTool, Claim, MenuCommand};
pub use bots::BotAccount;
pub use catalogue::{ResolvedModel, UnknownModel};
pub use document::{Document, Parsed, UnsetVariable, json_schema, parse_as, parse_json5};
pub use env::Env;
pub use env_file::with_variable;
pub use error::{ConfigError, ConfigErrors};
pub use file::{MAX_CONFIG_BYTES, read_text};
pub use home::Home;
pub use known_secrets::{KnownSecrets, MASK};
pub use lookup::Budget;
pub use made_up::MessageOrigin;
pub use nearest::nearest;
pub use paths::normalize;
pub use platforms::{Caution, Descriptor, EXAMPLE_PLATFORM, Inheritance, LinkedMessage, PLATFORMS};
pub use room::RoomSettings;
pub use room_entry::{RoomEntry, WILDCARD};
pub use room_now::RoomNow;
pub use schema::*;
pub use secret::{Secret, SecretError};
