use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{AgentTools, GroupChatPatterns};

/// The agents, and what they have in common.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Agents {
    /// Values for every agent that does not set its own.
    pub defaults: AgentDefaults,
    /// One entry for each agent.
    pub list: Vec<Agent>,
}

/// Values for every agent that does not set its own.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct AgentDefaults {
    /// The model, and those to try when it fails.
    pub model: Option<ModelChoice>,
    /// Spending limits.
    pub budget: BudgetLimits,
    /// Limits on sub-agents.
    pub subagents: Subagents,
    /// Files added to every agent's prompt, before its own `ruleFiles`.
    pub rule_files: Vec<String>,
    /// Folders that every agent sees as `shared/<name>/`.
    pub shared_folders: IndexMap<String, SharedFolder>,
    /// The team's IANA time zone, such as `Asia/Seoul`. Default: UTC.
    pub user_timezone: Option<String>,
}

/// One agent.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Agent {
    /// Lower-case letters, digits, `-` and `_`; at most 64.
    pub id: String,
    /// Answers when no binding matches.
    pub default: bool,
    /// The name that people see. Default: `identity.name`, else the id.
    pub name: Option<String>,
    /// How the agent presents itself.
    pub identity: Identity,
    /// Its folder, absolute or relative to the home. Default: `workspaces/<id>`.
    pub workspace: Option<String>,
    /// The model, and those to try when it fails.
    pub model: Option<ModelChoice>,
    /// Spending limits.
    pub budget: BudgetLimits,
    /// What counts as a mention of this agent.
    pub group_chat: GroupChatPatterns,
    /// Its tools. With none set, it can read and use its memory.
    pub tools: AgentTools,
    /// Limits on sub-agents.
    pub subagents: Subagents,
    /// More files for its prompt, relative to the workspace or under `shared/<name>/`. The agent
    /// can never write them.
    pub rule_files: Vec<String>,
    /// Folders that it sees as `shared/<name>/`.
    pub shared_folders: IndexMap<String, SharedFolder>,
}

impl Agent {
    /// The name that people see.
    pub fn display_name(&self) -> &str {
        self.name.as_deref().or(self.identity.name.as_deref()).unwrap_or(&self.id)
    }
}

/// How an agent presents itself.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Identity {
    /// Its name, which also mentions it when it has no `mentionPatterns`.
    pub name: Option<String>,
    /// Its emoji, which mentions it likewise.
    pub emoji: Option<String>,
    /// Its role in a few words, for the team directory.
    pub theme: Option<String>,
}

/// A model as `provider/model`, alone or with fallbacks.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum ModelChoice {
    /// One model, with no fallback.
    One(String),
    /// A model, and those to try when it fails.
    Chain(ModelChain),
}

/// A model, and those to try when it fails.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ModelChain {
    /// The first choice, as `provider/model`.
    pub primary: String,
    /// Tried in order.
    #[serde(default)]
    pub fallbacks: Vec<String>,
}

/// Spending limits. Each is taken from the agent, else from the defaults.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct BudgetLimits {
    /// US dollars for one turn. Default: 2.
    #[schemars(range(min = 0))]
    pub usd_per_turn: Option<f64>,
    /// US dollars for one agent in one day. Default: 20.
    #[schemars(range(min = 0))]
    pub usd_per_day: Option<f64>,
    /// Model calls in one turn. Default: 40.
    #[schemars(range(min = 1))]
    pub steps_per_turn: Option<u32>,
}

/// Limits on sub-agents. Each is taken from the agent, else from the defaults.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Subagents {
    /// Other agents that it may spawn; `"*"` is any. Default: only itself.
    pub allow_agents: Option<Vec<String>>,
    /// How deep sub-agents may nest. Default: 1.
    pub max_spawn_depth: Option<u32>,
    /// Sub-agents that one session may have at once. Default: 5.
    pub max_children_per_agent: Option<u32>,
}

/// A folder outside the workspace.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SharedFolder {
    /// Absolute, or relative to the home.
    pub path: String,
    /// Whether the agent may change its files. Default: false.
    #[serde(default)]
    pub writable: bool,
    /// Who it is open to, such as `owner` or `room:discord:2001`. Default: every audience.
    pub audiences: Option<Vec<String>>,
}
