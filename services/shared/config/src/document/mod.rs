//! From text to a checked [`Config`] that remembers its lines.

mod accounts;
mod checks;
mod reader;
mod shape;
mod syntax;
#[cfg(test)]
mod tests;
mod tool_checks;

use std::collections::HashMap;

use serde::de::DeserializeOwned;
use serde_json::Value;

use self::reader::Reading;
pub use self::{shape::json_schema, syntax::parse_json5};
use crate::catalogue::Catalogue;
use crate::file::read_text;
use crate::typed::typed;
use crate::{Config, ConfigErrors, Env, Home, Secret, variables::Expansions};

/// A config file that passed every check.
#[derive(Clone)]
pub struct Document {
    pub config: Config,
    text: String,
    masked_text: String,
    lines: HashMap<String, u32>,
    unset_variables: Vec<UnsetVariable>,
    secrets: Vec<Secret>,
    expansions: Expansions,
    env: Env,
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
        Self::parse(&read_text(&path)?, env).map_err(|errors| errors.in_file(path.display().to_string()))
    }

    /// Reports every error of shape at once; if there is none, every error of meaning.
    pub fn parse(text: &str, env: &Env) -> Result<Self, ConfigErrors> {
        let (mut config, reading): (Config, _) = read(text, json_schema(), env)?;
        let refuse = |errors| reading.refuse(errors, text);
        config.channels = accounts::read(&reading.value["channels"]).map_err(|error| refuse(vec![error]))?;
        config.models.catalogue = Catalogue::of(env.home());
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
            secrets: reading.secrets,
            expansions: reading.expansions,
            env: env.clone(),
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

    /// Text about this config, with `${VAR}` back in place of each value that came from a variable.
    pub fn conceal(&self, text: &str) -> String {
        self.expansions.conceal(text)
    }

    /// Every secret that the config writes, and the token variables that its default accounts fall back on.
    pub fn secrets(&self) -> Vec<Secret> {
        let tokens = self.config.channels.accounts().iter().flat_map(|account| &account.tokens).flatten();
        self.secrets.iter().chain(tokens.filter(|token| !self.secrets.contains(token))).cloned().collect()
    }

    /// The variables that it was read with.
    pub fn env(&self) -> &Env {
        &self.env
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

/// A file other than the config, read by the same rules.
#[derive(Debug, Clone)]
pub struct Parsed<T> {
    pub value: T,
    lines: HashMap<String, u32>,
}

impl<T> Parsed<T> {
    /// The line of a path such as `steps[0].agent`, else that of its nearest ancestor.
    pub fn line_of(&self, path: &str) -> Option<u32> {
        line_of(&self.lines, path)
    }
}

/// Reads JSON5 strictly against `T`'s JSON Schema, with variables expanded.
pub fn parse_as<T: DeserializeOwned>(text: &str, schema: &'static Value, env: &Env) -> Result<Parsed<T>, ConfigErrors> {
    read(text, schema, env).map(|(value, reading)| Parsed { value, lines: reading.lines })
}

fn read<T: DeserializeOwned>(text: &str, schema: &'static Value, env: &Env) -> Result<(T, Reading), ConfigErrors> {
    let root = syntax::parse(text).map_err(|error| ConfigErrors::new(vec![error], text))?;
    let mut reading = reader::read(text, &root, schema, env);
    if !reading.errors.is_empty() {
        return Err(reading.refuse(reading.errors.clone(), text));
    }
    crate::written_ids::make_plain(&mut reading.value);
    let value = typed(&reading.value, "").map_err(|error| reading.refuse(vec![error], text))?;
    Ok((value, reading))
}

fn line_of(lines: &HashMap<String, u32>, mut path: &str) -> Option<u32> {
    loop {
        if let Some(&line) = lines.get(path) {
            return Some(line);
        }
        path = path.rsplit_once(['.', '['])?.0;
    }
}
