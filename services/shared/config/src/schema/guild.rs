use schemars::JsonSchema;
use serde::Deserialize;

/// The creator guild.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct CreatorGuild {}
