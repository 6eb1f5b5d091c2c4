use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{DiscordAccount, SlackAccount, TelegramAccount};
use crate::BotAccount;

/// The id of the account that a platform's own keys describe.
pub const DEFAULT_ACCOUNT: &str = "default";

/// Bot accounts, and who may talk to them.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Channels {
    /// Discord bots.
    pub discord: Option<PlatformSection<DiscordAccount>>,
    /// Telegram bots.
    pub telegram: Option<PlatformSection<TelegramAccount>>,
    /// Slack apps.
    pub slack: Option<PlatformSection<SlackAccount>>,
    #[serde(skip)]
    pub(crate) bots: Vec<BotAccount>,
}

impl Channels {
    /// Every account, disabled ones too: by platform, and then in file order.
    pub fn accounts(&self) -> &[BotAccount] {
        &self.bots
    }

    pub fn accounts_on<'a>(&'a self, platform: &str) -> impl Iterator<Item = &'a BotAccount> + Clone {
        self.bots.iter().filter(move |account| account.platform.name == platform)
    }

    pub fn account(&self, platform: &str, id: &str) -> Option<&BotAccount> {
        self.accounts_on(platform).find(|account| account.id == id)
    }

    /// Every Discord account in file order, disabled ones too.
    pub fn discord_accounts(&self) -> &[Account<DiscordAccount>] {
        self.discord.as_ref().map_or(&[], |section| &section.resolved)
    }

    /// Every Telegram account in file order, disabled ones too.
    pub fn telegram_accounts(&self) -> &[Account<TelegramAccount>] {
        self.telegram.as_ref().map_or(&[], |section| &section.resolved)
    }

    /// Every Slack account in file order, disabled ones too.
    pub fn slack_accounts(&self) -> &[Account<SlackAccount>] {
        self.slack.as_ref().map_or(&[], |section| &section.resolved)
    }
}

/// One platform. Its own keys are the base of every account; an account's key replaces the base's
/// whole. Tokens here belong to the account `default` alone.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[schemars(deny_unknown_fields, rename = "{A}s")]
pub struct PlatformSection<A> {
    #[serde(flatten)]
    pub base: A,
    /// Bot accounts by id. With none, the platform's own keys are the account `default`.
    #[serde(default = "IndexMap::<String, A>::new")]
    pub accounts: IndexMap<String, A>,
    #[serde(skip, default = "Vec::new")]
    pub(crate) resolved: Vec<Account<A>>,
}

/// A bot account with the platform's base merged in.
#[derive(Debug, Clone)]
pub struct Account<A> {
    pub id: String,
    /// Its config path: `channels.discord.accounts.herald`, or `channels.discord`.
    pub path: String,
    pub settings: A,
    pub(crate) inherited: Vec<String>,
    pub(crate) base_path: String,
}

impl<A> Account<A> {
    /// The config path that a key such as `guilds` came from; for an unset key, where to set it.
    pub fn path_of(&self, key: &str) -> String {
        let from_base = self.inherited.iter().any(|inherited| inherited == key);
        format!("{}.{key}", if from_base { &self.base_path } else { &self.path })
    }
}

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
    /// Recent room messages given as context; 0 is none. Default: 20 on Discord, else 50.
    #[schemars(range(max = 1000))]
    pub history_limit: Option<u32>,
    /// The longest single message sent, within the platform's own limit.
    #[schemars(range(min = 100))]
    pub text_chunk_limit: Option<u32>,
    /// Which parts of an answer are sent as replies to the question.
    pub reply_to_mode: Option<ReplyToMode>,
    /// An emoji added to each message that an agent is about to answer, such as "👀". Default: none.
    pub ack_reaction: Option<String>,
    /// How often one sender may start a turn. Default: no limit for people, 20 a minute for bots.
    pub rate_limit: Option<RateLimit>,
    /// The largest attachment that is saved, in bytes.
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
    /// Any. On Discord and Telegram, listing some still shuts out the rest.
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
