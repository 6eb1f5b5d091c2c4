//! A tool's schema: made terse for the model, and checked against what the model sends.

use std::sync::OnceLock;

use guildhall_bounds::apart::{ReadError, Reader};
use jsonschema::Validator;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema};
use serde_json::{Map, Value, json};
use tokio::runtime::Handle;
use tokio::task::block_in_place;

use crate::output::ToolError;

const MAX_ARGUMENT_BYTES: usize = 2 << 20;
/// With these, a few lines of schema can take exponential time, or recurse until the stack ends.
const COSTLY_KEYWORDS: [&str; 7] = [
    "$ref",
    "$dynamicRef",
    "$recursiveRef",
    "pattern",
    "patternProperties",
    "unevaluatedItems",
    "unevaluatedProperties",
];
/// Without them, a check costs at most the schema's length times the arguments'.
const MAX_COST_IN_PLACE: usize = 16 << 20;

/// Takes a schema and the arguments as a JSON pair, and gives the faults.
pub static CHECKER: Reader<String, String> = Reader::new("arguments", |pair| {
    let (schema, args): (Value, Value) = serde_json::from_str(&pair).map_err(|error| error.to_string())?;
    Ok(faults(&validator(&schema)?, &args))
});

pub struct Signature {
    schema: Value,
    aliases: &'static [(&'static str, &'static str)],
    ignored: &'static [&'static str],
    /// Whether an argument that the schema does not name is refused. To drop one, such as `dryRun`, could do harm.
    closed: bool,
    /// What checking one byte of arguments may cost.
    weight: usize,
    validator: OnceLock<Result<Validator, String>>,
}

impl Signature {
    pub fn of<T: JsonSchema>(aliases: &'static [(&str, &str)], ignored: &'static [&str]) -> Self {
        let settings = SchemaSettings::draft07().with_transform(RecursiveTransform(shorten)).with(|settings| {
            settings.inline_subschemas = true;
            settings.meta_schema = None;
        });
        let mut schema = settings.into_generator().into_root_schema_for::<T>();
        schema.remove("description");
        schema.ensure_object().entry("properties").or_insert(json!({}));
        Self { aliases, ignored, ..Self::closed(schema.to_value()) }
    }

    /// A schema that our own code wrote. It names every argument that the tool takes.
    pub fn closed(schema: Value) -> Self {
        Self { closed: true, weight: 0, ..Self::given(schema) }
    }

    /// A schema that an MCP server wrote.
    pub fn given(schema: Value) -> Self {
        let text = schema.to_string();
        let is_costly = COSTLY_KEYWORDS.iter().any(|keyword| text.contains(&format!("\"{keyword}\":")));
        let weight = if is_costly { usize::MAX } else { text.len() };
        Self { schema, aliases: &[], ignored: &[], closed: false, weight, validator: OnceLock::new() }
    }

    pub fn schema(&self) -> &Value {
        &self.schema
    }

    /// The arguments as the tool will get them, which is also what rules and owners see.
    pub fn check(&self, json: &str) -> Result<Value, ToolError> {
        if json.len() > MAX_ARGUMENT_BYTES {
            return Err(ToolError::refused("the arguments are over the limit of 2 MiB; send less at a time"));
        }
        let given: Map<String, Value> = serde_json::from_str(if json.trim().is_empty() { "{}" } else { json })
            .map_err(|error| ToolError::refused(format!("the arguments must be one JSON object ({error})")))?;
        let args = Value::Object(if self.closed { self.respell(given)? } else { given });
        let faults = if self.weight.saturating_mul(json.len().max(1)) <= MAX_COST_IN_PLACE {
            let validator = self.validator.get_or_init(|| validator(&self.schema));
            faults(validator.as_ref().map_err(ToolError::failed)?, &args)
        } else {
            let pair = json!([self.schema, args]).to_string();
            block_in_place(|| Handle::current().block_on(CHECKER.read(&pair))).map_err(|error| match error {
                ReadError::Refused(why) => ToolError::Failed(why),
                error => ToolError::failed(format!("the call can't be checked against the tool's schema: {error}")),
            })?
        };
        if faults.is_empty() { Ok(args) } else { Err(ToolError::refused(format!("bad arguments: {faults}"))) }
    }

    fn respell(&self, given: Map<String, Value>) -> Result<Map<String, Value>, ToolError> {
        let mut args = Map::new();
        for (key, value) in given {
            let name = self.aliases.iter().find(|(alias, _)| *alias == key).map_or(key.as_str(), |(_, name)| name);
            if value.is_null() || self.ignored.contains(&name) {
                continue;
            }
            if self.schema["properties"].get(name).is_none() {
                let known = self.schema["properties"].as_object().into_iter().flat_map(Map::keys);
                let known = known.map(String::as_str).collect::<Vec<_>>().join(", ");
                return Err(ToolError::refused(format!("there is no argument {name:?}; it takes {known}")));
            }
            if args.insert(name.to_owned(), value).is_some() {
                return Err(ToolError::refused(format!("{name} is given twice, under two names")));
            }
        }
        Ok(args)
    }
}

fn validator(schema: &Value) -> Result<Validator, String> {
    jsonschema::validator_for(schema).map_err(|error| format!("its schema is faulty: {error}"))
}

/// The first few, or nothing.
fn faults(validator: &Validator, args: &Value) -> String {
    let faults =
        validator.iter_errors(args).take(5).map(|error| match error.instance_path().as_str().trim_start_matches('/') {
            "" => error.masked().to_string(),
            name => format!("{name}: {}", error.masked()),
        });
    faults.collect::<Vec<_>>().join("; ")
}

/// Drops what costs tokens and tells a model nothing, and the unions with null that some providers refuse.
fn shorten(schema: &mut Schema) {
    for key in ["title", "format", "default"] {
        schema.remove(key);
    }
    for key in ["type", "enum"] {
        if let Some(Value::Array(choices)) = schema.get_mut(key) {
            choices.retain(|choice| !choice.is_null() && (key == "enum" || choice != "null"));
        }
    }
    if let Some([only]) = schema.get("type").and_then(Value::as_array).map(Vec::as_slice) {
        schema.insert("type".to_owned(), only.clone());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(JsonSchema)]
    #[expect(dead_code, reason = "only its schema is used")]
    struct Args {
        /// Where.
        path: String,
        limit: Option<u32>,
    }

    fn check(json: &str) -> Result<Value, String> {
        Signature::of::<Args>(&[("file_path", "path")], &["pty"]).check(json).map_err(|error| error.to_string())
    }

    #[test]
    fn a_schema_holds_only_what_a_model_needs() {
        let properties =
            json!({"path": {"description": "Where.", "type": "string"}, "limit": {"type": "integer", "minimum": 0}});
        let expected = json!({"type": "object", "properties": properties, "required": ["path"]});
        assert_eq!(Signature::of::<Args>(&[], &[]).schema, expected);
    }

    #[test]
    fn aliases_nulls_and_idle_arguments_are_smoothed_away() {
        assert_eq!(check(r#"{"file_path": "a", "limit": null, "pty": true}"#), Ok(json!({"path": "a"})));
    }

    #[test]
    fn a_fault_is_named() {
        for (json, named) in [
            ("", "\"path\" is a required"),
            ("[1]", "one JSON object"),
            (r#"{"path": 7}"#, "path: value is not of type \"string\""),
            (r#"{"path": "a", "dryRun": true}"#, "no argument \"dryRun\"; it takes path, limit"),
            (r#"{"path": "a", "file_path": "b"}"#, "given twice"),
        ] {
            let fault = check(json).unwrap_err();
            assert!(fault.contains(named), "{json}: {fault}");
        }
    }
}
