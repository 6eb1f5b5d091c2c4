//! The config's JSON Schema, and the few questions that the reader asks of it.

use std::sync::LazyLock;

use serde_json::Value;

use crate::Config;

static SCHEMA: LazyLock<Value> = LazyLock::new(|| schemars::schema_for!(Config).to_value());
static ANYTHING: Value = Value::Bool(true);

/// The JSON Schema of `guildhall.json5`, for editors.
pub fn json_schema() -> &'static Value {
    &SCHEMA
}

/// The forms that one value may take: a schema with its references and unions spread out.
pub(super) struct Shape {
    /// The whole schema, which references point into.
    root: &'static Value,
    forms: Vec<&'static Value>,
}

impl Shape {
    pub(super) fn new(root: &'static Value) -> Self {
        Self { root, forms: Vec::new() }.of([root])
    }

    fn of(&self, schemas: impl IntoIterator<Item = &'static Value>) -> Self {
        let mut forms = Vec::new();
        schemas.into_iter().for_each(|schema| spread(self.root, schema, &mut forms));
        Self { root: self.root, forms }
    }

    /// The forms that are of this JSON type; `None` if there is none.
    pub(super) fn as_type(&self, name: &str) -> Option<Self> {
        let is_of_type = |form: &&Value| form.get("type").is_none() || types(form).any(|t| t == name);
        let forms: Vec<_> = self.forms.iter().copied().filter(is_of_type).collect();
        (!forms.is_empty()).then_some(Self { root: self.root, forms })
    }

    /// The shape of an object's member; `None` for a key that it may not have.
    pub(super) fn member(&self, key: &str) -> Option<Self> {
        let members = self.forms.iter().filter_map(|&form| {
            let other = form.get("additionalProperties");
            match form.get("properties") {
                Some(known) => known.get(key).or(other.filter(|other| other.is_object())),
                None => other.or(Some(&ANYTHING)).filter(|other| **other != false),
            }
        });
        Some(self.of(members)).filter(|shape| !shape.forms.is_empty())
    }

    pub(super) fn item(&self) -> Self {
        self.of(self.forms.iter().map(|&form| form.get("items").unwrap_or(&ANYTHING)))
    }

    pub(super) fn keys(&self) -> Vec<&'static str> {
        let objects = self.forms.iter().filter_map(|&form| form["properties"].as_object());
        objects.flat_map(|known| known.keys().map(String::as_str)).collect()
    }

    /// The keys that every form of the object needs.
    pub(super) fn required(&self) -> impl Iterator<Item = &'static str> {
        let needs = |form: &Value, key| strings(&form["required"]).any(|needed| needed == key);
        let first = self.forms.first().into_iter().flat_map(|&form| strings(&form["required"]));
        first.filter(move |&key| self.forms.iter().all(|form| needs(form, key)))
    }

    /// The only strings allowed, if they are a fixed few.
    pub(super) fn words(&self) -> Option<Vec<&'static str>> {
        let lists = self.forms.iter().map(|&form| Some(strings(form.get("enum").or(form.get("const"))?)));
        Some(lists.collect::<Option<Vec<_>>>()?.into_iter().flatten().collect())
    }

    pub(super) fn keyword(&self, name: &str) -> Option<&'static Value> {
        self.forms.iter().find_map(|&form| form.get(name))
    }

    pub(super) fn is_secret(&self) -> bool {
        self.keyword("writeOnly").is_some()
    }

    /// Such as "true or false, or a list".
    pub(super) fn describe(&self) -> String {
        let words = self.as_type("string").and_then(|strings| strings.words());
        let names = self.forms.iter().flat_map(|form| types(form)).collect::<indexmap::IndexSet<_>>();
        let described = names.into_iter().filter_map(|name| match (name, &words) {
            ("string", Some(words)) => Some(format!("one of \"{}\"", words.join("\", \""))),
            ("string", None) => Some("text in quotes".to_owned()),
            ("boolean", _) => Some("true or false, without quotes".to_owned()),
            ("integer", _) => Some("a whole number".to_owned()),
            ("number", _) => Some("a number".to_owned()),
            ("array", _) => Some("a list in [ ]".to_owned()),
            ("object", _) => Some("an object in { }".to_owned()),
            _ => None,
        });
        described.collect::<Vec<_>>().join(", or ")
    }
}

fn spread(root: &'static Value, schema: &'static Value, forms: &mut Vec<&'static Value>) {
    let target = schema["$ref"].as_str().and_then(|to| root.pointer(to.trim_start_matches('#')));
    let union = schema.get("anyOf").or(schema.get("oneOf")).and_then(Value::as_array);
    match (target, union) {
        (Some(target), _) => spread(root, target, forms),
        (None, Some(union)) => union.iter().for_each(|member| spread(root, member, forms)),
        (None, None) => forms.push(schema),
    }
}

fn types(form: &Value) -> impl Iterator<Item = &str> {
    strings(&form["type"])
}

/// A string, or those in a list.
fn strings(value: &Value) -> impl Iterator<Item = &str> {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice).iter().filter_map(Value::as_str)
}
