//! The table of who answers where.

use guildhall_config::{Binding, Config, DEFAULT_ACCOUNT, DmPolicy};
use guildhall_proto::common::{Event, Peer, PeerKind};
use guildhall_proto::router::RouteRow;
use indexmap::IndexSet;

use super::rooms::Room;
use super::steps::{Refused, Steps};
use super::{Bot, PLATFORMS, Rules, admission, seats};

const ANY: &str = "*";

/// A place that the config tells apart from the rest. `*` is any other.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Place {
    is_direct: bool,
    peer: String,
    guild: String,
    team: String,
    roles: Vec<String>,
}

/// A row for each account and each place that its rooms or bindings name.
pub fn routes(rules: &Rules) -> Vec<RouteRow> {
    let mut rows = Vec::new();
    for channel in PLATFORMS {
        for bot in Bot::all(rules.config(), channel) {
            rows.extend(places(rules.config(), channel, bot).into_iter().map(|place| row(rules, channel, bot, place)));
        }
    }
    rows
}

/// The Discord server that a channel is in, as far as an account's config shows.
pub fn likely_guild<'a>(config: &'a Config, account_id: &str, room_id: &str) -> Option<&'a str> {
    let account = config.channels.discord_accounts().iter().find(|account| account.id == account_id)?;
    let guilds = &account.settings.guilds;
    let listing = guilds.iter().find(|(_, guild)| guild.channels.contains_key(room_id));
    listing.or(guilds.first()).map(|(id, _)| id.as_str())
}

fn places(config: &Config, channel: &str, bot: Bot) -> IndexSet<Place> {
    let room = |guild: &str, peer: &str| Place { peer: peer.to_owned(), guild: guild.to_owned(), ..Place::default() };
    let mut places = IndexSet::from([Place { is_direct: true, ..room("", ANY) }]);
    match bot {
        Bot::Discord(account) => {
            for (id, guild) in &account.settings.guilds {
                places.extend(guild.channels.keys().map(String::as_str).chain([ANY]).map(|peer| room(id, peer)));
            }
        }
        Bot::Telegram(account) => {
            for (id, group) in &account.settings.groups {
                places.insert(room("", id));
                places.extend(group.topics.keys().map(|topic| room("", &format!("{id}:topic:{topic}"))));
            }
        }
        Bot::Slack(account) => places.extend(account.settings.channels.keys().map(|id| room("", id))),
    }
    for Binding { matches, .. } in &config.bindings {
        let account = matches.account_id.as_deref().unwrap_or(DEFAULT_ACCOUNT);
        let is_narrow = matches.peer.is_some() || matches.guild_id.is_some() || matches.team_id.is_some();
        if matches.channel != channel || (account != ANY && account != bot.id()) || !is_narrow {
            continue;
        }
        let peer = matches.peer.as_ref().map_or(ANY, |peer| &peer.id);
        let is_direct = matches.peer.as_ref().is_some_and(|peer| peer.kind == guildhall_config::PeerKind::Direct);
        let guild = match &matches.guild_id {
            Some(guild) => guild,
            None if channel == "discord" && !is_direct => likely_guild(config, bot.id(), peer).unwrap_or(ANY),
            None => "",
        };
        let team = matches.team_id.clone().unwrap_or_default();
        places.insert(Place { is_direct, team, roles: matches.roles.clone(), ..room(guild, peer) });
    }
    places.insert(room(if channel == "discord" { ANY } else { "" }, ANY));
    places
}

fn row(rules: &Rules, channel: &str, bot: Bot, place: Place) -> RouteRow {
    let mut row = RouteRow {
        channel: channel.to_owned(),
        account_id: bot.id().to_owned(),
        place: describe(channel, &place),
        answers: "nothing".to_owned(),
        ..RouteRow::default()
    };
    let kind = if place.is_direct { PeerKind::Direct } else { PeerKind::Channel };
    let event = Event {
        channel: channel.to_owned(),
        account_id: bot.id().to_owned(),
        peer: Some(Peer { kind: kind.into(), id: place.peer }),
        guild_id: place.guild,
        team_id: place.team,
        roles: place.roles,
        ..Event::default()
    };
    let mut steps = Steps::recording(rules.document());
    // A refusal leaves the row answering nothing, and is the last step.
    fill(&mut row, rules, &event, &mut steps).ok();
    RouteRow { step: steps.list.pop(), ..row }
}

fn fill(row: &mut RouteRow, rules: &Rules, event: &Event, steps: &mut Steps) -> Result<(), Refused> {
    let (config, facts) = (rules.config(), super::Facts::default());
    let bot = admission::receiver(config, event, steps)?;
    let room = if event.is_direct() { Room::private(bot) } else { Room::enter(bot, event, steps)? };
    row.senders = if event.is_direct() { private_senders(config, bot) } else { room_senders(config, &room) };
    if row.senders.is_empty() {
        return admission::hear(config, &room, event, &facts, steps);
    }
    let bound = rules.bound(bot, event).map(|bound| bound.agent_id);
    row.other_agent_ids = room.agents().iter().filter(|id| Some(id.as_str()) != bound).cloned().collect();
    if !row.other_agent_ids.is_empty() {
        row.answers = "mentions".to_owned();
    }
    row.agent_id = rules.bind(bot, event, steps)?.agent_id.to_owned();
    let is_first_listener = || {
        let listener = seats(rules, event, false).find(|seat| seat.agent_id.is_some() && !seat.room.requires_mention());
        listener.is_some_and(|seat| seat.room.bot.id() == bot.id())
    };
    let answers_all = event.is_direct() || (!room.requires_mention() && is_first_listener());
    row.answers = if answers_all { "all" } else { "mentions" }.to_owned();
    Ok(())
}

/// Empty when nobody is heard.
fn private_senders(config: &Config, bot: Bot) -> String {
    let listed = listed(bot.allow_from(config).0, &[]);
    match bot.common().dm_policy {
        DmPolicy::Disabled => String::new(),
        DmPolicy::Pairing if listed.is_empty() => "owners, paired".to_owned(),
        DmPolicy::Pairing if listed != "anyone" => format!("owners, paired, {listed}"),
        _ => listed,
    }
}

fn room_senders(config: &Config, room: &Room) -> String {
    admission::senders(config, room).map_or_else(|| "anyone".to_owned(), |only| listed(only.users, only.roles))
}

fn listed(users: &[String], roles: &[String]) -> String {
    if users.iter().any(|user| user == ANY) {
        return "anyone".to_owned();
    }
    let counts = [(users.len(), "user"), (roles.len(), "role")].into_iter().filter(|(count, _)| *count > 0);
    let counts = counts.map(|(count, what)| format!("{count} {what}{}", if count == 1 { "" } else { "s" }));
    counts.collect::<Vec<_>>().join(", ")
}

fn describe(channel: &str, place: &Place) -> String {
    let named = |what: &str, id: &str| if id == ANY { format!("any other {what}") } else { format!("{what} {id}") };
    let mut words = match (place.is_direct, place.peer.split_once(":topic:")) {
        (true, _) if place.peer == ANY => "private messages".to_owned(),
        (true, _) => format!("private messages from {}", place.peer),
        (_, Some((group, topic))) => format!("{} of {}", named("topic", topic), named("group", group)),
        _ if place.guild == ANY && place.peer == ANY => named("server", ANY),
        _ => named(if channel == "telegram" { "group" } else { "channel" }, &place.peer),
    };
    for (what, id) in [("server", &place.guild), ("workspace", &place.team)] {
        if !id.is_empty() && id != ANY {
            words.push_str(&format!(" of {what} {id}"));
        }
    }
    if !place.roles.is_empty() {
        words.push_str(&format!(", with role {}", place.roles.join(" or ")));
    }
    words
}
