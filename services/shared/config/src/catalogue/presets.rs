//! The built-in providers.

use indexmap::IndexMap;

use crate::{Api, Env};

/// How many numbered keys, such as `OPENAI_API_KEY_2`, are looked for.
const NUMBERED_KEYS: u32 = 9;

/// Whose reading of a protocol a server follows. Providers that share a protocol differ in what they accept.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Dialect {
    /// A server that is known only by its protocol.
    #[default]
    Plain,
    Anthropic,
    Azure,
    Bedrock,
    DeepSeek,
    Google,
    Groq,
    MiniMax,
    Mistral,
    Moonshot,
    OpenAi,
    OpenRouter,
    Qwen,
    Upstage,
    Xai,
    Zai,
}

/// A provider that works with nothing but its key or, if it is a server of the user's own, a model's name.
#[derive(Debug, Clone, Copy)]
pub struct Preset {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub api: Api,
    pub dialect: Dialect,
    /// Empty when each account has an address of its own.
    pub base_url: &'static str,
    pub key_variable: &'static str,
    /// The variable that gives its address or, for Bedrock, its region.
    pub address_variable: Option<&'static str>,
    /// The variable that names the model to use when the config names none.
    pub model_variable: Option<&'static str>,
    /// Good first choices, the best first.
    pub ranked: &'static [&'static str],
}

const fn hosted(
    name: &'static str,
    dialect: Dialect,
    base_url: &'static str,
    key_variable: &'static str,
    ranked: &'static [&'static str],
) -> Preset {
    let api = Api::OpenaiCompletions;
    Preset {
        name,
        aliases: &[],
        api,
        dialect,
        base_url,
        key_variable,
        address_variable: None,
        model_variable: None,
        ranked,
    }
}

/// The variables are those of its key, its address and its model.
const fn local(name: &'static str, base_url: &'static str, variables: [&'static str; 3]) -> Preset {
    Preset {
        address_variable: Some(variables[1]),
        model_variable: Some(variables[2]),
        ..hosted(name, Dialect::Plain, base_url, variables[0], &[])
    }
}

/// In order of preference, for a team that names no model.
#[rustfmt::skip]
pub const PRESETS: [Preset; 19] = [
    Preset {
        api: Api::AnthropicMessages,
        ..hosted("anthropic", Dialect::Anthropic, "https://api.anthropic.com/v1", "ANTHROPIC_API_KEY",
            &["claude-sonnet-5-5", "claude-sonnet-5", "claude-opus-5-5"])
    },
    Preset {
        api: Api::OpenaiResponses,
        ..hosted("openai", Dialect::OpenAi, "https://api.openai.com/v1", "OPENAI_API_KEY",
            &["gpt-6.2-sol", "gpt-6.1-sol", "gpt-6.1-terra"])
    },
    Preset {
        aliases: &["gemini"],
        api: Api::GoogleGenerativeAi,
        ..hosted("google", Dialect::Google, "https://generativelanguage.googleapis.com/v1beta", "GEMINI_API_KEY",
            &["gemini-3.8-flash", "gemini-4-hydrogen", "gemini-flash-latest"])
    },
    hosted("openrouter", Dialect::OpenRouter, "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY",
        &["anthropic/claude-sonnet-5.5", "openai/gpt-6.2-sol", "google/gemini-4-hydrogen"]),
    Preset {
        api: Api::Ollama,
        ..local("ollama", "http://127.0.0.1:11434", ["OLLAMA_API_KEY", "OLLAMA_HOST", "OLLAMA_MODEL"])
    },
    hosted("deepseek", Dialect::DeepSeek, "https://api.deepseek.com/v1", "DEEPSEEK_API_KEY",
        &["deepseek-flash", "deepseek-v4-pro"]),
    Preset {
        aliases: &["kimi"],
        ..hosted("moonshot", Dialect::Moonshot, "https://api.moonshot.ai/v1", "MOONSHOT_API_KEY",
            &["kimi-k3.1-pro", "kimi-k3", "kimi-k2.6"])
    },
    Preset {
        aliases: &["glm", "z-ai"],
        ..hosted("zai", Dialect::Zai, "https://api.z.ai/api/paas/v4", "ZAI_API_KEY", &["glm-5.4", "glm-5.3"])
    },
    Preset {
        aliases: &["dashscope"],
        ..hosted("qwen", Dialect::Qwen, "https://dashscope-intl.aliyuncs.com/compatible-mode/v1", "DASHSCOPE_API_KEY",
            &["qwen4-max", "qwen3.8-max", "qwen3.7-plus"])
    },
    hosted("minimax", Dialect::MiniMax, "https://api.minimax.io/v1", "MINIMAX_API_KEY",
        &["MiniMax-M3", "MiniMax-M2.5"]),
    Preset {
        api: Api::OpenaiResponses,
        ..hosted("xai", Dialect::Xai, "https://api.x.ai/v1", "XAI_API_KEY", &["grok-4.7", "grok-4.6"])
    },
    hosted("groq", Dialect::Groq, "https://api.groq.com/openai/v1", "GROQ_API_KEY",
        &["openai/gpt-oss-120b", "qwen/qwen3.8-27b"]),
    hosted("mistral", Dialect::Mistral, "https://api.mistral.ai/v1", "MISTRAL_API_KEY",
        &["mistral-large-latest", "mistral-small-latest"]),
    hosted("upstage", Dialect::Upstage, "https://api.upstage.ai/v1", "UPSTAGE_API_KEY", &["solar-pro4"]),
    Preset {
        aliases: &["azure-openai"],
        api: Api::OpenaiResponses,
        address_variable: Some("AZURE_OPENAI_ENDPOINT"),
        model_variable: Some("AZURE_OPENAI_DEPLOYMENT"),
        ..hosted("azure", Dialect::Azure, "", "AZURE_OPENAI_API_KEY", &["gpt-6.2-sol", "gpt-6.1-sol"])
    },
    Preset {
        aliases: &["amazon-bedrock"],
        address_variable: Some("AWS_REGION"),
        ..hosted("bedrock", Dialect::Bedrock, "https://bedrock-runtime.us-east-1.amazonaws.com", "AWS_BEARER_TOKEN_BEDROCK",
            &["global.anthropic.claude-sonnet-5-5", "global.anthropic.claude-sonnet-5"])
    },
    local("lmstudio", "http://127.0.0.1:1234/v1", ["LMSTUDIO_API_KEY", "LMSTUDIO_BASE_URL", "LMSTUDIO_MODEL"]),
    local("vllm", "http://127.0.0.1:8000/v1", ["VLLM_API_KEY", "VLLM_BASE_URL", "VLLM_MODEL"]),
    Preset {
        aliases: &["llama.cpp", "llama-cpp"],
        ..local("llamacpp", "http://127.0.0.1:8080/v1", ["LLAMACPP_API_KEY", "LLAMACPP_BASE_URL", "LLAMACPP_MODEL"])
    },
];

/// The built-in provider that has this name or alias.
pub fn preset(name: &str) -> Option<&'static Preset> {
    PRESETS.iter().find(|preset| preset.name == name || preset.aliases.contains(&name))
}

/// A provider's entry in a map, under the name as written or under another of its names.
pub fn by_provider<'a, T>(map: &'a IndexMap<String, T>, name: &str) -> Option<&'a T> {
    let others = preset(name).into_iter().flat_map(|preset| preset.aliases.iter().copied().chain([preset.name]));
    std::iter::once(name).chain(others.map(|other| -> &str { other })).find_map(|name| map.get(name))
}

/// Every variable that may hold a built-in provider's key.
pub fn key_variables() -> impl Iterator<Item = String> {
    PRESETS.iter().flat_map(Preset::key_variables)
}

impl Preset {
    /// Whether it is a server that users run themselves, which needs no key and charges nothing.
    pub fn is_self_hosted(&self) -> bool {
        self.ranked.is_empty()
    }

    /// The variables that may hold its keys, in the order that they are used.
    pub fn key_variables(&self) -> impl Iterator<Item = String> + use<> {
        let first = self.key_variable;
        std::iter::once(first.to_owned()).chain((1..=NUMBERED_KEYS).map(move |number| format!("{first}_{number}")))
    }

    /// Its address for a model that speaks `api`.
    pub(super) fn address(&self, api: Api, env: &Env) -> Option<String> {
        let given = self.address_variable.and_then(|variable| env.get(variable));
        let given = given.as_deref().map(|address| address.trim().trim_end_matches('/'));
        match (self.dialect, given) {
            (Dialect::Azure, endpoint) => Some(format!("{}/openai/v1", endpoint?.split("/openai/").next()?)),
            (Dialect::Bedrock, region) => {
                let root = self.base_url.replace("us-east-1", region.unwrap_or("us-east-1"));
                Some(format!("{root}/{}/v1", if api == Api::AnthropicMessages { "anthropic" } else { "openai" }))
            }
            (_, Some(host)) if self.api == Api::Ollama => Some(ollama_url(host)),
            (_, given) => Some(given.unwrap_or(self.base_url).to_owned()),
        }
    }

    /// Whether an address is one of this provider's own.
    pub(super) fn serves_at(&self, host: &str) -> bool {
        match self.dialect {
            Dialect::Plain => false,
            Dialect::Azure => host.ends_with(".openai.azure.com"),
            _ => self.base_url.split('/').nth(2) == Some(host),
        }
    }
}

/// Ollama's own tools take `OLLAMA_HOST` as a URL, as `host:port` or as a bare host.
fn ollama_url(host: &str) -> String {
    match host {
        url if url.contains("://") => url.to_owned(),
        address if address.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok()) => {
            format!("http://{address}")
        }
        host => format!("http://{host}:11434"),
    }
}
