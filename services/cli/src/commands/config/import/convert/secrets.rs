//! Moves every secret out of the config, into a variable.

use std::collections::BTreeMap;

use guildhall_config::catalogue::{key_variables, preset};
use guildhall_config::{Document, read_text};
use serde_json::Value;

use super::section::{Note, Notes, Section, as_text};
use super::successors::in_place_of_sign_in;
use crate::commands::config::import::database::Database;
use crate::commands::config::import::source::{Source, json_file};

/// Read by the services without being named in the config.
const IMPLIED: [&str; 3] = ["BRAVE_API_KEY", "OLLAMA_HOST", "OLLAMA_MODEL"];
/// How the token of a Claude subscription begins. Only Anthropic's own apps may use one.
const SUBSCRIPTION_TOKEN: &str = "sk-ant-oat";
/// A shorter value is a setting, and could stand in a text by chance.
const LEAST_SECRET_BYTES: usize = 16;

pub struct Secrets<'a> {
    source: &'a Source,
    /// Every variable that the source defines, and those made for its secrets.
    known: BTreeMap<String, String>,
    /// The source's `secrets.providers`.
    providers: Value,
    /// The keys in auth profiles, by their provider.
    profile_keys: BTreeMap<String, String>,
    /// Those that are not carried over. An old tool result may still hold one.
    spare_keys: Vec<String>,
}

impl<'a> Secrets<'a> {
    pub fn new(source: &'a Source, root: &mut Section) -> Self {
        let mut known = BTreeMap::new();
        let mut env = root.section("env");
        for mut section in [env.section("vars"), env] {
            known.extend(section.names().into_iter().filter_map(|name| Some((name.clone(), section.text(&name)?))));
        }
        known.extend(source.variables.clone());
        let providers = root.section("secrets").take("providers").unwrap_or_default();
        // OpenClaw takes Gemini's key under either name.
        if let Some(key) = known.get("GOOGLE_API_KEY").cloned() {
            known.entry("GEMINI_API_KEY".to_owned()).or_insert(key);
        }
        Self { source, known, providers, profile_keys: BTreeMap::new(), spare_keys: Vec::new() }
    }

    pub fn locate(&self, written: &str) -> std::path::PathBuf {
        self.source.locate(written, |name| self.known.get(name).cloned())
    }

    /// Takes a credential, and returns the `${VAR}` to write for it. A new variable is named after `words`.
    pub fn take(&mut self, section: &mut Section, key: &str, words: &[&str]) -> Option<String> {
        let written = section.take(key)?;
        let value = match (as_text(&written), written["source"].as_str(), written["id"].as_str()) {
            (Some(text), _, _) if text.is_empty() => return None,
            (Some(text), _, _) if is_reference(&text) => return Some(text),
            (Some(text), _, _) if text.ends_with("_API_KEY") && is_name(&text) => return Some(reference(&text)),
            (Some(text), _, _) if text.contains("${") => return Some(self.split(&text, words)),
            (Some(text), _, _) => Some(text),
            (None, Some("env"), Some(name)) if is_name(name) => return Some(reference(name)),
            (None, Some("file"), Some(id)) => self.in_file(written["provider"].as_str().unwrap_or("default"), id),
            _ => None,
        };
        let missing = value.is_none();
        let reference = self.keep(value, words);
        if missing {
            section
                .notes
                .skip(section.path_of(key), format!("its secret can't be read from here; it is now {reference}"));
        }
        Some(reference)
    }

    /// Takes a map of credentials, such as headers.
    pub fn take_all(&mut self, section: &mut Section, key: &str, owner: &str) -> Value {
        let mut map = section.section(key);
        map.names()
            .into_iter()
            .filter_map(|name| Some((name.clone(), self.take(&mut map, &name, &[owner, &name])?)))
            .collect()
    }

    /// Takes a `tokenFile`.
    pub fn take_file(&mut self, section: &mut Section, key: &str, words: &[&str]) -> Option<String> {
        let text = read_text(&self.locate(&section.text(key)?)).ok();
        Some(self.keep(text.map(|text| text.trim().to_owned()), words))
    }

    /// Keeps the API keys that OpenClaw stored for an agent, and reports its sign-ins.
    pub fn add_profiles(&mut self, agent_id: &str, notes: &Notes) {
        let path = format!("agents/{agent_id}/agent/auth-profiles.json");
        let file = self.source.folder.join(&path);
        let query = ("auth_profile_store", ["store_json"], "WHERE store_key = 'primary'");
        let is_stored = self.add_stored_profiles(self.source.agent_databases.get(agent_id), query, notes);
        match file.exists().then(|| json_file(&file)) {
            None => {}
            Some(_) if is_stored => notes.not_carried.borrow_mut().push(Note::superseded(path)),
            Some(Ok(stored)) => self.keep_profiles(&path, &stored, notes),
            Some(Err(_)) => notes.skip(path, "it can't be read as JSON, so its keys are not copied"),
        }
    }

    /// The same for the profiles that all agents share. An agent's own come first.
    pub fn add_shared_profiles(&mut self, notes: &Notes) {
        let query = ("config_machine_state", ["value_json"], "WHERE state_key = 'authProfiles.store'");
        self.add_stored_profiles(self.source.database.as_ref(), query, notes);
    }

    /// Says whether the database has any.
    fn add_stored_profiles(&mut self, from: Option<&Database>, query: (&str, [&str; 1], &str), notes: &Notes) -> bool {
        let Some(database) = from else { return false };
        let Some([text]) = database.texts(query, "API keys", &mut notes.not_carried.borrow_mut()).pop() else {
            return false;
        };
        match serde_json::from_str(&text) {
            Ok(stored) => self.keep_profiles(&database.name, &stored, notes),
            Err(_) => notes.skip(&database.name, "its API keys are left out: their row is damaged"),
        }
        true
    }

    fn keep_profiles(&mut self, path: &str, stored: &Value, notes: &Notes) {
        for (name, profile) in stored["profiles"].as_object().into_iter().flatten() {
            let provider = profile["provider"].as_str().unwrap_or_default();
            // A sign-in's token may be stored like a key. OpenAI's is a JWT.
            let is_key = |key: &&str| !key.starts_with(SUBSCRIPTION_TOKEN) && !key.starts_with("eyJ");
            let key = profile["key"].as_str().or(profile["token"].as_str()).filter(is_key);
            match (key, in_place_of_sign_in(provider)) {
                (Some(key), None) => {
                    if self.profile_keys.entry(provider.to_owned()).or_insert_with(|| key.to_owned()) != key {
                        notes.skip(path, format!("{name} is a second key for {provider}; all agents use the first"));
                        self.spare_keys.push(key.to_owned());
                    }
                }
                (_, maker) => {
                    let needed = maker.or(preset(provider)).map(|it| format!("; its models need {}", it.key_variable));
                    notes.skip(path, format!("{name} holds a sign-in or no key{}", needed.unwrap_or_default()));
                }
            }
        }
    }

    /// Puts the keys of auth profiles where their providers look, unless the source has a key there already.
    pub fn give_profile_keys(&mut self, config: &mut Value) {
        for (provider, key) in self.profile_keys.clone() {
            let declared = config.get_mut("models").and_then(|models| models.get_mut("providers")?.get_mut(&provider));
            match (preset(&provider), declared) {
                (Some(preset), _) => {
                    let known = self.known.entry(preset.key_variable.to_owned()).or_default();
                    if known.is_empty() || known.starts_with(SUBSCRIPTION_TOKEN) {
                        *known = key;
                    }
                }
                (None, Some(declared)) if declared["apiKey"].is_null() => {
                    declared["apiKey"] = self.keep(Some(key), &[&provider, "api_key"]).into();
                }
                (None, _) => {}
            }
        }
    }

    pub fn drop_sign_ins(&mut self, notes: &Notes) {
        for (name, _) in self.known.extract_if(.., |_, value| value.starts_with(SUBSCRIPTION_TOKEN)) {
            notes.skip(
                name,
                "it is a Claude subscription's token; Claude needs an API key here, and is paid for by use",
            );
        }
    }

    pub fn values(&self) -> Vec<String> {
        let gateway = self.source.config.get("gateway").and_then(|gateway| as_text(&gateway["auth"]["token"]));
        let values =
            self.known.values().chain(self.profile_keys.values()).chain(&self.spare_keys).cloned().chain(gateway);
        values.filter(|value| value.len() >= LEAST_SECRET_BYTES).collect()
    }

    pub fn known(&self) -> &BTreeMap<String, String> {
        &self.known
    }

    /// What `.env` is to hold: each variable that the config needs, and its value if the source has one.
    pub fn needed_by(&self, text: &str, document: &Document) -> BTreeMap<String, Option<String>> {
        let mut names: Vec<String> = document.secrets().iter().flat_map(|secret| secret.variables()).collect();
        names.extend(document.unset_variables().iter().map(|variable| variable.name.clone()));
        let implied: Vec<String> = key_variables().chain(IMPLIED.map(String::from)).collect();
        let is_used = |name: &&String| text.contains(&reference(name)) || implied.contains(name);
        names.extend(self.known.keys().filter(is_used).cloned());
        let models = document.config.agents.list.iter().flat_map(|agent| document.config.model_chain(agent));
        let keys =
            models.filter_map(|name| document.config.model(name, document.env()).ok()).flat_map(|it| it.api_keys);
        names.extend(keys.flat_map(|key| key.variables()));
        names.into_iter().map(|name| (name.clone(), self.known.get(&name).cloned())).collect()
    }

    /// Text around a variable, as in `Bearer ${KEY}`, stays; a long run of it may be a secret, and moves.
    fn split(&mut self, text: &str, words: &[&str]) -> String {
        const LONGEST_PLAIN_WORD: usize = 12;
        let parts = text.split(' ').map(|part| match part {
            part if part.contains("${") || part.len() <= LONGEST_PLAIN_WORD => part.to_owned(),
            secret => self.keep(Some(secret.to_owned()), words),
        });
        parts.collect::<Vec<_>>().join(" ")
    }

    fn in_file(&self, provider: &str, id: &str) -> Option<String> {
        let provider = &self.providers[provider];
        let path = self.locate(provider["path"].as_str()?);
        if provider["mode"] == "singleValue" {
            return Some(read_text(&path).ok()?.trim().to_owned());
        }
        as_text(json_file(&path).ok()?.pointer(id)?)
    }

    fn keep(&mut self, value: Option<String>, words: &[&str]) -> String {
        let shout = |letter: char| if letter.is_ascii_alphanumeric() { letter.to_ascii_uppercase() } else { '_' };
        let stem: String = words.join("_").chars().map(shout).collect();
        // Our own settings have this prefix, and a name can't start with a digit.
        let stem = if is_name(&stem) && !stem.starts_with("GUILDHALL_") { stem } else { format!("KEY_{stem}") };
        let numbered = (2..=self.known.len() + 2).map(|number| format!("{stem}_{number}"));
        let mut names = std::iter::once(stem.clone()).chain(numbered);
        let name = names
            .find(|name| self.known.get(name).is_none_or(|taken| Some(taken) == value.as_ref()))
            .unwrap_or(stem.clone());
        self.known.extend(value.map(|value| (name.clone(), value)));
        reference(&name)
    }
}

fn reference(name: &str) -> String {
    format!("${{{name}}}")
}

fn is_reference(text: &str) -> bool {
    text.strip_prefix("${").and_then(|rest| rest.strip_suffix('}')).is_some_and(is_name)
}

fn is_name(text: &str) -> bool {
    text.starts_with(|first: char| !first.is_ascii_digit())
        && text.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit() || byte == b'_')
}
