use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Secret;
use crate::catalogue::Catalogue;

/// Model providers beyond, or in place of, the built-in ones.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Models {
    /// Providers by name. One with a built-in name changes only the keys that it sets.
    pub providers: IndexMap<String, Provider>,
    /// Seconds that a turn waits while every model is down or rate-limited; 0 is not at all. Default: 300.
    #[schemars(range(max = 3600))]
    pub outage_wait_seconds: Option<u32>,
    #[serde(skip)]
    pub catalogue: Catalogue,
}

/// A model provider.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Provider {
    /// The protocol it speaks. Default: a built-in provider's own, else `openai-completions`.
    pub api: Option<Api>,
    /// Its address, such as `http://127.0.0.1:8081/v1`. Needed unless it is built in.
    #[schemars(url)]
    pub base_url: Option<String>,
    /// Its key, best written as `${VARIABLE}`.
    pub api_key: Option<Secret>,
    /// More keys. The next one is used when a key is rate-limited, out of credit or refused.
    pub api_keys: Vec<Secret>,
    /// Sent with every request. The values are treated as secrets.
    pub headers: IndexMap<String, Secret>,
    /// The longest wait for one model call. Default: 300.
    #[schemars(range(min = 1))]
    pub timeout_seconds: Option<u32>,
    /// Requests in any one minute, from all runtimes together. Default: no limit.
    #[schemars(range(min = 1))]
    pub requests_per_minute: Option<u32>,
    /// Its models. One that is in the catalogue changes only the keys that it sets.
    pub models: Vec<ModelEntry>,
}

impl Provider {
    pub fn keys(&self) -> impl Iterator<Item = &Secret> {
        self.api_key.iter().chain(&self.api_keys)
    }
}

/// How hard a model reasons.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Effort {
    Off,
    Minimal,
    Low,
    Medium,
    High,
    Xhigh,
    Max,
}

impl Effort {
    /// Its name in providers' APIs.
    pub fn word(self) -> &'static str {
        match self {
            Self::Off => "none",
            Self::Minimal => "minimal",
            Self::Low => "low",
            Self::Medium => "medium",
            Self::High => "high",
            Self::Xhigh => "xhigh",
            Self::Max => "max",
        }
    }
}

/// The protocol that a provider speaks.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Api {
    #[default]
    OpenaiCompletions,
    OpenaiResponses,
    AnthropicMessages,
    GoogleGenerativeAi,
    Ollama,
}

/// A model of a provider.
#[derive(Debug, Clone, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ModelEntry {
    /// The provider's name for it.
    pub id: String,
    /// Tokens that one request and its answer may hold.
    #[schemars(range(min = 1))]
    pub context_window: Option<u32>,
    /// Tokens that one answer may hold.
    #[schemars(range(min = 1))]
    pub max_tokens: Option<u32>,
    /// Its prices. Default: the catalogue's, else free on this machine, else a cautious guess.
    pub cost: Option<Cost>,
}

/// US dollars for a million tokens.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Cost {
    /// Tokens sent.
    #[schemars(range(min = 0))]
    pub input: f64,
    /// Tokens received.
    #[schemars(range(min = 0))]
    pub output: f64,
    /// Tokens read from the prompt cache. Default: `input`.
    #[schemars(range(min = 0))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_read: Option<f64>,
    /// Tokens written to the prompt cache. Default: `input`.
    #[schemars(range(min = 0))]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_write: Option<f64>,
}
