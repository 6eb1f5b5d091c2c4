//! Who may reach which tool and which file. The answers follow from the config, and no store is read.

pub mod audiences;
mod commands;
mod files;
mod tiers;
mod tools;
mod turn_tools;

pub use commands::{COMMANDS, HOME_ALIASES, commands_dir};
pub use files::{AUDIENCES, Access, Grant, Located, Mode, RULE_FILES, Refusal, hidden_from_servers, is_within};
pub use tiers::tier_of;
pub use tools::{ToolPolicy, ToolRule, ToolVerdict};
pub use turn_tools::{ToolDenied, TurnTools};
