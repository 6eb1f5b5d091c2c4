//! Making a tool's JSON Schema one that every provider accepts.
//!
//! It may come out looser than it was. The tool service still checks each call against the original.

use std::collections::HashSet;

use serde_json::{Map, Value, json};

use crate::text::identifier;

const COMBINATORS: [&str; 3] = ["allOf", "anyOf", "oneOf"];
const DEFINITIONS: [&str; 2] = ["$defs", "definitions"];
/// Providers refuse these at the top of a schema too.
const NOT_AT_TOP: [&str; 8] = ["$schema", "$id", "enum", "const", "not", "if", "then", "else"];
/// How many combinators or references deep the arguments are looked for.
const MAX_DEPTH: usize = 4;
/// How many branches are read in all, since references can make a small schema unfold into a huge one.
const MAX_BRANCHES: usize = 256;
/// References may lead to one large part many times, or to parts inside each other. This bounds all that is copied.
const MAX_UNFOLDED_BYTES: usize = 256 << 10;

/// The schema as one plain object, and what must be said in words because the schema no longer says it.
pub fn portable(schema_json: &str) -> (Value, String) {
    let root: Value = serde_json::from_str(schema_json).unwrap_or_default();
    let mut schema = root.as_object().cloned().unwrap_or_default();
    let mut room = MAX_DEPTH * schema_json.len() + MAX_UNFOLDED_BYTES;
    let mut merged = Merged { root: &root, properties: Map::new(), notes: Vec::new(), branches: 0, room };
    let mut required = merged.add(&root, 0);
    let Merged { properties, mut notes, .. } = merged;
    let (properties, odd): (Map<_, _>, Map<_, _>) = properties.into_iter().partition(|(name, _)| is_plain(name));
    if !odd.is_empty() {
        notes.push(format!("It also takes these arguments: {}", Value::Object(odd)));
    }
    if !notes.is_empty() || COMBINATORS.iter().any(|keyword| schema.contains_key(*keyword)) {
        schema.shift_remove("additionalProperties");
    }
    required.retain(|name| properties.contains_key(name));
    schema.retain(|keyword, _| {
        !COMBINATORS.iter().chain(&NOT_AT_TOP).chain(&DEFINITIONS).chain(&["$ref", "required"]).any(|it| it == keyword)
    });
    schema.insert("type".to_owned(), "object".into());
    schema.insert("properties".to_owned(), properties.into());
    if !required.is_empty() {
        schema.insert("required".to_owned(), required.into());
    }
    let mut schema = Value::Object(schema);
    let mut references = Vec::new();
    modernise(&mut schema, &root, &mut references);
    // What a reference leads to may refer to more.
    let mut next = 0;
    while let Some(mut target) = references.get(next).and_then(|pointer: &String| root.pointer(pointer)).cloned() {
        if let Some(target) = target.as_object_mut() {
            target.retain(|keyword, _| !DEFINITIONS.contains(&keyword.as_str()));
        }
        if !fits(&target, &mut room) {
            target = json!({});
        }
        modernise(&mut target, &root, &mut references);
        schema["$defs"][definition_name(&references[next], next)] = target;
        next += 1;
    }
    (schema, notes.join(" "))
}

/// Takes the value's size from the room that is left.
fn fits(value: &Value, room: &mut usize) -> bool {
    if *room > 0 {
        *room = room.saturating_sub(value.to_string().len());
    }
    *room > 0
}

fn definition_name(pointer: &str, position: usize) -> String {
    format!("{}_{position}", identifier(pointer.rsplit('/').next().unwrap_or_default()))
}

/// Anthropic refuses any other name for an argument.
fn is_plain(name: &str) -> bool {
    (1..=64).contains(&name.len()) && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte))
}

/// The arguments of all of a schema's branches together.
struct Merged<'a> {
    root: &'a Value,
    properties: Map<String, Value>,
    notes: Vec<String>,
    branches: usize,
    room: usize,
}

impl Merged<'_> {
    /// Adds a branch's arguments, and returns those that it requires.
    fn add(&mut self, branch: &Value, depth: usize) -> Vec<String> {
        self.branches += 1;
        if depth > MAX_DEPTH || self.branches > MAX_BRANCHES || !fits(branch, &mut self.room) {
            return Vec::new();
        }
        let list = |keyword: &str| branch[keyword].as_array().into_iter().flatten();
        for (name, schema) in branch["properties"].as_object().into_iter().flatten() {
            let known = self.properties.entry(name).or_insert_with(|| schema.clone());
            if known != schema {
                // `json!` would copy what is known, which grows with each branch.
                let both = Value::Array(vec![known.take(), schema.clone()]);
                *known = Map::from_iter([("anyOf".to_owned(), both)]).into();
            }
        }
        let mut required: Vec<String> = list("required").filter_map(|name| Some(name.as_str()?.to_owned())).collect();
        let referred = branch["$ref"].as_str().and_then(|reference| self.root.pointer(reference.strip_prefix('#')?));
        for part in list("allOf").chain(referred) {
            required.extend(self.add(part, depth + 1));
        }
        let choices: Vec<Vec<String>> = list("anyOf").chain(list("oneOf")).map(|it| self.add(it, depth + 1)).collect();
        let sets: Vec<HashSet<&String>> = choices.iter().map(HashSet::from_iter).collect();
        let first = choices.first().into_iter().flatten();
        required.extend(first.filter(|name| sets.iter().all(|set| set.contains(name))).cloned());
        if choices.windows(2).any(|pair| pair[0] != pair[1]) {
            let sets: Vec<String> = choices.iter().map(|names| format!("({})", names.join(", "))).collect();
            self.notes.push(format!("Give one of these sets of arguments: {}.", sets.join(" or ")));
        }
        let mut seen = HashSet::new();
        required.retain(|name| seen.insert(name.clone()));
        required
    }
}

/// Rewrites the forms of older drafts, which providers refuse, and gives each array its `items`.
///
/// Kimi follows a reference only into `$defs`, so each is pointed there, and its target is added to `references`.
fn modernise(schema: &mut Value, root: &Value, references: &mut Vec<String>) {
    let Some(node) = schema.as_object_mut() else { return };
    let reference = node.shift_remove("$ref");
    let pointer =
        reference.as_ref().and_then(|it| it.as_str()?.strip_prefix('#')).filter(|it| root.pointer(it).is_some());
    if let Some(pointer) = pointer {
        let position = references.iter().position(|known| known == pointer).unwrap_or(references.len());
        if position < MAX_BRANCHES {
            references.extend((position == references.len()).then(|| pointer.to_owned()));
            node.insert("$ref".to_owned(), format!("#/$defs/{}", definition_name(pointer, position)).into());
        }
    }
    node.retain(|keyword, value| !(value.is_boolean() && (keyword == "required" || keyword.starts_with("exclusiveM"))));
    let is_array = node
        .get("type")
        .is_some_and(|kind| kind == "array" || kind.as_array().is_some_and(|it| it.contains(&"array".into())));
    match node.get_mut("items") {
        Some(tuple @ Value::Array(_)) => *tuple = json!({ "anyOf": tuple.take() }),
        None if is_array => drop(node.insert("items".to_owned(), json!({}))),
        _ => {}
    }
    let mut modernise = |inner: &mut Value| modernise(inner, root, references);
    for (keyword, value) in node {
        match (keyword.as_str(), value) {
            ("properties", Value::Object(named)) => named.values_mut().for_each(&mut modernise),
            ("allOf" | "anyOf" | "oneOf" | "prefixItems", Value::Array(branches)) => {
                branches.iter_mut().for_each(&mut modernise)
            }
            ("items" | "additionalProperties", inner) => modernise(inner),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_choice_at_the_top_becomes_one_object_and_a_sentence() {
        let by = |name: &str| json!({ "properties": { "title": { "type": "string" }, name: { "type": "string" } }, "required": ["title", name] });
        let schema = json!({ "$schema": "x", "oneOf": [by("page"), { "$ref": "#/$defs/base" }], "$defs": { "base": by("base") } });
        let (schema, note) = portable(&schema.to_string());
        assert_eq!(schema["properties"].as_object().unwrap().keys().collect::<Vec<_>>(), ["title", "page", "base"]);
        assert_eq!(
            (&schema["type"], &schema["required"], schema.get("oneOf")),
            (&json!("object"), &json!(["title"]), None)
        );
        assert_eq!(note, "Give one of these sets of arguments: (title, page) or (title, base).");
    }

    #[test]
    fn every_reference_leads_into_defs() {
        let to = |pointer: &str| json!({ "$ref": pointer });
        let properties = json!({ "id": { "type": "string" }, "other": to("#/anyOf/0/properties/id"), "tree": to("#/definitions/Node"), "far": to("x.json") });
        let node = json!({ "type": "array", "items": to("#/definitions/Node") });
        let (schema, _) = portable(
            &json!({ "anyOf": [{ "properties": properties }], "definitions": { "Node": node, "Unused": {} } })
                .to_string(),
        );
        let expected = json!({
            "type": "object",
            "properties": { "id": { "type": "string" }, "other": to("#/$defs/id_0"), "tree": to("#/$defs/Node_1"), "far": {} },
            "$defs": { "id_0": { "type": "string" }, "Node_1": { "type": "array", "items": to("#/$defs/Node_1") } },
        });
        assert_eq!(schema, expected);
    }

    #[test]
    fn what_providers_refuse_is_rewritten_or_put_into_words() {
        let properties = json!({ "ids": { "type": "array", "required": true }, "$filter": { "type": "string" } });
        let (schema, note) = portable(&json!({ "properties": properties, "required": ["$filter"] }).to_string());
        assert_eq!(schema, json!({ "type": "object", "properties": { "ids": { "type": "array", "items": {} } } }));
        assert!(note.contains("$filter"));
        let empty = json!({ "type": "object", "properties": {} });
        assert_eq!([portable("true").0, portable(r##"{"$ref": "#"}"##).0], [empty.clone(), empty]);
    }

    #[test]
    fn many_references_to_one_large_part_do_not_multiply_it() {
        let branches: Vec<Value> = (0..100).map(|at| json!({ "$ref": format!("#/$defs/{}", at % 2) })).collect();
        let part = |letter: &str| json!({ "properties": { "a": { "description": letter.repeat(50_000) } } });
        let schema = json!({ "allOf": branches, "$defs": { "0": part("x"), "1": part("y") } }).to_string();
        assert!(portable(&schema).0.to_string().len() < 8 * schema.len());
    }

    #[test]
    fn fuzz_schemas() {
        let schema = r##"{"oneOf": [{"$ref": "#/$defs/a"}, {"$ref": "#"}, {"properties": {"b": {"type": "array"}}, "required": ["b", "c"]}],
            "$defs": {"a": {"properties": {"b": {"items": [{"$ref": "#/$defs"}]}, "$c": {}}, "allOf": [{"$ref": "#/oneOf/2"}]}}}"##;
        guildhall_fuzz::fuzz(&[schema], |text| assert_eq!(portable(text).0["type"], "object"));
    }
}
