//! What the config says of each bot account, in one shape for all platforms.

use std::sync::Arc;

use guildhall_config::{AccountCommon, Config, Env, ReplyToMode, Secret};
use secrecy::{ExposeSecret, SecretString};

use crate::channels::adapter::{Adapter, Platform};
use crate::channels::commands::{self, Command};
use crate::channels::http;
use crate::platforms::{discord::Discord, slack::Slack, telegram::Telegram};

pub struct Settings<'a> {
    pub platform: Platform,
    pub id: &'a str,
    pub path: &'a str,
    pub common: &'a AccountCommon,
    pub listed: Listed,
    /// Whether one of its rooms lists `agents`, so that readers must be told who speaks.
    pub speaks_for_several: bool,
    /// Each token's config key, and its value.
    tokens: Vec<(&'static str, Option<&'a Secret>)>,
    config: &'a Config,
}

/// The places that an account's config names, `"*"` included.
#[derive(Default)]
pub struct Listed {
    pub servers: Vec<String>,
    pub rooms: Vec<String>,
}

/// All that an adapter is made from. When none of it changes, a new config version keeps the connection.
pub struct Connection {
    platform: Platform,
    tokens: Vec<SecretString>,
    api_url: Option<String>,
    menu: Vec<&'static Command>,
}

impl<'a> Settings<'a> {
    /// Every account, in the config's order.
    pub fn all(config: &'a Config) -> impl Iterator<Item = Self> {
        let lists_agents = |agents: &Option<Vec<String>>| agents.as_ref().is_some_and(|agents| !agents.is_empty());
        let discord = config.channels.discord_accounts().iter().map(move |account| {
            let own = &account.settings;
            let channels = || own.guilds.values().flat_map(|guild| &guild.channels);
            Self {
                platform: Platform::Discord,
                id: &account.id,
                path: &account.path,
                common: &own.common,
                listed: Listed {
                    servers: own.guilds.keys().cloned().collect(),
                    rooms: channels().map(|(id, _)| id.clone()).collect(),
                },
                speaks_for_several: own.guilds.values().any(|guild| lists_agents(&guild.agents))
                    || channels().any(|(_, channel)| lists_agents(&channel.agents)),
                tokens: vec![("token", own.token.as_ref())],
                config,
            }
        });
        let telegram = config.channels.telegram_accounts().iter().map(move |account| {
            let own = &account.settings;
            let mut rooms = own.groups.values().flat_map(|group| group.topics.values().chain([&group.room]));
            Self {
                platform: Platform::Telegram,
                id: &account.id,
                path: &account.path,
                common: &own.common,
                listed: Listed { rooms: own.groups.keys().cloned().collect(), ..Listed::default() },
                speaks_for_several: rooms.any(|room| lists_agents(&room.agents)),
                tokens: vec![("botToken", own.bot_token.as_ref())],
                config,
            }
        });
        let slack = config.channels.slack_accounts().iter().map(move |account| {
            let own = &account.settings;
            Self {
                platform: Platform::Slack,
                id: &account.id,
                path: &account.path,
                common: &own.common,
                listed: Listed { rooms: own.channels.keys().cloned().collect(), ..Listed::default() },
                speaks_for_several: own.channels.values().any(|channel| lists_agents(&channel.agents)),
                tokens: vec![("botToken", own.bot_token.as_ref()), ("appToken", own.app_token.as_ref())],
                config,
            }
        });
        discord.chain(telegram).chain(slack)
    }

    pub fn find(config: &'a Config, channel: &str, id: &str) -> Option<Self> {
        Self::all(config).find(|settings| settings.platform.name() == channel && settings.id == id)
    }

    /// Its outbox partition, and its name in logs.
    pub fn name(&self) -> String {
        format!("{}:{}", self.platform, self.id)
    }

    pub fn reply_to_mode(&self, room: &str) -> ReplyToMode {
        let slack = self.config.channels.slack_accounts().iter().filter(|_| self.platform == Platform::Slack);
        let channels = slack.filter(|account| account.id == self.id).map(|account| &account.settings.channels);
        let mut entries = channels.flat_map(|channels| [channels.get(room), channels.get("*")]).flatten();
        entries.find_map(|channel| channel.reply_to_mode).or(self.common.reply_to_mode).unwrap_or_default()
    }

    /// Resolves the tokens, or says which one is missing.
    pub fn connection(&self, env: &Env) -> Result<Connection, String> {
        let resolve = |(key, secret): &(&str, Option<&Secret>)| match secret {
            Some(secret) => env.resolve(secret).map_err(|error| format!("{}.{key}: {error}", self.path)),
            None => Err(format!("{}.{key} is not set: write \"${{NAME}}\" there, and set NAME in .env", self.path)),
        };
        let guild_rooms = self.config.guild.as_ref().and_then(|guild| guild.rooms.on(self.platform.name()));
        Ok(Connection {
            platform: self.platform,
            tokens: self.tokens.iter().map(resolve).collect::<Result<_, _>>()?,
            api_url: self.common.api_url.as_ref().map(|url| url.trim_end_matches('/').to_owned()),
            menu: commands::menu(guild_rooms.is_some_and(|rooms| rooms.account_id == self.id)),
        })
    }
}

impl Connection {
    pub fn adapter(&self) -> Result<Arc<dyn Adapter>, String> {
        let (client, url, menu) = (http::client()?, self.api_url.clone(), self.menu.clone());
        let token = |position: usize| self.tokens.get(position).cloned().unwrap_or_default();
        Ok(match self.platform {
            Platform::Discord => Arc::new(Discord::new(client, url, token(0), menu)),
            Platform::Telegram => Arc::new(Telegram::new(client, url, token(0), menu)),
            Platform::Slack => Arc::new(Slack::new(client, url, token(0), token(1))),
        })
    }
}

impl PartialEq for Connection {
    fn eq(&self, other: &Self) -> bool {
        let tokens = self.tokens.iter().map(ExposeSecret::expose_secret);
        (self.platform, &self.api_url, &self.menu) == (other.platform, &other.api_url, &other.menu)
            && tokens.eq(other.tokens.iter().map(ExposeSecret::expose_secret))
    }
}
