use std::time::Duration;

use schemars::JsonSchema;
use serde::Deserialize;

/// Memory and its search.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Memory {
    /// `local` (the default), `off`, or a provider's model as `provider/model`.
    #[schemars(regex(pattern = "^(local|off|[^/]+/.+)$"))]
    pub embeddings: Option<String>,
    /// The folder that holds the local model, absolute or relative to the home. Files that it lacks are
    /// downloaded into it. Default: under `data/models/`.
    pub model_dir: Option<String>,
    /// Whether a second local model reorders the best passages. It runs only with local embeddings. Default: true.
    pub rerank: Option<bool>,
    /// Whether search looks in an audience's conversations, as well as in its notes. Default: true.
    pub search_conversations: Option<bool>,
    /// Minutes without a turn after which an audience's new logs are folded into MEMORY.md; 0 for never. Default: 30.
    #[schemars(range(min = 0, max = 10_080))]
    pub consolidate_after_minutes: Option<f64>,
    /// More Markdown files or folders to search, as an agent writes them, such as `shared/handbook`.
    pub extra_paths: Vec<String>,
    /// Days after which a daily log moves to `memory/archive/`; 0 for never. Default: 30.
    pub archive_after_days: Option<u16>,
}

/// Where embeddings come from.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Embeddings<'a> {
    Local,
    Off,
    /// A model, as `provider/model`.
    Provider(&'a str),
}

impl Memory {
    /// Days after which a daily log is archived, if it ever is.
    pub fn archive_after_days(&self) -> Option<u16> {
        Some(self.archive_after_days.unwrap_or(30)).filter(|&days| days > 0)
    }

    /// How long an audience must be idle before its logs are consolidated, if they ever are.
    pub fn consolidate_after(&self) -> Option<Duration> {
        let wait = Duration::try_from_secs_f64(self.consolidate_after_minutes.unwrap_or(30.0) * 60.0);
        wait.ok().filter(|wait| !wait.is_zero())
    }

    /// Where embeddings come from.
    pub fn embeddings(&self) -> Embeddings<'_> {
        match self.embeddings.as_deref() {
            None | Some("local") => Embeddings::Local,
            Some("off") => Embeddings::Off,
            Some(model) => Embeddings::Provider(model),
        }
    }
}
