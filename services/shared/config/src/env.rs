use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use parking_lot::RwLock;
use secrecy::SecretString;

use crate::env_file::{self, EnvFile};
use crate::{ConfigError, Home, Secret, SecretError, read_text, secret, variables};

type Variables = HashMap<String, String>;

/// The process's variables over the home's `.env`. Clones share one view, so one
/// [`reload`](Self::reload) serves them all.
#[derive(Clone, Default)]
pub struct Env(Arc<Sources>);

#[derive(Default)]
struct Sources {
    home: Option<Home>,
    process: Variables,
    file: RwLock<EnvFile>,
    /// Literals already found, by marker: they outlast an edit that takes them out of the file.
    literals: RwLock<Variables>,
}

impl Env {
    /// A home with no `.env` is fine.
    pub fn load(home: &Home) -> Result<Self, ConfigError> {
        let process = std::env::vars_os()
            .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)))
            .collect();
        Self::load_under(home, process)
    }

    /// The home's `.env`, as a process with these variables and no others would read it.
    pub fn load_under(home: &Home, process: HashMap<String, String>) -> Result<Self, ConfigError> {
        let env = Self(Arc::new(Sources { home: Some(home.clone()), process, ..Sources::default() }));
        env.reload()?;
        Ok(env)
    }

    /// These variables alone, with no home behind them.
    pub fn from_pairs<K: Into<String>, V: Into<String>>(pairs: impl IntoIterator<Item = (K, V)>) -> Self {
        let process = pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect();
        Self(Arc::new(Sources { process, ..Sources::default() }))
    }

    /// A copy in which these variables stand over all others. It does not follow `.env`.
    pub fn with(&self, pairs: impl IntoIterator<Item = (String, String)>) -> Self {
        let mut process = self.0.file.read().variables.clone();
        process.extend(self.0.process.clone().into_iter().chain(pairs).filter(|(_, value)| !value.is_empty()));
        Self(Arc::new(Sources { home: self.0.home.clone(), process, ..Sources::default() }))
    }

    /// The process's own value, which `.env` can't change.
    pub fn of_process(&self, name: &str) -> Option<&str> {
        self.0.process.get(name).map(String::as_str).filter(|value| !value.is_empty())
    }

    /// The variables that `.env` names.
    pub fn names_in_file(&self) -> Vec<String> {
        self.0.file.read().variables.keys().cloned().collect()
    }

    /// An empty value counts as unset.
    pub fn get(&self, name: &str) -> Option<String> {
        let file = self.0.file.read();
        [self.0.process.get(name), file.variables.get(name)].into_iter().flatten().find(|v| !v.is_empty()).cloned()
    }

    /// Reads `.env` again. If it can't be read, the values stay as they were.
    pub fn reload(&self) -> Result<(), ConfigError> {
        let Some(path) = self.0.home.as_ref().map(Home::env_file) else { return Ok(()) };
        let text = if path.exists() { read_text(&path)? } else { String::new() };
        *self.0.file.write() = env_file::parse(&text, &self.0.process);
        Ok(())
    }

    /// The lines of `.env` that set nothing, or may not set what was meant.
    pub fn faults(&self) -> Vec<ConfigError> {
        self.0.file.read().faults.clone()
    }

    /// `GUILDHALL_REDIS_URL`. It may name the password that `init` made, which compose can't know beforehand.
    pub fn redis_url(&self) -> Option<String> {
        Some(variables::expand(&self.get("GUILDHALL_REDIS_URL")?, |name| self.get(name)).0)
    }

    /// `GUILDHALL_NAMESPACE`, which keeps a team's keys and objects apart from other teams'.
    pub fn namespace(&self) -> String {
        self.get("GUILDHALL_NAMESPACE").unwrap_or_else(|| "guildhall".to_owned())
    }

    pub fn names(&self) -> Vec<String> {
        self.0.process.keys().chain(self.0.file.read().variables.keys()).cloned().collect()
    }

    /// The secret's value.
    pub fn resolve(&self, secret: &Secret) -> Result<SecretString, SecretError> {
        let env_file = || match &self.0.home {
            Some(home) => home.env_file().display().to_string(),
            None => ".env".to_owned(),
        };
        let written = if secret::is_marker(&secret.0) {
            self.literal(&secret.0).ok_or_else(|| SecretError::Gone { env_file: env_file() })?
        } else {
            secret.0.clone()
        };
        let (value, unset) = variables::expand(&written, |name| self.get(name));
        match unset.into_iter().next() {
            Some(variable) => Err(SecretError::Unset { variable, env_file: env_file() }),
            None if value.trim().is_empty() => Err(SecretError::Empty { env_file: env_file() }),
            None => Ok(value.trim().into()),
        }
    }

    pub(crate) fn home(&self) -> Option<&Home> {
        self.0.home.as_ref()
    }

    pub(crate) fn literal(&self, marker: &str) -> Option<String> {
        let mut literals = self.0.literals.write();
        if !literals.contains_key(marker) {
            let text = read_text(&self.0.home.as_ref()?.config_file()).ok()?;
            literals.insert(marker.to_owned(), secret::find_literal(&text, marker)?);
        }
        literals.get(marker).cloned()
    }
}

impl fmt::Debug for Env {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Env").field("home", &self.0.home).finish_non_exhaustive()
    }
}
