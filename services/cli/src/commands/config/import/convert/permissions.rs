//! Compares what each agent could do with what it can, and takes away whatever it would gain.

use std::collections::BTreeMap;

use guildhall_config::{Agent, Config, Profile};
use guildhall_domain::tool::{BUILTIN_TOOLS, tool_matches};
use guildhall_policy::ToolPolicy;
use serde_json::{Value, json};

use super::members;
use super::section::Notes;

/// Tools that OpenClaw does not have, so that nobody misses them.
const OUR_TOOLS: [&str; 9] = [
    "memory_write",
    "workflow",
    "score",
    "task_report",
    "skill_propose",
    "publish",
    "guild_decide",
    "guild_read",
    "guild_status",
];
/// No sub-agent holds these, there or here.
const NEVER_FOR_SUBAGENTS: [&str; 3] = ["gateway", "cron", "sessions_send"];
const OWNER_ONLY: [&str; 2] = ["cron", "gateway"];
const MCP_TOOLS: &str = "group:plugins";

/// One of OpenClaw's policy layers that has no equivalent here.
#[derive(Default)]
pub(super) struct Layer {
    profile: Option<Profile>,
    allow: Vec<String>,
    deny: Vec<String>,
}

impl Layer {
    pub fn of(written: &Value) -> Self {
        let names = |key| members(&written[key]).iter().filter_map(Value::as_str).map(str::to_owned).collect();
        Self {
            profile: serde_json::from_value(written["profile"].clone()).ok(),
            allow: names("allow"),
            deny: names("deny"),
        }
    }

    /// The entries of a deny list that takes away at least as much.
    pub fn withheld(&self) -> Vec<String> {
        let passes = |tool: &str| {
            self.profile.is_none_or(|profile| profile.entries().iter().any(|entry| tool_matches(entry, tool)))
                && (self.allow.is_empty() || self.allow.iter().any(|entry| tool_matches(entry, tool)))
                && !self.deny.iter().any(|entry| tool_matches(entry, tool))
        };
        let builtin = BUILTIN_TOOLS.iter().map(|(tool, _)| *tool).filter(|tool| !passes(tool));
        let single_mcp = self.deny.iter().map(String::as_str).filter(|entry| entry.contains("__"));
        builtin.chain(single_mcp).chain((!passes("any__tool")).then_some(MCP_TOOLS)).map(str::to_owned).collect()
    }
}

/// Tools that some key of the source withheld.
struct Restriction {
    /// `None` is every agent.
    agent_id: Option<String>,
    /// Only while this provider or model is used.
    provider: Option<String>,
    only_in_sandbox: bool,
    path: String,
    tools: Vec<String>,
}

/// What the source restricts by other means than `profile`, `allow` and `deny`.
#[derive(Default)]
pub(super) struct Limits {
    restrictions: Vec<Restriction>,
    sandboxed: Vec<String>,
    /// Patterns for the agents that could message each other; empty is all. `None` when that was off.
    pub hand_offs: Option<Vec<String>>,
}

impl Limits {
    pub fn deny(&mut self, agent_id: Option<&str>, path: &str, tools: &[&str]) {
        let deny = tools.iter().map(|tool| (*tool).to_owned()).collect();
        self.layer(agent_id, path.to_owned(), None, Layer { deny, ..Layer::default() });
    }

    pub fn layer(&mut self, agent_id: Option<&str>, path: String, provider: Option<&str>, layer: Layer) {
        let (agent_id, provider) = (agent_id.map(str::to_owned), provider.map(str::to_owned));
        self.restrictions.push(Restriction {
            agent_id,
            provider,
            only_in_sandbox: false,
            path,
            tools: layer.withheld(),
        });
    }

    pub fn sandbox_tools(&mut self, agent_id: Option<&str>, path: String, layer: Layer) {
        let agent_id = agent_id.map(str::to_owned);
        self.restrictions.push(Restriction {
            agent_id,
            provider: None,
            only_in_sandbox: true,
            path,
            tools: layer.withheld(),
        });
    }

    /// Here a sub-agent has its agent's tools, so where it had fewer, nobody may spawn one.
    pub fn subagents(&mut self, layer: Layer) {
        if layer.withheld().iter().any(|tool| !NEVER_FOR_SUBAGENTS.contains(&tool.as_str())) {
            self.deny(None, "tools.subagents.tools", &["sessions_spawn"]);
        }
    }

    /// `non-main` needs no restriction. It sandboxed rooms and strangers, and here audiences keep those out of the
    /// workspace.
    pub fn sandbox(&mut self, agent_id: &str, agent_path: &str, own: &Value, shared: &Value) {
        let setting = |key: &str, unset| own[key].as_str().or(shared[key].as_str()).unwrap_or(unset).to_owned();
        let (mode, access) = (setting("mode", "off"), setting("workspaceAccess", "none"));
        if mode != "off" {
            self.sandboxed.push(agent_id.to_owned());
        }
        let tools: &[&str] = match (mode.as_str(), access.as_str()) {
            ("all", "ro") => &["write", "edit", "apply_patch", "exec"],
            ("all", "none") => &["group:fs", "exec"],
            _ => return,
        };
        self.deny(Some(agent_id), &format!("{agent_path}.sandbox.workspaceAccess"), tools);
    }

    fn on<'a>(&'a self, config: &'a Config, agent: &'a Agent) -> impl Iterator<Item = &'a Restriction> {
        let models = config.model_chain(agent);
        // With no model named, or one that a variable names, any provider may be the one.
        let may_use = move |provider: &String| {
            models.is_empty()
                || models.iter().any(|model| {
                    model.contains("${") || model == provider || model.starts_with(&format!("{provider}/"))
                })
        };
        self.restrictions.iter().filter(move |it| {
            it.agent_id.as_ref().is_none_or(|id| *id == agent.id)
                && it.provider.as_ref().is_none_or(&may_use)
                && (!it.only_in_sandbox || self.sandboxed.contains(&agent.id))
        })
    }
}

/// The tools that agents had only because OpenClaw starts from every tool.
#[derive(Default)]
pub struct Lost {
    /// Each such agent, and the `alsoAllow` that gives it all that it had.
    pub tools: Vec<(String, Vec<String>)>,
    /// Those of the tools that were for owners only.
    pub for_owners: Vec<&'static str>,
}

pub(super) fn narrow(config: &mut Value, draft: &Config, limits: &Limits, notes: &Notes) -> Lost {
    // Our words mean what OpenClaw's do, except that it starts from every tool.
    let mut as_openclaw = draft.clone();
    as_openclaw.tools.profile.get_or_insert(Profile::Full);
    let (mut held_by_any, mut lost) = (Vec::new(), Lost::default());
    let mut losers: BTreeMap<Vec<&str>, Vec<&str>> = BTreeMap::new();
    for (index, agent) in draft.agents.list.iter().enumerate() {
        let (before, now) = (ToolPolicy::new(&as_openclaw, agent), ToolPolicy::new(draft, agent));
        let (mut had, mut held) = (before.builtin_tools(), now.builtin_tools());
        let mut denials: Vec<&str> = Vec::new();
        for restriction in limits.on(draft, agent) {
            let is_taken = |tool: &&str| {
                if tool.contains("__") || *tool == MCP_TOOLS {
                    !draft.tools.mcp.is_empty()
                } else {
                    held.contains(tool)
                }
            };
            let taken: Vec<&str> = restriction.tools.iter().map(String::as_str).filter(is_taken).collect();
            if !taken.is_empty() {
                notes.change(
                    &restriction.path,
                    format!("in its place, {} is always denied: {}", agent.id, taken.join(", ")),
                );
            }
            had.retain(|tool| !restriction.tools.iter().any(|withheld| withheld == tool));
            held.retain(|tool| !taken.contains(tool));
            denials.extend(taken);
        }
        // Our groups and profiles include these two tools, and OpenClaw's did not.
        let could_write = had.contains(&"write") || had.contains(&"edit");
        let gains = [("memory_write", !could_write), ("task_report", !had.contains(&"score"))];
        denials.extend(gains.iter().filter(|(tool, is_gain)| *is_gain && held.contains(tool)).map(|(tool, _)| *tool));
        let has_lost_servers = draft
            .tools
            .mcp
            .keys()
            .map(|server| format!("{server}__tool"))
            .any(|tool| before.allows(&tool) && !now.allows(&tool))
            && !denials.contains(&MCP_TOOLS);
        for tool in denials {
            match &mut config["agents"]["list"][index]["tools"]["deny"] {
                Value::Array(deny) => deny.push(tool.into()),
                unset => *unset = json!([tool]),
            }
        }
        had.retain(|tool| !held.contains(tool) && !OUR_TOOLS.contains(tool));
        // There an agent changed its persona by writing to the file.
        had.retain(|tool| *tool != "persona" || could_write);
        had.extend(has_lost_servers.then_some(MCP_TOOLS));
        if !had.is_empty() {
            // An agent's list replaces the team's, so it repeats that one.
            let kept = agent.tools.also_allow.as_ref().or(draft.tools.also_allow.as_ref()).into_iter().flatten();
            lost.tools
                .push((agent.id.clone(), kept.cloned().chain(had.iter().map(|tool| (*tool).to_owned())).collect()));
            losers.entry(had).or_default().push(&agent.id);
        }
        held_by_any.extend(held);
    }
    let is_given_back = |tool: &&str| losers.keys().any(|tools| tools.contains(tool)) && !held_by_any.contains(tool);
    lost.for_owners = OWNER_ONLY.into_iter().filter(is_given_back).collect();
    for (tools, agents) in losers {
        let (tools, agents) = (tools.join(", "), agents.join(", "));
        notes.change("tools", format!("{agents} had, and now lack: {tools}. The patch gives them back"));
    }
    if held_by_any.contains(&"exec") {
        notes.change(
            "tools.tiers.exec",
            "exec runs in a sandbox that reaches only the hosts in tools.exec.hosts, and each call waits for an owner's approval",
        );
    }
    for tool in OWNER_ONLY.into_iter().filter(|tool| held_by_any.contains(tool)) {
        config["tools"]["tiers"][tool] = "red".into();
        notes.change(
            format!("tools.tiers.{tool}"),
            format!("{tool} was for owners only; each call waits for an owner's approval"),
        );
    }
    lost
}

/// An edge for each pair that could message each other, and each agent that could spawn another.
pub(super) fn hand_offs(config: &Config, limits: &Limits, lost: &Lost, notes: &Notes) -> Vec<Value> {
    let could_message = |agent: &Agent| {
        let is_listed = |pattern: &String| wildmatch::WildMatch::new_case_insensitive(pattern).matches(&agent.id);
        limits.hand_offs.as_ref().is_some_and(|allow| allow.is_empty() || allow.iter().any(is_listed))
    };
    let mut edges = Vec::new();
    for from in &config.agents.list {
        let mut given_back = lost.tools.iter().filter(|(id, _)| *id == from.id).flat_map(|(_, tools)| tools);
        let could_send = ToolPolicy::new(config, from).builtin_tools().contains(&"sessions_send")
            || given_back.any(|tool| tool == "sessions_send");
        for to in config.agents.list.iter().filter(|to| to.id != from.id) {
            if config.may_spawn(from, &to.id) || (could_send && could_message(from) && could_message(to)) {
                edges.push(json!({ "from": from.id, "to": to.id }));
            }
        }
    }
    if !edges.is_empty() {
        notes.change(
            "tools.agentToAgent",
            "agents can't reach each other until `edges` names each direction, as the patch does",
        );
    }
    edges
}
