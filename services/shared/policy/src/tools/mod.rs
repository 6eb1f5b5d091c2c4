//! Which tools a turn holds, and the rule behind each answer.
//!
//! A profile, or the default tools, gives the starting set. The global, agent, room and turn layers can only narrow
//! it, and a deny in any of them wins.

#[cfg(test)]
mod tests;

use std::fmt;

use guildhall_config::{Agent, Config, RoomNow, RoomTools};
use guildhall_domain::tool::{BUILTIN_TOOLS, DEFAULT_TOOLS, canonical_tool, covers, covers_all_with, covers_some_with};

/// The rule that settled whether a tool is held.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ToolRule {
    /// The tools of an agent with no profile and no `allow`.
    Default,
    Profile,
    AlsoAllow,
    Allow,
    Deny,
    /// The turn was narrowed by whatever started it.
    TurnLimit,
    /// The turn was given the tool by whatever started it.
    TurnGrant,
}

/// Whether a tool is held, and why. Displays as the reason, such as "tools.deny[0] denies it".
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ToolVerdict {
    pub allowed: bool,
    pub rule: ToolRule,
    /// The key that decided; for the default tools, where to set one. Empty for a turn's own limit or grant.
    pub config_path: String,
}

impl fmt::Display for ToolVerdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path = &self.config_path;
        match (self.rule, self.allowed) {
            (ToolRule::Default, true) => f.write_str("it is one of the default tools"),
            (ToolRule::Default, false) => write!(f, "it is not a default tool, and {path} does not add it"),
            (ToolRule::Deny, _) => write!(f, "{path} denies it"),
            (ToolRule::TurnLimit, _) => f.write_str("this turn is limited to other tools"),
            (ToolRule::TurnGrant, _) => f.write_str("this turn was given it"),
            (_, true) => write!(f, "{path} includes it"),
            (_, false) => write!(f, "{path} does not include it"),
        }
    }
}

/// One list of the config, with its entries made canonical.
#[derive(Debug, Clone)]
struct List {
    rule: ToolRule,
    path: String,
    entries: Vec<String>,
}

impl List {
    fn new<S: AsRef<str>>(rule: ToolRule, path: String, entries: impl IntoIterator<Item = S>) -> Self {
        Self { rule, path, entries: entries.into_iter().map(|entry| canonical_tool(entry.as_ref())).collect() }
    }

    fn position(&self, tool: &str) -> Option<usize> {
        self.entries.iter().position(|entry| covers(entry, tool))
    }

    fn verdict(&self, allowed: bool) -> ToolVerdict {
        ToolVerdict { allowed, rule: self.rule, config_path: self.path.clone() }
    }
}

/// The tools of one agent, in one room, for one turn.
#[derive(Debug, Clone)]
pub struct ToolPolicy {
    /// The profile, the innermost `allow`, or the default tools.
    start: List,
    additions: Option<List>,
    /// A tool must be in every one of these.
    filters: Vec<List>,
    denials: Vec<List>,
    grants: Vec<String>,
}

impl ToolPolicy {
    /// The global and agent layers.
    pub fn new(config: &Config, agent: &Agent) -> Self {
        let own_path = format!("{}.tools", config.agent_path(&agent.id));
        let (own, global) = (&agent.tools, &config.tools);
        let layers = [
            ("tools", global.profile, &global.allow, &global.also_allow, &global.deny),
            (own_path.as_str(), own.profile, &own.allow, &own.also_allow, &own.deny),
        ];
        let (mut profile, mut additions, mut filters, mut denials) = (None, None, Vec::new(), Vec::new());
        for (path, layer_profile, allow, also_allow, deny) in layers {
            if let Some(named) = layer_profile {
                profile = Some(List::new(ToolRule::Profile, format!("{path}.profile"), named.entries()));
            }
            if let Some(also_allow) = also_allow {
                additions = Some(List::new(ToolRule::AlsoAllow, format!("{path}.alsoAllow"), also_allow));
            }
            if let Some(allow) = allow {
                let entries = allow.iter().chain(also_allow.iter().flatten());
                filters.push(List::new(ToolRule::Allow, format!("{path}.allow"), entries));
            }
            denials.push(List::new(ToolRule::Deny, format!("{path}.deny"), deny));
        }
        let start = profile
            .or_else(|| filters.last().cloned())
            .unwrap_or_else(|| List::new(ToolRule::Default, own_path.clone(), DEFAULT_TOOLS));
        Self { start, additions, filters, denials, grants: Vec::new() }
    }

    /// Adds the layer of the room whose entry is at this config path. An empty path adds nothing.
    pub fn in_room(self, config: &Config, room_config_path: &str) -> Self {
        match config.room(room_config_path).tools {
            Some((path, tools)) => self.narrowed_by(&path, tools),
            None => self,
        }
    }

    /// Adds the layers of the room that a turn belongs to, wherever its entry has gone since the turn began.
    pub fn in_room_now(self, config: &Config, room: &RoomNow) -> Self {
        let policy = room.paths.iter().fold(self, |policy, path| policy.in_room(config, path));
        room.removed
            .iter()
            .fold(policy, |policy, (path, tools)| policy.narrowed_by(&format!("the former {path}.tools"), tools))
    }

    fn narrowed_by(mut self, path: &str, tools: &RoomTools) -> Self {
        self.filters.extend(tools.allow.iter().map(|allow| List::new(ToolRule::Allow, format!("{path}.allow"), allow)));
        self.denials.push(List::new(ToolRule::Deny, format!("{path}.deny"), &tools.deny));
        self
    }

    /// Lets only these entries pass in this turn. An empty list allows nothing.
    pub fn limited_to(mut self, allow: &[String]) -> Self {
        self.filters.push(List::new(ToolRule::TurnLimit, String::new(), allow));
        self
    }

    /// Gives this turn these tools, by exact name, whatever the layers say.
    pub fn granting(mut self, tools: &[String]) -> Self {
        self.grants.extend(tools.iter().map(|tool| canonical_tool(tool)));
        self
    }

    pub fn verdict(&self, tool: &str) -> ToolVerdict {
        let tool = canonical_tool(tool);
        if self.grants.contains(&tool) {
            return ToolVerdict { allowed: true, rule: ToolRule::TurnGrant, config_path: String::new() };
        }
        // A patch can create and replace files, so it would be a way round a denied `write`.
        let denied_as = [Some(tool.as_str()), (tool == "apply_patch").then_some("write")];
        for list in &self.denials {
            if let Some(index) = denied_as.iter().flatten().find_map(|name| list.position(name)) {
                return ToolVerdict { config_path: format!("{}[{index}]", list.path), ..list.verdict(false) };
            }
        }
        let source = std::iter::once(&self.start).chain(&self.additions).find(|list| list.position(&tool).is_some());
        match (source, self.filters.iter().find(|list| list.position(&tool).is_none())) {
            (None, _) => self.start.verdict(false),
            (Some(_), Some(filter)) => filter.verdict(false),
            (Some(source), None) => source.verdict(true),
        }
    }

    pub fn allows(&self, tool: &str) -> bool {
        self.verdict(tool).allowed
    }

    /// Whether it could allow a tool whose name begins so, such as one of an MCP server that has not yet listed them.
    pub fn may_allow_prefix(&self, prefix: &str) -> bool {
        let reaches = |list: &List| list.entries.iter().any(|entry| covers_some_with(entry, prefix));
        let is_denied = self.denials.iter().flat_map(|list| &list.entries).any(|entry| covers_all_with(entry, prefix));
        let is_offered = std::iter::once(&self.start).chain(&self.additions).any(reaches);
        self.grants.iter().any(|tool| tool.starts_with(prefix))
            || (is_offered && !is_denied && self.filters.iter().all(reaches))
    }

    /// The built-in tools that it allows.
    pub fn builtin_tools(&self) -> Vec<&'static str> {
        BUILTIN_TOOLS.iter().map(|(tool, _)| *tool).filter(|tool| self.allows(tool)).collect()
    }
}
