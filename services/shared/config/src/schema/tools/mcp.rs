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
    /// How `guildhall mcp login` signs in to `url`. Most servers need none of it.
    pub oauth: McpOauth,
    /// `*` patterns for its tools whose results no stranger can write, such as an address book's. Default: none.
    pub own_results: Vec<String>,
    /// The longest that a call takes. Default: 60.
    #[schemars(range(min = 1, max = 840))]
    pub timeout_seconds: Option<u32>,
}

/// Signing in to an MCP server.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct McpOauth {
    /// A client that you have registered with the server. Default: one is registered at each sign-in.
    pub client_id: Option<String>,
    /// That client's secret, if it has one.
    pub client_secret: Option<Secret>,
    /// The scopes to ask for, with spaces between them. Default: those that the server names.
    pub scope: Option<String>,
    /// Where the browser is sent afterwards. Default: `http://127.0.0.1:7789/oauth/callback`.
    pub redirect_url: Option<String>,
    /// Whether the server may name an authorization server at a private address. Default: false.
    pub private_network: bool,
    /// Whether to trust a sign-in page on another site than the authorization server, when its answer has no `iss`
    /// to tie the two together. Default: false.
    pub allow_missing_issuer: bool,
}
