use std::{fmt, ops::Deref, sync::LazyLock};

use regex::Regex;

const MAX_SHOWN_ERRORS: usize = 20;
const MAX_SHOWN_CHARS: usize = 160;

/// One thing wrong with the config or `.env`.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}; {fix}")]
pub struct ConfigError {
    /// Stable, such as `unknown-key`.
    pub code: String,
    pub message: String,
    /// Such as `bindings[0].agentId`; empty for the file as a whole.
    pub config_path: String,
    /// In the config file, from 1.
    pub line: Option<u32>,
    pub fix: String,
}

impl ConfigError {
    /// An error about the file as a whole.
    pub fn new(code: &'static str, message: impl Into<String>, fix: impl Into<String>) -> Self {
        Self { code: code.to_owned(), message: message.into(), config_path: String::new(), line: None, fix: fix.into() }
    }

    /// The same error, about one key.
    pub fn at(self, config_path: impl Into<String>) -> Self {
        Self { config_path: config_path.into(), ..self }
    }
}

/// All that is wrong with a config, in file order. Displays each with its line and remedy.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ConfigErrors {
    pub errors: Vec<ConfigError>,
    file: String,
    /// The source line of each of the first errors.
    excerpts: Vec<Option<String>>,
}

impl ConfigErrors {
    /// Errors found in `text`.
    pub fn new(mut errors: Vec<ConfigError>, text: &str) -> Self {
        errors.sort_by_key(|error| error.line);
        let source = |error: &ConfigError| text.lines().nth(error.line?.checked_sub(1)? as usize);
        let excerpts = errors.iter().take(MAX_SHOWN_ERRORS).map(|error| source(error).and_then(excerpt)).collect();
        Self { errors, file: "guildhall.json5".to_owned(), excerpts }
    }

    /// The same errors, shown under another file's name.
    pub fn in_file(self, name: impl Into<String>) -> Self {
        Self { file: name.into(), ..self }
    }
}

/// A source line without what may be a secret. A broken file has no parse to say which strings are
/// secrets, so this goes by the look of the key and of the value.
fn excerpt(line: &str) -> Option<String> {
    static SECRET: LazyLock<Option<Regex>> = LazyLock::new(|| {
        Regex::new(
            r#"(?xi-u)
            (?<key>(?:token|key|secret|password|authorization)["']?\s*[:=]\s*["']?)(?u:[^"'$\s][^"',}]*)
            | [\w:-]{32,}"#,
        )
        .ok()
    });
    let line = SECRET.as_ref()?.replace_all(line.trim(), "${key}…");
    Some(line.chars().filter(|c| !c.is_control()).take(MAX_SHOWN_CHARS).collect())
}

impl From<ConfigError> for ConfigErrors {
    fn from(error: ConfigError) -> Self {
        Self::new(vec![error], "")
    }
}

impl Deref for ConfigErrors {
    type Target = [ConfigError];

    fn deref(&self) -> &[ConfigError] {
        &self.errors
    }
}

impl IntoIterator for ConfigErrors {
    type Item = ConfigError;
    type IntoIter = std::vec::IntoIter<ConfigError>;

    fn into_iter(self) -> Self::IntoIter {
        self.errors.into_iter()
    }
}

impl fmt::Display for ConfigErrors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (index, (error, excerpt)) in self.errors.iter().zip(&self.excerpts).enumerate() {
            if index > 0 {
                writeln!(f)?;
            }
            if let Some(line) = error.line {
                write!(f, "{}:{line}: ", self.file)?;
            }
            writeln!(f, "{}", error.message)?;
            if let (Some(line), Some(excerpt)) = (error.line, excerpt) {
                writeln!(f, "  {line} | {excerpt}")?;
            }
            write!(f, "  fix: {}", error.fix)?;
        }
        match self.errors.len().saturating_sub(self.excerpts.len()) {
            0 => Ok(()),
            more => write!(f, "\nand {more} more"),
        }
    }
}

impl std::error::Error for ConfigErrors {}
