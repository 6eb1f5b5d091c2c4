//! Bindings.

use serde_json::{Value, json};

use super::channels::{PLATFORMS, Platforms, has_rooms};
use super::section::{Section, put};
use super::{agent_id, members};

pub(super) fn convert(root: &mut Section, agents: &Value, platforms: &Platforms) -> Vec<Value> {
    // A topic's own agent goes over any binding.
    let topics = platforms.topic_bindings.iter().map(|binding| ("channels.telegram".to_owned(), binding.clone()));
    let written = root.list("bindings").into_iter().filter_map(|it| Some((it.path.clone(), binding(it, platforms)?)));
    let agents = members(&agents["list"]);
    let default = agents.iter().find(|agent| agent["default"] == true);
    let known = topics.chain(written).filter_map(|(path, mut binding)| {
        let id = binding["agentId"].clone();
        match default {
            _ if agents.iter().any(|agent| agent["id"] == id) => {}
            Some(default) => {
                root.notes
                    .change(path, format!("there is no agent {id}, so it names {}, who answered there", default["id"]));
                binding["agentId"] = default["id"].clone();
            }
            None => {
                root.notes.skip(path, format!("there is no agent {id}"));
                return None;
            }
        }
        Some(binding)
    });
    known.collect()
}

fn binding(mut written: Section, platforms: &Platforms) -> Option<Value> {
    let channel = written.peek("match")["channel"].as_str().unwrap_or_default().to_lowercase();
    if !PLATFORMS.contains(&channel.as_str()) {
        written.skip(format!("the channel {channel:?} is not supported"));
        return None;
    }
    if !has_rooms(&channel) && matches!(written.peek("match")["peer"]["kind"].as_str(), Some("group" | "channel")) {
        written.skip(format!("a bot on {channel} has private chats only"));
        return None;
    }
    let agent = agent_id(&written.text("agentId").unwrap_or_default());
    if written.take("type").is_some_and(|kind| kind != "route") {
        written.notes.change(written.path_of("type"), format!("{agent} itself answers there, with no outside harness"));
    }
    let mut wanted = written.section("match");
    wanted.take("channel");
    let mut matches = json!({ "channel": channel });
    let account = wanted.text("accountId").map(|id| id.to_lowercase());
    put(&mut matches, "accountId", account.or_else(|| platforms.default_accounts.get(channel.as_str()).cloned()));
    let mut peer = wanted.section("peer");
    if !peer.is_empty() {
        let kind = peer.text("kind").map(|kind| if kind == "dm" { "direct".to_owned() } else { kind });
        matches["peer"] = json!({ "kind": kind, "id": peer.text("id") });
    }
    put(&mut matches, "guildId", wanted.text("guildId"));
    put(&mut matches, "roles", wanted.texts("roles"));
    put(&mut matches, "teamId", wanted.text("teamId"));
    Some(json!({ "agentId": agent, "match": matches }))
}
