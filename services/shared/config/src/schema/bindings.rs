use schemars::JsonSchema;
use serde::Deserialize;

/// Sends the messages that match to one agent. A binding admits nobody by itself.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Binding {
    /// The agent that answers.
    pub agent_id: String,
    /// Every field given must match.
    #[serde(rename = "match")]
    pub matches: BindingMatch,
}

/// Which messages a binding takes.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct BindingMatch {
    /// The platform, by its key under `channels`.
    pub channel: String,
    /// The bot account, or `"*"` for any. Left out, it means the account `default` only.
    pub account_id: Option<String>,
    /// One room or person; the id `"*"` is any of that kind.
    pub peer: Option<Peer>,
    /// A server's id, on a platform that has servers.
    pub guild_id: Option<String>,
    /// Ids of a server's roles. The sender must hold one of them.
    #[serde(default)]
    pub roles: Vec<String>,
    /// A workspace's id, on a platform that has workspaces.
    pub team_id: Option<String>,
}

/// A room, thread or person.
#[derive(Debug, Clone, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Peer {
    /// What the id names. In a binding, `group` and `channel` match each other.
    pub kind: PeerKind,
    /// The platform's id for it. A topic in a group is `<group>:topic:<n>`.
    pub id: String,
}

/// What a peer's id names.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum PeerKind {
    #[default]
    Direct,
    Group,
    Channel,
}

impl PeerKind {
    /// The word used in the config and in session keys.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Direct => "direct",
            Self::Group => "group",
            Self::Channel => "channel",
        }
    }
}
