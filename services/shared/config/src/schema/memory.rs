use schemars::JsonSchema;
use serde::Deserialize;

/// Memory search.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Memory {
    /// `local` (the default), `off`, or a provider's model as `provider/model`.
    #[schemars(regex(pattern = "^(local|off|[^/]+/.+)$"))]
    pub embeddings: Option<String>,
    /// The folder that holds the local model, absolute or relative to the home. Files that it lacks are
    /// downloaded into it. Default: under `data/models/`.
    pub model_dir: Option<String>,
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

    /// Where embeddings come from.
    pub fn embeddings(&self) -> Embeddings<'_> {
        match self.embeddings.as_deref() {
            None | Some("local") => Embeddings::Local,
            Some("off") => Embeddings::Off,
            Some(model) => Embeddings::Provider(model),
        }
    }
}
