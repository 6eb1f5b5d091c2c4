//! The config file, the home that holds it, and the rules that follow from the two alone.
//!
//! [`Document::parse`] turns text into a checked [`Config`]; everything else here is a pure
//! question about one: which model an agent uses, which tools it holds, which files it may see.

mod access;
mod audience;
pub mod catalogue;
mod document;
mod env;
mod env_file;
mod error;
mod guild;
mod home;
mod known_secrets;
mod lookup;
mod nearest;
mod policy;
mod room;
mod room_now;
pub mod schema;
mod secret;
mod variables;
mod write_lock;

pub use access::{AUDIENCES, Access, Grant, Located, Mode, RULE_FILES, Refusal, is_within};
pub use audience::{Audience, InvalidAudience};
pub use catalogue::{ResolvedModel, UnknownModel};
pub use document::{Document, MAX_CONFIG_BYTES, Parsed, UnsetVariable, json_schema, parse_as, parse_json5, read_text};
pub use env::Env;
pub use error::{ConfigError, ConfigErrors};
pub use home::Home;
pub use known_secrets::{KnownSecrets, MASK};
pub use lookup::Budget;
pub use nearest::nearest;
pub use policy::{
    BUILTIN_TOOLS, DEFAULT_TOOLS, TOOL_GROUPS, ToolPolicy, ToolRule, ToolVerdict, canonical_tool, tool_matches,
};
pub use room::RoomSettings;
pub use room_now::RoomNow;
pub use schema::*;
pub use secret::{Secret, SecretError};
pub use write_lock::{WriteLock, real_path};
