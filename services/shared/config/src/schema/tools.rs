use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

mod exec;
mod mcp;
mod reach;
mod tiers;

pub use self::{exec::*, mcp::*, reach::*, tiers::*};

/// The tool policy for all agents.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Tools {
    /// The set of tools to start from, for agents that name no profile.
    pub profile: Option<Profile>,
    /// Only these pass: names, `group:` names or `*` patterns. An empty list allows nothing.
    pub allow: Option<Vec<String>>,
    /// Added to the profile, or to the default tools.
    pub also_allow: Option<Vec<String>>,
    /// Never allowed, whatever else says.
    pub deny: Vec<String>,
    /// The tier of a tool, by name, `group:` name or pattern.
    pub tiers: IndexMap<String, Tier>,
    /// The tier of calls with certain arguments. Of the rules that match, the strictest wins.
    pub rules: Vec<CallRule>,
    /// Calls that are refused, whoever approves.
    pub limits: Vec<HardLimit>,
    /// Numbers in files that an agent may move only a little.
    pub guarded_numbers: Vec<GuardedNumbers>,
    /// How long yellow and red calls wait.
    pub approvals: ApprovalTimes,
    /// The sandbox of `exec`.
    pub exec: ExecSettings,
    /// `web_fetch` and `web_search`.
    pub web: WebSettings,
    /// Where `publish` may send text, by name.
    pub publish: IndexMap<String, PublishTarget>,
    /// MCP servers, by name. A server's tools are called `<name>__<tool>`.
    pub mcp: IndexMap<String, McpServer>,
    /// Which agent may hand work to which.
    pub agent_to_agent: AgentToAgent,
}

/// One agent's tool policy.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct AgentTools {
    /// The set of tools to start from. Replaces the global profile.
    pub profile: Option<Profile>,
    /// Only these pass: names, `group:` names or `*` patterns. An empty list allows nothing.
    pub allow: Option<Vec<String>>,
    /// Added to the profile, or to the default tools.
    pub also_allow: Option<Vec<String>>,
    /// Never allowed, whatever else says.
    pub deny: Vec<String>,
    /// The tier of a tool, by name, `group:` name or pattern.
    pub tiers: IndexMap<String, Tier>,
    /// Added to `tools.rules`.
    pub rules: Vec<CallRule>,
    /// Added to `tools.limits`.
    pub limits: Vec<HardLimit>,
    /// Added to `tools.guardedNumbers`.
    pub guarded_numbers: Vec<GuardedNumbers>,
    /// Replaces `tools.exec`, key by key.
    pub exec: ExecSettings,
}

/// Narrows the tools of every agent in a room.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct RoomTools {
    /// Only these pass. An empty list allows nothing.
    pub allow: Option<Vec<String>>,
    /// Never allowed here.
    pub deny: Vec<String>,
}

/// A set of tools to start from.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Profile {
    #[default]
    Minimal,
    Coding,
    Messaging,
    Full,
}

/// Whether a call runs at once, waits for an objection, or needs approval.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Tier {
    /// Runs.
    Green,
    /// Tells the owner, and runs unless they object.
    Yellow,
    /// Waits for an owner's approval.
    Red,
}

/// Which agent may hand work to which.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct AgentToAgent {
    /// One entry for each direction. With none, agents can't reach each other.
    pub edges: Vec<Edge>,
}

/// Lets one agent hand work to another, and get the result back.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Edge {
    /// The agent that asks.
    pub from: String,
    /// The agent that is asked.
    pub to: String,
    /// If set, only these messages pass, never free text: form name, then field name, then type.
    pub forms: Option<IndexMap<String, IndexMap<String, FieldType>>>,
}

/// What a form's field may hold.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum FieldType {
    /// Any value of one kind.
    Kind(FieldKind),
    /// One of these words.
    OneOf(Vec<String>),
}

/// A kind of value in a form.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FieldKind {
    /// One short word of letters, digits, `-` and `_`.
    #[default]
    Id,
    Integer,
    Number,
    Boolean,
    /// Free text, which can carry a stranger's words.
    Text,
}

impl Profile {
    /// The entries that the profile stands for.
    pub fn entries(self) -> &'static [&'static str] {
        match self {
            Self::Minimal => &[],
            Self::Coding => {
                &["group:fs", "group:runtime", "group:sessions", "group:memory", "image", "cron", "task_report"]
            }
            Self::Messaging => &["message", "sessions_list", "sessions_history", "sessions_send"],
            Self::Full => &["*"],
        }
    }
}
