//! One rule that was applied to a message.

use guildhall_proto::router::Step;
use guildhall_text::{Language, say};

/// One rule, what it found, and the config key that it read.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StepReport {
    /// The rule's stable name.
    pub rule: String,
    pub passed: bool,
    /// What the rule found. The router stored it, in English.
    pub detail: String,
    /// `None` if no key governs the rule.
    pub key: Option<KeyLocation>,
}

/// Where a key stands in the config file.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct KeyLocation {
    pub path: String,
    /// The key's line. For a key that is not set, it is the line of the nearest key above it.
    pub line: Option<u32>,
    pub is_set: bool,
    language: Language,
}

impl StepReport {
    /// How far the plain-text form indents a detail, for lines that go under it.
    pub const DETAIL_COLUMN: usize = 18;

    pub fn new(step: &Step, language: Language) -> Self {
        let key = (!step.config_path.is_empty()).then(|| KeyLocation {
            path: step.config_path.clone(),
            line: (step.line > 0).then_some(step.line),
            is_set: !step.is_default,
            language,
        });
        Self { rule: step.rule.clone(), passed: step.passed, detail: step.detail.clone(), key }
    }

    /// The rule on one line, and its key under it.
    pub fn plain(&self) -> String {
        let mark = if self.passed { '✓' } else { '✗' };
        let key = self.key.as_ref().map(|key| format!("\n{}{}", " ".repeat(Self::DETAIL_COLUMN), key.plain()));
        format!("  {mark} {:13} {}{}", self.rule, self.detail, key.unwrap_or_default())
    }

    /// The detail and the key, as one sentence.
    pub fn markdown(&self) -> String {
        match &self.key {
            Some(key) => format!("{} ({}).", self.detail, key.markdown()),
            None => format!("{}.", self.detail),
        }
    }
}

impl KeyLocation {
    /// Such as "bindings[0], line 9".
    pub fn plain(&self) -> String {
        self.describe(&self.path)
    }

    /// The same words, with the key as code.
    pub fn markdown(&self) -> String {
        self.describe(&code(&self.path))
    }

    fn describe(&self, path: &str) -> String {
        match (self.is_set, self.line) {
            (true, Some(line)) => say!(self.language, "key-set", path = path, line = line),
            (true, None) => path.to_owned(),
            (false, Some(line)) => say!(self.language, "key-unset-near", path = path, line = line),
            (false, None) => say!(self.language, "key-unset", path = path),
        }
    }
}

/// Inline code that the text can't close. Outside code, Markdown would remove each `*` of a key.
pub(crate) fn code(text: &str) -> String {
    format!("`{}`", text.replace('`', "'"))
}
