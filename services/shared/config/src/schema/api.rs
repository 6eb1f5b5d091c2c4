use schemars::JsonSchema;
use serde::Deserialize;

/// The HTTP API and the MCP server.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct ApiAccess {
    /// The web pages that may call them from a browser, each as `https://chat.example.com`, `http://localhost:*` for
    /// any port, or `*` for all. A page still needs a token. Default: none.
    pub allowed_origins: Vec<String>,
}

impl ApiAccess {
    pub fn allows_origin(&self, origin: &str) -> bool {
        let is_port = |port: &str| port.parse::<u16>().is_ok();
        let without_port = origin.rsplit_once(':').filter(|(_, port)| is_port(port)).map_or(origin, |(host, _)| host);
        self.allowed_origins.iter().any(|entry| match entry.strip_suffix(":*") {
            Some(host) => host.eq_ignore_ascii_case(without_port),
            None => entry == "*" || entry.eq_ignore_ascii_case(origin),
        })
    }

    /// Whether a browser could ever send an origin that this entry matches.
    pub(crate) fn is_origin(entry: &str) -> bool {
        let is_host = |host: &str| !host.is_empty() && !host.contains(['/', '*', ' ', '?', '#']);
        let parts = entry.strip_suffix(":*").unwrap_or(entry).split_once("://");
        entry == "*" || parts.is_some_and(|(scheme, host)| is_host(scheme) && is_host(host))
    }
}
