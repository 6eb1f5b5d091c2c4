use indexmap::IndexMap;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::Secret;

/// Where skills are found, and their settings.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Skills {
    /// Where skills are found, beside each workspace's `skills/`.
    pub load: SkillSources,
    /// Settings for single skills, by name.
    pub entries: IndexMap<String, SkillEntry>,
}

/// Where skills are found, beside each workspace's `skills/`.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct SkillSources {
    /// Folders of skills for every agent and audience, absolute or relative to the home.
    pub extra_dirs: Vec<String>,
}

/// One skill's settings.
#[derive(Debug, Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct SkillEntry {
    /// Default: true.
    pub enabled: Option<bool>,
    /// Words that load the skill, beside those in its SKILL.md.
    pub triggers: Vec<String>,
    /// Variables for its scripts.
    pub env: IndexMap<String, Secret>,
    /// The value of the variable that the skill names as its `primaryEnv`.
    pub api_key: Option<Secret>,
    /// Hosts that its commands may reach, beside those that it was trusted with, each as `host`, `*.domain` or `host:port`.
    pub hosts: Vec<String>,
    /// Whether its scripts are given its keys themselves, as one that signs with a key needs. Default: false, and the
    /// proxy adds them.
    pub holds_keys: bool,
}

impl Skills {
    /// The variables that a skill's scripts are given.
    pub fn script_env<'a>(&'a self, skill: &str, primary_env: &'a str) -> Vec<(&'a str, &'a Secret)> {
        let Some(entry) = self.entries.get(skill) else { return Vec::new() };
        let key = entry.api_key.as_ref().filter(|_| !primary_env.is_empty()).map(|key| (primary_env, key));
        entry.env.iter().map(|(name, value)| (name.as_str(), value)).chain(key).collect()
    }

    /// Whether a variable is a key that the proxy adds, where it would otherwise be given as it is.
    pub fn is_key(variable: &str, primary_env: &str) -> bool {
        variable == primary_env || ["_API_KEY", "_TOKEN"].iter().any(|ending| variable.ends_with(ending))
    }

    /// Whether its scripts are given a variable, and so have a home that no other command can leave code in.
    pub fn has_own_home(&self, skill: &str, primary_env: &str) -> bool {
        !self.script_env(skill, primary_env).is_empty()
    }
}
