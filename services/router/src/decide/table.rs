//! The table of who answers where.

use guildhall_config::{Binding, BotAccount, Config, DEFAULT_ACCOUNT, Descriptor, DmPolicy, WILDCARD};
use guildhall_proto::common::{Event, Peer, PeerKind};
use guildhall_proto::router::RouteRow;
use indexmap::IndexSet;

use super::rooms::Room;
use super::steps::{Refused, Steps};
use super::{Rules, admission, candidates};

/// The messages that one row is about. An id of `*` stands for all that no other row names.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Scope {
    is_direct: bool,
    peer: String,
    server: String,
    workspace: String,
    roles: Vec<String>,
}

/// For each account, a row for each room and person that its entries or bindings name, and rows for the rest.
pub fn routes(rules: &Rules) -> Vec<RouteRow> {
    let rows = |bot| scopes(rules.config(), bot).into_iter().map(move |scope| row(rules, bot, scope));
    rules.config().channels.accounts().iter().flat_map(rows).collect()
}

fn scopes(config: &Config, bot: &BotAccount) -> IndexSet<Scope> {
    let platform = bot.platform;
    let room =
        |server: &str, peer: &str| Scope { peer: peer.to_owned(), server: server.to_owned(), ..Scope::default() };
    let mut scopes = IndexSet::from([Scope { is_direct: true, ..room("", WILDCARD) }]);
    for (id, entry) in &bot.rooms {
        let inner = entry.children.keys().map(String::as_str);
        if platform.has_servers() {
            scopes.extend(inner.chain([WILDCARD]).map(|peer| room(id, peer)));
        } else {
            scopes.insert(room("", id));
            scopes.extend(inner.map(|thread| room("", &platform.thread_peer_id(id, thread))));
        }
    }
    let any_server = if platform.has_servers() { WILDCARD } else { "" };
    for Binding { matches, .. } in &config.bindings {
        let account = matches.account_id.as_deref().unwrap_or(DEFAULT_ACCOUNT);
        let is_narrow = matches.peer.is_some() || matches.guild_id.is_some() || matches.team_id.is_some();
        if matches.channel != platform.name || (account != WILDCARD && bot.id != account) || !is_narrow {
            continue;
        }
        let peer = matches.peer.as_ref().map_or(WILDCARD, |peer| &peer.id);
        let is_direct = matches.peer.as_ref().is_some_and(|peer| peer.kind == guildhall_config::PeerKind::Direct);
        let server = match &matches.guild_id {
            Some(server) => server,
            None if is_direct => "",
            None => bot.likely_server(peer).unwrap_or(any_server),
        };
        let workspace = matches.team_id.clone().unwrap_or_default();
        scopes.insert(Scope { is_direct, workspace, roles: matches.roles.clone(), ..room(server, peer) });
    }
    scopes.insert(room(any_server, WILDCARD));
    scopes
}

fn row(rules: &Rules, bot: &BotAccount, scope: Scope) -> RouteRow {
    let mut row = RouteRow {
        channel: bot.platform.name.to_owned(),
        account_id: bot.id.to_string(),
        place: describe(bot.platform, &scope),
        answers: "nothing".to_owned(),
        ..RouteRow::default()
    };
    let kind = if scope.is_direct { PeerKind::Direct } else { PeerKind::Channel };
    let event = Event {
        channel: row.channel.clone(),
        account_id: row.account_id.clone(),
        peer: Some(Peer { kind: kind.into(), id: scope.peer }),
        guild_id: scope.server,
        team_id: scope.workspace,
        roles: scope.roles,
        ..Event::default()
    };
    let mut steps = Steps::recording(rules.document());
    // After a refusal the row answers nothing, and the last step says why.
    fill(&mut row, rules, &event, &mut steps).ok();
    RouteRow { step: steps.list.pop(), ..row }
}

fn fill(row: &mut RouteRow, rules: &Rules, event: &Event, steps: &mut Steps) -> Result<(), Refused> {
    let (config, facts) = (rules.config(), super::Facts::default());
    let bot = admission::receiver(config, event, steps)?;
    let room = if event.is_direct() { Room::private(bot) } else { Room::enter(bot, event, steps)? };
    row.senders = if event.is_direct() { private_senders(bot) } else { room_senders(&room) };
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
        let listener = candidates(rules, event, false)
            .find(|candidate| candidate.agent_id.is_some() && !candidate.room.requires_mention());
        listener.is_some_and(|candidate| candidate.room.bot.id == bot.id.as_str())
    };
    let answers_all = event.is_direct() || (!room.requires_mention() && is_first_listener());
    row.answers = if answers_all { "all" } else { "mentions" }.to_owned();
    Ok(())
}

/// Empty when nobody is heard.
fn private_senders(bot: &BotAccount) -> String {
    let listed = listed(&bot.common.allow_from, &[]);
    match bot.common.dm_policy {
        DmPolicy::Disabled => String::new(),
        DmPolicy::Pairing if listed.is_empty() => "owners, paired".to_owned(),
        DmPolicy::Pairing if listed != "anyone" => format!("owners, paired, {listed}"),
        _ => listed,
    }
}

fn room_senders(room: &Room) -> String {
    admission::allowed_senders(room).map_or_else(|| "anyone".to_owned(), |only| listed(only.users, only.roles))
}

fn listed(users: &[String], roles: &[String]) -> String {
    if users.iter().any(|user| user == WILDCARD) {
        return "anyone".to_owned();
    }
    let counts = [(users.len(), "user"), (roles.len(), "role")].into_iter().filter(|(count, _)| *count > 0);
    let counts = counts.map(|(count, what)| format!("{count} {what}{}", if count == 1 { "" } else { "s" }));
    counts.collect::<Vec<_>>().join(", ")
}

fn describe(platform: &Descriptor, scope: &Scope) -> String {
    let named =
        |what: &str, id: &str| if id == WILDCARD { format!("any other {what}") } else { format!("{what} {id}") };
    let mut words = match (scope.is_direct, platform.listable_thread(&scope.peer)) {
        (true, _) if scope.peer == WILDCARD => "private messages".to_owned(),
        (true, _) => format!("private messages from {}", scope.peer),
        (_, Some((room, thread))) => {
            format!("{} of {}", named(platform.thread_word, thread), named(platform.room_word(), room))
        }
        _ if scope.server == WILDCARD && scope.peer == WILDCARD => named("server", WILDCARD),
        _ => named(platform.room_word(), &scope.peer),
    };
    for (what, id) in [("server", &scope.server), ("workspace", &scope.workspace)] {
        if !id.is_empty() && id != WILDCARD {
            words.push_str(&format!(" of {what} {id}"));
        }
    }
    if !scope.roles.is_empty() {
        words.push_str(&format!(", with role {}", scope.roles.join(" or ")));
    }
    words
}
