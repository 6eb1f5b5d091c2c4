//! The values in a call's arguments.

use std::borrow::Cow;

use serde_json::Value;

/// A longer number is an id or an account, and counts as a name does.
const MAX_SMALL_DIGITS: usize = 5;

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

/// An amount, a day or a row's id, which can stand in any text by chance.
pub fn is_small_number(value: &str) -> bool {
    number(value).is_some() && (value.contains('.') || value.len() <= MAX_SMALL_DIGITS)
}

/// Digits and a point, if a float holds them exactly.
pub fn number(word: &str) -> Option<f64> {
    let is_exact = word.len() <= f64::DIGITS as usize && word.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    is_exact.then(|| word.parse().ok()).flatten()
}

/// The addresses of a header such as `Mina <mina@mail.test>, jay@mail.test`. Any other value is one name.
pub fn names_in(value: &str) -> Vec<&str> {
    fn address(part: &str) -> Option<&str> {
        let (name, address) = part.trim().strip_suffix('>').and_then(|it| it.split_once('<')).unwrap_or(("", part));
        Some(address.trim()).filter(|address| address.contains('@') && !name.contains(['@', '/', ':', '?', '#']))
    }
    value.split([',', ';']).map(address).collect::<Option<_>>().unwrap_or_else(|| vec![value])
}
