use std::time::Duration;

use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::{AgentTools, Effort, GroupChatPatterns};
use crate::Secret;

/// The agents, and what they have in common.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Agents {
    /// Values for every agent that does not set its own.
    pub defaults: AgentDefaults,
    /// Spending limits for all agents together. Default: none.
    pub team_budget: TeamBudget,
    /// One entry for each agent.
    pub list: Vec<Agent>,
}

/// Values for every agent that does not set its own.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct AgentDefaults {
    /// The model, and those to try when it fails.
    pub model: Option<ModelChoice>,
    /// Further models that anyone may choose with `/model`. An owner may choose any. Default: none.
    pub model_choices: Option<Vec<String>>,
    /// The model that the `image` tool asks, and that takes a message with a picture unless `model` is known to see.
    /// Default: `model`.
    pub image_model: Option<ModelChoice>,
    /// The model that transcribes speech, or `local`. Default: that of a provider which has a key, else `local`.
    pub transcription_model: Option<ModelChoice>,
    /// The model that the `tts` tool speaks with. Default: that of a provider which has a key.
    pub speech_model: Option<ModelChoice>,
    /// How hard the model reasons. A model that lacks this level gets the nearest. Default: the provider's own.
    pub thinking_default: Option<Effort>,
    /// The longest answer of one model call, in tokens. Default: 8192, or 32000 for a model that reasons.
    #[schemars(range(min = 1))]
    pub max_output_tokens: Option<u32>,
    /// Spending limits.
    pub budget: BudgetLimits,
    /// When a reply carries a line, written by code, on what its tools really did. Default: `failures`.
    pub receipts: Option<Receipts>,
    /// Watches for messages that probe the agent. Default: nothing is watched.
    pub suspicious_input: Option<SuspiciousInput>,
    /// Limits on sub-agents.
    pub subagents: Subagents,
    /// Gives every agent a heartbeat.
    pub heartbeat: Option<super::Heartbeat>,
    /// The skills that it may use, by name. An agent's list replaces the default one; unset is all.
    pub skills: Option<Vec<String>>,
    /// Files added to every agent's prompt, before its own `ruleFiles`.
    pub rule_files: Vec<String>,
    /// Characters of one file in the prompt. Default: 20000.
    #[schemars(range(min = 200))]
    pub bootstrap_max_chars: Option<u32>,
    /// Characters of all files in the prompt together. Default: 60000.
    #[schemars(range(min = 200))]
    pub bootstrap_total_max_chars: Option<u32>,
    /// Folders that every agent sees as `shared/<name>/`.
    pub shared_folders: IndexMap<String, SharedFolder>,
    /// The team's IANA time zone, such as `Asia/Seoul`. Default: UTC.
    pub user_timezone: Option<String>,
    /// Turns at once in one runtime. It is read when the runtime starts. Default: 10000.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub max_concurrent: Option<u32>,
    /// Days that a session's transcript is kept after its last turn, and a turn after a reset or a compaction has put it
    /// aside. Default: 90.
    #[schemars(range(min = 1, max = 36_500))]
    pub transcript_days: Option<u32>,
    /// Days that a file which came with a message is kept after it last changed. Default: 90.
    #[schemars(range(min = 1, max = 36_500))]
    pub attachment_days: Option<u32>,
}

impl AgentDefaults {
    pub fn transcript_retention(&self) -> Duration {
        days(self.transcript_days)
    }

    pub fn attachment_retention(&self) -> Duration {
        days(self.attachment_days)
    }
}

fn days(setting: Option<u32>) -> Duration {
    const DEFAULT_DAYS: u32 = 90;
    Duration::from_hours(24 * u64::from(setting.unwrap_or(DEFAULT_DAYS)))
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
    /// Further models that anyone may choose with `/model`. An owner may choose any. Default: none.
    pub model_choices: Option<Vec<String>>,
    /// The model that the `image` tool asks, and that takes a message with a picture unless `model` is known to see.
    /// Default: `model`.
    pub image_model: Option<ModelChoice>,
    /// The model that transcribes speech, or `local`. Default: that of a provider which has a key, else `local`.
    pub transcription_model: Option<ModelChoice>,
    /// The model that the `tts` tool speaks with. Default: that of a provider which has a key.
    pub speech_model: Option<ModelChoice>,
    /// How hard the model reasons. A model that lacks this level gets the nearest. Default: the provider's own.
    pub thinking_default: Option<Effort>,
    /// The longest answer of one model call, in tokens. Default: 8192, or 32000 for a model that reasons.
    #[schemars(range(min = 1))]
    pub max_output_tokens: Option<u32>,
    /// Spending limits.
    pub budget: BudgetLimits,
    /// When a reply carries a line, written by code, on what its tools really did. Default: `failures`.
    pub receipts: Option<Receipts>,
    /// Watches for messages that probe the agent. Default: nothing is watched.
    pub suspicious_input: Option<SuspiciousInput>,
    /// Its own keys, by provider, in place of the team's.
    pub provider_keys: IndexMap<String, Secret>,
    /// What counts as a mention of this agent.
    pub group_chat: GroupChatPatterns,
    /// Its tools. With none set, it can read and use its memory.
    pub tools: AgentTools,
    /// Limits on sub-agents.
    pub subagents: Subagents,
    /// Its cycle. Each key is its own, else the default's.
    pub heartbeat: Option<super::Heartbeat>,
    /// The skills that it may use, by name. An agent's list replaces the default one; unset is all.
    pub skills: Option<Vec<String>>,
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
    /// Whether code puts the emoji before its first reply of each conversation. Default: false.
    pub greet_with_emoji: bool,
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

impl ModelChoice {
    /// The models to try, in order.
    pub fn names(&self) -> Vec<&str> {
        match self {
            Self::One(model) => vec![model],
            Self::Chain(chain) => std::iter::once(&chain.primary).chain(&chain.fallbacks).map(String::as_str).collect(),
        }
    }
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
    /// US dollars that one sender, other than an owner, may make the agent spend in one day. Default: no limit.
    #[schemars(range(min = 0))]
    pub usd_per_sender_per_day: Option<f64>,
    /// Tokens for one turn, sent and received. Default: no limit.
    pub tokens_per_turn: Option<u64>,
    /// Tokens for one agent in one day. Default: no limit.
    pub tokens_per_day: Option<u64>,
    /// Tokens that one sender, other than an owner, may make the agent spend in one day. Default: no limit.
    pub tokens_per_sender_per_day: Option<u64>,
    /// Model calls in one turn. Default: 40.
    #[schemars(range(min = 1))]
    pub steps_per_turn: Option<u32>,
    /// Runs in a row in which a schedule may find nothing to do before it is paused. Default: 48.
    #[schemars(range(min = 1))]
    pub idle_runs: Option<u32>,
}

/// Spending limits for all agents together.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct TeamBudget {
    /// US dollars in one day.
    #[schemars(range(min = 0))]
    pub usd_per_day: Option<f64>,
    /// Tokens in one day.
    pub tokens_per_day: Option<u64>,
}

/// When a reply carries a line on what its tools really did.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Receipts {
    /// After an effect that failed, was refused or still waits.
    #[default]
    Failures,
    /// Every reply, as in "0 tools run, 0 files changed".
    Always,
}

/// Messages that may be probing the agent. The sender gets a notice and the owners are told. Owners are exempt.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct SuspiciousInput {
    /// How often one sender may repeat a question before that is suspicious; 0 turns this off. Default: 5.
    pub repeats: u32,
    /// A message that has more characters than this is suspicious; 0 turns this off. Default: 5000.
    pub max_chars: u32,
    /// Whether a block of Base64 or hex counts. Default: true.
    pub encoded: bool,
    /// Whether such a message is kept from the model. Default: false.
    pub refuse: bool,
}

impl Default for SuspiciousInput {
    fn default() -> Self {
        Self { repeats: 5, max_chars: 5000, encoded: true, refuse: false }
    }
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
    /// Who it is open to, such as `owner` or `room:<channel>:<id>`. Default: every audience.
    pub audiences: Option<Vec<String>>,
}
