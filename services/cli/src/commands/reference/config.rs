//! The page of the config's keys, from its JSON Schema.

use std::collections::{HashMap, VecDeque};

use serde_json::{Map, Value};

use super::markdown::{Written, link, one_of};

const OPENING: &str = "Every key of `guildhall.json5`. [The config](../config.md) explains the file's syntax, and how to change it
safely. `guildhall config schema` prints the same as a JSON Schema, for an editor.

In a heading, `[]` stands for each entry of a list, and `*` for each name that you choose in a map. Where several keys take
the same object, it is described once. A secret is a string that is never shown; write it as `\"${NAME}\"`, and put
the value in `.env`.";

type Keys = Map<String, Value>;

struct Writer<'a> {
    root: &'a Value,
    page: Written,
    /// The heading of each object that has one, by its schema's text.
    headings: HashMap<String, String>,
    /// The objects that a table has linked to, and that are not yet described.
    waiting: VecDeque<(String, &'a Value)>,
}

pub fn page(root: &Value) -> Written {
    let page = Written::new("Config reference", OPENING);
    let mut writer = Writer { root, page, headings: HashMap::new(), waiting: VecDeque::new() };
    writer.page.blocks.push("## The top level".to_owned());
    writer.describe("", root);
    writer.page
}

impl<'a> Writer<'a> {
    /// Writes an object's table, and then those of the objects that first appear in it.
    fn describe(&mut self, path: &str, object: &'a Value) {
        let keys = object["properties"].as_object().into_iter().flat_map(Keys::iter);
        let others = object.get("additionalProperties").filter(|schema| schema.is_object()).map(|it| ("NAME", it));
        let keys = keys.map(|(key, schema)| (key.as_str(), schema)).chain(others);
        let rows: Vec<_> = keys.map(|(key, schema)| self.row(path, key, schema, object)).collect();
        self.page.table(["Key", "Type", "Default", "Description"], &rows);
        for (inner, object) in std::mem::take(&mut self.waiting) {
            self.page.blocks.push(format!("{} `{inner}`", if path.is_empty() { "##" } else { "###" }));
            let about = object["description"].as_str().map(|about| self.page.described(&inner, about));
            self.page.blocks.extend(about);
            self.describe(&inner, object);
        }
    }

    fn row(&mut self, parent: &str, key: &str, schema: &'a Value, object: &Value) -> [String; 4] {
        let path = if parent.is_empty() { key.to_owned() } else { format!("{parent}.{key}") };
        let description = self.page.described(&format!("`{path}`"), schema["description"].as_str().unwrap_or_default());
        let (description, worded) = without_default(&description);
        let is_required = object["required"].as_array().is_some_and(|names| names.iter().any(|name| name == key));
        let default = match (&schema["default"], worded) {
            (_, Some(worded)) => worded,
            _ if is_required => "required".to_owned(),
            (Value::Null, _) => String::new(),
            // An empty value stands for one that was left out.
            (value, _) if ["\"\"", "[]", "{}"].contains(&value.to_string().as_str()) => String::new(),
            (value, _) => format!("`{value}`"),
        };
        let meanings = self.meanings(schema, &description);
        [format!("`{key}`"), one_of(&self.types(&path, schema)), default, format!("{description}{meanings}")]
    }

    /// The forms that a value may take, with references followed and unions spread out.
    fn forms(&self, schema: &'a Value) -> Vec<&'a Value> {
        let target = schema["$ref"].as_str().and_then(|to| self.root.pointer(to.trim_start_matches('#')));
        let union = ["anyOf", "oneOf", "allOf"].iter().find_map(|word| schema[word].as_array());
        match (target, union) {
            (Some(target), _) => self.forms(target),
            (None, Some(union)) if schema.get("properties").is_none() => {
                union.iter().flat_map(|inner| self.forms(inner)).collect()
            }
            _ => vec![schema],
        }
    }

    fn types(&mut self, path: &str, schema: &'a Value) -> Vec<String> {
        let mut types = Vec::new();
        for form in self.forms(schema) {
            let values = form["enum"].as_array().into_iter().flatten().chain(form.get("const"));
            let values: Vec<_> = values.filter(|value| !value.is_null()).map(|value| format!("`{value}`")).collect();
            let names = form["type"].as_array().map_or_else(|| vec![&form["type"]], |names| names.iter().collect());
            let names = names.into_iter().map(Value::as_str).filter(|name| values.is_empty() && *name != Some("null"));
            let named: Vec<_> = names.map(|name| self.type_named(name, path, form)).collect();
            for found in values.into_iter().chain(named) {
                types.extend((!types.contains(&found)).then_some(found));
            }
        }
        types
    }

    fn type_named(&mut self, name: Option<&str>, path: &str, form: &'a Value) -> String {
        let several =
            |types: Vec<String>| if types.len() > 1 { format!("({})", one_of(&types)) } else { types.concat() };
        match name {
            Some("object") if form.get("properties").is_some() => {
                let heading = self.headings.entry(form.to_string()).or_insert_with(|| {
                    self.waiting.push_back((path.to_owned(), form));
                    path.to_owned()
                });
                link("object", heading)
            }
            Some("object") => {
                let by_pattern = form["patternProperties"].as_object().and_then(|patterns| patterns.values().next());
                let values = by_pattern.unwrap_or(&form["additionalProperties"]);
                format!("map of {}", several(self.types(&format!("{path}.*"), values)))
            }
            Some("array") => format!("list of {}", several(self.types(&format!("{path}[]"), &form["items"]))),
            Some(number @ ("integer" | "number")) => match (form["minimum"].as_f64(), form["maximum"].as_f64()) {
                (Some(least), Some(most)) => format!("{number}, {least} to {most}"),
                (Some(least), None) if least != 0.0 => format!("{number}, {least} or more"),
                _ => number.to_owned(),
            },
            Some("string") if form["writeOnly"] == true => "secret".to_owned(),
            Some(plain) => plain.to_owned(),
            None => "anything".to_owned(),
        }
    }

    /// What each of a key's choices means, unless its description has said so.
    fn meanings(&mut self, schema: &'a Value, description: &str) -> String {
        let described = |form: &'a Value| Some((form["const"].as_str()?, form["description"].as_str()?));
        let choices: Vec<_> = self.forms(schema).into_iter().filter_map(described).collect();
        let meaning = |(choice, text): (&str, &str)| format!("<br>`{choice}`: {}", self.page.described(choice, text));
        let is_said = choices.iter().all(|(choice, _)| description.contains(&format!("`{choice}`")));
        if is_said { String::new() } else { choices.into_iter().map(meaning).collect() }
    }
}

/// Takes the sentence "Default: ..." out of a description, for its own column.
fn without_default(description: &str) -> (String, Option<String>) {
    let Some((before, rest)) = description.split_once("Default: ") else { return (description.to_owned(), None) };
    let (default, after) = rest.split_once(". ").unwrap_or((rest.trim_end_matches('.'), ""));
    (format!("{before}{after}").trim_end().to_owned(), Some(default.to_owned()))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn an_object_is_described_once_and_a_key_with_no_description_is_noted() {
        let schema = json!({
            "properties": {
                "first": { "description": "One. Default: 2.5. More.", "type": ["number", "null"], "minimum": 1 },
                "list": { "description": "Many.", "type": "array", "items": { "$ref": "#/$defs/Entry" } },
                "again": { "description": "The same.", "anyOf": [{ "$ref": "#/$defs/Entry" }, { "type": "null" }] },
            },
            "$defs": { "Entry": { "type": "object", "properties": { "id": { "type": "string" } }, "required": ["id"] } },
        });
        let written = page(&schema);
        let text = written.blocks.join("\n");
        assert!(text.contains("| `first` | number, 1 or more | 2.5 | One. More. |"), "{text}");
        assert_eq!(text.matches("[object](#list)").count(), 2, "{text}");
        assert_eq!(text.matches("| `id` | string | required |").count(), 1, "{text}");
        assert_eq!(written.undescribed, ["`list[].id`"]);
    }
}
