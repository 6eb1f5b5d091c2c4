//! One object of the source. Keys are taken out as they are carried over, and what is left is reported, so that no
//! key can be lost in silence.

use std::cell::RefCell;
use std::fmt::Display;

use serde::Serialize;
use serde_json::{Map, Value};

/// A remark on one key of the source, or one file.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Note {
    pub path: String,
    pub text: String,
}

impl Note {
    pub fn new(path: impl Display, text: impl Display) -> Self {
        Self { path: path.to_string(), text: text.to_string() }
    }

    /// For a file that an upgrade left behind. What has been removed since must not come back from it.
    pub fn superseded(path: impl Display) -> Self {
        Self::new(path, "it is not read, as OpenClaw's database has taken its place")
    }
}

#[derive(Default)]
pub struct Notes {
    pub not_carried: RefCell<Vec<Note>>,
    pub changes: RefCell<Vec<Note>>,
}

impl Notes {
    pub fn skip(&self, path: impl Display, why: impl Display) {
        self.not_carried.borrow_mut().push(Note::new(path, why));
    }

    pub fn change(&self, path: impl Display, what: impl Display) {
        self.changes.borrow_mut().push(Note::new(path, what));
    }
}

pub struct Section<'a> {
    pub path: String,
    pub notes: &'a Notes,
    keys: Map<String, Value>,
}

impl<'a> Section<'a> {
    pub fn new(path: String, value: Value, notes: &'a Notes) -> Self {
        let keys = match value {
            Value::Object(keys) => keys,
            Value::Null => Map::new(),
            _ => {
                notes.skip(&path, "it is not an object");
                Map::new()
            }
        };
        Self { path, notes, keys }
    }

    pub fn path_of(&self, key: &str) -> String {
        if self.path.is_empty() { key.to_owned() } else { format!("{}.{key}", self.path) }
    }

    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    /// Looks at a key, and leaves it to be reported. Null when it is not set.
    pub fn peek(&self, key: &str) -> &Value {
        self.keys.get(key).unwrap_or(&Value::Null)
    }

    pub fn take(&mut self, key: &str) -> Option<Value> {
        self.keys.shift_remove(key).filter(|value| !value.is_null())
    }

    /// Takes a key only if it has this value: one that needs nothing written.
    pub fn take_if(&mut self, key: &str, value: impl Into<Value>) -> bool {
        let is_equal = *self.peek(key) == value.into();
        is_equal && self.take(key).is_some()
    }

    /// Takes an `enabled`-like switch, and says whether it is off.
    pub fn is_off(&mut self, key: &str) -> bool {
        self.take(key).is_some_and(|switch| switch == false || switch == "false")
    }

    /// Takes text, or a number as text.
    pub fn text(&mut self, key: &str) -> Option<String> {
        let text = as_text(self.peek(key))?;
        self.take(key).and(Some(text))
    }

    /// Takes a list of names or ids. A lone one counts as a list.
    pub fn texts(&mut self, key: &str) -> Option<Vec<String>> {
        Some(match self.take(key)? {
            Value::Array(entries) => entries.iter().filter_map(as_text).collect(),
            lone => as_text(&lone).into_iter().collect(),
        })
    }

    pub fn section(&mut self, key: &str) -> Self {
        Self::new(self.path_of(key), self.take(key).unwrap_or_default(), self.notes)
    }

    /// Takes a map of objects.
    pub fn entries(&mut self, key: &str) -> Vec<(String, Self)> {
        let mut map = self.section(key);
        map.names().into_iter().map(|name| (name.clone(), map.section(&name))).collect()
    }

    /// Takes a list of objects.
    pub fn list(&mut self, key: &str) -> Vec<Self> {
        let Some(entries) = self.peek(key).as_array().cloned() else { return Vec::new() };
        self.take(key);
        let section = |(index, entry)| Self::new(format!("{}[{index}]", self.path_of(key)), entry, self.notes);
        entries.into_iter().enumerate().map(section).collect()
    }

    pub fn names(&self) -> Vec<String> {
        self.keys.keys().cloned().collect()
    }

    /// Takes the keys that mean the same here.
    pub fn carry(&mut self, keys: &[&str]) -> Value {
        keys.iter().filter_map(|key| Some(((*key).to_owned(), self.take(key)?))).collect()
    }

    /// Leaves the whole object out, for one reason.
    pub fn skip(mut self, why: impl Display) {
        self.keys.clear();
        self.notes.skip(&self.path, why);
    }
}

impl Drop for Section<'_> {
    fn drop(&mut self) {
        self.keys.keys().for_each(|key| self.notes.skip(self.path_of(key), ""));
    }
}

pub fn as_text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned).or_else(|| value.as_number().map(ToString::to_string))
}

/// Sets a key of an object, unless the value is null or an empty object.
pub fn put(object: &mut Value, key: &str, value: impl Into<Value>) {
    let value = value.into();
    if !value.is_null() && !value.as_object().is_some_and(Map::is_empty) {
        object[key] = value;
    }
}
