//! Bindings that never take a message.

use guildhall_config::{Binding, BindingMatch, Config, DEFAULT_ACCOUNT, PeerKind, nearest};

use super::Finding;
use super::places::{ANY, Place, Places, is_platform_id};
use super::probe::Probe;
use crate::Rules;
use crate::decide::{Bot, PLATFORMS};

pub(super) fn check(rules: &Rules, places: &Places) -> Vec<Finding> {
    let findings = rules.config().bindings.iter().enumerate().filter_map(|(index, binding)| {
        let Binding { matches: wanted, agent_id } = binding;
        if let Some((key, cause, fix)) = unmatchable(rules.config(), wanted) {
            let message = format!("bindings[{index}], for {agent_id}, can never match: {cause}");
            return Some(Finding::warning(
                "unmatchable-binding",
                format!("bindings[{index}].match.{key}"),
                message,
                fix,
            ));
        }
        shadowed(rules, places, index).or_else(|| dropped(rules, places, index))
    });
    findings.collect()
}

fn accounts<'a>(config: &'a Config, wanted: &'a BindingMatch) -> impl Iterator<Item = Bot<'a>> {
    let id = wanted.account_id.as_deref().unwrap_or(DEFAULT_ACCOUNT);
    Bot::all(config, &wanted.channel).filter(move |bot| id == ANY || bot.id() == id)
}

/// The key at fault, the cause and the fix.
fn unmatchable(config: &Config, wanted: &BindingMatch) -> Option<(&'static str, String, String)> {
    let channel = wanted.channel.as_str();
    let ids: Vec<&str> = Bot::all(config, channel).map(Bot::id).collect();
    let is_direct = wanted.peer.as_ref().is_some_and(|peer| peer.kind == PeerKind::Direct);
    let in_server = [("guildId", wanted.guild_id.is_some()), ("roles", !wanted.roles.is_empty())];
    let server_key = in_server.into_iter().find(|(_, is_set)| *is_set).map(|(key, _)| key);
    let peer_id = wanted.peer.as_ref().map(|peer| &peer.id).filter(|id| *id != ANY);
    let named = [("peer.id", peer_id), ("guildId", wanted.guild_id.as_ref())];
    Some(if !PLATFORMS.contains(&channel) {
        let fix = nearest(channel, PLATFORMS)
            .map_or("write discord, telegram or slack".to_owned(), |it| format!("did you mean {it:?}?"));
        ("channel", format!("bindings don't apply to a channel {channel:?}"), fix)
    } else if ids.is_empty() {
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
    } else if let Some(key) = server_key.filter(|_| channel != "discord" || is_direct) {
        (key, format!("only a message in a Discord server has {key}"), format!("remove {key}"))
    } else if wanted.team_id.is_some() && channel != "slack" {
        ("teamId", "only a Slack message has a teamId".to_owned(), "remove teamId".to_owned())
    } else {
        let (key, id) =
            named.into_iter().find_map(|(key, id)| Some((key, id.filter(|id| !is_platform_id(channel, id))?)))?;
        (key, format!("{id:?} is not a {channel} id"), "write the id, with no name or prefix".to_owned())
    })
}

fn shadowed(rules: &Rules, places: &Places, index: usize) -> Option<Finding> {
    let bindings = &rules.config().bindings;
    let Binding { agent_id, matches: wanted } = &bindings[index];
    let mut first_loss = None;
    for place in places.of_binding(wanted) {
        for bot in accounts(rules.config(), wanted) {
            let probe = Probe::new(&place, bot.id()).mentioning();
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
        "remove it, or narrow one of the two; between equals the earlier wins, and that is now bindings[{winner}]"
    );
    Some(probe.shows(Finding::warning("shadowed-binding", format!("bindings[{index}]"), message, fix)))
}

/// A binding admits nobody by itself, so its room may still be shut.
fn dropped(rules: &Rules, places: &Places, index: usize) -> Option<Finding> {
    let Binding { agent_id, matches: wanted } = &rules.config().bindings[index];
    let own = places.of_binding(wanted);
    if own.len() > wanted.roles.len().max(1) && !places.guesses_every_guild() {
        return None;
    }
    let covered = places
        .list
        .iter()
        .filter(|place| covers(wanted, place))
        .map(|place| place.meeting(wanted, wanted.roles.first()));
    let mut nearest_miss = None;
    // Only a binding for one room or person can skip the other places.
    let is_for_one = wanted.peer.as_ref().is_some_and(|peer| peer.id != ANY);
    let private = own.first().map(|place| Place::direct(place.channel, ANY)).filter(|place| covers(wanted, place));
    for place in private.into_iter().chain(own).chain(covered.take(if is_for_one { 0 } else { usize::MAX })) {
        for bot in accounts(rules.config(), wanted) {
            let (probe, verdict) = *Probe::new(&place, bot.id()).mentioning().heard(rules).err()?;
            // The refusal that came latest is the one closest to what the author meant.
            let progress = (!place.is_direct, verdict.0.steps.len());
            if nearest_miss.as_ref().is_none_or(|(most, _, _, _)| progress > *most) {
                nearest_miss = Some((progress, place.clone(), probe, verdict));
            }
        }
    }
    let (_, place, probe, verdict) = nearest_miss?;
    let step = verdict.last_step();
    let message = format!(
        "bindings[{index}] gives {place} to {agent_id}, but every message there is dropped: {} ({})",
        step.detail, step.config_path
    );
    Some(probe.shows(Finding::warning("binding-always-dropped", format!("bindings[{index}]"), message, verdict.0.fix)))
}

/// For a binding that names no one room or person.
fn covers(wanted: &BindingMatch, place: &Place) -> bool {
    place.channel == wanted.channel
        && wanted.peer.as_ref().is_none_or(|peer| peer.id == ANY && (peer.kind == PeerKind::Direct) == place.is_direct)
        && wanted.guild_id.as_ref().is_none_or(|guild| *guild == place.guild)
        && (wanted.roles.is_empty() || !place.is_direct)
}
