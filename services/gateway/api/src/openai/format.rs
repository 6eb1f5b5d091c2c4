//! A request for JSON. An agent's providers differ, so the model is told in words, and nothing enforces it.

use serde_json::Value;

/// The instruction for chat completions' `response_format`, or responses' `text.format`. `None` for plain text.
pub fn instruction(format: &Value) -> Option<String> {
    let opening = "A program parses your final reply. Write one JSON object, with nothing before or after it";
    let schema = Some(&format["json_schema"]).filter(|nested| nested.is_object()).unwrap_or(format).get("schema");
    match (format["type"].as_str()?, schema) {
        ("json_schema", Some(schema)) => Some(format!("{opening}. It must fit this JSON Schema:\n{schema}")),
        ("json_schema" | "json_object", _) => Some(format!("{opening}.")),
        _ => None,
    }
}
