//! Whether a tool runs at once, waits for an objection, or needs an owner's approval.

use guildhall_config::{Agent, Config, Tier};
use guildhall_domain::ToolProperties;
use guildhall_domain::tool::{canonical_tool, tool_matches};
use indexmap::IndexMap;

/// A tool's tier, arguments aside, and the key that gives it.
///
/// The agent's `tiers` come before the team's. In each, the tool's own name comes before groups and patterns, of which
/// the strictest wins. A tool that writes files and has no tier takes that of `write`, and `process`
/// that of `exec`.
pub fn tier_of(config: &Config, agent: &Agent, tool: &str) -> (Tier, Option<String>) {
    let tool = canonical_tool(tool);
    let pick = |tiers: &IndexMap<String, Tier>| {
        let entries = tiers.iter().filter(|(entry, _)| tool_matches(entry, &tool));
        let (entry, tier) = entries.max_by_key(|(entry, tier)| (canonical_tool(entry) == tool, **tier))?;
        Some((*tier, format!("tools.tiers.{entry}")))
    };
    pick(&agent.tools.tiers)
        .map(|(tier, path)| (tier, format!("{}.{path}", config.agent_path(&agent.id))))
        .or_else(|| pick(&config.tools.tiers))
        .map(|(tier, path)| (tier, Some(path)))
        .unwrap_or_else(|| match ToolProperties::of_builtin(&tool) {
            Some(built_in) if built_in.writes_files && tool != "write" => tier_of(config, agent, "write"),
            _ if tool == "process" => tier_of(config, agent, "exec"),
            built_in => (default_tier(config, &tool, built_in), None),
        })
}

/// A tool of unknown effect is red.
fn default_tier(config: &Config, tool: &str, built_in: Option<ToolProperties>) -> Tier {
    match built_in {
        Some(_) if matches!(tool, "publish" | "cron") => Tier::Yellow,
        // A run can post, and spend. It needs no approval when an owner has plainly asked for it.
        Some(_) if tool == "workflow" => Tier::Red,
        // The browser's tier is that of submitting. It reads freely.
        Some(built_in) if !built_in.runs_commands && tool != "browser" => Tier::Green,
        None if config.applications().flat_map(|it| it.tools()).any(|it| it.name == tool) => Tier::Green,
        _ => Tier::Red,
    }
}
