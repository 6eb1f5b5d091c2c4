//! Agents, people, rooms and bots, as a person calls them.

use guildhall_config::{BotAccount, DEFAULT_ACCOUNT, Descriptor};
use guildhall_domain::{Audience, PersonId};

use crate::reader::t;
use crate::visit::Visit;

pub fn agent(visit: &Visit, id: &str) -> String {
    visit.snapshot.document.conceal(visit.config().agent(id).map_or(id, |agent| agent.display_name()))
}

/// Each agent's id and name, as the options of a choice.
pub fn agents(visit: &Visit) -> Vec<(&str, String)> {
    visit.agent_ids().into_iter().map(|id| (id, agent(visit, id))).collect()
}

pub fn platform(name: &str) -> &str {
    Descriptor::rules_of(name).map_or("API", |platform| if platform.is_bridged() { name } else { platform.title })
}

pub fn bot(bot: &BotAccount) -> String {
    bot_on(bot.platform.name, &bot.id)
}

pub fn bot_on(platform_name: &str, account_id: &str) -> String {
    let title = platform(platform_name);
    if account_id.is_empty() || account_id == DEFAULT_ACCOUNT {
        title.to_owned()
    } else {
        format!("{title} · {account_id}")
    }
}

/// `id` is `<platform>:<id>`.
pub fn person(id: &str) -> String {
    match id.split_once(':') {
        _ if id == PersonId::OPERATOR => t!("operator"),
        Some((name, id)) => t!("person-on", platform = platform(name), id = id),
        None => id.to_owned(),
    }
}

/// `id` is `<platform>:<id>`, or `<platform>:direct` for a platform's private messages.
pub fn room(id: &str) -> String {
    match id.split_once(':') {
        Some((name, _)) if Descriptor::rules_of(name).is_none() => t!("console-or-api"),
        Some((name, "direct")) => t!("private-on", platform = platform(name)),
        Some((name, id)) => t!("room-on", platform = platform(name), id = id),
        None => id.to_owned(),
    }
}

/// Whom an audience stands for.
pub fn conversation(audience: &str) -> String {
    match audience.parse() {
        Ok(Audience::Owner) => t!("owner"),
        Ok(Audience::Person(id)) => person(&id),
        Ok(Audience::Room(id)) => room(&id),
        Err(_) => audience.to_owned(),
    }
}
