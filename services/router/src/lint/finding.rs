//! One thing wrong with a config.

use guildhall_config::ConfigError;
use guildhall_proto::router::ConfigFinding;
use serde::Serialize;
use serde_json::Value;

/// Whether a finding keeps a config from serving.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

impl Severity {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
        }
    }
}

/// One thing wrong with a config, and the edit that fixes it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    /// Stable, such as `two-listeners`.
    pub code: &'static str,
    pub severity: Severity,
    pub message: String,
    pub config_path: String,
    pub line: Option<u32>,
    pub fix: String,
    /// A message that shows the fault, as `explain --events` takes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub example: Option<Value>,
    /// The file that `line` is in, when that is not the config.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
}

impl Finding {
    pub fn warning(
        code: &'static str,
        config_path: impl Into<String>,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) -> Self {
        Self { severity: Severity::Warning, ..ConfigError::new(code, message, fix).at(config_path).into() }
    }

    /// What stays the same when an edit elsewhere moves its line, or its position in a list.
    pub fn identity(&self) -> (&'static str, String) {
        let parts = self.message.split('[').map(|part| part.split_once(']').map_or(part, |(_, rest)| rest));
        (self.code, parts.collect())
    }
}

impl From<ConfigError> for Finding {
    fn from(ConfigError { code, message, config_path, line, fix }: ConfigError) -> Self {
        Self { code, severity: Severity::Error, message, config_path, line, fix, example: None, file: None }
    }
}

impl From<Finding> for ConfigError {
    fn from(Finding { code, message, config_path, line, fix, .. }: Finding) -> Self {
        Self { code, message, config_path, line, fix }
    }
}

impl From<&Finding> for ConfigFinding {
    fn from(finding: &Finding) -> Self {
        Self {
            code: finding.code.to_owned(),
            severity: finding.severity.as_str().to_owned(),
            message: finding.message.clone(),
            config_path: finding.config_path.clone(),
            line: finding.line.unwrap_or(0),
            fix: finding.fix.clone(),
            example_json: finding.example.as_ref().map(Value::to_string).unwrap_or_default(),
        }
    }
}
