//! JSON5 text, before it means anything.

use jsonc_parser::{
    CollectOptions, ParseOptions, ast,
    common::{Range, Ranged},
};

use crate::ConfigError;
use crate::file::{MAX_CONFIG_BYTES, too_large};

/// JSON5, less what is more likely a slip than a wish.
fn options() -> ParseOptions {
    ParseOptions { allow_missing_commas: false, allow_non_finite_numbers: false, ..ParseOptions::default() }
}

/// Ranges in the result count from after any byte-order mark: see [`body`].
pub(crate) fn parse(text: &str) -> Result<ast::Value<'_>, ConfigError> {
    if text.len() > MAX_CONFIG_BYTES {
        return Err(too_large("the config"));
    }
    let parsed = jsonc_parser::parse_to_ast(body(text), &CollectOptions::default(), &options());
    let parsed = parsed.map_err(|error| ConfigError {
        line: u32::try_from(error.line_display()).ok(),
        ..ConfigError::new(
            "syntax",
            format!("not valid JSON5 at column {}: {}", error.column_display(), error.kind()),
            "look here and on the line before for a missing comma, quote or bracket",
        )
    })?;
    parsed.value.ok_or_else(|| {
        ConfigError::new("empty", "the config is empty", "write a config, or let `guildhall init` write one")
    })
}

/// Reads JSON5 that has no schema, such as a patch. Two keys with one name are an error.
pub fn parse_json5(text: &str) -> Result<serde_json::Value, ConfigError> {
    let root = parse(text)?;
    let Some(repeat) = repeated_key(&root) else { return Ok(root.into()) };
    let line = body(text)[..repeat.start()].matches('\n').count() + 1;
    let message = format!("the key `{}` is written twice", repeat.name.as_str().escape_debug());
    Err(ConfigError {
        line: line.try_into().ok(),
        ..ConfigError::new("duplicate-key", message, "merge the two into one")
    })
}

fn repeated_key<'a>(value: &'a ast::Value<'a>) -> Option<&'a ast::ObjectProp<'a>> {
    match value {
        ast::Value::Array(list) => list.elements.iter().find_map(repeated_key),
        ast::Value::Object(object) => {
            let mut seen = std::collections::HashSet::new();
            object.properties.iter().find_map(|property| {
                if seen.insert(property.name.as_str()) { repeated_key(&property.value) } else { Some(property) }
            })
        }
        _ => None,
    }
}

/// The text after any byte-order mark.
pub(crate) fn body(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}

/// Puts new strings in place of the string literals at these ranges, which are in file order.
/// Every line keeps its number.
pub(crate) fn replace_strings(text: &str, replacements: &[(Range, String)]) -> String {
    let body = body(text);
    let mut replaced = text[..text.len() - body.len()].to_owned();
    let mut copied = 0;
    for (range, string) in replacements {
        replaced.push_str(&body[copied..range.start]);
        replaced.push_str(&serde_json::Value::from(string.as_str()).to_string());
        replaced.extend(body[range.start..range.end].matches('\n'));
        copied = range.end;
    }
    replaced + &body[copied..]
}
