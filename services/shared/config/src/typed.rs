//! From checked JSON to a type, with errors at their config paths.

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::ConfigError;

/// The reader has checked the value against the schema; this catches what a schema can't say.
pub(crate) fn typed<T: DeserializeOwned>(value: &Value, at: &str) -> Result<T, ConfigError> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let path = child_path(at, &error.path().to_string());
        let message = format!("{path}: {}", error.inner());
        ConfigError::new("invalid-value", message, "see `guildhall config schema` for what it takes").at(path)
    })
}

pub(crate) fn child_path(parent: &str, key: &str) -> String {
    if parent.is_empty() { key.to_owned() } else { format!("{parent}.{key}") }
}
