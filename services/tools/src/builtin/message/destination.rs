//! Where a `message` call posts, and whether that is the conversation that its turn is in.

use guildhall_config::{Config, Descriptor};
use guildhall_domain::{Audience, InvalidRecipient, PersonId, Recipient, RoomId, RoomPath, is_plain_id};
use guildhall_proto::common::{Address, Turn};

use super::{Action, Args};
use crate::tool::ToolError;

#[derive(Debug)]
pub struct Destination {
    pub address: Address,
    /// `<channel>:<room>` or `<channel>:user:<id>`, as rules name it.
    pub recipient: String,
    pub is_here: bool,
}

pub fn find(config: &Config, turn: &Turn, turn_audience: &Audience, args: &Args) -> Result<Destination, ToolError> {
    let here = turn.reply_address.clone().unwrap_or_default();
    let mut address = match given(&args.target) {
        Some(target) => named(config, turn, turn_audience, given(&args.channel), target)?,
        None if turn.reply_address.is_some() && given(&args.channel).is_none_or(|named| named == here.channel) => {
            here.clone()
        }
        None => {
            return Err(ToolError::refused(
                "this conversation has no room on that platform; give target, or just reply",
            ));
        }
    };
    let platform = config.channels.platform(&address.channel);
    if let Some(thread) = given(&args.thread_id) {
        (address.thread_id, address.new_thread_name) = (id(platform, thread)?, String::new());
        address.reply_to_id.clear();
    }
    if let Some(message) = given(&args.message_id) {
        // Where an id may hold colons, only the platform's name can stand before it.
        let own_part = match platform.filter(|it| it.is_bridged()) {
            Some(platform) => platform.listed_id(message),
            None => message.rsplit(':').next().unwrap_or(message),
        };
        address.reply_to_id = id(platform, own_part)?;
    }
    match args.action {
        Some(Action::ThreadCreate) => {
            // A message inside a thread can't have one of its own.
            if !std::mem::take(&mut address.thread_id).is_empty() && args.message_id.is_none() {
                address.reply_to_id.clear();
            }
            address.new_thread_name = given(&args.thread_name).unwrap_or_default().to_owned();
        }
        Some(Action::React) if address.reply_to_id.is_empty() => {
            return Err(ToolError::refused("react needs messageId"));
        }
        _ => {}
    }
    let (recipient, audience) = match (&address.channel, address.conversation_id.as_str(), &address.user_id) {
        (channel, "", user) => (format!("{channel}:user:{user}"), Audience::Person(PersonId::new(channel, user))),
        (channel, room, _) => (RoomId::new(channel, room).into(), Audience::Room(RoomId::new(channel, room))),
    };
    let is_same = (&address.channel, &address.conversation_id) == (&here.channel, &here.conversation_id)
        && (!address.conversation_id.is_empty() || address.user_id == here.user_id);
    Ok(Destination { is_here: is_same || audience == *turn_audience, address, recipient })
}

fn given(argument: &Option<String>) -> Option<&str> {
    argument.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

fn named(
    config: &Config,
    turn: &Turn,
    audience: &Audience,
    channel: Option<&str>,
    target: &str,
) -> Result<Address, ToolError> {
    let here = turn.reply_address.clone().unwrap_or_default();
    let (channel, target) = match target.split_once(':') {
        Some((platform, rest)) if config.channels.platform(platform).is_some() => (platform, rest),
        _ => (channel.unwrap_or(if here.channel.is_empty() { &turn.channel } else { &here.channel }), target),
    };
    let (platform, is_same_platform) = (config.channels.platform(channel), channel == here.channel);
    let account_id = if is_same_platform { here.account_id.clone() } else { account(config, &turn.agent_id, channel)? };
    let address = Address { channel: channel.to_owned(), account_id, ..Address::default() };
    Ok(match recipient(platform, target)? {
        Recipient::Person(id) => {
            let is_speaker = is_same_platform && turn.sender.as_ref().is_some_and(|sender| sender.id == id);
            if is_speaker && !audience.is_room() { here } else { Address { user_id: id.to_owned(), ..address } }
        }
        Recipient::Room(RoomPath { room, thread: None })
            if is_same_platform && room == here.thread_id && platform.is_some_and(|it| it.threads_are_rooms) =>
        {
            here
        }
        Recipient::Room(RoomPath { room, thread }) => {
            Address { conversation_id: room.to_owned(), thread_id: thread.unwrap_or_default().to_owned(), ..address }
        }
    })
}

/// Also reads a mention that the model copied from a message, such as `<@42>` or `<#2001>`.
fn recipient<'a>(platform: Option<&Descriptor>, target: &'a str) -> Result<Recipient<'a>, ToolError> {
    let refused = |error| ToolError::refused(format!("{error}; {}", InvalidRecipient::FIX));
    // There `@` and `#` may be part of an id.
    if let Some(platform) = platform.filter(|it| it.is_bridged()) {
        let mentioned = target.strip_prefix("<@").and_then(|id| id.strip_suffix('>'));
        let person = mentioned.filter(|id| platform.is_safe_id(id)).map(Recipient::Person);
        return person.map_or_else(|| platform.recipient(target), Ok).map_err(refused);
    }
    let target = target.trim_start_matches('<').trim_end_matches('>');
    match target.strip_prefix('@') {
        Some(id) if is_plain_id(id) && platform.is_some_and(|it| (it.is_id)(id)) => Ok(Recipient::Person(id)),
        _ => Recipient::parse(target.strip_prefix('#').unwrap_or(target)).map_err(refused),
    }
}

fn id(platform: Option<&Descriptor>, text: &str) -> Result<String, ToolError> {
    if !platform.map_or(is_plain_id(text), |platform| platform.is_safe_id(text)) {
        let shown = guildhall_text::truncate(text, 80);
        return Err(ToolError::refused(format!("{shown:?} is not an id; use the id that the platform gave")));
    }
    Ok(text.to_owned())
}

fn account(config: &Config, agent: &str, channel: &str) -> Result<String, ToolError> {
    if config.channels.platform(channel).is_none() {
        return Err(ToolError::refused(format!("give channel: {}", config.channels.platform_names())));
    }
    match config.posting_account(agent, channel) {
        Some(account) if account.common.is_enabled() => Ok(account.id.to_string()),
        Some(account) => {
            Err(ToolError::refused(format!("your {channel} bot is disabled by {}", account.path_of("enabled"))))
        }
        None => Err(ToolError::refused(format!("you have no {channel} bot; bind one to {agent} in `bindings`"))),
    }
}

#[cfg(test)]
mod tests {
    use guildhall_config::{Document, Env};
    use serde_json::{Value, json};

    use super::*;

    fn place(args: Value) -> Result<(String, String, String, bool), ToolError> {
        let config = json!({"agents": {"list": [{"id": "ada"}]}, "channels": {"telegram": {"botToken": "${T}"}}});
        let config = Document::parse(&config.to_string(), &Env::default()).unwrap().config;
        let [channel, account_id, conversation_id, thread_id] = ["discord", "ada", "2001", "2900"].map(String::from);
        let reply_address = Some(Address { channel, account_id, conversation_id, thread_id, ..Address::default() });
        let turn =
            Turn { agent_id: "ada".into(), audience: "room:discord:2001".into(), reply_address, ..Turn::default() };
        let Destination { address, recipient, is_here } =
            find(&config, &turn, &turn.audience().unwrap(), &serde_json::from_value(args).unwrap())?;
        Ok((recipient, address.account_id, address.thread_id, is_here))
    }

    #[test]
    fn the_room_and_its_threads_are_here_and_nothing_else_is() {
        for (args, recipient, account, thread, is_here) in [
            (json!({}), "discord:2001", "ada", "2900", true),
            (json!({"threadId": "2901"}), "discord:2001", "ada", "2901", true),
            (json!({"target": "channel:2900"}), "discord:2001", "ada", "2900", true),
            (json!({"target": "<#2001>"}), "discord:2001", "ada", "", true),
            (json!({"target": "2002", "threadId": "2900"}), "discord:2002", "ada", "2900", false),
            (json!({"target": "user:42"}), "discord:user:42", "ada", "", false),
            (json!({"channel": "telegram", "target": "2001:topic:285"}), "telegram:2001", "default", "285", false),
        ] {
            assert_eq!(place(args.clone()), Ok((recipient.into(), account.into(), thread.into(), is_here)), "{args}");
        }
    }

    #[test]
    fn an_id_can_not_be_a_path_and_a_platform_needs_a_bot() {
        for args in [json!({"threadId": "../2002"}), json!({"target": "slack:C1"}), json!({"channel": "telegram"})] {
            assert!(matches!(place(args), Err(ToolError::Refused(_))));
        }
    }
}
