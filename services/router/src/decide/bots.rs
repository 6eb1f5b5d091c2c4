//! A bot account, whichever platform it is on.

use guildhall_config::{Account, AccountCommon, Config, DiscordAccount, SlackAccount, TelegramAccount};

#[derive(Clone, Copy)]
pub(crate) enum Bot<'a> {
    Discord(&'a Account<DiscordAccount>),
    Telegram(&'a Account<TelegramAccount>),
    Slack(&'a Account<SlackAccount>),
}

macro_rules! with_account {
    ($bot:expr, $account:ident => $value:expr) => {
        match $bot {
            Bot::Discord($account) => $value,
            Bot::Telegram($account) => $value,
            Bot::Slack($account) => $value,
        }
    };
}

impl<'a> Bot<'a> {
    /// A platform's accounts in the config's order, disabled ones too.
    pub fn all(config: &'a Config, channel: &str) -> impl Iterator<Item = Self> + use<'a> {
        let discord = if channel == "discord" { config.channels.discord_accounts() } else { &[] };
        let telegram = if channel == "telegram" { config.channels.telegram_accounts() } else { &[] };
        let slack = if channel == "slack" { config.channels.slack_accounts() } else { &[] };
        discord
            .iter()
            .map(Self::Discord)
            .chain(telegram.iter().map(Self::Telegram))
            .chain(slack.iter().map(Self::Slack))
    }

    pub fn find(config: &'a Config, channel: &str, account_id: &str) -> Option<Self> {
        Self::all(config, channel).find(|bot| bot.id() == account_id)
    }

    pub fn id(self) -> &'a str {
        with_account!(self, account => &account.id)
    }

    pub fn path(self) -> &'a str {
        with_account!(self, account => &account.path)
    }

    pub fn path_of(self, key: &str) -> String {
        with_account!(self, account => account.path_of(key))
    }

    pub fn common(self) -> &'a AccountCommon {
        with_account!(self, account => &account.settings.common)
    }

    /// The path of the map that lists its servers, groups or channels.
    pub fn rooms_path(self) -> String {
        self.path_of(match self {
            Self::Discord(_) => "guilds",
            Self::Telegram(_) => "groups",
            Self::Slack(_) => "channels",
        })
    }

    /// How many of a room's messages its agents get as context.
    pub fn history_limit(self, config: &Config) -> usize {
        let default = if matches!(self, Self::Discord(_)) { 20 } else { 50 };
        self.common().history_limit.or(config.messages.group_chat.history_limit).unwrap_or(default) as usize
    }

    /// `allowFrom`, and its path. On Telegram an account's `"*"` can't widen the platform's list.
    pub fn allow_from(self, config: &'a Config) -> (&'a [String], String) {
        let own = &self.common().allow_from;
        if let (Self::Telegram(_), Some(platform)) = (self, &config.channels.telegram) {
            let base = &platform.base.common.allow_from;
            if !base.is_empty() && own.iter().any(|entry| entry == "*") && !base.iter().any(|entry| entry == "*") {
                return (base, "channels.telegram.allowFrom".to_owned());
            }
        }
        (own, self.path_of("allowFrom"))
    }
}
