//! What a well-formed config can still get wrong: names of things that don't exist, and names that are not allowed.

use std::collections::HashSet;

use guildhall_domain::Audience;
use indexmap::IndexMap;
use jiff::tz::TimeZone;

use crate::{ApiAccess, Config, ConfigError, SharedFolder, Subagents, nearest};

const MAX_ID_BYTES: usize = 64;
const MAX_UNKNOWN_AGENTS: usize = 100;

pub(super) fn check(config: &Config) -> Vec<ConfigError> {
    let mut errors = agent_ids(config);
    errors.extend(unknown_agents(config));
    errors.extend(config.applications().flat_map(|application| application.errors(config)));
    errors.extend(super::tool_checks::check(config));
    errors.extend(mention_patterns("messages", &config.messages.group_chat.mention_patterns));
    errors.extend(shared_folders("agents.defaults", &config.agents.defaults.shared_folders));
    for (index, agent) in config.agents.list.iter().enumerate() {
        errors.extend(shared_folders(&format!("agents.list[{index}]"), &agent.shared_folders));
        errors.extend(mention_patterns(&format!("agents.list[{index}]"), &agent.group_chat.mention_patterns));
    }
    for (index, entry) in config.api.allowed_origins.iter().enumerate().filter(|(_, it)| !ApiAccess::is_origin(it)) {
        let fix = "write a scheme and a host with no path or last slash, such as \"https://chat.example.com\"";
        errors.push(invalid(&format!("api.allowedOrigins[{index}]"), format!("{entry:?} is not an origin"), fix));
    }
    if let Some(zone) = config.agents.defaults.user_timezone.as_deref().filter(|zone| TimeZone::get(zone).is_err()) {
        let fix = "write an IANA name, such as \"Asia/Seoul\"";
        errors.push(invalid("agents.defaults.userTimezone", format!("there is no time zone {zone:?}"), fix));
    }
    errors
}

/// Every place that names an agent: its config path, and the name.
fn agent_references(config: &Config) -> Vec<(String, &str)> {
    let mut references = Vec::new();
    for (index, binding) in config.bindings.iter().enumerate() {
        references.push((format!("bindings[{index}].agentId"), binding.agent_id.as_str()));
    }
    for (index, edge) in config.tools.agent_to_agent.edges.iter().enumerate() {
        references.push((format!("tools.agentToAgent.edges[{index}].from"), edge.from.as_str()));
        references.push((format!("tools.agentToAgent.edges[{index}].to"), edge.to.as_str()));
    }
    for (index, test) in config.route_tests.iter().enumerate() {
        references.extend(test.expect.as_deref().map(|agent| (format!("routeTests[{index}].expect"), agent)));
    }
    references.extend(spawnable("agents.defaults", &config.agents.defaults.subagents));
    for (index, agent) in config.agents.list.iter().enumerate() {
        references.extend(spawnable(&format!("agents.list[{index}]"), &agent.subagents));
    }
    for (name, target) in &config.tools.publish {
        references.extend(listed(&format!("tools.publish.{name}.agents"), &target.agents));
    }
    for room in config.channels.room_entries() {
        references.extend(listed(&format!("{}.agents", room.path), &room.agents));
    }
    for (name, webhook) in &config.webhooks {
        references.extend(webhook.agent_id.as_deref().map(|agent| (format!("webhooks.{name}.agentId"), agent)));
    }
    references.extend(config.work_agents());
    references.extend(config.applications().flat_map(|application| application.named_agents()));
    references
}

fn listed<'a>(path: &str, agents: &'a Option<Vec<String>>) -> Vec<(String, &'a str)> {
    agents.iter().flatten().enumerate().map(|(index, agent)| (format!("{path}[{index}]"), agent.as_str())).collect()
}

fn spawnable<'a>(path: &str, subagents: &'a Subagents) -> Vec<(String, &'a str)> {
    let mut agents = listed(&format!("{path}.subagents.allowAgents"), &subagents.allow_agents);
    agents.retain(|(_, agent)| *agent != "*");
    agents
}

fn unknown_agents(config: &Config) -> Vec<ConfigError> {
    let ids: indexmap::IndexSet<&str> = config.agents.list.iter().map(|agent| agent.id.as_str()).collect();
    let unknown = agent_references(config).into_iter().filter(|(_, id)| !ids.contains(id));
    let errors = unknown.take(MAX_UNKNOWN_AGENTS).map(|(path, id)| {
        let fix = match nearest(id, &ids) {
            Some(id) => format!("did you mean {id:?}?"),
            None => "add it to agents.list".to_owned(),
        };
        ConfigError::new("unknown-agent", format!("there is no agent {id:?}"), fix).at(path)
    });
    errors.collect()
}

/// An id becomes a folder name and part of a key, so it is held to a few safe characters.
fn is_id(id: &str) -> bool {
    let is_safe = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-' | b'_');
    (1..=MAX_ID_BYTES).contains(&id.len()) && id.bytes().all(is_safe)
}

fn agent_ids(config: &Config) -> Vec<ConfigError> {
    let (mut errors, mut seen, mut default) = (Vec::new(), HashSet::new(), None);
    for (index, agent) in config.agents.list.iter().enumerate() {
        let (id, path) = (&agent.id, format!("agents.list[{index}]"));
        if !is_id(id) {
            let message =
                if id.is_empty() { format!("{path} has no id") } else { format!("{id:?} can't be an agent's id") };
            let fix = "write up to 64 lower-case letters, digits, - and _; the name that people see goes in `name`";
            errors.push(invalid(&format!("{path}.id"), message, fix));
        } else if !seen.insert(id) {
            let error = ConfigError::new("duplicate-agent", format!("two agents have the id {id:?}"), "rename one");
            errors.push(error.at(format!("{path}.id")));
        }
        if let Some(first) = agent.default.then(|| default.replace(id)).flatten() {
            let message = format!("{first:?} and {id:?} are both marked default");
            errors.push(invalid(&format!("{path}.default"), message, "keep `default: true` on one of them"));
        }
    }
    errors
}

fn mention_patterns(owner: &str, patterns: &Option<Vec<String>>) -> Vec<ConfigError> {
    let check = |(path, pattern): (String, &str)| {
        if pattern.contains('\u{8}') {
            let message = "in a string, \\b is a backspace, so this pattern never matches".to_owned();
            return Some(invalid(&path, message, "write \\\\b for the edge of a word"));
        }
        let error = regex_syntax::parse(pattern).err()?.to_string();
        let cause = error.lines().last().unwrap_or_default().trim_start_matches("error: ");
        let fix = "write a regular expression without look-around, such as \"@ada\\\\b\"";
        Some(invalid(&path, format!("{pattern:?} can't be a mention pattern: {cause}"), fix))
    };
    listed(&format!("{owner}.groupChat.mentionPatterns"), patterns).into_iter().filter_map(check).collect()
}

fn shared_folders(owner: &str, folders: &IndexMap<String, SharedFolder>) -> Vec<ConfigError> {
    let mut errors = Vec::new();
    for (name, folder) in folders {
        let path = format!("{owner}.sharedFolders.{name}");
        if matches!(name.as_str(), "" | "." | "..") || name.contains(['/', '\\']) {
            errors.push(invalid(&path, format!("{name:?} can't be a shared folder's name"), "write one plain word"));
        }
        for (path, audience) in listed(&format!("{path}.audiences"), &folder.audiences) {
            if audience.parse::<Audience>().is_err() {
                let fix = "write owner, person:<channel>:<id> or room:<channel>:<id>";
                errors.push(invalid(&path, format!("{audience:?} is not an audience"), fix));
            }
        }
    }
    errors
}

pub(super) fn invalid(path: &str, message: String, fix: &str) -> ConfigError {
    ConfigError::new("invalid-value", message, fix).at(path)
}
