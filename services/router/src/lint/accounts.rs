//! Accounts whose keys undo each other.

use std::collections::HashSet;

use guildhall_config::{Config, DmPolicy, GroupPolicy, Secret};

use super::Finding;
use super::places::{ANY, Place, is_platform_id};
use super::probe::Probe;
use crate::Rules;
use crate::decide::{Bot, PLATFORMS};

/// An entry of an account's `guilds`, `groups` or `channels`.
struct Listed<'a> {
    key: &'a str,
    is_enabled: bool,
    /// A server's channels, and whether each is enabled.
    channels: Vec<(&'a str, bool)>,
}

pub(super) fn check(rules: &Rules) -> Vec<Finding> {
    let (config, mut findings) = (rules.config(), Vec::new());
    let mut maps = HashSet::new();
    for channel in PLATFORMS {
        let bots: Vec<Bot> = Bot::all(config, channel).filter(|bot| bot.common().is_enabled()).collect();
        findings.extend(tokens(&bots));
        for bot in bots {
            findings.extend(private_policy(rules, channel, bot));
            if maps.insert((bot.rooms_path(), bot.path_of("groupPolicy"))) {
                let listed = listed(bot);
                findings.extend(names_for_ids(channel, bot, &listed));
                findings.extend(contradiction(rules, channel, bot, &listed));
                findings.extend(only_disabled(rules, channel, bot, &listed));
                findings.extend(hidden_base(rules, channel, bot, &listed));
            }
        }
    }
    findings
}

fn listed(bot: Bot<'_>) -> Vec<Listed<'_>> {
    match bot {
        Bot::Discord(account) => servers(&account.settings),
        Bot::Telegram(account) => rooms(&account.settings.groups, |group| group.room.enabled),
        Bot::Slack(account) => rooms(&account.settings.channels, |channel| channel.enabled),
    }
}

fn listed_in_base<'a>(config: &'a Config, channel: &str) -> Vec<Listed<'a>> {
    let channels = &config.channels;
    let listed = match channel {
        "discord" => channels.discord.as_ref().map(|it| servers(&it.base)),
        "telegram" => channels.telegram.as_ref().map(|it| rooms(&it.base.groups, |group| group.room.enabled)),
        _ => channels.slack.as_ref().map(|it| rooms(&it.base.channels, |channel| channel.enabled)),
    };
    listed.unwrap_or_default()
}

fn servers(account: &guildhall_config::DiscordAccount) -> Vec<Listed<'_>> {
    let servers = account.guilds.iter().map(|(key, guild)| {
        let channels = guild.channels.iter().map(|(id, channel)| (id.as_str(), channel.enabled != Some(false)));
        Listed { key, is_enabled: true, channels: channels.collect() }
    });
    servers.collect()
}

fn rooms<T>(map: &indexmap::IndexMap<String, T>, enabled: impl Fn(&T) -> Option<bool>) -> Vec<Listed<'_>> {
    map.iter()
        .map(|(key, room)| Listed { key, is_enabled: enabled(room) != Some(false), channels: Vec::new() })
        .collect()
}

/// A room of this entry, as a message would meet it.
fn place_in(channel: &'static str, key: &str, inner: &str) -> Place {
    if channel == "discord" { Place::room(channel, key, inner) } else { Place::room(channel, "", key) }
}

fn tokens(bots: &[Bot]) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut seen: Vec<(&Secret, &str)> = Vec::new();
    for bot in bots {
        let tokens = match bot {
            Bot::Discord(account) => vec![("token", &account.settings.token)],
            Bot::Telegram(account) => vec![("botToken", &account.settings.bot_token)],
            Bot::Slack(account) => {
                vec![("botToken", &account.settings.bot_token), ("appToken", &account.settings.app_token)]
            }
        };
        for (key, token) in tokens {
            let (id, path) = (bot.id(), bot.path_of(key));
            let Some(token) = token else {
                let message =
                    format!("bot {id} has no {key}, so it can't connect; a named account never takes its platform's");
                findings.push(Finding::warning(
                    "missing-token",
                    &path,
                    message,
                    format!("set {path} to \"${{NAME}}\", and NAME in .env"),
                ));
                continue;
            };
            match seen.iter().find(|(earlier, _)| *earlier == token) {
                Some((_, other)) if *other != id => {
                    let message = format!("{other} and {id} have the same {key}, so they are one bot");
                    findings.push(Finding::warning(
                        "shared-token",
                        path,
                        message,
                        "give each account a bot of its own",
                    ));
                }
                _ => seen.push((token, id)),
            }
        }
    }
    findings
}

fn private_policy(rules: &Rules, channel: &'static str, bot: Bot) -> Option<Finding> {
    let stranger = Probe::new(&Place::direct(channel, ANY), bot.id());
    let (list, path) = (bot.allow_from(rules.config()), bot.path_of("dmPolicy"));
    let (message, fix) = match bot.common().dm_policy {
        DmPolicy::Open if !stranger.decide(rules).is_heard() => (
            "dmPolicy is \"open\", but only those in allowFrom are heard",
            format!("add \"*\" to {}, or set {path} to \"allowlist\"", list.1),
        ),
        DmPolicy::Allowlist if list.0.is_empty() => (
            "dmPolicy is \"allowlist\", but nobody is listed, so every DM is dropped",
            format!("add ids to {}, or set {path} to \"disabled\"", list.1),
        ),
        _ => return None,
    };
    Some(stranger.shows(Finding::warning("dm-policy-contradicted", &path, format!("{path}: {message}"), fix)))
}

fn names_for_ids(channel: &str, bot: Bot, listed: &[Listed]) -> Vec<Finding> {
    let map = bot.rooms_path();
    let keys = listed.iter().flat_map(|entry| {
        let inner = entry.channels.iter().map(|(id, _)| (*id, Some(entry.key)));
        [(entry.key, None)].into_iter().chain(inner)
    });
    // A key is never expanded, so a variable there is a name too.
    let names = keys
        .filter(|(key, _)| *key != ANY && (key.contains("${") || key.contains(':') || !is_platform_id(channel, key)));
    let findings = names.map(|(key, server)| {
        let path = server.map_or_else(|| format!("{map}.{key}"), |server| format!("{map}.{server}.channels.{key}"));
        let message = format!("{key:?} is not a {channel} id, so this entry of {} matches no message", bot.path());
        Finding::warning(
            "not-an-id",
            path,
            message,
            "write the id itself as the key: not a name, a prefix or a variable",
        )
    });
    findings.collect()
}

fn contradiction(rules: &Rules, channel: &'static str, bot: Bot, listed: &[Listed]) -> Option<Finding> {
    let (first, path, map) = (listed.first()?, bot.path_of("groupPolicy"), bot.rooms_path());
    let reason = |place: &Place| Probe::new(place, bot.id()).mentioning().decide(rules).0.reason;
    let (place, message, fix) = match bot.common().group_policy {
        GroupPolicy::Open => (
            Some(place_in(channel, ANY, ANY))
                .filter(|other| listed.iter().all(|it| it.key != ANY) && reason(other).ends_with("not-listed"))?,
            format!("groupPolicy is \"open\", but {map} lists some, so all others are dropped"),
            format!("add \"*\": {{}} to {map}, or set {path} to \"allowlist\""),
        ),
        GroupPolicy::Disabled
            if listed.iter().all(|it| reason(&place_in(channel, it.key, ANY)) == "rooms-disabled") =>
        {
            (
                place_in(channel, first.key, first.channels.first().map_or(ANY, |(id, _)| id)),
                format!("groupPolicy is \"disabled\", so nothing that {map} lists is heard"),
                format!("set {path} to \"allowlist\", or remove {map}"),
            )
        }
        _ => return None,
    };
    Some(Probe::new(&place, bot.id()).mentioning().shows(Finding::warning(
        "group-policy-contradicted",
        path,
        message,
        fix,
    )))
}

/// People list one room to shut it, and don't expect that to shut all the others.
fn only_disabled(rules: &Rules, channel: &'static str, bot: Bot, listed: &[Listed]) -> Vec<Finding> {
    let shuts_all = |entries: &[(&str, bool)]| {
        !entries.is_empty() && entries.iter().all(|(key, is_enabled)| !is_enabled && *key != ANY)
    };
    let top: Vec<_> = listed.iter().map(|entry| (entry.key, entry.is_enabled)).collect();
    let servers = listed.iter().filter(|server| shuts_all(&server.channels));
    let mut maps: Vec<_> =
        servers.map(|server| (format!("{}.{}.channels", bot.rooms_path(), server.key), server.key)).collect();
    maps.extend(shuts_all(&top).then(|| (bot.rooms_path(), ANY)));
    let findings = maps.into_iter().filter_map(|(path, key)| {
        let probe = Probe::new(&place_in(channel, key, ANY), bot.id()).mentioning();
        let message = format!("{path} holds only disabled entries, and a room that it does not list is dropped too, so every room is silent");
        let fix = format!("add \"*\": {{}} to {path}");
        (probe.decide(rules).0.reason == "room-not-listed").then(|| probe.shows(Finding::warning("only-disabled-rooms", path, message, fix)))
    });
    findings.collect()
}

fn hidden_base(rules: &Rules, channel: &'static str, bot: Bot, own: &[Listed]) -> Option<Finding> {
    let path = bot.rooms_path();
    let base_path = format!("channels.{channel}.{}", path.rsplit('.').next()?);
    if path == base_path {
        return None;
    }
    let mut hidden = Vec::new();
    for entry in listed_in_base(rules.config(), channel) {
        match own.iter().find(|it| it.key == entry.key) {
            None => hidden.push((entry.key, entry.channels.first().map_or(ANY, |(id, _)| id), entry.key)),
            Some(same) => {
                let missing = entry
                    .channels
                    .iter()
                    .filter(|(id, _)| *id != ANY && same.channels.iter().all(|(own, _)| own != id));
                hidden.extend(missing.map(|(id, _)| (entry.key, *id, *id)));
            }
        }
    }
    let (key, inner, _) = hidden.first()?;
    let names: Vec<&str> = hidden.iter().map(|(_, _, name)| *name).take(5).collect();
    let message = format!(
        "{path} replaces all of {base_path}, so these entries don't hold for bot {}: {}",
        bot.id(),
        names.join(", ")
    );
    let fix = format!("repeat them in {path}; or, if this is meant, move {base_path} into the accounts that use it");
    Some(Probe::new(&place_in(channel, key, inner), bot.id()).mentioning().shows(Finding::warning(
        "hidden-base-entries",
        path,
        message,
        fix,
    )))
}
