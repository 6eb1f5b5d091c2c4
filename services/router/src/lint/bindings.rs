//! Bindings that never take a message.

use guildhall_config::{
    Binding, BindingMatch, BotAccount, Config, DEFAULT_ACCOUNT, Descriptor, PeerKind, WILDCARD, nearest,
};

use super::finding::{self, Finding};
use super::locations::{Location, Locations, is_platform_id};
use super::probe::Probe;
use crate::Rules;

pub(super) fn check(rules: &Rules, locations: &Locations) -> Vec<Finding> {
    let findings = rules.config().bindings.iter().enumerate().filter_map(|(index, binding)| {
        let Binding { matches: wanted, agent_id } = binding;
        if let Some((key, cause, fix)) = unmatchable(rules.config(), wanted) {
            let message = format!("bindings[{index}], for {agent_id}, can never match: {cause}");
            return Some(finding::warning(
                "unmatchable-binding",
                format!("bindings[{index}].match.{key}"),
                message,
                fix,
            ));
        }
        shadowed(rules, locations, index).or_else(|| dropped(rules, locations, index))
    });
    findings.collect()
}

fn accounts<'a>(config: &'a Config, wanted: &'a BindingMatch) -> impl Iterator<Item = &'a BotAccount> {
    let id = wanted.account_id.as_deref().unwrap_or(DEFAULT_ACCOUNT);
    config.channels.accounts_on(&wanted.channel).filter(move |bot| id == WILDCARD || bot.id == id)
}

/// The key at fault, the cause and the fix.
fn unmatchable(config: &Config, wanted: &BindingMatch) -> Option<(&'static str, String, String)> {
    let channel = wanted.channel.as_str();
    let ids: Vec<&str> = config.channels.accounts_on(channel).map(|bot| bot.id.as_str()).collect();
    let is_direct = wanted.peer.as_ref().is_some_and(|peer| peer.kind == PeerKind::Direct);
    let in_server = [("guildId", wanted.guild_id.is_some()), ("roles", !wanted.roles.is_empty())];
    let server_key = in_server.into_iter().find(|(_, is_set)| *is_set).map(|(key, _)| key);
    let peer_id = wanted.peer.as_ref().map(|peer| &peer.id).filter(|id| *id != WILDCARD);
    let named = [("peer.id", peer_id), ("guildId", wanted.guild_id.as_ref())];
    let Some(platform) = config.channels.platform(channel) else {
        let fix = nearest(channel, config.channels.platforms().map(|platform| platform.name)).map_or_else(
            || format!("write {}", config.channels.platform_names()),
            |it| format!("did you mean {it:?}?"),
        );
        return Some(("channel", format!("bindings don't apply to a channel {channel:?}"), fix));
    };
    Some(if ids.is_empty() {
        ("channel", format!("no {channel} bot is configured"), format!("add channels.{channel}, or remove the binding"))
    } else if accounts(config, wanted).next().is_none() {
        let choices = format!("one of \"{}\", or \"*\" for any", ids.join("\", \""));
        match &wanted.account_id {
            None => (
                "accountId",
                "with no accountId it means the account \"default\", and there is none".into(),
                format!("set accountId to {choices}"),
            ),
            Some(id) => {
                let fix = nearest(id, &ids).map_or(format!("write {choices}"), |it| format!("did you mean {it:?}?"));
                ("accountId", format!("there is no {channel} account {id:?}"), fix)
            }
        }
    } else if let Some(key) = server_key.filter(|_| !platform.has_servers() || is_direct) {
        (
            key,
            format!("only a message in a {} server has {key}", Descriptor::titles(Descriptor::has_servers)),
            format!("remove {key}"),
        )
    } else if wanted.team_id.is_some() && !platform.has_workspaces {
        (
            "teamId",
            format!("only a {} message has a teamId", Descriptor::titles(|it| it.has_workspaces)),
            "remove teamId".to_owned(),
        )
    } else {
        let (key, id) =
            named.into_iter().find_map(|(key, id)| Some((key, id.filter(|id| !is_platform_id(platform, id))?)))?;
        (key, format!("{id:?} is not a {channel} id"), "write the id, with no name or prefix".to_owned())
    })
}

fn shadowed(rules: &Rules, locations: &Locations, index: usize) -> Option<Finding> {
    let bindings = &rules.config().bindings;
    let Binding { agent_id, matches: wanted } = &bindings[index];
    let mut first_loss = None;
    for location in locations.of_binding(wanted) {
        for bot in accounts(rules.config(), wanted) {
            let probe = Probe::new(&location, bot.id.as_str()).mentioning();
            let (winner, _) = rules.bound(bot, &probe.event())?.binding.filter(|(winner, _)| *winner != index)?;
            first_loss.get_or_insert((winner, probe));
        }
    }
    let (winner, probe) = first_loss?;
    // A catch-all still takes DMs where rooms are all bound elsewhere.
    let is_catch_all = wanted.peer.is_none() && wanted.guild_id.is_none() && wanted.roles.is_empty();
    if is_catch_all && bindings[winner].matches.peer.is_some() {
        return None;
    }
    let other = &bindings[winner].agent_id;
    let message = format!(
        "bindings[{index}], for {agent_id}, never applies: bindings[{winner}] sends its messages to {other} first"
    );
    let fix = format!(
        "remove it, or narrow one of the two; if two match equally well the earlier wins, and that is bindings[{winner}]"
    );
    Some(probe.shows(finding::warning("shadowed-binding", format!("bindings[{index}]"), message, fix)))
}

/// A binding admits nobody by itself, so its room may still be shut.
fn dropped(rules: &Rules, locations: &Locations, index: usize) -> Option<Finding> {
    let Binding { agent_id, matches: wanted } = &rules.config().bindings[index];
    let own = locations.of_binding(wanted);
    if own.len() > wanted.roles.len().max(1) && !locations.tries_every_server() {
        return None;
    }
    let covered = locations
        .list
        .iter()
        .filter(|location| covers(wanted, location))
        .map(|location| location.matching(wanted, wanted.roles.first()));
    let mut nearest_miss = None;
    // Only a binding for one room or person can skip the other locations.
    let is_for_one = wanted.peer.as_ref().is_some_and(|peer| peer.id != WILDCARD);
    let private = own
        .first()
        .map(|location| Location::direct(location.platform, WILDCARD))
        .filter(|location| covers(wanted, location));
    for location in private.into_iter().chain(own).chain(covered.take(if is_for_one { 0 } else { usize::MAX })) {
        for bot in accounts(rules.config(), wanted) {
            let (probe, result) = *Probe::new(&location, bot.id.as_str()).mentioning().heard(rules).err()?;
            // The refusal that came latest is the one closest to what the author meant.
            let progress = (!location.is_direct, result.0.steps.len());
            if nearest_miss.as_ref().is_none_or(|(most, _, _, _)| progress > *most) {
                nearest_miss = Some((progress, location.clone(), probe, result));
            }
        }
    }
    let (_, location, probe, result) = nearest_miss?;
    let step = result.last_step();
    let message = format!(
        "bindings[{index}] gives {location} to {agent_id}, but every message there is dropped: {} ({})",
        step.detail, step.config_path
    );
    Some(probe.shows(finding::warning("binding-always-dropped", format!("bindings[{index}]"), message, result.0.fix)))
}

/// For a binding that names no one room or person.
fn covers(wanted: &BindingMatch, location: &Location) -> bool {
    location.platform.name == wanted.channel
        && wanted
            .peer
            .as_ref()
            .is_none_or(|peer| peer.id == WILDCARD && (peer.kind == PeerKind::Direct) == location.is_direct)
        && wanted.guild_id.as_ref().is_none_or(|server| *server == location.server)
        && (wanted.roles.is_empty() || !location.is_direct)
}
