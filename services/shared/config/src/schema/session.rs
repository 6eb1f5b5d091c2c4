use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

/// How messages are grouped into conversations.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Session {
    /// Which private messages share a session key. Default: `per-account-channel-peer`.
    pub dm_scope: DmScope,
    /// One person's ids under one name, each as `<channel>:<id>`.
    pub identity_links: IndexMap<String, Vec<String>>,
    /// When a conversation starts afresh. Default: never.
    pub reset: Reset,
    /// Limits on agents talking to each other.
    pub agent_to_agent: HandOffLimits,
}

/// Which private messages share a session key. Two people never share a transcript.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum DmScope {
    Main,
    PerPeer,
    PerChannelPeer,
    #[default]
    PerAccountChannelPeer,
}

/// When a conversation starts afresh. With both limits, the earlier wins.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Reset {
    /// Default: `none`.
    pub mode: ResetMode,
    /// The hour of the daily reset, in the team's time zone. Default: 4.
    #[schemars(range(max = 23))]
    pub at_hour: Option<u8>,
    /// Minutes of silence that end a conversation.
    #[schemars(range(min = 1))]
    pub idle_minutes: Option<u32>,
}

/// What ends a conversation.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ResetMode {
    #[default]
    None,
    Daily,
    Idle,
}

/// Limits on agents talking to each other.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct HandOffLimits {
    /// Exchanges between two agents beyond a hand-off and its result. Default: 0.
    pub max_ping_pong_turns: u32,
    /// Hand-offs that may follow from one turn, and outside bots' messages answered in a row. Default: 8.
    #[schemars(range(min = 1, max = 100))]
    pub max_hops: u32,
}

impl Default for HandOffLimits {
    fn default() -> Self {
        Self { max_ping_pong_turns: 0, max_hops: 8 }
    }
}
