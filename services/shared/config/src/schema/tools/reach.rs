use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Secret;

/// `web_fetch` and `web_search`.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct WebSettings {
    /// Limits on every fetch: `web_fetch`, feeds and link checks.
    pub fetch: FetchSettings,
    /// The search engine. Default: Brave, with `BRAVE_API_KEY`.
    pub search: SearchSettings,
}

/// Limits on every fetch.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct FetchSettings {
    /// Hosts that may have a private address, each as `host` or `host:port`.
    pub allow_hosts: Vec<String>,
    /// `*` patterns for hosts that an agent may ask anything of, even after it has read outside text. List only
    /// sites where no stranger can see what was asked. Default: Wikipedia and a few others.
    pub reference_hosts: Vec<String>,
    /// Characters of a page that the model is given. Default: 20,000.
    #[schemars(range(min = 100, max = 50_000))]
    pub max_chars: u32,
    /// Bytes that are downloaded. Default: 2,000,000.
    #[schemars(range(min = 1000, max = 4_000_000))]
    pub max_bytes: u32,
    /// The same for a document, a picture or a recording that a tool fetches. Default: 25,000,000.
    #[schemars(range(min = 1000, max = 25_000_000))]
    pub max_file_bytes: u32,
    /// Seconds for the whole fetch. Default: 20.
    #[schemars(range(min = 1, max = 120))]
    pub timeout_seconds: u32,
    /// Redirects that are followed. Default: 3.
    #[schemars(range(max = 10))]
    pub max_redirects: u32,
}

const REFERENCE_HOSTS: [&str; 9] = [
    "*.wikipedia.org",
    "*.wiktionary.org",
    "namu.wiki",
    "arxiv.org",
    "stackoverflow.com",
    "developer.mozilla.org",
    "docs.python.org",
    "doc.rust-lang.org",
    "docs.rs",
];

impl Default for FetchSettings {
    fn default() -> Self {
        Self {
            allow_hosts: Vec::new(),
            reference_hosts: REFERENCE_HOSTS.map(String::from).into(),
            max_chars: 20_000,
            max_bytes: 2_000_000,
            max_file_bytes: 25_000_000,
            timeout_seconds: 20,
            max_redirects: 3,
        }
    }
}

/// The search engine.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct SearchSettings {
    /// Which engine. Default: `brave`.
    pub provider: SearchEngine,
    /// Brave's key. Default: `${BRAVE_API_KEY}`.
    pub api_key: Option<Secret>,
    /// Where the engine is. SearXNG needs it.
    pub base_url: Option<String>,
}

/// A search engine.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum SearchEngine {
    #[default]
    Brave,
    Searxng,
}

/// A place that `publish` may send text. Set `url` or `repository`.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct PublishTarget {
    /// The agents that may use it. Default: all that hold `publish`.
    pub agents: Option<Vec<String>>,
    /// The least score, by the rubric of `guildhall score`, of a text that is published here. Default: none.
    #[schemars(range(max = 100))]
    pub min_score: Option<u8>,
    /// An HTTP endpoint that takes a POST.
    pub url: Option<String>,
    /// Headers for `url`, or for a `repository` over HTTPS, such as `Authorization`.
    pub headers: IndexMap<String, Secret>,
    /// The JSON to post, in which the strings `{title}`, `{slug}` and `{content}` stand for those values.
    /// Default: an object with those three keys.
    pub body: Option<serde_json::Value>,
    /// A git repository to commit `<folder>/<slug>.md` to.
    pub repository: Option<String>,
    /// Its branch. Default: `main`.
    pub branch: Option<String>,
    /// The folder in it. Default: its root.
    pub folder: Option<String>,
}
