//! What the config says of each bot account, in one shape for all platforms.

use std::sync::Arc;

use guildhall_config::{AccountCommon, BotAccount, Config, Env, MenuCommand, ReplyToMode, Secret};
use secrecy::{ExposeSecret, SecretString};

use crate::channels::adapter::{Adapter, Platform};
use crate::channels::commands;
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
    account: &'a BotAccount,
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
    menu: Vec<MenuCommand>,
}

impl<'a> Settings<'a> {
    /// Every account, in the config's order.
    pub fn all(config: &'a Config) -> impl Iterator<Item = Self> {
        config.channels.accounts().iter().filter_map(move |account| {
            let all = [Platform::Discord, Platform::Telegram, Platform::Slack];
            let platform = all.into_iter().find(|platform| platform.name() == account.platform.name)?;
            let outer = account.rooms.keys().cloned().collect();
            let inner = account.rooms.values().flat_map(|outer| outer.children.keys().cloned()).collect();
            Some(Self {
                platform,
                id: &account.id,
                path: &account.path,
                common: &account.common,
                listed: match platform {
                    Platform::Discord => Listed { servers: outer, rooms: inner },
                    _ => Listed { servers: Vec::new(), rooms: outer },
                },
                speaks_for_several: account.room_entries().any(|room| room.agents.iter().flatten().next().is_some()),
                account,
                config,
            })
        })
    }

    pub fn find(config: &'a Config, channel: &str, id: &str) -> Option<Self> {
        Self::all(config).find(|settings| settings.platform.name() == channel && settings.id == id)
    }

    /// Its outbox partition, and its name in logs.
    pub fn name(&self) -> String {
        format!("{}:{}", self.platform, self.id)
    }

    pub fn reply_to_mode(&self, room: &str) -> ReplyToMode {
        self.account.reply_to_mode(room)
    }

    /// Resolves the tokens, or says which one is missing.
    pub fn connection(&self, env: &Env) -> Result<Connection, String> {
        let resolve = |((key, _), secret): (&(&str, &str), &Option<Secret>)| match secret {
            Some(secret) => env.resolve(secret).map_err(|error| format!("{}.{key}: {error}", self.path)),
            None => Err(format!("{}.{key} is not set: write \"${{NAME}}\" there, and set NAME in .env", self.path)),
        };
        Ok(Connection {
            platform: self.platform,
            tokens: self
                .account
                .platform
                .tokens
                .iter()
                .zip(&self.account.tokens)
                .map(resolve)
                .collect::<Result<_, _>>()?,
            api_url: self.common.api_url.as_ref().map(|url| url.trim_end_matches('/').to_owned()),
            menu: commands::menu(self.config, self.account),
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
            Platform::Slack => Arc::new(Slack::new(client, url, token(0), token(1), menu)),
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
