use schemars::JsonSchema;
use serde::Deserialize;

/// Memory search.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Memory {
    /// `local` (the default), `off`, or a provider's model as `provider/model`.
    pub embeddings: Option<String>,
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
    /// Where embeddings come from.
    pub fn embeddings(&self) -> Embeddings<'_> {
        match self.embeddings.as_deref() {
            None | Some("local") => Embeddings::Local,
            Some("off") => Embeddings::Off,
            Some(model) => Embeddings::Provider(model),
        }
    }
}
