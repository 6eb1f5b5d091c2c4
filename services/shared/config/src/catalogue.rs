//! The providers and models that need no declaring.

use indexmap::IndexMap;

use crate::{Agent, Api, Config, Cost, Env, Secret, nearest};

/// Assumed for a declared or local model that states none.
const DEFAULT_CONTEXT_WINDOW: u32 = 32_768;
const DEFAULT_MAX_TOKENS: u32 = 4_096;

/// The small model that answers when no other is set up.
pub const DEMO_MODEL: &str = "demo/smollm2-360m";
const DEMO_URL: &str = "GUILDHALL_DEMO_MODEL_URL";

/// A provider that works with nothing but its key.
#[derive(Debug, Clone, Copy)]
pub struct BuiltinProvider {
    pub name: &'static str,
    pub api: Api,
    pub base_url: &'static str,
    /// The variable that holds its key, if it needs one.
    pub key_variable: Option<&'static str>,
    /// A good first choice, as `provider/model`.
    pub default_model: &'static str,
}

/// In order of preference, for a team that names no model.
pub const PROVIDERS: [BuiltinProvider; 5] = [
    BuiltinProvider {
        name: "anthropic",
        api: Api::AnthropicMessages,
        base_url: "https://api.anthropic.com/v1",
        key_variable: Some("ANTHROPIC_API_KEY"),
        default_model: "anthropic/claude-sonnet-4-5",
    },
    BuiltinProvider {
        name: "openai",
        api: Api::OpenaiCompletions,
        base_url: "https://api.openai.com/v1",
        key_variable: Some("OPENAI_API_KEY"),
        default_model: "openai/gpt-5-mini",
    },
    BuiltinProvider {
        name: "google",
        api: Api::GoogleGenerativeAi,
        base_url: "https://generativelanguage.googleapis.com/v1beta",
        key_variable: Some("GEMINI_API_KEY"),
        default_model: "google/gemini-2.5-flash",
    },
    BuiltinProvider {
        name: "openrouter",
        api: Api::OpenaiCompletions,
        base_url: "https://openrouter.ai/api/v1",
        key_variable: Some("OPENROUTER_API_KEY"),
        default_model: "openrouter/anthropic/claude-sonnet-4.5",
    },
    BuiltinProvider {
        name: "ollama",
        api: Api::Ollama,
        base_url: "http://127.0.0.1:11434",
        key_variable: None,
        default_model: "ollama/llama3.2",
    },
];

/// A model whose limits and list prices are known.
#[derive(Debug, Clone, Copy)]
pub struct KnownModel {
    /// As `provider/model`.
    pub name: &'static str,
    pub context_window: u32,
    pub max_tokens: u32,
    pub cost: Cost,
}

/// Prices are input, output, cache read and cache write.
const fn known(name: &'static str, context_window: u32, max_tokens: u32, usd: [f64; 4]) -> KnownModel {
    let cost = Cost { input: usd[0], output: usd[1], cache_read: Some(usd[2]), cache_write: Some(usd[3]) };
    KnownModel { name, context_window, max_tokens, cost }
}

pub const MODELS: &[KnownModel] = &[
    known("anthropic/claude-opus-4-6", 200_000, 128_000, [5.0, 25.0, 0.5, 6.25]),
    known("anthropic/claude-opus-4-5", 200_000, 64_000, [5.0, 25.0, 0.5, 6.25]),
    known("anthropic/claude-sonnet-4-6", 200_000, 64_000, [3.0, 15.0, 0.3, 3.75]),
    known("anthropic/claude-sonnet-4-5", 200_000, 64_000, [3.0, 15.0, 0.3, 3.75]),
    known("anthropic/claude-haiku-4-5", 200_000, 64_000, [1.0, 5.0, 0.1, 1.25]),
    known("openai/gpt-5", 400_000, 128_000, [1.25, 10.0, 0.125, 1.25]),
    known("openai/gpt-5-mini", 400_000, 128_000, [0.25, 2.0, 0.025, 0.25]),
    known("openai/gpt-4.1", 1_047_576, 32_768, [2.0, 8.0, 0.5, 2.0]),
    known("openai/gpt-4o", 128_000, 16_384, [2.5, 10.0, 1.25, 2.5]),
    known("openai/gpt-4o-mini", 128_000, 16_384, [0.15, 0.6, 0.075, 0.15]),
    known("openai/text-embedding-3-small", 8_191, 1, [0.02, 0.0, 0.02, 0.02]),
    known("google/gemini-2.5-pro", 200_000, 65_536, [1.25, 10.0, 0.125, 1.25]),
    known("google/gemini-2.5-flash", 1_048_576, 65_536, [0.3, 2.5, 0.03, 0.3]),
    known("openrouter/anthropic/claude-sonnet-4.5", 200_000, 64_000, [3.0, 15.0, 0.3, 3.75]),
];

/// The built-in provider of this name; `gemini` is another name for `google`.
pub fn provider(name: &str) -> Option<&'static BuiltinProvider> {
    let name = if name == "gemini" { "google" } else { name };
    PROVIDERS.iter().find(|provider| provider.name == name)
}

/// All that a call to one model needs.
#[derive(Debug, Clone)]
pub struct ResolvedModel {
    pub provider: String,
    /// The provider's own name for the model.
    pub id: String,
    pub api: Api,
    /// With no slash at the end.
    pub base_url: String,
    /// `None` for a provider that needs no key.
    pub api_key: Option<Secret>,
    pub headers: IndexMap<String, Secret>,
    pub timeout_seconds: Option<u32>,
    pub requests_per_minute: Option<u32>,
    pub context_window: u32,
    pub max_tokens: u32,
    /// `None` for a model that was declared without a price.
    pub cost: Option<Cost>,
}

/// A model that is neither in the catalogue nor declared.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("unknown model {name:?}: {}", self.fix())]
pub struct UnknownModel {
    pub name: String,
    pub nearest: Option<String>,
}

impl UnknownModel {
    /// The edit that mends it.
    pub fn fix(&self) -> String {
        let declare = match self.name.split_once('/') {
            Some((provider, id)) => format!(
                "declare it in models.providers.{provider}.models as \
                 {{ id: {id:?}, contextWindow: ..., cost: {{ input: ..., output: ... }} }}"
            ),
            None => "write it as provider/model".to_owned(),
        };
        match &self.nearest {
            Some(nearest) => format!("did you mean {nearest:?}? If not, {declare}"),
            None => declare,
        }
    }
}

impl Config {
    /// Looks up `provider/model`. What the config declares goes over what the catalogue knows, and
    /// any model behind Ollama is free.
    pub fn model(&self, name: &str) -> Result<ResolvedModel, UnknownModel> {
        self.find_model(name).ok_or_else(|| {
            let declared = self.models.providers.iter().flat_map(|(provider, declared)| {
                declared.models.iter().map(move |model| format!("{provider}/{}", model.id))
            });
            let names = declared.chain(MODELS.iter().map(|model| model.name.to_owned()));
            UnknownModel { name: name.to_owned(), nearest: nearest(name, names) }
        })
    }

    /// The models that an agent tries, in order. With none in the config, it is the default model of the first
    /// provider whose key is set, else `OLLAMA_MODEL`, else the demo model. Empty when there is none of these.
    pub fn models_in(&self, agent: &Agent, env: &Env) -> Vec<String> {
        let named = self.model_chain(agent);
        if !named.is_empty() {
            return named.into_iter().map(str::to_owned).collect();
        }
        let has_key = |builtin: &&BuiltinProvider| {
            builtin
                .key_variable
                .is_some_and(|variable| env.get(variable).is_some() || agent.provider_keys.contains_key(builtin.name))
        };
        let keyed = PROVIDERS.iter().find(has_key).map(|builtin| builtin.default_model.to_owned());
        let ollama = || env.get("OLLAMA_MODEL").map(|model| format!("ollama/{model}"));
        let demo = || env.get(DEMO_URL).map(|_| DEMO_MODEL.to_owned());
        keyed.or_else(ollama).or_else(demo).into_iter().collect()
    }

    /// Like [`Self::model`], with the addresses that the environment gives for Ollama and the demo model.
    pub fn model_in(&self, name: &str, env: &Env) -> Result<ResolvedModel, UnknownModel> {
        if let Some(url) = env.get(DEMO_URL).filter(|_| name == DEMO_MODEL) {
            return Ok(demo_model(&url));
        }
        let mut model = self.model(name)?;
        let has_address = self.models.providers.get("ollama").is_some_and(|declared| declared.base_url.is_some());
        if let Some(host) = env.get("OLLAMA_HOST").filter(|_| model.provider == "ollama" && !has_address) {
            model.base_url = ollama_url(&host);
        }
        Ok(model)
    }

    fn find_model(&self, name: &str) -> Option<ResolvedModel> {
        let (provider_name, id) = name.split_once('/').filter(|(_, id)| !id.is_empty())?;
        let builtin = provider(provider_name);
        let providers = &self.models.providers;
        let declared = providers.get(provider_name).or_else(|| providers.get(builtin?.name));
        let entry = declared.and_then(|p| p.models.iter().find(|model| model.id == id));
        let known = builtin
            .and_then(|builtin| MODELS.iter().find(|model| model.name.split_once('/') == Some((builtin.name, id))));
        let api = declared.and_then(|p| p.api).or(builtin.map(|p| p.api)).unwrap_or_default();
        let is_free = api == Api::Ollama || provider_name == "ollama";
        if entry.is_none() && known.is_none() && !is_free {
            return None;
        }
        let base_url = declared.and_then(|p| p.base_url.as_deref()).or(builtin.map(|p| p.base_url))?;
        let builtin_key = || builtin?.key_variable.map(Secret::variable);
        let context_window =
            entry.and_then(|m| m.context_window).or(known.map(|m| m.context_window)).unwrap_or(DEFAULT_CONTEXT_WINDOW);
        let max_tokens = entry.and_then(|m| m.max_tokens).or(known.map(|m| m.max_tokens));
        Some(ResolvedModel {
            provider: provider_name.to_owned(),
            id: id.to_owned(),
            api,
            base_url: base_url.trim_end_matches('/').to_owned(),
            api_key: declared.and_then(|p| p.api_key.clone()).or_else(builtin_key),
            headers: declared.map(|p| p.headers.clone()).unwrap_or_default(),
            timeout_seconds: declared.and_then(|p| p.timeout_seconds),
            requests_per_minute: declared.and_then(|p| p.requests_per_minute),
            context_window,
            max_tokens: max_tokens.unwrap_or(DEFAULT_MAX_TOKENS.min(context_window.div_ceil(4))),
            cost: entry.and_then(|m| m.cost).or(known.map(|m| m.cost)).or(is_free.then(Cost::default)),
        })
    }
}

fn demo_model(url: &str) -> ResolvedModel {
    ResolvedModel {
        provider: "demo".to_owned(),
        id: "smollm2-360m".to_owned(),
        api: Api::OpenaiCompletions,
        base_url: url.trim_end_matches('/').to_owned(),
        api_key: None,
        headers: IndexMap::new(),
        timeout_seconds: None,
        requests_per_minute: None,
        context_window: 4_096,
        max_tokens: 200,
        cost: Some(Cost::default()),
    }
}

/// Ollama's own tools take `OLLAMA_HOST` as a URL, as `host:port` or as a bare host.
fn ollama_url(host: &str) -> String {
    match host.trim_end_matches('/') {
        url if url.contains("://") => url.to_owned(),
        address if address.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok()) => {
            format!("http://{address}")
        }
        host => format!("http://{host}:11434"),
    }
}
