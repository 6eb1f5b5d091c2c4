use schemars::JsonSchema;
use serde::Deserialize;

use super::{DEFAULT_ACCOUNT, Peer};

/// A made-up message, and who must answer it.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RouteTest {
    /// The message.
    pub event: EventSpec,
    /// The agent that must answer, or null for nobody.
    pub expect: Option<String>,
}

/// A made-up message, as `explain --events` and `routeTests` take it.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct EventSpec {
    /// The platform, by its key under `channels`, or `api`.
    pub channel: String,
    /// The bot account that received this copy. Default: `default`.
    #[serde(default = "default_account")]
    pub account_id: String,
    /// Where it was written.
    pub peer: Peer,
    /// The room of a thread or topic.
    pub parent_peer: Option<Peer>,
    /// Its server, on a platform that has servers.
    pub guild_id: Option<String>,
    /// The ids of the sender's roles in that server.
    #[serde(default)]
    pub roles: Vec<String>,
    /// Its workspace, on a platform that has workspaces.
    pub team_id: Option<String>,
    /// Who wrote it.
    #[serde(default)]
    pub sender_id: String,
    /// Whether a bot wrote it.
    #[serde(default)]
    pub sender_is_bot: bool,
    /// What it says.
    #[serde(default)]
    pub text: String,
    /// Our bot accounts that it mentions.
    #[serde(default)]
    pub mentions: Vec<String>,
    /// Our bot account that it replies to.
    pub reply_to: Option<String>,
    /// Our bot accounts that are known not to be in the room.
    #[serde(default)]
    pub absent: Vec<String>,
    /// The agent that an `api` call names. Default: the default agent.
    pub agent_id: Option<String>,
}

fn default_account() -> String {
    DEFAULT_ACCOUNT.to_owned()
}
