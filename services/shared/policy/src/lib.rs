//! Who may reach which tool and which file. The answers follow from the config, and no store is read.

pub mod audiences;
mod commands;
mod declared;
mod files;
mod room;
mod spelled_out;
mod task_folder;
mod tiers;
mod tools;
mod turn_tools;

pub use audiences::AUDIENCES;
pub use commands::{COMMANDS, HOME_ALIASES, SANDBOX_HOME, commands_dir, is_disposable};
pub use declared::shared_folders;
pub use files::{Access, Grant, Located, Mode, RULE_FILES, Refusal, hidden_from_servers, is_within};
pub use room::{ROOM_FOLDER, ROOMS, RoomAccess, has_teammates, room_dir};
pub use task_folder::{readings, seen_from};
pub use tiers::tier_of;
pub use tools::{ToolPolicy, ToolRule, ToolVerdict};
pub use turn_tools::{ToolDenied, TurnTools};
