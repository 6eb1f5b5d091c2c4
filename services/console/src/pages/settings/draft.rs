//! The config as its file writes it, and a patch of it in the making.
//!
//! Forms are filled from here, and not from the parsed config, so that a `${VAR}` stays one in the page and in the file.

use guildhall_config::parse_json5;
use serde_json::{Map, Value};
use tonic::Status;

use crate::fields::Fields;
use crate::reader::t;
use crate::visit::Visit;

pub struct Draft {
    written: Value,
    patch: Value,
}

/// The keys that lead to one of an agent's settings.
pub fn of_agent<'a>(id: &'a str, keys: &[&'a str]) -> Vec<&'a str> {
    [&["agents", "list", id], keys].concat()
}

/// A string or a number, as a field shows it.
pub fn as_text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// The entries of a list that was typed with one on each line, or with commas between them.
pub fn entries(typed: &str) -> Vec<String> {
    typed.split(['\n', ',']).map(str::trim).filter(|entry| !entry.is_empty()).map(str::to_owned).collect()
}

impl Draft {
    pub fn new(written: Value) -> Self {
        Self { written, patch: Map::new().into() }
    }

    pub fn of(visit: &Visit) -> Self {
        // A config that serves has been parsed already.
        Self::new(parse_json5(visit.snapshot.document.masked_text()).unwrap_or_default())
    }

    /// The value before the patch. An entry of a list is named by its `id`, as in a patch.
    pub fn get(&self, keys: &[&str]) -> &Value {
        keys.iter().fold(&self.written, |value, key| match value {
            Value::Array(entries) => entries.iter().find(|entry| entry["id"] == *key).unwrap_or(&Value::Null),
            other => &other[*key],
        })
    }

    pub fn text(&self, keys: &[&str]) -> String {
        as_text(self.get(keys))
    }

    pub fn list(&self, keys: &[&str]) -> Vec<Value> {
        self.get(keys).as_array().cloned().unwrap_or_default()
    }

    pub fn texts(&self, keys: &[&str]) -> Vec<String> {
        self.list(keys).iter().map(as_text).collect()
    }

    /// `Value::Null` deletes the key.
    pub fn set(&mut self, keys: &[&str], value: impl Into<Value>) {
        let slot = keys.iter().fold(&mut self.patch, |patch, key| {
            if !patch.is_object() {
                *patch = Map::new().into();
            }
            &mut patch[*key]
        });
        *slot = value.into();
    }

    /// An empty text deletes the key, so that its default applies.
    pub fn set_text(&mut self, keys: &[&str], text: &str) {
        self.set(keys, if text.is_empty() { Value::Null } else { text.into() });
    }

    /// Sets a text from its field, if the person changed that.
    pub fn take_text(&mut self, fields: &Fields, name: &str, keys: &[&str]) {
        if let Some(text) = fields.changed(name) {
            self.set_text(keys, &text);
        }
    }

    /// Sets an amount of dollars from its field, if the person changed that.
    pub fn take_dollars(&mut self, fields: &Fields, name: &str, keys: &[&str]) -> Result<(), Status> {
        let Some(typed) = fields.changed(name) else { return Ok(()) };
        let amount = match typed.trim_start_matches('$').parse::<f64>() {
            _ if typed.is_empty() => Value::Null,
            _ if typed.starts_with("${") => typed.into(),
            Ok(amount) if amount.fract() == 0.0 && (0.0..1e15).contains(&amount) => (amount as u64).into(),
            Ok(amount) if (0.0..1e15).contains(&amount) => amount.into(),
            _ => return Err(Status::invalid_argument(t!("not-an-amount", text = typed))),
        };
        self.set(keys, amount);
        Ok(())
    }

    pub fn into_patch(self) -> Value {
        self.patch
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_entry_is_found_by_its_id_and_the_patch_holds_only_what_was_set() {
        let mut draft =
            Draft::new(json!({ "agents": { "list": [{ "id": "a" }, { "id": "b", "model": "${MODEL}" }] } }));
        assert_eq!(draft.text(&of_agent("b", &["model"])), "${MODEL}");
        assert_eq!(draft.text(&of_agent("c", &["model", "primary"])), "");
        draft.set_text(&of_agent("a", &["name"]), "");
        assert_eq!(draft.into_patch(), json!({ "agents": { "list": { "a": { "name": null } } } }));
    }
}
