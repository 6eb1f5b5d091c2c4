use std::borrow::Cow;

use serde_json::Value;

/// Every string and number in a call's arguments, as text without the space around it.
pub fn scalars(value: &Value) -> Vec<Cow<'_, str>> {
    match value {
        Value::String(text) => vec![text.trim().into()],
        Value::Number(number) => vec![number.to_string().into()],
        Value::Array(items) => items.iter().flat_map(scalars).collect(),
        Value::Object(members) => members.values().flat_map(scalars).collect(),
        Value::Null | Value::Bool(_) => Vec::new(),
    }
}
