use schemars::JsonSchema;
use serde::Deserialize;

/// The id of the account that a platform's own keys describe.
pub const DEFAULT_ACCOUNT: &str = "default";

/// The keys that an account has on every platform.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct AccountCommon {
    /// False keeps the account offline; on the platform, all of its accounts. Default: true.
    pub enabled: Option<bool>,
    /// Who may write in private. Default: `pairing`.
    pub dm_policy: DmPolicy,
    /// Which rooms are heard. Default: `allowlist`.
    pub group_policy: GroupPolicy,
    /// Sender ids allowed in private; `"*"` is anyone.
    pub allow_from: Vec<String>,
    /// Whether a room's message must mention the bot, unless the room says. Default: true.
    pub require_mention: Option<bool>,
    /// Whether other bots are heard: false (the default), true or `"mentions"`.
    pub allow_bots: Option<AllowBots>,
    /// Recent room messages given as context; 0 is none. Default: 20 or 50, by platform.
    #[schemars(range(max = 1000))]
    pub history_limit: Option<u32>,
    /// The longest single message sent, within the platform's own limit.
    #[schemars(range(min = 100))]
    pub text_chunk_limit: Option<u32>,
    /// Which parts of an answer are sent as replies to the question.
    pub reply_to_mode: Option<ReplyToMode>,
    /// Where an answer is shown while it is written. Default: `private`.
    pub stream_replies: StreamReplies,
    /// An emoji added to each message that an agent is about to answer, such as "👀". Default: none.
    pub ack_reaction: Option<String>,
    /// How often one sender may start a turn. Default: no limit for people, 20 a minute for bots.
    pub rate_limit: Option<RateLimit>,
    /// The largest attachment that is saved, in bytes. Default and most: 25 MiB.
    pub max_attachment_bytes: Option<u64>,
    /// The platform's API address, for a proxy or a test server.
    #[schemars(url)]
    pub api_url: Option<String>,
}

impl AccountCommon {
    /// Whether the account is to be connected.
    pub fn is_enabled(&self) -> bool {
        self.enabled != Some(false)
    }
}

/// Who may write in private.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum DmPolicy {
    /// Those in `allowFrom`; anyone else gets a code for an owner to approve.
    #[default]
    Pairing,
    /// Only those in `allowFrom`.
    Allowlist,
    /// Anyone, once `allowFrom` holds `"*"`.
    Open,
    /// Nobody.
    Disabled,
}

/// Which rooms are heard.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum GroupPolicy {
    /// Only those listed.
    #[default]
    Allowlist,
    /// Any. On some platforms, an account that lists any rooms still hears only those.
    Open,
    /// None.
    Disabled,
}

/// Whether other bots are heard.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum AllowBots {
    /// Always or never.
    Flag(bool),
    /// Only when they mention this bot.
    When(BotCondition),
}

/// When another bot is heard.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum BotCondition {
    #[default]
    Mentions,
}

/// Which parts of an answer are sent as replies to the question.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum ReplyToMode {
    #[default]
    Off,
    First,
    All,
}

/// Where an answer is shown while it is written.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum StreamReplies {
    /// In private chats.
    #[default]
    Private,
    /// In rooms too.
    Always,
    /// Nowhere.
    Off,
}

/// How often one sender may start a turn.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RateLimit {
    /// Messages allowed in one window.
    #[schemars(range(min = 1))]
    pub messages: u32,
    /// The window's length.
    #[schemars(range(min = 1))]
    pub window_seconds: u32,
}
