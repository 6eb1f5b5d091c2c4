use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Tier;

/// Gives a tier to some of a tool's calls.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct CallRule {
    /// A name, `group:` name or `*` pattern.
    pub tool: String,
    /// Which calls.
    pub when: CallMatch,
    /// Their tier.
    pub tier: Tier,
}

/// Refuses some of a tool's calls. No approval lifts it.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct HardLimit {
    /// A name, `group:` name or `*` pattern.
    pub tool: String,
    /// Which calls. Default: all.
    #[serde(default)]
    pub when: CallMatch,
    /// Lets each agent make this many such calls a day. Default: none.
    #[serde(default)]
    pub per_day: u32,
    /// What the agent is told.
    pub reason: Option<String>,
}

/// Picks calls by their arguments. Every key that is set must match; in a list, any entry may.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct CallMatch {
    /// `*` patterns for a file's path in the workspace, such as `drafts/*`.
    pub path: Vec<String>,
    /// `*` patterns for a URL's host.
    pub host: Vec<String>,
    /// `*` patterns for who is written to: `<channel>:<room>`, `<channel>:user:<id>`, an agent, a `publish` target.
    pub recipient: Vec<String>,
    /// `*` patterns for a shell command, such as `git status*`.
    pub command: Vec<String>,
    /// Arguments that are over a threshold, such as `{ amount: 100 }`. Dots lead into objects.
    pub over: IndexMap<String, f64>,
    /// Arguments whose values the person or an owner wrote, such as `["to", "cc"]`. Dots lead into objects.
    pub from_person: Vec<String>,
    /// Whether the person or an owner must have written every link in the arguments, too. Default: false.
    pub links_from_person: bool,
    /// `true` picks only calls that are made with outside text in view, and `false` only those made without.
    pub exposed: Option<bool>,
}

/// Numbers in a file that are compared with the last values that an owner approved or wrote.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct GuardedNumbers {
    /// The file, as the agent writes its path: JSON, YAML, or text with `name: number` lines.
    pub file: String,
    /// `*` patterns for the numbers' names, such as `weights.*`. Default: all.
    pub keys: Option<Vec<String>>,
    /// A move of more than this share of the approved value is red. Default: 15.
    #[schemars(range(min = 0))]
    pub max_change_percent: Option<f64>,
    /// Whether any change to the file's words is red too. A counter that `keys` leaves out stays free.
    #[serde(default)]
    pub words: bool,
}

/// How long yellow and red calls wait.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct ApprovalTimes {
    /// Seconds that a yellow call waits for an objection. At 0 it tells the owners and runs. Default: 300.
    #[schemars(range(max = 604_800))]
    pub yellow_wait_seconds: u32,
    /// Seconds after which an undecided red call is refused. Default: 86,400.
    #[schemars(range(min = 1, max = 604_800))]
    pub expire_seconds: u32,
}

impl Default for ApprovalTimes {
    fn default() -> Self {
        Self { yellow_wait_seconds: 300, expire_seconds: 86_400 }
    }
}
