//! Merges each bot account over its platform's base, once, at parse.

use serde_json::{Map, Value};

use crate::platforms::{AccountSettings, Descriptor, bridge};
use crate::{BotAccount, Channels, ConfigError, DEFAULT_ACCOUNT, WILDCARD};

/// Reads the `channels` section, which has been checked against the schema.
pub(super) fn read(written: &Value) -> Result<Channels, ConfigError> {
    let mut channels = Channels::default();
    // The schema gives this key to no built-in platform.
    for (name, section) in written.as_object().into_iter().flatten().filter(|(_, it)| it.get("bridge").is_some()) {
        channels.bridged.push(bridge::declared(name, section)?);
    }
    for platform in channels.platforms().collect::<Vec<_>>() {
        let name = section_name(platform, written)?;
        let (section, path) = (&written[name], format!("channels.{name}"));
        let Some(keys) = section.as_object() else { continue };
        let base = (platform.read_account)(section, &path)?;
        for mut account in accounts(platform, keys, &path)? {
            account.common.api_url = account.common.api_url.or(platform.implied_api_url(name).map(str::to_owned));
            if platform.caps_account_wildcard {
                cap_wildcard(&mut account, &base.common.allow_from);
            }
            channels.bots.push(account);
        }
        channels.platform_rooms.insert(platform.name, base.rooms);
    }
    Ok(channels)
}

/// Which of a platform's names its section is written under.
fn section_name(platform: &Descriptor, written: &Value) -> Result<&'static str, ConfigError> {
    let (own, other) = (platform.name, platform.other_name.map(|other| other.name));
    match other.filter(|other| !written[*other].is_null()) {
        Some(other) if !written[own].is_null() => {
            let message = format!("channels.{other} and channels.{own} are one platform");
            let error = ConfigError::new("duplicate-key", message, "list all of its bots in the `accounts` of one");
            Err(error.at(format!("channels.{other}")))
        }
        other => Ok(other.unwrap_or(own)),
    }
}

/// Gives an account the platform's `allowFrom`, if its own `"*"` would let in more people than that list does.
fn cap_wildcard(account: &mut BotAccount, platform_list: &[String]) {
    let has_wildcard = |list: &[String]| list.iter().any(|entry| entry == WILDCARD);
    if has_wildcard(&account.common.allow_from) && !platform_list.is_empty() && !has_wildcard(platform_list) {
        account.common.allow_from = platform_list.to_vec();
        account.inherited.push("allowFrom".to_owned());
    }
}

fn accounts(
    platform: &'static Descriptor,
    base: &Map<String, Value>,
    base_path: &str,
) -> Result<Vec<BotAccount>, ConfigError> {
    let none = Map::new();
    let named = base.get("accounts").and_then(Value::as_object).unwrap_or(&none);
    let has_token = platform.tokens.iter().any(|(key, _)| base.contains_key(*key));
    let base_is_account = named.is_empty() || (has_token && !named.contains_key(DEFAULT_ACCOUNT));
    let implicit = base_is_account.then(|| (DEFAULT_ACCOUNT, base_path.to_owned(), &none));
    let named = named
        .iter()
        .map(|(id, own)| (id.as_str(), format!("{base_path}.accounts.{id}"), own.as_object().unwrap_or(&none)));
    let read = |(id, path, own): (&str, String, _)| {
        let (merged, inherited) = merge(base, own, id == DEFAULT_ACCOUNT, platform);
        let AccountSettings { common, tokens, room_senders, rooms, options } =
            (platform.read_account)(&merged.into(), &path)?;
        let mut account =
            BotAccount { platform, id: id.into(), path, common, tokens, room_senders, rooms, options, inherited };
        name_rooms(&mut account);
        Ok(account)
    };
    implicit.into_iter().chain(named).map(read).collect()
}

/// Gives each room entry its config path.
fn name_rooms(account: &mut BotAccount) {
    let (outer_map, inner_map) = (account.rooms_path(), account.platform.inner_map());
    for (key, outer) in &mut account.rooms {
        outer.path = format!("{outer_map}.{key}");
        outer.keys = outer_map.split('.').chain([key.as_str()]).map(str::to_owned).collect();
        for (key, inner) in &mut outer.children {
            inner.path = format!("{}.{inner_map}.{key}", outer.path);
            inner.keys = outer.keys.iter().cloned().chain([inner_map.to_owned(), key.clone()]).collect();
        }
    }
}

/// The account's keys, and the names of those that came from the base.
fn merge(
    base: &Map<String, Value>,
    own: &Map<String, Value>,
    is_default: bool,
    platform: &Descriptor,
) -> (Map<String, Value>, Vec<String>) {
    let mut merged = own.clone();
    let mut inherited = Vec::new();
    for (key, value) in base {
        // Two accounts with one token would be one bot answering twice.
        let is_others_token = !is_default && platform.tokens.iter().any(|(token, _)| token == key);
        let turns_all_off = key == "enabled" && *value == false;
        if key != "accounts" && !is_others_token && (turns_all_off || !own.contains_key(key)) {
            merged.insert(key.clone(), value.clone());
            inherited.push(key.clone());
        }
    }
    for (key, variable) in platform.tokens.iter().filter(|_| is_default).chain(platform.shared_tokens) {
        merged.entry(*key).or_insert_with(|| format!("${{{variable}}}").into());
    }
    (merged, inherited)
}
