//! Text that was read back from us has masks in place of secrets. Written to the file, a mask would destroy its secret.

use guildhall_config::{Secret, parse_json5};
use serde::Deserialize;
use serde_json::Value;

const MASK_START: &str = "\"<secret ";

pub(super) fn count(text: &str) -> usize {
    text.matches(MASK_START).count()
}

/// Puts back each secret that the present file still holds.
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
