//! What lint and `doctor` found. The checks write their messages in English.

use guildhall_config::ConfigError;
use guildhall_proto::router::ConfigFinding;
use serde::Serialize;
use serde_json::Value;

/// The file that a finding is about, unless it names another.
pub const CONFIG_FILE: &str = "guildhall.json5";

/// How much a checkup covers.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Depth {
    /// The config and the files beside it. Nothing leaves the team's machines.
    Lint,
    /// Also the services, Redis, the bots and the models. This calls each platform and provider, so it is for when a
    /// person asks, and not for a page that refreshes itself.
    Live,
}

/// The result of `doctor`.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Checkup {
    /// The live checks that passed, in words.
    pub passed: Vec<String>,
    pub findings: Vec<Finding>,
    /// Whether the workspaces, folders and programs were left out, because this process may not see them.
    /// `guildhall doctor` checks those too.
    pub is_partial: bool,
}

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

/// One problem and its fix, as it is shown. It serializes as `doctor --json` prints it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Finding {
    /// Stable, such as `two-listeners`.
    pub code: String,
    pub severity: Severity,
    pub message: String,
    pub config_path: String,
    pub line: Option<u32>,
    /// Empty when the message says what to do.
    pub fix: String,
    /// A message that shows the problem, as `explain --events` takes it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub example: Option<Value>,
    /// The file that it is about, when that is not the config.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
}

impl Finding {
    pub fn warning(code: &'static str, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..ConfigError::new(code, message, fix).into() }
    }

    /// The same finding, about one config key.
    pub fn at(self, config_path: impl Into<String>) -> Self {
        Self { config_path: config_path.into(), ..self }
    }

    /// The same finding, about another file than the config.
    pub fn in_file(self, file: impl Into<String>) -> Self {
        Self { file: Some(file.into()), ..self }
    }

    /// What stays the same when an edit elsewhere moves its line, or its position in a list.
    pub fn identity(&self) -> (&str, String) {
        let parts = self.message.split('[').map(|part| part.split_once(']').map_or(part, |(_, rest)| rest));
        (&self.code, parts.collect())
    }

    pub fn file_name(&self) -> &str {
        self.file.as_deref().unwrap_or(CONFIG_FILE)
    }

    /// The message, and under it the place, the example and the fix.
    pub fn plain(&self) -> String {
        let Self { code, severity, message, config_path, .. } = self;
        let place = match (self.line, &self.file) {
            (Some(line), _) => format!("{}:{line}  {config_path}", self.file_name()),
            (None, Some(file)) => file.clone(),
            (None, None) => config_path.clone(),
        };
        let example = self.example.as_ref().map(Value::to_string).unwrap_or_default();
        let details = [("at: ", place.trim_end()), ("try:", &example), ("fix:", &self.fix)];
        let details = details.iter().filter(|(_, text)| !text.is_empty());
        let details: String = details.map(|(label, text)| format!("\n  {label} {text}")).collect();
        format!("{}[{code}]: {message}{details}", severity.as_str())
    }
}

impl From<ConfigError> for Finding {
    fn from(ConfigError { code, message, config_path, line, fix }: ConfigError) -> Self {
        Self { code, severity: Severity::Error, message, config_path, line, fix, example: None, file: None }
    }
}

impl From<ConfigFinding> for Finding {
    fn from(finding: ConfigFinding) -> Self {
        Self {
            code: finding.code,
            severity: if finding.severity == Severity::Error.as_str() { Severity::Error } else { Severity::Warning },
            message: finding.message,
            config_path: finding.config_path,
            line: (finding.line > 0).then_some(finding.line),
            fix: finding.fix,
            example: serde_json::from_str(&finding.example_json).ok(),
            file: Some(finding.file).filter(|file| !file.is_empty()),
        }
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
            code: finding.code.clone(),
            severity: finding.severity.as_str().to_owned(),
            message: finding.message.clone(),
            config_path: finding.config_path.clone(),
            line: finding.line.unwrap_or(0),
            fix: finding.fix.clone(),
            example_json: finding.example.as_ref().map(Value::to_string).unwrap_or_default(),
            file: finding.file.clone().unwrap_or_default(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_finding_shows_the_most_exact_place_that_it_has() {
        let finding = Finding::warning("volume", "it is gone", "");
        assert_eq!(finding.plain(), "warning[volume]: it is gone");
        assert_eq!(finding.clone().at("a.b").plain(), "warning[volume]: it is gone\n  at:  a.b");
        assert_eq!(finding.clone().at("a.b").in_file("x.md").plain(), "warning[volume]: it is gone\n  at:  x.md");
        let whole = Finding { line: Some(3), fix: "make it".into(), ..finding.at("a.b") };
        assert_eq!(whole.plain(), "warning[volume]: it is gone\n  at:  guildhall.json5:3  a.b\n  fix: make it");
    }
}
