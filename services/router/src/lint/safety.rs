//! Conversations that people would share, and approvals that nobody would give.

use std::collections::HashMap;

use guildhall_config::{Agent, Config, DmScope, EXAMPLE_PLATFORM, Tier};
use guildhall_domain::tool::tool_matches;
use guildhall_domain::{Audience, PersonId, Platform};
use guildhall_policy::ToolPolicy;
use serde_json::json;

use super::agents::{has_chat, unattended_work};
use super::finding::{self, Finding};
use crate::decide::PLACEHOLDER_OWNER;

pub(super) fn check(config: &Config, in_workflows: &[String]) -> Vec<Finding> {
    let mut findings = shared_conversations(config);
    findings.extend(unlinked_owners(config));
    let mut first_to_wait = None;
    for agent in &config.agents.list {
        let tiers = tool_tiers(config, agent);
        // A reminder or a run is asked for by an owner, and waits for nobody unless the config says so.
        let is_free = |tool: &str| {
            ["cron", "workflow"].contains(&tool) && guildhall_policy::tier_of(config, agent, tool).1.is_none()
        };
        first_to_wait = first_to_wait.or(tiers
            .iter()
            .find(|(tool, tier)| *tier != Tier::Green && !is_free(tool))
            .map(|(tool, _)| (agent, tool.clone())));
        let red: Vec<&str> = tiers
            .iter()
            .filter(|(tool, tier)| *tier == Tier::Red && !is_free(tool))
            .map(|(tool, _)| tool.as_str())
            .collect();
        if let Some(work) = unattended_work(config, agent, in_workflows).filter(|_| !red.is_empty()) {
            let path = format!("{}.tools", config.agent_path(&agent.id));
            let message = format!(
                "{} works unattended in {work}, and stops for an owner at each call of: {}",
                agent.id,
                red.join(", ")
            );
            let fix = format!(
                "deny them in {path}.deny, or give the calls that it needs a lower tier in {path}.tiers or .rules"
            );
            findings.push(finding::warning("unattended-red-tool", path, message, fix));
        }
    }
    if let Some((agent, tool)) = first_to_wait.filter(|_| !can_reach_owner(config)) {
        let message = format!("a call of {tool} by {} waits for an owner, and no owner can be told", agent.id);
        let fix = format!(
            "add yourself to owners on a platform that has a bot, such as \"{EXAMPLE_PLATFORM}:42\"; \
             until then, watch `guildhall approvals list`"
        );
        findings.push(finding::warning("no-owner", "owners", message, fix));
    }
    findings
}

/// The tools that an agent holds, each with its tier. A tool that a rule lets through for some calls has been thought
/// about, and is not counted as red.
fn tool_tiers(config: &Config, agent: &Agent) -> Vec<(String, Tier)> {
    let rules = || config.tools.rules.iter().chain(&agent.tools.rules);
    let tiers = held_tools(config, agent).into_iter().map(|tool| {
        let lowest_rule = rules().filter(|rule| tool_matches(&rule.tool, &tool)).map(|rule| rule.tier).min();
        let tier = guildhall_policy::tier_of(config, agent, &tool).0;
        (tool, lowest_rule.map_or(tier, |rule| rule.max(Tier::Yellow).min(tier)))
    });
    tiers.collect()
}

/// The built-in tools that an agent holds, and `<server>__*` for each MCP server that it holds whole.
pub(super) fn held_tools(config: &Config, agent: &Agent) -> Vec<String> {
    let policy = ToolPolicy::new(config, agent);
    let servers = config.tools.mcp.keys().map(|server| format!("{server}__*"));
    let lists = [&config.tools.allow, &config.tools.also_allow, &agent.tools.allow, &agent.tools.also_allow];
    let single =
        lists.into_iter().flatten().flatten().filter(|entry| entry.contains("__") && !entry.ends_with("__*")).cloned();
    let mcp = servers.chain(single).filter(|tool| policy.allows(tool));
    policy.builtin_tools().into_iter().map(str::to_owned).chain(mcp).collect()
}

/// A team with no bot is run from the terminal, where its owner sees what is pending.
fn can_reach_owner(config: &Config) -> bool {
    let is_on_api = |owner: &String| PersonId::from(owner).platform() == Platform::API;
    config.can_tell_an_owner() || (!has_chat(config) && config.owners.iter().any(is_on_api))
}

/// Owners on other platforms than the first owner's may all be one person. Any link that names the first owner
/// silences this warning, so a team with two real owners can turn it off.
fn unlinked_owners(config: &Config) -> Option<Finding> {
    let first = config.owners.first().filter(|first| config.linked_name(first).is_none())?;
    let mut ids = vec![first];
    for owner in config.owners.iter().filter(|owner| *owner != PLACEHOLDER_OWNER && config.linked_name(owner).is_none())
    {
        let channel = |id: &str| id.split_once(':').map(|(channel, _)| channel.to_owned());
        if channel(owner).is_some() && ids.iter().all(|id| channel(id) != channel(owner)) {
            ids.push(owner);
        }
    }
    let others: Vec<&str> =
        ids.iter().filter(|id| config.audience_of(id) != Audience::Owner).map(|id| id.as_str()).collect();
    let names = std::iter::once("owner".to_owned()).chain((2..).map(|number| format!("owner-{number}")));
    let name = names.into_iter().find(|name| !config.session.identity_links.contains_key(name))?;
    let patch = json!({"session": {"identityLinks": {&name: ids}}}).to_string().replace('\'', r"'\''");
    let message = format!(
        "{} would not see the notes and conversations of the first owner, {first}: unlinked ids are different people",
        others.join(" and ")
    );
    let fix = format!("leave out any id that is somebody else's, and run: guildhall config patch '{patch}'");
    (!others.is_empty()).then(|| finding::warning("unlinked-owners", "owners", message, fix))
}

fn shared_conversations(config: &Config) -> Vec<Finding> {
    let mut findings = Vec::new();
    if config.session.dm_scope == DmScope::Main {
        let message = "dmScope \"main\" gives everybody's DMs one session key; only their transcripts keep them apart";
        findings.push(finding::warning(
            "shared-dms",
            "session.dmScope",
            message,
            "remove it, or write \"per-peer\" to join one person's channels",
        ));
    }
    let mut linked_as = HashMap::new();
    for (name, ids) in &config.session.identity_links {
        let mut on_channel = HashMap::new();
        for (index, id) in ids.iter().enumerate() {
            let twin =
                id.split_once(':').and_then(|(channel, _)| on_channel.insert(channel, id)).filter(|twin| *twin != id);
            let message = match (linked_as.insert(id, name).filter(|other| *other != name), twin) {
                (Some(other), _) => format!("{id} is linked as both {other} and {name}"),
                (None, Some(twin)) => {
                    format!("{twin} and {id} are two accounts on one platform, and share {name}'s private conversation")
                }
                (None, None) if !id.contains(':') => format!(
                    "{id} names no platform, so whoever has that id on any of them shares {name}'s private conversation"
                ),
                (None, None) => continue,
            };
            let path = format!("session.identityLinks.{name}[{index}]");
            findings.push(finding::warning(
                "shared-dms",
                path,
                message,
                "under each name, list one person's ids, each as channel:id",
            ));
        }
    }
    findings
}
