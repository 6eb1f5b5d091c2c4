//! Text that was read back from us has masks in place of secrets. Written to the file, a mask would destroy its secret.

use std::ops::Range;

use guildhall_config::{ConfigError, Document, Env, Secret, parse_json5};
use serde::Deserialize;
use serde_json::Value;

const MASK_START: &str = "\"<secret ";

/// Puts back the file's secret for each mask that stands where a secret belongs. A mask anywhere else, as in a comment,
/// stays a mask, because nothing would hide its secret again.
pub(super) fn restore_in_place(text: String, present: &str, env: &Env) -> Result<String, ConfigError> {
    let end_of = |start: usize| Some(start..start + text[start + 1..].find(['"', '\n'])? + 2);
    let masks = text.match_indices(MASK_START).filter_map(|(start, _)| end_of(start));
    let masks: Vec<_> = masks.filter(|place| text[place.clone()].ends_with(">\"")).collect();
    if masks.is_empty() {
        return Ok(text);
    }
    // Only the config's reader knows where secrets belong. It is given a stand-in for each, and hides those.
    let salt = rand::random::<u64>();
    let stand_in = |place: &Range<usize>| format!("\"secret-{salt:x}-{}\"", place.start);
    let mut trial = text.clone();
    masks.iter().rev().for_each(|place| trial.replace_range(place.clone(), &stand_in(place)));
    let refused = |message: &str, fix: &str| ConfigError::new("bad-patch", message, fix);
    let read = Document::parse(&trial, env).map_err(|errors| {
        errors.iter().next().cloned().unwrap_or_else(|| refused("the config can't be read", "mend it first"))
    })?;
    let (file, mut restored) = (parse_json5(present).unwrap_or_default(), text.clone());
    for place in masks.iter().rev().filter(|place| !read.masked_text().contains(&stand_in(place))) {
        let secret = serde_json::from_str(&text[place.clone()]).ok().and_then(|secret| find(&file, &secret));
        let fix = "write \"${NAME}\" in its place, and set NAME in .env";
        let secret =
            secret.ok_or_else(|| refused("the change has a masked secret that matches no secret in the file", fix))?;
        restored.replace_range(place.clone(), &secret.to_string());
    }
    Ok(restored)
}

/// Puts back, in a stored version, each secret that the present file still holds.
pub(super) fn restore(text: String, present: &str) -> String {
    let masks = text.match_indices(MASK_START).filter_map(|(at, _)| text[at + 1..].split('"').next());
    let masks: indexmap::IndexSet<Value> = masks.map(Value::from).collect();
    if masks.is_empty() {
        return text;
    }
    let file = parse_json5(present).unwrap_or_default();
    masks.iter().fold(text, |text, mask| match Secret::deserialize(mask).ok().and_then(|secret| find(&file, &secret)) {
        Some(written) => text.replace(&mask.to_string(), &written.to_string()),
        None => text,
    })
}

/// A secret equals its own mask.
fn find<'a>(value: &'a Value, secret: &Secret) -> Option<&'a Value> {
    match value {
        Value::Array(entries) => entries.iter().find_map(|entry| find(entry, secret)),
        Value::Object(members) => members.values().find_map(|member| find(member, secret)),
        other => Secret::deserialize(other).is_ok_and(|candidate| candidate == *secret).then_some(other),
    }
}
