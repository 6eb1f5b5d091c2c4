//! Patches that add and remove parts of a team. Each is a pure function, and is applied like any other patch.
//!
//! A `Config` has its variables filled in, so a patch names list entries by position and never writes a list again.

use guildhall_config::{BotAccount, Config, GroupPolicy, RoomEntry, WILDCARD};
use guildhall_text::{Language, say};
use serde_json::{Map, Value, json};

/// The tool with which one agent hands work to another outside a room.
const SEND_TOOL: &str = "sessions_send";

/// An agent to add. What is left out is empty.
#[derive(Debug, Clone, Default)]
pub struct NewAgent {
    pub id: String,
    pub name: String,
    pub model: String,
    /// Beside reading files and using its memory.
    pub tools: Vec<String>,
    /// An agent that may hand it work. It joins that agent's team in each room.
    pub from: String,
}

/// A room, and the bot that is to hear it.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct NewRoom {
    pub platform: String,
    pub account: String,
    /// Empty on a platform that has no servers.
    pub server: String,
    pub room: String,
}

pub fn add_agent(config: &Config, new: &NewAgent, language: Language) -> Result<Value, String> {
    let id = new.id.as_str();
    if config.agent(id).is_some() {
        return Err(say!(language, "agent-exists", id = id));
    }
    let mut agent = json!({ "id": id, "groupChat": { "mentionPatterns": [format!("@{id}\\b")] } });
    if !new.name.is_empty() {
        agent["identity"] = json!({ "name": new.name });
    }
    if !new.model.is_empty() {
        agent["model"] = new.model.as_str().into();
    }
    if !new.tools.is_empty() {
        agent["tools"] = json!({ "alsoAllow": new.tools });
    }
    let mut patches = vec![at("agents.list", json!({ "+": agent }))];
    // A lone agent is the default without saying so, and must stay it.
    if matches!(config.agents.list.as_slice(), [only] if !only.default) {
        patches.push(at("agents.list.0", json!({ "default": true })));
    }
    if !new.from.is_empty() {
        let position = position_of(config, &new.from, language)?;
        let tools = &config.agents.list[position].tools;
        let list = if tools.allow.is_some() { "allow" } else { "alsoAllow" };
        patches.push(at(&format!("agents.list.{position}.tools.{list}"), json!({ "+": SEND_TOOL })));
        patches.push(at("tools.agentToAgent.edges", json!({ "+": { "from": new.from, "to": id } })));
        let team = teammates(config, &new.from);
        let is_teams = |agents: &Vec<String>| agents.iter().any(|it| *it == new.from || team.contains(&it.as_str()));
        let rooms = config.channels.room_entries().filter(|room| room.agents.as_ref().is_some_and(is_teams));
        patches.extend(rooms.map(|room| at(&room.path, json!({ "agents": { "+": id } }))));
    }
    Ok(merged(patches))
}

/// It also removes the agent's bindings, edges and places in rooms. Its workspace and conversations stay.
pub fn remove_agent(config: &Config, id: &str, language: Language) -> Result<Value, String> {
    let mut patches = vec![at("agents.list", without([position_of(config, id, language)?]))];
    let bindings = positions(&config.bindings, |binding| binding.agent_id == id);
    let edges = positions(&config.tools.agent_to_agent.edges, |edge| edge.from == id || edge.to == id);
    let lists = [("bindings", bindings), ("tools.agentToAgent.edges", edges)];
    patches
        .extend(lists.into_iter().filter(|(_, found)| !found.is_empty()).map(|(path, found)| at(path, without(found))));
    patches.extend(out_of_rooms(config.channels.room_entries(), id));
    Ok(merged(patches))
}

/// Takes an agent off the `agents` of these rooms.
pub(crate) fn out_of_rooms<'a>(rooms: impl Iterator<Item = &'a RoomEntry>, id: &str) -> Vec<Value> {
    let patch = |room: &RoomEntry| {
        let found = positions(room.agents.as_deref()?, |agent| agent == id);
        let within = |inner: Value, key: &String| json!({ key: inner });
        (!found.is_empty()).then(|| room.keys.iter().rfold(json!({ "agents": without(found) }), within))
    };
    rooms.filter_map(patch).collect()
}

/// Everyone in the room is heard. A team that shares a bot hears every message; a lone agent waits for a mention.
pub fn add_room(config: &Config, new: &NewRoom, language: Language) -> Result<Value, String> {
    let bot = config.channels.account(&new.platform, &new.account);
    let bot = bot.ok_or_else(|| say!(language, "bot-unknown", platform = new.platform, account = new.account))?;
    let platform = bot.platform;
    if !platform.has_rooms() {
        return Err(say!(language, "no-rooms", platform = platform.title));
    }
    if !(platform.is_id)(&new.room) {
        return Err(say!(language, "room-not-an-id", room = new.room));
    }
    if platform.has_servers() && !(platform.is_id)(&new.server) {
        return Err(say!(language, "server-needed", platform = platform.title));
    }
    if has_entry(bot, new) {
        return Ok(json!({}));
    }
    let team = lead_of(config, new).map(|lead| teammates(config, lead)).unwrap_or_default();
    let mut entry = match shares_a_bot(config, new) && !team.is_empty() {
        true => json!({ "requireMention": false, "agents": team }),
        false => json!({ "requireMention": true }),
    };
    if platform.account_senders_key.is_some() && bot.room_senders.is_none() && bot.common.allow_from.is_empty() {
        entry[platform.senders_key] = json!([WILDCARD]);
    }
    // Listing one room closes the others, so those that are heard now are kept open.
    let mut rooms = json!({ &new.room: entry });
    if platform.has_servers() {
        if bot.rooms.get(&new.server).is_some_and(|server| server.children.is_empty()) {
            rooms[WILDCARD] = json!({});
        }
        rooms = json!({ &new.server: { platform.inner_map(): rooms } });
    }
    if bot.rooms.is_empty() && bot.common.group_policy == GroupPolicy::Open && platform.listing_closes_the_rest {
        rooms[WILDCARD] = json!({});
    }
    Ok(at(&bot.rooms_path(), rooms))
}

/// Whether the room's own entry, or `"*"`, says who is heard there. A new entry would take the place of those rules.
pub(crate) fn has_entry(bot: &BotAccount, NewRoom { server, room, .. }: &NewRoom) -> bool {
    match bot.rooms.get(server).filter(|_| bot.platform.has_servers()) {
        Some(server) => server.children.contains_key(room) || server.children.contains_key(WILDCARD),
        None => bot.rooms.contains_key(room) || bot.rooms.contains_key(WILDCARD),
    }
}

/// The agents to which this one may hand work in its own words.
pub(crate) fn teammates<'a>(config: &'a Config, lead: &str) -> Vec<&'a str> {
    let edges = config.tools.agent_to_agent.edges.iter().filter(|edge| edge.from == lead && edge.forms.is_none());
    edges.map(|edge| edge.to.as_str()).filter(|id| config.agent(id).is_some()).collect()
}

/// The agent that answers through a room's bot.
pub(crate) fn lead_of<'a>(config: &'a Config, room: &NewRoom) -> Option<&'a str> {
    let bound = config.bindings.iter().find(|binding| {
        let to = &binding.matches;
        let is_for_bot = to.account_id.as_ref().is_none_or(|id| *id == room.account || id == WILDCARD);
        to.channel == room.platform && is_for_bot && to.peer.is_none() && to.guild_id.is_none()
    });
    bound.map(|binding| binding.agent_id.as_str()).or_else(|| Some(&config.default_agent()?.id))
}

/// Whether the room's bot is the only one on its platform, so that every agent speaks through it.
pub(crate) fn shares_a_bot(config: &Config, room: &NewRoom) -> bool {
    config.channels.accounts_on(&room.platform).count() == 1
}

fn position_of(config: &Config, id: &str, language: Language) -> Result<usize, String> {
    let ids = || config.agents.list.iter().map(|agent| agent.id.as_str());
    let unknown = || say!(language, "agent-unknown", id = id, ids = ids().collect::<Vec<_>>().join(", "));
    ids().position(|known| known == id).ok_or_else(unknown)
}

fn positions<T>(list: &[T], matches: impl Fn(&T) -> bool) -> Vec<usize> {
    (0..list.len()).filter(|&position| matches(&list[position])).collect()
}

fn without(positions: impl IntoIterator<Item = usize>) -> Value {
    positions.into_iter().map(|position| (position.to_string(), Value::Null)).collect::<Map<_, _>>().into()
}

/// A patch that has this value at a path such as `agents.defaults`.
pub(crate) fn at(path: &str, value: Value) -> Value {
    path.rsplit('.').fold(value, |inner, key| json!({ key: inner }))
}

/// Several patches as one.
pub(crate) fn merged(patches: Vec<Value>) -> Value {
    fn merge(whole: &mut Value, part: Value) {
        match (whole, part) {
            (Value::Object(whole), Value::Object(part)) => {
                part.into_iter().for_each(|(key, value)| merge(whole.entry(key).or_insert(Value::Null), value));
            }
            (whole, part) => *whole = part,
        }
    }
    let mut whole = json!({});
    patches.into_iter().for_each(|patch| merge(&mut whole, patch));
    whole
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Serving;

    #[test]
    fn a_new_room_closes_none_that_was_heard() {
        let room = |channels: &str, platform: &str, server: &str| {
            let config = Serving::of(&format!("{{agents: {{list: [{{id: 'a'}}]}}, channels: {channels}}}")).config;
            let new = NewRoom {
                platform: platform.into(),
                account: "default".into(),
                server: server.into(),
                room: "7".into(),
            };
            add_room(&config, &new, Language::En).map(|patch| patch["channels"][platform].clone())
        };
        assert_eq!(
            room("{discord: {guilds: {'1': {}}}}", "discord", "1"),
            Ok(json!({ "guilds": { "1": { "channels": { "7": { "requireMention": true }, "*": {} } } } }))
        );
        assert_eq!(
            room("{telegram: {groupPolicy: 'open', groupAllowFrom: ['5']}}", "telegram", ""),
            Ok(json!({ "groups": { "7": { "requireMention": true }, "*": {} } }))
        );
        for listed in ["7", "*"] {
            let channels = format!("{{telegram: {{groups: {{'{listed}': {{allowFrom: ['5']}}}}}}}}");
            assert_eq!(room(&channels, "telegram", ""), Ok(Value::Null));
        }
        assert!(room("{discord: {}}", "discord", "").unwrap_err().contains("server"));
    }
}
