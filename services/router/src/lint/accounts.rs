//! Accounts whose keys contradict each other.

use std::collections::HashSet;

use guildhall_config::{BotAccount, DmPolicy, GroupPolicy, RoomEntry, Secret, WILDCARD};
use guildhall_domain::{Reason, RoomPath};
use indexmap::IndexMap;

use super::finding::{self, Finding};
use super::locations::{Location, is_platform_id};
use super::probe::Probe;
use crate::Rules;

pub(super) fn check(rules: &Rules) -> Vec<Finding> {
    let (mut findings, mut checked, mut cautioned) = (Vec::new(), HashSet::new(), HashSet::new());
    for platform in rules.config().channels.platforms() {
        let bots = rules.config().channels.accounts_on(platform.name).filter(|bot| bot.is_enabled());
        findings.extend(tokens(bots.clone()));
        for bot in bots {
            findings.extend(private_policy(rules, bot));
            // Accounts that inherit a key would each repeat what is said of it.
            let cautions = (platform.cautions)(rules.config(), bot).into_iter();
            let cautions = cautions.filter(|it| cautioned.insert((it.code, it.config_path.clone())));
            findings.extend(cautions.map(|it| finding::warning(it.code, it.config_path, it.message, it.fix)));
            if checked.insert((bot.rooms_path(), bot.path_of("groupPolicy"))) {
                findings.extend(names_for_ids(bot));
                findings.extend(contradiction(rules, bot));
                findings.extend(only_disabled(rules, bot));
                findings.extend(hidden_base(rules, bot));
            }
        }
    }
    findings
}

/// The rooms that an outer entry lists, if that entry is a server.
fn rooms_in<'a>(bot: &'a BotAccount, entry: &'a RoomEntry) -> impl Iterator<Item = (&'a str, &'a RoomEntry)> {
    entry.children.iter().filter(|_| bot.platform.has_servers()).map(|(id, room)| (id.as_str(), room))
}

fn first_room_in<'a>(bot: &'a BotAccount, entry: &'a RoomEntry) -> &'a str {
    rooms_in(bot, entry).next().map_or(WILDCARD, |(id, _)| id)
}

/// A mention of the bot under the outer entry with this key. If that entry is a server, it is written in `room`.
fn mention_under(bot: &BotAccount, key: &str, room: &str) -> Probe {
    let peer = if bot.platform.has_servers() { room } else { key };
    Probe::new(&Location::room(bot.platform, key, peer), &bot.id).mentioning()
}

fn tokens<'a>(bots: impl Iterator<Item = &'a BotAccount>) -> Vec<Finding> {
    let mut findings = Vec::new();
    let mut seen: Vec<(&Secret, &str)> = Vec::new();
    for bot in bots {
        for ((key, _), token) in bot.platform.tokens.iter().zip(&bot.tokens) {
            let (id, path) = (bot.id.as_str(), bot.path_of(key));
            let Some(token) = token else {
                let message =
                    format!("bot {id} has no {key}, so it can't connect; a named account does not inherit a token");
                let fix = format!("set {path} to \"${{NAME}}\", and NAME in .env");
                findings.push(finding::warning("missing-token", path, message, fix));
                continue;
            };
            match seen.iter().find(|(earlier, _)| *earlier == token) {
                Some((_, other)) if *other != id => {
                    let message = format!("{other} and {id} have the same {key}, so they are one bot");
                    findings.push(finding::warning(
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

fn private_policy(rules: &Rules, bot: &BotAccount) -> Option<Finding> {
    let stranger = Probe::new(&Location::direct(bot.platform, WILDCARD), &bot.id);
    let (list_path, path) = (bot.path_of("allowFrom"), bot.path_of("dmPolicy"));
    let (message, fix) = match bot.common.dm_policy {
        DmPolicy::Open if !stranger.decide(rules).is_heard() => (
            "dmPolicy is \"open\", but only those in allowFrom are heard",
            format!("add \"*\" to {list_path}, or set {path} to \"allowlist\""),
        ),
        DmPolicy::Allowlist if bot.common.allow_from.is_empty() => (
            "dmPolicy is \"allowlist\", but nobody is listed, so every DM is dropped",
            format!("add ids to {list_path}, or set {path} to \"disabled\""),
        ),
        _ => return None,
    };
    Some(stranger.shows(finding::warning("dm-policy-contradicted", &path, format!("{path}: {message}"), fix)))
}

fn names_for_ids(bot: &BotAccount) -> Vec<Finding> {
    let platform = bot.platform.name;
    let entries =
        bot.rooms.iter().flat_map(|(key, entry)| [(key.as_str(), entry)].into_iter().chain(rooms_in(bot, entry)));
    // A key is never expanded, so a variable there is a name too.
    let is_room = |key: &str| RoomPath::parse(key).thread.is_none() && is_platform_id(bot.platform, key);
    let is_name = |key: &str| key != WILDCARD && (key.contains("${") || !is_room(key));
    let findings = entries.filter(|(key, _)| is_name(key)).map(|(key, entry)| {
        let message = format!("{key:?} is not a {platform} id, so this entry of {} matches no message", bot.path);
        let fix = "write the id itself as the key: not a name, a prefix or a variable";
        finding::warning("not-an-id", &entry.path, message, fix)
    });
    findings.collect()
}

fn contradiction(rules: &Rules, bot: &BotAccount) -> Option<Finding> {
    let ((first_key, first), path, map) = (bot.rooms.first()?, bot.path_of("groupPolicy"), bot.rooms_path());
    let reason = |key: &str| mention_under(bot, key, WILDCARD).decide(rules).reason();
    let drops_unlisted = || matches!(reason(WILDCARD), Some(Reason::ServerNotListed | Reason::RoomNotListed));
    let (probe, message, fix) = match bot.common.group_policy {
        GroupPolicy::Open if !bot.rooms.contains_key(WILDCARD) && drops_unlisted() => (
            mention_under(bot, WILDCARD, WILDCARD),
            format!("groupPolicy is \"open\", but {map} lists some, so all others are dropped"),
            format!("add \"*\": {{}} to {map}, or set {path} to \"allowlist\""),
        ),
        GroupPolicy::Disabled if bot.rooms.keys().all(|key| reason(key) == Some(Reason::RoomsDisabled)) => (
            mention_under(bot, first_key, first_room_in(bot, first)),
            format!("groupPolicy is \"disabled\", so nothing that {map} lists is heard"),
            format!("set {path} to \"allowlist\", or remove {map}"),
        ),
        _ => return None,
    };
    Some(probe.shows(finding::warning("group-policy-contradicted", path, message, fix)))
}

/// People list one room to switch it off, and don't expect that to switch off all the others.
fn only_disabled(rules: &Rules, bot: &BotAccount) -> Vec<Finding> {
    let disables_all = |map: &IndexMap<String, RoomEntry>| {
        !map.is_empty() && map.iter().all(|(key, entry)| !entry.is_enabled() && key != WILDCARD)
    };
    let servers = bot.rooms.iter().filter(|(_, entry)| bot.platform.has_servers() && disables_all(&entry.children));
    let inner_maps =
        servers.map(|(key, server)| (format!("{}.{}", server.path, bot.platform.inner_map()), key.as_str()));
    let maps = inner_maps.chain(disables_all(&bot.rooms).then(|| (bot.rooms_path(), WILDCARD)));
    let findings = maps.filter_map(|(path, key)| {
        let probe = mention_under(bot, key, WILDCARD);
        let message = format!(
            "{path} holds only disabled entries, and a room that it does not list is dropped too, \
             so every room is silent"
        );
        let fix = format!("add \"*\": {{}} to {path}");
        let finding = finding::warning("only-disabled-rooms", path, message, fix);
        (probe.decide(rules).reason() == Some(Reason::RoomNotListed)).then(|| probe.shows(finding))
    });
    findings.collect()
}

/// An account's own map of rooms replaces its platform's whole.
fn hidden_base(rules: &Rules, bot: &BotAccount) -> Option<Finding> {
    let (platform, path) = (bot.platform, bot.rooms_path());
    let base_path = format!("channels.{}.{}", bot.section(), platform.outer_map());
    let base = rules.config().channels.platform_rooms(platform.name).filter(|_| path != base_path)?;
    // For each hidden entry: its outer key, a room in it, and its own key.
    let mut hidden = Vec::new();
    for (key, entry) in base {
        match bot.rooms.get(key) {
            None => hidden.push((key, first_room_in(bot, entry), key.as_str())),
            Some(own) => {
                let missing = rooms_in(bot, entry).filter(|(id, _)| *id != WILDCARD && !own.children.contains_key(*id));
                hidden.extend(missing.map(|(id, _)| (key, id, id)));
            }
        }
    }
    let (key, room, _) = hidden.first()?;
    let names = hidden.iter().map(|(_, _, name)| *name).take(5).collect::<Vec<_>>().join(", ");
    let message =
        format!("{path} replaces all of {base_path}, so these entries don't apply to bot {}: {names}", bot.id);
    let fix = format!("repeat them in {path}; or, if this is meant, move {base_path} into the accounts that use it");
    Some(mention_under(bot, key, room).shows(finding::warning("hidden-base-entries", path, message, fix)))
}
