//! Leaves out the values that OpenClaw takes and we don't, such as a queue mode of its own.

use guildhall_config::{Document, Env};
use serde_json::Value;

use super::section::Notes;
use crate::Failure;

const MAX_ROUNDS: usize = 50;
/// Leaving out one of these could let more through, so a bad value there stops the import.
const GUARDS: [&str; 14] = [
    "id",
    "enabled",
    "allow",
    "deny",
    "profile",
    "tools",
    "users",
    "roles",
    "allowFrom",
    "groupAllowFrom",
    "dmPolicy",
    "groupPolicy",
    "requireMention",
    "skills",
];

pub fn remove_all(config: &mut Value, env: &Env, notes: &Notes) -> Result<Document, Failure> {
    for _ in 0..MAX_ROUNDS {
        let errors = match Document::parse(&format!("{config:#}"), env) {
            Ok(document) => return Ok(document),
            Err(errors) => errors,
        };
        // Last first, so that the positions in a list hold.
        let mut errors = errors.errors;
        errors.dedup_by(|a, b| a.config_path == b.config_path);
        for error in errors.iter().rev() {
            let path = &error.config_path;
            let key = path.rsplit('.').next().and_then(|key| key.split('[').next()).unwrap_or_default();
            if GUARDS.contains(&key) || path.starts_with("bindings") || !remove(config, "", path) {
                return Err(Failure::cannot(format!("{}. Correct it in the source: {}", error.message, error.fix)));
            }
            notes.skip(path, &error.message);
        }
    }
    Err(Failure::cannot("the source has too many invalid values; run `openclaw doctor` on it first"))
}

/// Removes the value at `target` from beneath the one at `path`.
fn remove(value: &mut Value, path: &str, target: &str) -> bool {
    let key_path = |key: &str| if path.is_empty() { key.to_owned() } else { format!("{path}.{key}") };
    match value {
        _ if !target.starts_with(path) => false,
        Value::Object(members) => match members.keys().find(|key| key_path(key) == target).cloned() {
            Some(key) => members.shift_remove(&key).is_some(),
            None => members.iter_mut().any(|(key, member)| remove(member, &key_path(key), target)),
        },
        Value::Array(entries) => match (0..entries.len()).find(|index| format!("{path}[{index}]") == target) {
            Some(index) => !entries.remove(index).is_null(),
            None => entries.iter_mut().enumerate().any(|(index, it)| remove(it, &format!("{path}[{index}]"), target)),
        },
        _ => false,
    }
}
