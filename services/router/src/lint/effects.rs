//! What a change of config does: which messages go elsewhere, and who may do more or less.

use guildhall_config::{AllowBots, BotAccount, Config, DmPolicy, Document, GroupPolicy, Tier};
use guildhall_domain::Audience;
use guildhall_domain::tool::{BUILTIN_TOOLS, tool_matches};
use guildhall_proto::router::{ConfigDifference, PermissionMove, RouteMove};
use indexmap::{IndexMap, IndexSet};

use super::locations::{self, Location};
use super::probe::{Probe, Sender};
use super::safety::held_tools;
use super::tools::room_policies;
use crate::Rules;
use crate::decide::candidates;

const MAX_ROUTES: usize = 200;
/// Of the senders that a change adds to a list or takes off it, how many are tried.
const MAX_SENDERS: usize = 10;

/// The difference in effect; its `diff` is left empty.
pub fn effects(before: &Document, after: &Document) -> ConfigDifference {
    let (old, new) = (Rules::new(before), Rules::new(after));
    let mut difference =
        ConfigDifference { permissions: permission_moves(before, after), ..ConfigDifference::default() };
    for location in &locations::all(&[&before.config, &after.config]).list {
        let event = Probe::new(location, "").event();
        let (was, is) = (route_settings(&old, location, &event), route_settings(&new, location, &event));
        let accounts: IndexSet<&str> = was.keys().chain(is.keys()).copied().collect();
        let mut changed: Vec<&str> = accounts.iter().copied().filter(|id| was.get(id) != is.get(id)).collect();
        // The order of the accounts decides which listener answers.
        if changed.is_empty() && !location.is_direct && !was.keys().eq(is.keys()) {
            changed.extend(accounts.first());
        }
        for account_id in changed {
            if difference.routes.len() < MAX_ROUTES {
                difference.routes.extend(route_moves(&old, &new, location, account_id));
            } else {
                difference.more_routes += 1;
            }
        }
    }
    difference.more_routes += u32::from(difference.routes.len() > MAX_ROUTES);
    difference.routes.truncate(MAX_ROUTES);
    for route in &mut difference.routes {
        route.message = after.conceal(&before.conceal(&route.message));
    }
    difference
}

/// Every setting that decides how one account routes in one location. If these are unchanged, no message is tried.
#[derive(PartialEq)]
struct RouteSettings<'a> {
    agent_id: Option<&'a str>,
    other_agents: &'a [String],
    requires_mention: bool,
    policies: (Option<DmPolicy>, Option<GroupPolicy>),
    allow_bots: AllowBots,
    senders: [Option<&'a [String]>; 4],
}

fn route_settings<'a>(
    rules: &'a Rules,
    location: &Location,
    event: &'a guildhall_proto::common::Event,
) -> IndexMap<&'a str, RouteSettings<'a>> {
    let config = rules.config();
    if location.is_direct {
        let bots = config.channels.accounts_on(location.platform.name).filter(|bot| bot.is_enabled());
        let settings = |bot: &'a BotAccount| RouteSettings {
            agent_id: rules.bound(bot, event).map(|bound| bound.agent_id),
            other_agents: &[],
            requires_mention: false,
            policies: (Some(bot.common.dm_policy), None),
            allow_bots: bot.common.allow_bots.unwrap_or(AllowBots::Flag(false)),
            senders: [Some(&bot.common.allow_from), Some(&config.owners), None, None],
        };
        return bots.map(|bot| (bot.id.as_str(), settings(bot))).collect();
    }
    let by_account = candidates(rules, event, true).map(|candidate| {
        let (room, bot) = (&candidate.room, candidate.room.bot);
        let in_groups = bot.room_senders.as_deref();
        let anywhere = bot.platform.account_senders_key.map(|_| &bot.common.allow_from[..]);
        let settings = RouteSettings {
            agent_id: candidate.agent_id,
            other_agents: room.agents(),
            requires_mention: room.requires_mention(),
            policies: (None, Some(room.policy())),
            allow_bots: room.allow_bots(),
            senders: [room.users(), room.roles(), in_groups, anywhere],
        };
        (bot.id.as_str(), settings)
    });
    by_account.collect()
}

fn route_moves(old: &Rules, new: &Rules, location: &Location, account_id: &str) -> Vec<RouteMove> {
    let stranger = Probe::new(location, account_id);
    let (was, is) = (stranger.listed_senders(old), stranger.listed_senders(new));
    let (moved, stayed): (IndexSet<&Sender>, IndexSet<&Sender>) =
        was.iter().chain(&is).partition(|it| was.contains(it) != is.contains(it));
    let mut senders = vec![(String::new(), stranger.clone())];
    // In one person's DMs, nobody else writes.
    for sender in stayed
        .into_iter()
        .take(1)
        .chain(moved.into_iter().take(MAX_SENDERS))
        .filter(|_| !location.is_direct || !location.is_listed())
    {
        let words = match sender {
            Sender::User(id) => format!(" from {id}"),
            Sender::Role(id) => format!(" from role {id}"),
        };
        senders.push((words, stranger.clone().by(sender)));
    }
    let mut probes = Vec::new();
    for (from, probe) in senders {
        probes.push((format!("a message{from}"), probe.clone()));
        probes.extend((!location.is_direct).then(|| (format!("a mention{from}"), probe.mentioning())));
    }
    probes.push(("a mention from a bot".to_owned(), stranger.mentioning().by_bot()));
    let moves = probes.into_iter().filter_map(|(what, probe)| {
        let (before, after) = (probe.decide(old), probe.decide(new));
        let is_moved = before.in_words() != after.in_words() && (before.is_heard() || after.is_heard());
        let message = format!("{location}, bot {account_id}: {what}");
        is_moved.then(|| RouteMove { message, before: before.in_words(), after: after.in_words() })
    });
    moves.collect()
}

fn permission_moves(before: &Document, after: &Document) -> Vec<PermissionMove> {
    let (was, is) = (permissions(&before.config), permissions(&after.config));
    // A room with no policy of its own takes nothing away.
    let unrestricted: IndexSet<String> = BUILTIN_TOOLS.iter().map(|(tool, _)| (*tool).to_owned()).collect();
    let nothing = IndexSet::new();
    let subjects: IndexSet<&String> = was.keys().chain(is.keys()).collect();
    let moves = subjects.into_iter().filter_map(|subject| {
        let unset = if subject.starts_with("channels.") { &unrestricted } else { &nothing };
        let (was, is) = (was.get(subject).unwrap_or(unset), is.get(subject).unwrap_or(unset));
        let gained = is.difference(was).map(|it| after.conceal(it)).collect();
        let lost = was.difference(is).map(|it| before.conceal(it)).collect();
        (was != is).then(|| PermissionMove { subject: subject.clone(), gained, lost })
    });
    moves.collect()
}

/// What each agent, each room and the owners may do, in words.
fn permissions(config: &Config) -> IndexMap<String, IndexSet<String>> {
    let mut all = IndexMap::from([("owners".to_owned(), config.owners.iter().cloned().collect())]);
    let people = config.owners.iter().chain(config.session.identity_links.values().flatten());
    let at_root = people.filter(|person| config.audience_of(person) == Audience::Owner);
    all.insert("readers of the first owner's notes".to_owned(), at_root.cloned().collect());
    for agent in &config.agents.list {
        let held = held_tools(config, agent);
        let tiered = held.iter().map(|tool| match guildhall_policy::tier_of(config, agent, tool).0 {
            Tier::Green => tool.clone(),
            Tier::Yellow => format!("{tool} (yellow)"),
            Tier::Red => format!("{tool} (red)"),
        });
        let mut may: IndexSet<String> = tiered.collect();
        let edges = config.tools.agent_to_agent.edges.iter().filter(|edge| edge.from == agent.id);
        may.extend(
            edges.map(|edge| format!("hand-offs to {}{}", edge.to, if edge.forms.is_some() { " by form" } else { "" })),
        );
        may.extend(config.spawnable(agent).iter().map(|id| format!("spawning {id}")));
        let folders = config.shared_folders(agent).into_iter().map(|(_, folder)| folder);
        may.extend(folders.map(|it| format!("{} {}", if it.writable { "writing" } else { "reading" }, it.path)));
        let has_network = agent.tools.exec.network.or(config.tools.exec.network) == Some(true);
        may.extend((has_network && held.iter().any(|tool| tool == "exec")).then(|| "the network in exec".to_owned()));
        let budget = config.budget(agent);
        may.extend([format!("${} a turn", budget.usd_per_turn), format!("${} a day", budget.usd_per_day)]);
        all.insert(format!("agent {}", agent.id), may);
    }
    for (path, tools) in room_policies(config) {
        let covers = |entries: &[String], tool: &str| entries.iter().any(|entry| tool_matches(entry, tool));
        let passes =
            |tool: &&&str| tools.allow.as_ref().is_none_or(|allow| covers(allow, tool)) && !covers(&tools.deny, tool);
        all.insert(
            path,
            BUILTIN_TOOLS.iter().map(|(tool, _)| tool).filter(passes).map(|tool| (*tool).to_owned()).collect(),
        );
    }
    all
}
