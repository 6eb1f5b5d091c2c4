//! Entries of tool lists that name nothing, or that something else cancels.

use guildhall_config::{Agent, CallRule, Config, HardLimit, RoomTools, Tier, nearest};
use guildhall_domain::tool::{BUILTIN_TOOLS, TOOL_GROUPS, canonical_tool, tool_matches};
use guildhall_policy::{ToolPolicy, ToolRule};
use indexmap::{IndexMap, IndexSet};

use super::finding::{self, Finding};

/// OpenClaw's tools that Guildhall does not have. Denying one is harmless.
const FOREIGN_TOOLS: [&str; 21] = [
    "canvas",
    "nodes",
    "tts",
    "subagents",
    "session_status",
    "agents_list",
    "sessions_yield",
    "sessions_search",
    "sessions",
    "code_execution",
    "x_search",
    "ask_user",
    "skill_workshop",
    "pdf",
    "computer",
    "heartbeat_respond",
    "image_generate",
    "whatsapp_login",
    "group:nodes",
    "group:agents",
    "lobster",
];

pub fn is_foreign_tool(name: &str) -> bool {
    FOREIGN_TOOLS.contains(&canonical_tool(name).as_str())
}

/// `agents_by_room` has the agents of each room, by the room's config path.
pub(super) fn check(config: &Config, agents_by_room: &IndexMap<String, IndexSet<String>>) -> Vec<Finding> {
    let mut check = Check { config, findings: Vec::new() };
    let team = &config.tools;
    let team_policy = ToolPolicy::new(config, &Agent::default());
    check.denying("tools.deny", &team.deny);
    check.tiers("tools", &team.tiers, &team.rules, &team.limits);
    // An agent's own profile can still bring what the team's leaves out, so only a deny cancels the team's lists.
    let denies =
        |tool: &str| Some(team_policy.verdict(tool)).filter(|it| it.rule == ToolRule::Deny).map(|it| it.to_string());
    check.allowing("tools.allow", &team.allow, denies);
    check.allowing("tools.alsoAllow", &team.also_allow, denies);
    for (index, agent) in config.agents.list.iter().enumerate() {
        let (path, own, policy) = (format!("agents.list[{index}].tools"), &agent.tools, ToolPolicy::new(config, agent));
        let refuses = |tool: &str| {
            Some(policy.verdict(tool)).filter(|it| !it.allowed).map(|it| format!("for {}, {it}", agent.id))
        };
        check.denying(&format!("{path}.deny"), &own.deny);
        check.tiers(&path, &own.tiers, &own.rules, &own.limits);
        check.allowing(&format!("{path}.allow"), &own.allow, refuses);
        check.allowing(&format!("{path}.alsoAllow"), &own.also_allow, refuses);
    }
    let mut policies: IndexMap<String, Vec<ToolPolicy>> = IndexMap::new();
    for (room, agents) in agents_by_room {
        if let Some((path, _)) = config.room(room).tools.filter(|(_, tools)| tools.allow.is_some()) {
            let agents = agents.iter().filter_map(|id| config.agent(id));
            policies
                .entry(path)
                .or_default()
                .extend(agents.map(|agent| ToolPolicy::new(config, agent).in_room(config, room)));
        }
    }
    for (path, tools) in room_policies(config) {
        let policies = policies.get(&path).map_or(&[][..], Vec::as_slice);
        let refuses = |tool: &str| {
            let first = policies.first().filter(|_| policies.iter().all(|policy| !policy.allows(tool)))?;
            Some(format!("a room only narrows, and {}", first.verdict(tool)))
        };
        check.denying(&format!("{path}.deny"), &tools.deny);
        check.allowing(&format!("{path}.allow"), &tools.allow, refuses);
    }
    check.findings
}

/// Every room's `tools`, by its config path.
pub(super) fn room_policies(config: &Config) -> IndexMap<String, &RoomTools> {
    let entries = config.channels.room_entries();
    entries.filter_map(|entry| Some((format!("{}.tools", entry.path), entry.tools.as_ref()?))).collect()
}

struct Check<'a> {
    config: &'a Config,
    findings: Vec<Finding>,
}

impl Check<'_> {
    /// The tools that an entry covers. An MCP server's are not known until it runs, so one name stands for them.
    fn covered(&self, entry: &str) -> Vec<String> {
        let name = canonical_tool(entry);
        let own_tool = name.split_once("__").map_or("*", |(_, tool)| tool);
        let mcp = self.config.tools.mcp.keys().map(|server| format!("{server}__{}", own_tool.replace('*', "any")));
        self.tool_names().map(str::to_owned).chain(mcp).filter(|tool| tool_matches(&name, tool)).collect()
    }

    /// The built-in tools, and those of the team's applications.
    fn tool_names(&self) -> impl Iterator<Item = &'static str> {
        let added = self.config.applications().flat_map(|application| application.tools()).map(|tool| tool.name);
        BUILTIN_TOOLS.iter().map(|(tool, _)| *tool).chain(added)
    }

    /// Reports an entry that covers nothing.
    fn known(&mut self, path: &str, entry: &str) -> Vec<String> {
        let covered = self.covered(entry);
        if covered.is_empty() && !entry.contains("${") {
            let names = self.tool_names().chain(TOOL_GROUPS.iter().map(|(group, _)| *group));
            let fix = match (entry.split_once("__"), nearest(entry, names)) {
                _ if is_foreign_tool(entry) => "remove it: OpenClaw has this tool, and Guildhall does not".to_owned(),
                (Some((server, _)), _) => format!("add the server {server:?} to tools.mcp, or remove the entry"),
                _ if canonical_tool(entry) == "group:plugins" => {
                    "add a server to tools.mcp, or remove the entry".to_owned()
                }
                (None, Some(name)) => format!("did you mean {name:?}?"),
                (None, None) => {
                    format!("remove it, or use one of: {}", self.tool_names().collect::<Vec<_>>().join(", "))
                }
            };
            self.findings.push(finding::warning(
                "unknown-tool",
                path,
                format!("{path}: there is no tool {entry:?}"),
                fix,
            ));
        }
        covered
    }

    /// A restriction on a tool that is not here harms nothing, but a misspelt one lets the real tool through.
    fn restricting(&mut self, path: &str, entry: &str) {
        if !is_foreign_tool(entry) && !entry.contains("__") && canonical_tool(entry) != "group:plugins" {
            self.known(path, entry);
        }
    }

    fn denying(&mut self, path: &str, entries: &[String]) {
        entries.iter().enumerate().for_each(|(index, entry)| self.restricting(&format!("{path}[{index}]"), entry));
    }

    fn tiers(&mut self, path: &str, tiers: &IndexMap<String, Tier>, rules: &[CallRule], limits: &[HardLimit]) {
        tiers.keys().for_each(|entry| self.restricting(&format!("{path}.tiers.{entry}"), entry));
        rules
            .iter()
            .enumerate()
            .for_each(|(index, it)| self.restricting(&format!("{path}.rules[{index}].tool"), &it.tool));
        limits
            .iter()
            .enumerate()
            .for_each(|(index, it)| self.restricting(&format!("{path}.limits[{index}].tool"), &it.tool));
    }

    /// `refusal` says why a tool is not held, if it is not.
    fn allowing(&mut self, path: &str, entries: &Option<Vec<String>>, refusal: impl Fn(&str) -> Option<String>) {
        for (index, entry) in entries.iter().flatten().enumerate() {
            let path = format!("{path}[{index}]");
            let refusals: Option<Vec<String>> = self.known(&path, entry).iter().map(|tool| refusal(tool)).collect();
            if let Some(why) = refusals.as_deref().and_then(<[_]>::first) {
                let fix =
                    "remove this entry, or change that key: a deny always wins, and only alsoAllow adds to a profile";
                self.findings.push(finding::warning(
                    "cancelled-allow",
                    path,
                    format!("allowing {entry:?} does nothing: {why}"),
                    fix,
                ));
            }
        }
    }
}
