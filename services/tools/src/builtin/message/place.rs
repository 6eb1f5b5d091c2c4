//! Where a `message` call posts, and whether that is the conversation that its turn is in.

use guildhall_config::Config;
use guildhall_proto::common::{Address, Turn};

use super::{Action, Args};
use crate::tool::ToolError;

const PLATFORMS: [&str; 3] = ["discord", "telegram", "slack"];

#[derive(Debug)]
pub struct Place {
    pub address: Address,
    /// `<channel>:<room>` or `<channel>:user:<id>`, as rules name it.
    pub recipient: String,
    pub is_here: bool,
}

pub fn find(config: &Config, turn: &Turn, args: &Args) -> Result<Place, ToolError> {
    let here = turn.reply_address.clone().unwrap_or_default();
    let mut address = match given(&args.target) {
        Some(target) => named(config, turn, given(&args.channel), target)?,
        None if turn.reply_address.is_some() && given(&args.channel).is_none_or(|named| named == here.channel) => {
            here.clone()
        }
        None => return Err(ToolError::refused("this conversation is in no room there; give target, or just reply")),
    };
    if let Some(thread) = given(&args.thread_id) {
        (address.thread_id, address.new_thread_name) = (id(thread)?, String::new());
        address.reply_to_id.clear();
    }
    if let Some(message) = given(&args.message_id) {
        address.reply_to_id = id(message.rsplit(':').next().unwrap_or(message))?;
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
        (channel, "", user) => (format!("{channel}:user:{user}"), format!("person:{channel}:{user}")),
        (channel, room, _) => (format!("{channel}:{room}"), format!("room:{channel}:{room}")),
    };
    let is_same = (&address.channel, &address.conversation_id) == (&here.channel, &here.conversation_id)
        && (!address.conversation_id.is_empty() || address.user_id == here.user_id);
    Ok(Place { is_here: is_same || audience == turn.audience, address, recipient })
}

fn given(argument: &Option<String>) -> Option<&str> {
    argument.as_deref().map(str::trim).filter(|text| !text.is_empty())
}

fn named(config: &Config, turn: &Turn, channel: Option<&str>, target: &str) -> Result<Address, ToolError> {
    let here = turn.reply_address.clone().unwrap_or_default();
    let (channel, target) = match target.split_once(':') {
        Some((platform, rest)) if PLATFORMS.contains(&platform) => (platform, rest),
        _ => (channel.unwrap_or(if here.channel.is_empty() { &turn.channel } else { &here.channel }), target),
    };
    let is_same_platform = channel == here.channel;
    let account_id = if is_same_platform { here.account_id.clone() } else { account(config, &turn.agent_id, channel)? };
    let mut address = Address { channel: channel.to_owned(), account_id, ..Address::default() };
    let target = target.trim_start_matches('<').trim_end_matches('>');
    if let Some(user) = target.strip_prefix("user:").or(target.strip_prefix('@').filter(|_| channel != "telegram")) {
        address.user_id = id(user)?;
        let is_private = !turn.audience.starts_with("room:");
        let is_speaker = is_same_platform && turn.sender.as_ref().is_some_and(|sender| sender.id == user);
        return Ok(if is_private && is_speaker { here } else { address });
    }
    let room = ["channel:", "group:", "#"].iter().find_map(|kind| target.strip_prefix(kind)).unwrap_or(target);
    match room.split_once(":topic:").or(room.split_once(":thread:")) {
        Some((room, thread)) => (address.conversation_id, address.thread_id) = (id(room)?, id(thread)?),
        // On Discord a thread is a channel, and is named as one.
        None if is_same_platform && channel == "discord" && room == here.thread_id => return Ok(here),
        None => address.conversation_id = id(room)?,
    }
    Ok(address)
}

/// An id goes into a platform's URLs, so it is held to what ids are made of.
fn id(text: &str) -> Result<String, ToolError> {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
    match text.len() {
        1..=64 if text.bytes().all(is_plain) && !text.starts_with('.') => Ok(text.to_owned()),
        _ => Err(ToolError::refused(format!("{:?} is not an id; use the platform's own", crate::text::head(text, 80)))),
    }
}

/// The agent's own bot on a platform, or one that is nobody's in particular.
fn account(config: &Config, agent: &str, channel: &str) -> Result<String, ToolError> {
    let channels = &config.channels;
    let accounts: Vec<(&String, bool)> = match channel {
        "discord" => channels.discord_accounts().iter().map(|it| (&it.id, it.settings.common.is_enabled())).collect(),
        "telegram" => channels.telegram_accounts().iter().map(|it| (&it.id, it.settings.common.is_enabled())).collect(),
        "slack" => channels.slack_accounts().iter().map(|it| (&it.id, it.settings.common.is_enabled())).collect(),
        _ => return Err(ToolError::refused("give channel: discord, telegram or slack")),
    };
    let enabled: Vec<&String> = accounts.into_iter().filter_map(|(id, is_enabled)| is_enabled.then_some(id)).collect();
    let bound = |account: &str| {
        let on_it = config.bindings.iter().filter(|it| it.matches.channel == channel);
        on_it
            .filter(|it| it.matches.account_id.as_deref() == Some(account))
            .map(|it| it.agent_id.as_str())
            .collect::<Vec<_>>()
    };
    let own = enabled.iter().find(|id| bound(id).contains(&agent));
    let shared = || enabled.iter().find(|id| enabled.len() == 1 || bound(id).is_empty());
    let found = own.or_else(shared).map(|id| (*id).clone());
    found.ok_or_else(|| ToolError::refused(format!("you have no {channel} bot; bind one to {agent} in `bindings`")))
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
        let Place { address, recipient, is_here } = find(&config, &turn, &serde_json::from_value(args).unwrap())?;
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
