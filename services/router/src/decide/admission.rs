//! Whether one account hears a message at all.

use guildhall_config::{AllowBots, Config, DmPolicy, GroupPolicy, nearest};
use guildhall_proto::common::Event;

use super::Facts;
use super::bots::Bot;
use super::event::PLATFORMS;
use super::rooms::Room;
use super::steps::{Refused, Steps};

/// The account that received this copy, if it is in service and the message is not one of our own.
pub(super) fn receiver<'a>(config: &'a Config, event: &Event, steps: &mut Steps) -> Result<Bot<'a>, Refused> {
    let Event { channel, account_id, own_account_id, .. } = event;
    if !own_account_id.is_empty() {
        let detail = || format!("our own bot {own_account_id:?} wrote it; agents hear each other through the router");
        return Err(steps.refuse("own-message", "own-message", || (String::new(), detail(), String::new())));
    }
    let Some(bot) = Bot::find(config, channel, account_id) else {
        return Err(steps.refuse("account", "unknown-account", || {
            let path = format!("channels.{channel}.accounts");
            let fix = match nearest(account_id, Bot::all(config, channel).map(Bot::id)) {
                Some(known) => format!("did you mean {known:?}? Otherwise add {account_id:?} to {path}"),
                None if PLATFORMS.contains(&channel.as_str()) => format!("add {account_id:?} to {path}"),
                None => "use the channel discord, telegram, slack or api".to_owned(),
            };
            (path, format!("there is no {channel} account {account_id:?}"), fix)
        }));
    };
    if !bot.common().is_enabled() {
        return Err(steps.refuse("account", "account-disabled", || {
            let path = bot.path_of("enabled");
            (
                path.clone(),
                format!("account {account_id:?} is switched off"),
                format!("remove {path}, or set it to true"),
            )
        }));
    }
    Ok(bot)
}

pub(super) fn admit<'a>(
    config: &'a Config,
    bot: Bot<'a>,
    event: &Event,
    facts: &Facts,
    steps: &mut Steps,
) -> Result<Room<'a>, Refused> {
    steps.pass("account", || (bot.path().to_owned(), format!("account {:?} is in service", bot.id())));
    let room = if event.is_direct() { Room::private(bot) } else { Room::enter(bot, event, steps)? };
    hear(config, &room, event, facts, steps)?;
    Ok(room)
}

/// The rules about who is speaking.
pub(super) fn hear(
    config: &Config,
    room: &Room,
    event: &Event,
    facts: &Facts,
    steps: &mut Steps,
) -> Result<(), Refused> {
    if event.is_from_bot() {
        check_bot(room, facts, steps)?;
    }
    if event.is_direct() {
        check_dm_policy(config, room.bot, event, facts, steps)
    } else {
        check_sender(config, room, event, steps)
    }
}

pub(super) fn allow_bots(room: &Room) -> AllowBots {
    room.get(|entry| entry.allow_bots).or(room.bot.common().allow_bots).unwrap_or(AllowBots::Flag(false))
}

pub(super) fn allow_bots_path(room: &Room) -> String {
    match room.get(|entry| entry.allow_bots) {
        Some(_) => room.path_of("allowBots", |entry| entry.allow_bots),
        None => room.bot.path_of("allowBots"),
    }
}

fn check_bot(room: &Room, facts: &Facts, steps: &mut Steps) -> Result<(), Refused> {
    if facts.vouched {
        steps.pass("bots", || ("guild".to_owned(), "a member of the guild registered this bot".to_owned()));
    } else if allow_bots(room) == AllowBots::Flag(false) {
        return Err(steps.refuse("bots", "bot", || {
            let path = allow_bots_path(room);
            (path.clone(), "other bots are not heard".to_owned(), format!("set {path} to \"mentions\", or to true"))
        }));
    } else {
        steps.pass("bots", || (allow_bots_path(room), "other bots are heard".to_owned()));
    }
    Ok(())
}

fn check_dm_policy(config: &Config, bot: Bot, event: &Event, facts: &Facts, steps: &mut Steps) -> Result<(), Refused> {
    let (allowed, list_path) = bot.allow_from(config);
    let (sender, policy_path) = (event.sender_id(), bot.path_of("dmPolicy"));
    let (path, detail) = match bot.common().dm_policy {
        DmPolicy::Disabled => {
            let fix = format!("set {policy_path} to \"pairing\"");
            return Err(
                steps.refuse("dm-policy", "dm-disabled", || (policy_path, "private messages are off".into(), fix))
            );
        }
        _ if lists(allowed, event, sender) => (list_path, "the sender is allowed"),
        _ if facts.vouched => ("guild".to_owned(), "the sender belongs to the guild"),
        DmPolicy::Pairing if config.is_owner(&event.person()) => ("owners".to_owned(), "the sender is an owner"),
        DmPolicy::Pairing if facts.paired => (policy_path, "the sender's pairing code was approved"),
        DmPolicy::Pairing => {
            let detail = format!("sender {sender:?} is not paired with this bot");
            let fix = format!("approve their code (`guildhall pairing list`), or add {sender:?} to {list_path}");
            return Err(steps.refuse("dm-policy", "pairing", || (policy_path, detail, fix)));
        }
        policy @ (DmPolicy::Allowlist | DmPolicy::Open) => {
            let entry = if policy == DmPolicy::Open { "*" } else { sender };
            let (detail, fix) = (format!("sender {sender:?} is not listed"), format!("add {entry:?} to {list_path}"));
            return Err(steps.refuse("dm-policy", "dm-not-allowed", || (list_path, detail, fix)));
        }
    };
    steps.pass("dm-policy", || (path, detail.to_owned()));
    Ok(())
}

/// Who is heard in a room that does not hear everyone.
pub(super) struct Senders<'a> {
    pub users: &'a [String],
    pub roles: &'a [String],
    users_path: String,
    path: String,
}

pub(super) fn senders<'a>(config: &'a Config, room: &Room<'a>) -> Option<Senders<'a>> {
    let (users, roles) = (room.get(|entry| entry.users), room.get(|entry| entry.roles));
    let only = |users, path: String| Some(Senders { users, roles: &[], users_path: path.clone(), path });
    match (room.bot, users) {
        (Bot::Telegram(_), Some(users)) => only(users, room.path_of("allowFrom", |entry| entry.users)),
        (Bot::Telegram(_), None) if room.policy() == GroupPolicy::Open => None,
        (Bot::Telegram(account), None) => match (&account.settings.group_allow_from, room.bot.allow_from(config)) {
            (None, (users, path)) if !users.is_empty() => only(users, path),
            (users, _) => only(users.as_deref().unwrap_or_default(), account.path_of("groupAllowFrom")),
        },
        (_, None) if roles.is_none() => None,
        _ => {
            let users_path = room.path_of("users", |entry| entry.users);
            let path = if users.is_some() { users_path.clone() } else { room.path_of("roles", |entry| entry.roles) };
            Some(Senders { users: users.unwrap_or_default(), roles: roles.unwrap_or_default(), users_path, path })
        }
    }
}

fn check_sender(config: &Config, room: &Room, event: &Event, steps: &mut Steps) -> Result<(), Refused> {
    let Some(Senders { users, roles, users_path, path }) = senders(config, room) else { return Ok(()) };
    let sender = event.sender_id();
    if lists(users, event, sender) {
        steps.pass("sender", || (path, "the sender is allowed".to_owned()));
    } else if let Some(role) = event.roles.iter().find(|role| lists(roles, event, role)) {
        steps.pass("sender", || (room.path_of("roles", |entry| entry.roles), format!("the sender holds role {role}")));
    } else {
        return Err(steps.refuse("sender", "sender-not-allowed", || {
            let detail = match (users, roles) {
                ([], []) => "no sender is listed, so nobody is heard here".to_owned(),
                (_, []) => format!("sender {sender:?} is not listed"),
                _ => format!("sender {sender:?} is not listed, and holds no listed role"),
            };
            (path, detail, format!("add {sender:?} to {users_path}, or \"*\" for everyone in the room"))
        }));
    }
    Ok(())
}

/// Whether a list holds an id, bare or as people paste it: `discord:42`, `tg:42`, `user:42`, `<@42>`.
fn lists(entries: &[String], event: &Event, id: &str) -> bool {
    let is_prefix = |prefix: &str| {
        [event.channel.as_str(), "user", "role"].iter().any(|known| prefix.eq_ignore_ascii_case(known))
            || (event.channel == "telegram" && prefix.eq_ignore_ascii_case("tg"))
    };
    entries.iter().map(|entry| entry.trim()).any(|entry| {
        let bare = match entry.split_once(':') {
            Some((prefix, rest)) if is_prefix(prefix) => rest,
            _ => entry.trim_start_matches(['<', '@', '!', '&']).trim_end_matches('>'),
        };
        bare == "*" || (!id.is_empty() && bare.eq_ignore_ascii_case(id))
    })
}
