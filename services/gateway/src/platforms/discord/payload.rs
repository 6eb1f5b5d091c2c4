//! What the listener hands to the receiver, in a form that can be stored.

use guildhall_proto::common::Sender;
use guildhall_store::gateway::CursorScope;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::ids::{Id, id};
use crate::channels::adapter::Arrival;
use crate::channels::error::PlatformError;
use crate::channels::json::Lenient;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Payload {
    Message {
        message: Value,
        is_edit: bool,
    },
    /// A slash command or a button, without its token.
    Interaction(Value),
    Gap(Gap),
}

impl Payload {
    /// A thread is a channel of its own, and so a conversation of its own.
    pub fn arrival(&self) -> Arrival {
        match self {
            Self::Message { message: act, .. } | Self::Interaction(act) => Arrival::new(act["channel_id"].text(), self),
            Self::Gap(gap) => Arrival::new(gap.channel_id, self),
        }
    }
}

/// The messages of a channel that no gateway may have heard. They take one place in the channel's order.
#[derive(Serialize, Deserialize)]
pub struct Gap {
    pub guild_id: Option<Id>,
    pub channel_id: Id,
    /// The id of the last message that was stored.
    pub after: u64,
}

/// Which message or interaction this is, and where.
pub struct Origin {
    pub id: Id,
    pub guild_id: Option<Id>,
    pub channel_id: Id,
}

impl Origin {
    pub fn of(act: &Value) -> Result<Self, PlatformError> {
        Ok(Self {
            id: id(act["id"].text())?,
            guild_id: id(act["guild_id"].text()).ok(),
            channel_id: id(act["channel_id"].text())?,
        })
    }

    pub fn cursor_scope(&self) -> CursorScope {
        let channel = self.channel_id.0;
        if self.guild_id.is_some() { CursorScope::Room(channel) } else { CursorScope::Direct(channel) }
    }
}

/// Who sent a message or made an interaction.
pub fn sender(act: &Value) -> Sender {
    let user = act.get("author").or(act.get("user")).unwrap_or(&act["member"]["user"]);
    let name = act["member"]["nick"].as_str().unwrap_or(display_name(user)).to_owned();
    Sender { id: user["id"].written(), name, is_bot: user["bot"] == true, language: String::new() }
}

pub fn display_name(user: &Value) -> &str {
    user.first_text(&["global_name", "username"])
}
