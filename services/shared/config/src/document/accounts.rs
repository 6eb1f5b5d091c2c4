//! Merges each bot account over its platform's base, once, at parse.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::platforms::{AccountSettings, Descriptor, PLATFORMS};
use crate::typed::typed;
use crate::{Account, BotAccount, Channels, ConfigError, DEFAULT_ACCOUNT, PlatformSection};

/// A platform's token keys, and the variable that each falls back on for the default account.
type Tokens = [(&'static str, &'static str)];

pub(super) fn resolve(channels: &mut Channels, written: &Value) -> Result<(), ConfigError> {
    for platform in PLATFORMS {
        if let Some(section) = written[platform.name].as_object() {
            channels.bots.extend(accounts(platform, section)?);
        }
    }
    let slack = [("botToken", "SLACK_BOT_TOKEN"), ("appToken", "SLACK_APP_TOKEN")];
    platform(&mut channels.discord, written, "discord", &[("token", "DISCORD_BOT_TOKEN")])?;
    platform(&mut channels.telegram, written, "telegram", &[("botToken", "TELEGRAM_BOT_TOKEN")])?;
    platform(&mut channels.slack, written, "slack", &slack)
}

fn accounts(platform: &'static Descriptor, base: &Map<String, Value>) -> Result<Vec<BotAccount>, ConfigError> {
    let base_path = format!("channels.{}", platform.name);
    let none = Map::new();
    let named = base.get("accounts").and_then(Value::as_object).unwrap_or(&none);
    let has_token = platform.tokens.iter().any(|(key, _)| base.contains_key(*key));
    let base_is_account = named.is_empty() || (has_token && !named.contains_key(DEFAULT_ACCOUNT));
    let implicit = base_is_account.then(|| (DEFAULT_ACCOUNT, base_path.clone(), &none));
    let named = named
        .iter()
        .map(|(id, own)| (id.as_str(), format!("{base_path}.accounts.{id}"), own.as_object().unwrap_or(&none)));
    let read = |(id, path, own): (&str, String, _)| {
        let (merged, inherited) = merge(base, own, id == DEFAULT_ACCOUNT, platform.tokens);
        let AccountSettings { common, tokens, room_senders, rooms } = (platform.read_account)(&merged.into(), &path)?;
        let mut account = BotAccount { platform, id: id.into(), path, common, tokens, room_senders, rooms, inherited };
        name_rooms(&mut account);
        Ok(account)
    };
    implicit.into_iter().chain(named).map(read).collect()
}

/// Gives each room entry its config path.
fn name_rooms(account: &mut BotAccount) {
    let map = |level: usize| account.platform.room_maps.get(level).copied().unwrap_or_default();
    let (outer_map, inner_map) = (account.path_of(map(0)), map(1));
    for (key, outer) in &mut account.rooms {
        outer.path = format!("{outer_map}.{key}");
        for (key, inner) in &mut outer.children {
            inner.path = format!("{}.{inner_map}.{key}", outer.path);
        }
    }
}

fn platform<A: DeserializeOwned>(
    section: &mut Option<PlatformSection<A>>,
    channels: &Value,
    name: &str,
    tokens: &Tokens,
) -> Result<(), ConfigError> {
    let (Some(section), Some(base)) = (section, channels[name].as_object()) else { return Ok(()) };
    let base_path = format!("channels.{name}");
    let none = Map::new();
    let named = base.get("accounts").and_then(Value::as_object).unwrap_or(&none);
    let has_token = tokens.iter().any(|(key, _)| base.contains_key(*key));
    let base_is_account = named.is_empty() || (has_token && !named.contains_key(DEFAULT_ACCOUNT));
    let implicit = base_is_account.then(|| (DEFAULT_ACCOUNT, base_path.clone(), &none));
    let named = named
        .iter()
        .map(|(id, own)| (id.as_str(), format!("{base_path}.accounts.{id}"), own.as_object().unwrap_or(&none)));
    for (id, path, own) in implicit.into_iter().chain(named) {
        let (merged, inherited) = merge(base, own, id == DEFAULT_ACCOUNT, tokens);
        let settings = typed(&merged.into(), &path)?;
        let base_path = base_path.clone();
        section.resolved.push(Account { id: id.to_owned(), path, settings, inherited, base_path });
    }
    Ok(())
}

/// The account's keys, and the names of those that came from the base.
fn merge(
    base: &Map<String, Value>,
    own: &Map<String, Value>,
    is_default: bool,
    tokens: &Tokens,
) -> (Map<String, Value>, Vec<String>) {
    let mut merged = own.clone();
    let mut inherited = Vec::new();
    for (key, value) in base {
        // Two accounts with one token would be one bot answering twice.
        let is_others_token = !is_default && tokens.iter().any(|(token, _)| token == key);
        let turns_all_off = key == "enabled" && *value == false;
        if key != "accounts" && !is_others_token && (turns_all_off || !own.contains_key(key)) {
            merged.insert(key.clone(), value.clone());
            inherited.push(key.clone());
        }
    }
    for (key, variable) in tokens.iter().filter(|_| is_default) {
        merged.entry(*key).or_insert_with(|| format!("${{{variable}}}").into());
    }
    (merged, inherited)
}
