//! From text to a checked [`Config`] that remembers its lines.

mod accounts;
mod checks;
mod reader;
mod shape;
mod syntax;
#[cfg(test)]
mod tests;

use std::{collections::HashMap, io::Read, path::Path};

pub use self::{shape::json_schema, syntax::parse_json5};
use crate::{Config, ConfigError, ConfigErrors, Env, Home};

/// The largest config or `.env` that is read.
pub const MAX_CONFIG_BYTES: usize = 1 << 20;

/// A config file that passed every check.
#[derive(Clone)]
pub struct Document {
    pub config: Config,
    text: String,
    masked_text: String,
    lines: HashMap<String, u32>,
    unset_variables: Vec<UnsetVariable>,
}

/// A `${VAR}` that had no value when the config was parsed.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct UnsetVariable {
    pub name: String,
    pub config_path: String,
    /// Whether it stands in a token or key, which only the service that uses it needs to see.
    pub in_secret: bool,
}

impl Document {
    /// Reads and parses the home's config file.
    pub fn load(home: &Home, env: &Env) -> Result<Self, ConfigErrors> {
        let path = home.config_file();
        Self::parse(&read_text(&path)?, env).map_err(|mut errors| {
            errors.file = path.display().to_string();
            errors
        })
    }

    /// Reports every error of shape at once; if there is none, every error of meaning.
    pub fn parse(text: &str, env: &Env) -> Result<Self, ConfigErrors> {
        let root = syntax::parse(text).map_err(|error| ConfigErrors::new(vec![error], text))?;
        let reading = reader::read(text, &root, env);
        let refuse = |mut errors: Vec<ConfigError>| {
            for error in &mut errors {
                error.line = error.line.or_else(|| line_of(&reading.lines, &error.config_path));
            }
            ConfigErrors::new(errors, text)
        };
        if !reading.errors.is_empty() {
            return Err(refuse(reading.errors));
        }
        let mut config: Config = typed(&reading.value, "").map_err(|error| refuse(vec![error]))?;
        accounts::resolve(&mut config.channels, &reading.value["channels"]).map_err(|error| refuse(vec![error]))?;
        let errors = checks::check(&config);
        if !errors.is_empty() {
            return Err(refuse(errors));
        }
        Ok(Self {
            config,
            text: text.to_owned(),
            masked_text: syntax::replace_strings(text, &reading.masks),
            lines: reading.lines,
            unset_variables: reading.unset_variables,
        })
    }

    /// The line of a path such as `bindings[0].match`, else that of its nearest ancestor.
    pub fn line_of(&self, config_path: &str) -> Option<u32> {
        line_of(&self.lines, config_path)
    }

    /// Whether the file itself writes this path.
    pub fn has(&self, config_path: &str) -> bool {
        self.lines.contains_key(config_path)
    }

    /// The text as it was given, with any literal secrets.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The same lines with a digest in place of each literal secret: safe to store, and it parses.
    pub fn masked_text(&self) -> &str {
        &self.masked_text
    }

    /// In file order.
    pub fn unset_variables(&self) -> &[UnsetVariable] {
        &self.unset_variables
    }
}

impl std::fmt::Debug for Document {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Document").field("config", &self.config).finish_non_exhaustive()
    }
}

fn line_of(lines: &HashMap<String, u32>, mut path: &str) -> Option<u32> {
    loop {
        if let Some(&line) = lines.get(path) {
            return Some(line);
        }
        path = path.rsplit_once(['.', '['])?.0;
    }
}

/// The reader has checked the value against the schema; this catches what a schema can't say.
fn typed<T: serde::de::DeserializeOwned>(value: &serde_json::Value, at: &str) -> Result<T, ConfigError> {
    serde_path_to_error::deserialize(value).map_err(|error| {
        let path = reader::child_path(at, &error.path().to_string());
        let message = format!("{path}: {}", error.inner());
        ConfigError::new("invalid-value", message, "see `guildhall config schema` for what it takes").at(path)
    })
}

/// Reads a file that a person wrote, up to the size limit.
pub fn read_text(path: &Path) -> Result<String, ConfigError> {
    let mut bytes = Vec::new();
    let limit = MAX_CONFIG_BYTES as u64 + 1;
    let read = std::fs::File::open(path).and_then(|file| file.take(limit).read_to_end(&mut bytes));
    let path = path.display();
    match read {
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => Err(ConfigError::new(
            "missing-file",
            format!("{path} does not exist"),
            "run `guildhall init`, or set GUILDHALL_HOME to the folder that holds your config",
        )),
        Err(error) => Err(ConfigError::new(
            "unreadable",
            format!("can't read {path}: {error}"),
            "make it a file that this user may read",
        )),
        Ok(size) if size > MAX_CONFIG_BYTES => Err(too_large(&path.to_string())),
        Ok(_) => String::from_utf8(bytes).map_err(|_| {
            ConfigError::new("encoding", format!("{path} is not UTF-8 text"), "save it with the UTF-8 encoding")
        }),
    }
}

fn too_large(what: &str) -> ConfigError {
    ConfigError::new(
        "too-large",
        format!("{what} is larger than the limit of 1 MiB"),
        "move long prompts into workspace files",
    )
}
