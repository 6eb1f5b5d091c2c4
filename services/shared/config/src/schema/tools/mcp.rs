use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Secret;

/// An MCP server. Set `command` or `url`.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct McpServer {
    /// The program that speaks MCP on its standard streams.
    pub command: Option<String>,
    /// Its arguments.
    pub args: Vec<String>,
    /// Its variables. It inherits only `PATH`.
    pub env: IndexMap<String, Secret>,
    /// Whether the program is kept out of the home and the workspaces. Default: true.
    pub confine: Option<bool>,
    /// A streamable HTTP endpoint.
    pub url: Option<String>,
    /// Headers for `url`.
    pub headers: IndexMap<String, Secret>,
    /// `*` patterns for its tools whose results no stranger can write, such as an address book's. Default: none.
    pub own_results: Vec<String>,
    /// The longest that a call takes. Default: 60.
    #[schemars(range(min = 1, max = 840))]
    pub timeout_seconds: Option<u32>,
}
