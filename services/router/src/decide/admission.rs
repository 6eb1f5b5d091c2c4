//! Whether one account hears a message at all.

use guildhall_config::{AllowBots, BotAccount, Config, Descriptor, DmPolicy, GroupPolicy, WILDCARD, nearest};
use guildhall_domain::Reason;
use guildhall_proto::common::Event;

use super::Facts;
use super::rooms::Room;
use super::steps::{Refused, Steps};

/// The account that received this copy, if it is in service and the message is not one of our own.
pub(super) fn receiver<'a>(config: &'a Config, event: &Event, steps: &mut Steps) -> Result<&'a BotAccount, Refused> {
    let Event { channel, account_id, own_account_id, .. } = event;
    if !own_account_id.is_empty() {
        let detail = || format!("our own bot {own_account_id:?} wrote it; agents hear each other through the router");
        return Err(steps.refuse("own-message", Reason::OwnMessage, || (String::new(), detail(), String::new())));
    }
    let Some(bot) = config.channels.account(channel, account_id) else {
        return Err(steps.refuse("account", Reason::UnknownAccount, || {
            let path = format!("channels.{channel}.accounts");
            let fix = match nearest(account_id, config.channels.accounts_on(channel).map(|bot| bot.id.as_str())) {
                Some(known) => format!("did you mean {known:?}? Otherwise add {account_id:?} to {path}"),
                None if config.channels.platform(channel).is_some() => format!("add {account_id:?} to {path}"),
                None => format!("use the channel {}", config.channels.source_names()),
            };
            (path, format!("there is no {channel} account {account_id:?}"), fix)
        }));
    };
    if !bot.is_enabled() {
        return Err(steps.refuse("account", Reason::AccountDisabled, || {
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
    bot: &'a BotAccount,
    event: &Event,
    facts: &Facts,
    steps: &mut Steps,
) -> Result<Room<'a>, Refused> {
    steps.pass("account", || (bot.path.clone(), format!("account {:?} is in service", bot.id.as_str())));
    let room = if event.is_direct() { Room::private(bot) } else { Room::enter(bot, event, steps)? };
    hear(config, &room, event, facts, steps)?;
    Ok(room)
}

/// Whether the account that received an event listens in its room, whoever speaks.
pub(crate) fn hears_room(config: &Config, event: &Event) -> bool {
    let bot = config.channels.account(&event.channel, &event.account_id);
    bot.is_some_and(|bot| Room::enter(bot, event, &mut Steps::silent()).is_ok())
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
        check_sender(room, event, steps)
    }
}

fn check_bot(room: &Room, facts: &Facts, steps: &mut Steps) -> Result<(), Refused> {
    if let Some(application) = facts.recognized_by {
        steps.pass("bots", || (application.to_owned(), format!("this bot is registered with the {application}")));
    } else if room.allow_bots() == AllowBots::Flag(false) {
        return Err(steps.refuse("bots", Reason::Bot, || {
            let path = room.allow_bots_path();
            (path.clone(), "other bots are not heard".to_owned(), format!("set {path} to \"mentions\", or to true"))
        }));
    } else {
        steps.pass("bots", || (room.allow_bots_path(), "other bots are heard".to_owned()));
    }
    Ok(())
}

fn check_dm_policy(
    config: &Config,
    bot: &BotAccount,
    event: &Event,
    facts: &Facts,
    steps: &mut Steps,
) -> Result<(), Refused> {
    let (allowed, list_path) = (&bot.common.allow_from, bot.path_of("allowFrom"));
    let (sender, policy_path) = (event.sender_id(), bot.path_of("dmPolicy"));
    let (path, detail) = match bot.common.dm_policy {
        DmPolicy::Disabled => {
            let fix = format!("set {policy_path} to \"pairing\"");
            return Err(
                steps.refuse("dm-policy", Reason::DmDisabled, || (policy_path, "private messages are off".into(), fix))
            );
        }
        _ if lists(allowed, bot.platform, sender) => (list_path, "the sender is allowed"),
        _ if facts.recognized_by.is_some() => {
            let application = facts.recognized_by.unwrap_or_default();
            steps.pass("dm-policy", || (application.to_owned(), format!("the sender belongs to the {application}")));
            return Ok(());
        }
        DmPolicy::Pairing if config.is_owner(&event.person()) => ("owners".to_owned(), "the sender is an owner"),
        DmPolicy::Pairing if facts.paired => (policy_path, "the sender's pairing code was approved"),
        DmPolicy::Pairing => {
            let detail = format!("sender {sender:?} is not paired with this bot");
            let fix = format!("approve their code (`guildhall pairing list`), or add {sender:?} to {list_path}");
            return Err(steps.refuse("dm-policy", Reason::Pairing, || (policy_path, detail, fix)));
        }
        policy @ (DmPolicy::Allowlist | DmPolicy::Open) => {
            let entry = if policy == DmPolicy::Open { WILDCARD } else { sender };
            let (detail, fix) = (format!("sender {sender:?} is not listed"), format!("add {entry:?} to {list_path}"));
            return Err(steps.refuse("dm-policy", Reason::DmNotAllowed, || (list_path, detail, fix)));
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

pub(super) fn allowed_senders<'a>(room: &Room<'a>) -> Option<Senders<'a>> {
    let (bot, users, roles) = (room.bot, room.users(), room.roles());
    if users.is_some() || roles.is_some() {
        let path = if users.is_some() { room.users_path() } else { room.roles_path() };
        let (users, roles) = (users.unwrap_or_default(), roles.unwrap_or_default());
        return Some(Senders { users, roles, users_path: room.users_path(), path });
    }
    let key = bot.platform.account_senders_key.filter(|_| room.policy() != GroupPolicy::Open)?;
    let (users, path) = match &bot.room_senders {
        None if !bot.common.allow_from.is_empty() => (&bot.common.allow_from[..], bot.path_of("allowFrom")),
        users => (users.as_deref().unwrap_or_default(), bot.path_of(key)),
    };
    Some(Senders { users, roles: &[], users_path: path.clone(), path })
}

fn check_sender(room: &Room, event: &Event, steps: &mut Steps) -> Result<(), Refused> {
    let Some(Senders { users, roles, users_path, path }) = allowed_senders(room) else { return Ok(()) };
    let sender = event.sender_id();
    if lists(users, room.bot.platform, sender) {
        steps.pass("sender", || (path, "the sender is allowed".to_owned()));
    } else if let Some(role) = event.roles.iter().find(|role| lists(roles, room.bot.platform, role)) {
        steps.pass("sender", || (room.roles_path(), format!("the sender holds role {role}")));
    } else {
        return Err(steps.refuse("sender", Reason::SenderNotAllowed, || {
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

fn lists(entries: &[String], platform: &Descriptor, id: &str) -> bool {
    let mut listed = entries.iter().map(|entry| platform.listed_id(entry));
    listed.any(|listed| listed == WILDCARD || (!id.is_empty() && platform.is_same_id(listed, id)))
}
