use schemars::JsonSchema;
use serde::Deserialize;

/// Where skills are found, and their settings.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Skills {}
