//! JSON5 text, before it means anything.

use jsonc_parser::{CollectOptions, ParseOptions, ast, common::Range};

use super::{MAX_CONFIG_BYTES, too_large};
use crate::ConfigError;

/// JSON5, less what is more likely a slip than a wish.
pub(crate) fn options() -> ParseOptions {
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
