//! Who may reach which tool and which file. Every answer is a pure function of the config.

mod files;
mod tiers;
mod tools;

pub use files::{AUDIENCES, Access, Grant, Located, Mode, RULE_FILES, Refusal, is_within};
pub use tiers::tier_of;
pub use tools::{ToolPolicy, ToolRule, ToolVerdict};
