//! One walk over the syntax tree beside the schema: it notes lines, expands variables, finds
//! secrets, and reports every unknown key and wrong type.

use std::collections::HashMap;

use jsonc_parser::{
    ast,
    common::{Range, Ranged},
};
use serde_json::{Map, Value};

use super::{UnsetVariable, line_of, shape::Shape, syntax};
use crate::typed::child_path;
use crate::{ConfigError, ConfigErrors, Descriptor, Env, Secret, nearest, secret, variables};

/// The largest integer that every JSON tool keeps exactly.
const MAX_EXACT_INTEGER: f64 = 9_007_199_254_740_991.0;
const MAX_ERRORS: usize = 100;
const MAX_KEY_BYTES: usize = 256;

/// Keys that people write for ours, and that spelling alone would not lead to.
const MISTAKEN_KEYS: [(&str, &str); 7] = [
    ("allowed", "enabled"),
    ("allow", "enabled"),
    ("disabled", "enabled"),
    ("entries", "list"),
    ("agent", "agentId"),
    ("servers", "guilds"),
    ("timezone", "userTimezone"),
];

#[derive(Default)]
pub(super) struct Reading {
    pub value: Value,
    pub lines: HashMap<String, u32>,
    /// Each literal secret's place, and its marker.
    pub masks: Vec<(Range, String)>,
    pub secrets: Vec<Secret>,
    pub unset_variables: Vec<UnsetVariable>,
    pub expansions: variables::Expansions,
    pub errors: Vec<ConfigError>,
}

impl Reading {
    /// The errors, each with its line, and with no variable's value.
    pub(super) fn refuse(&self, mut errors: Vec<ConfigError>, text: &str) -> ConfigErrors {
        for error in &mut errors {
            error.line = error.line.or_else(|| line_of(&self.lines, &error.config_path));
            error.message = self.expansions.conceal(&error.message);
            error.fix = self.expansions.conceal(&error.fix);
        }
        ConfigErrors::new(errors, text)
    }
}

pub(super) fn read(text: &str, root: &ast::Value, schema: &'static Value, env: &Env) -> Reading {
    let line_ends = syntax::body(text).match_indices('\n').map(|(offset, _)| offset).collect();
    let mut reader = Reader { env, line_ends, reading: Reading::default() };
    let value = reader.value(root, &Shape::new(schema), "");
    Reading { value, ..reader.reading }
}

struct Reader<'a> {
    env: &'a Env,
    line_ends: Vec<usize>,
    reading: Reading,
}

impl Reader<'_> {
    fn line(&self, node: &impl Ranged) -> u32 {
        let before = self.line_ends.partition_point(|&end| end < node.start());
        u32::try_from(before + 1).unwrap_or(u32::MAX)
    }

    fn refuse(&mut self, node: &impl Ranged, path: &str, error: ConfigError) {
        if self.reading.errors.len() < MAX_ERRORS {
            let line = Some(self.line(node));
            self.reading.errors.push(ConfigError { line, ..error.at(path) });
        }
    }

    fn value(&mut self, node: &ast::Value, shape: &Shape, path: &str) -> Value {
        let read = match node {
            ast::Value::Object(object) => shape.as_type("object").map(|s| self.object(object, &s, path)),
            ast::Value::Array(list) => shape.as_type("array").map(|s| self.list(list, &s.item(), path)),
            ast::Value::StringLit(text) => shape.as_type("string").map(|s| self.string(text, &s, path)),
            ast::Value::NumberLit(number) => self.number(number, shape, path),
            ast::Value::BooleanLit(flag) => shape.as_type("boolean").map(|_| flag.value.into()),
            ast::Value::NullKeyword(_) => shape.as_type("null").map(|_| Value::Null),
        };
        read.unwrap_or_else(|| {
            let message = format!("{} has the wrong type", subject(path));
            let fix = format!("write {}", shape.describe());
            self.refuse(node, path, ConfigError::new("wrong-type", message, fix));
            Value::Null
        })
    }

    fn object(&mut self, object: &ast::Object, shape: &Shape, path: &str) -> Value {
        let mut members = Map::new();
        let mut has_unknown_key = false;
        for property in &object.properties {
            let key = property.name.as_str();
            if key.len() > MAX_KEY_BYTES {
                let message = format!("a key in {} is over {MAX_KEY_BYTES} bytes long", subject(path));
                self.refuse(property, path, ConfigError::new("unknown-key", message, "shorten it"));
                continue;
            }
            let child = child_path(path, key);
            let member = shape.member(key);
            let undeclared = member.as_ref().and_then(|member| lacking_declaration(shape, member, property));
            if members.contains_key(key) {
                let first = self.reading.lines.get(&child).copied().unwrap_or_default();
                let message = format!("{child} is written twice, here and on line {first}");
                let error = ConfigError::new("duplicate-key", message, "merge the two into one");
                self.refuse(property, &child, error);
            } else if let Some(member) = member.filter(|_| undeclared.is_none()) {
                self.reading.lines.insert(child.clone(), self.line(property));
                members.insert(key.to_owned(), self.value(&property.value, &member, &child));
            } else {
                has_unknown_key = true;
                let mut error = unknown_key(key, path, &shape.keys());
                if let Some(needed) = undeclared.filter(|_| !error.fix.ends_with('?')) {
                    error.fix.push_str(&format!("; under any other name, set `{needed}`"));
                }
                self.refuse(property, &child, error);
            }
        }
        // A misspelt key is also a missing one; one error says it.
        for key in shape.required().filter(|key| !has_unknown_key && !members.contains_key(*key)) {
            let expected = shape.member(key).map(|member| member.describe()).unwrap_or_default();
            let message = format!("{} has no `{key}`", subject(path));
            let error = ConfigError::new("missing-key", message, format!("add `{key}`: {expected}"));
            self.refuse(object, path, error);
        }
        members.into()
    }

    fn list(&mut self, list: &ast::Array, item: &Shape, path: &str) -> Value {
        let items = list.elements.iter().enumerate().map(|(index, element)| {
            let child = format!("{path}[{index}]");
            self.reading.lines.insert(child.clone(), self.line(element));
            self.value(element, item, &child)
        });
        items.collect()
    }

    fn string(&mut self, node: &ast::StringLit, shape: &Shape, path: &str) -> Value {
        let in_secret = shape.is_secret();
        let (text, unset) = variables::expand(&node.value, |name| self.env.get(name));
        let is_complete = unset.is_empty();
        let noted = unset.into_iter().map(|name| UnsetVariable { name, config_path: path.to_owned(), in_secret });
        self.reading.unset_variables.extend(noted);
        if in_secret {
            self.reading.secrets.push(Secret(node.value.to_string()));
            let masked = secret::mask(&node.value);
            if masked != node.value {
                self.reading.masks.push((node.range, masked.into_owned()));
            }
            return node.value.as_ref().into();
        }
        self.reading.expansions.note(&node.value, |name| self.env.get(name));
        let is_url = shape.keyword("format").is_some_and(|format| format == "uri");
        let fix = match shape.words() {
            Some(words) if !words.contains(&text.as_str()) => match nearest(&text, words) {
                Some(word) => format!("did you mean {word:?}? It takes {}", shape.describe()),
                None => format!("write {}", shape.describe()),
            },
            _ if is_url && is_complete && !is_http_url(&text) => {
                "write a whole address that starts with http:// or https://".to_owned()
            }
            _ => return with_own_name(text, path).into(),
        };
        let message = format!("{path} can't be {:?}", node.value);
        self.refuse(node, path, ConfigError::new("invalid-value", message, fix));
        Value::Null
    }

    /// A whole number may stand for text, since people write ids that way.
    fn number(&mut self, node: &ast::NumberLit, shape: &Shape, path: &str) -> Option<Value> {
        let value = Value::from(ast::Value::NumberLit(node.clone()));
        let number = value.as_f64()?;
        let is_whole = number.fract() == 0.0;
        let is_exact = number.abs() <= MAX_EXACT_INTEGER;
        let numeric = shape.as_type("number").or_else(|| shape.as_type("integer").filter(|_| is_whole));
        let Some(numeric) = numeric else {
            shape.as_type("string").filter(|s| is_whole && !s.is_secret() && s.words().is_none())?;
            if !is_exact {
                let message = format!("{path} is a number too large for JSON, whose tools change its last digits");
                let fix = format!("write it in quotes, \"{}\", after checking it against the real id", node.value);
                self.refuse(node, path, ConfigError::new("number-too-large", message, fix));
            }
            return Some(node.value.into());
        };
        let bound = |name| numeric.keyword(name).and_then(Value::as_f64);
        let is_u32 = numeric.keyword("format").is_some_and(|format| format == "uint32");
        let least = bound("minimum").unwrap_or(-MAX_EXACT_INTEGER);
        let most = bound("maximum").unwrap_or(if is_u32 { u32::MAX.into() } else { MAX_EXACT_INTEGER });
        if !(least..=most).contains(&number) {
            let fix = if number < least { format!("write {least} or more") } else { format!("write {most} or less") };
            let message = format!("{path} can't be {}", node.value);
            self.refuse(node, path, ConfigError::new("invalid-value", message, fix));
        }
        Some(if is_whole && is_exact { (number as i64).into() } else { value })
    }
}

/// Where keys of any name may stand beside known ones, such a key counts as misspelt unless its value has the keys that
/// it requires. This is the first that it lacks.
fn lacking_declaration(parent: &Shape, member: &Shape, property: &ast::ObjectProp) -> Option<&'static str> {
    let has = |key: &str| match &property.value {
        ast::Value::Object(object) => object.properties.iter().any(|inner| inner.name.as_str() == key),
        _ => false,
    };
    let lacking = member.required().find(|key| !has(key))?;
    let known = parent.keys();
    (!known.is_empty() && !known.iter().any(|key| *key == property.name.as_str())).then_some(lacking)
}

/// Where the config names a platform or a person on one, the platform's other name is read as its own.
fn with_own_name(text: String, path: &str) -> String {
    let is_person = path.starts_with("owners[") || path.starts_with("session.identityLinks.");
    match text.split_once(':') {
        Some((platform, id)) if is_person => format!("{}:{id}", Descriptor::own_name(platform)),
        None if path.ends_with(".channel") => Descriptor::own_name(&text).to_owned(),
        _ => text,
    }
}

fn unknown_key(key: &str, parent: &str, known: &[&str]) -> ConfigError {
    let meant = MISTAKEN_KEYS.iter().find(|(wrong, right)| *wrong == key && known.contains(right));
    let fix = match meant.map(|(_, right)| *right).or_else(|| nearest(key, known).copied()) {
        Some(right) => format!("did you mean `{right}`?"),
        None => format!("remove it, or use one of: {}", known.join(", ")),
    };
    ConfigError::new("unknown-key", format!("unknown key `{}` in {}", key.escape_debug(), subject(parent)), fix)
}

fn subject(path: &str) -> &str {
    if path.is_empty() { "the config" } else { path }
}

fn is_http_url(text: &str) -> bool {
    url::Url::parse(text).is_ok_and(|url| matches!(url.scheme(), "http" | "https"))
}
