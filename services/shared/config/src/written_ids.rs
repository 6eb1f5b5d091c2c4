//! Ids that people write in several ways, as they do a phone number. Each is read into its platform's one form.

use serde_json::Value;

use crate::Descriptor;

impl Descriptor {
    /// A person in the platform's own form, from `<platform>:<id>`, `<platform>:user:<id>` or an audience. Any other
    /// text stays as it is.
    pub fn plain_person(written: &str) -> String {
        plain_person(written).unwrap_or_else(|| written.to_owned())
    }
}

fn plain_person(written: &str) -> Option<String> {
    let (kind, person) = split_prefix(written, "person:");
    let (name, id) = person.split_once(':')?;
    Some(format!("{kind}{name}:{}", plain_recipient(Descriptor::of(name)?, id)?))
}

fn plain_recipient(platform: &Descriptor, written: &str) -> Option<String> {
    let (kind, id) = split_prefix(written, "user:");
    Some(format!("{kind}{}", (platform.plain_id)(id)?))
}

/// The prefix, which is empty if the text lacks it, and the rest.
fn split_prefix<'a>(text: &'a str, prefix: &str) -> (&'a str, &'a str) {
    text.split_at(if text.starts_with(prefix) { prefix.len() } else { 0 })
}

/// Rewrites the ids in a file: each value that names a person, and the ids beside a `channel` key.
pub(crate) fn make_plain(value: &mut Value) {
    if let Some(platform) = value["channel"].as_str().and_then(Descriptor::of) {
        for pointer in ["/to", "/senderId", "/peer/id"] {
            if let Some(Value::String(id)) = value.pointer_mut(pointer)
                && let Some(plain) = plain_recipient(platform, id)
            {
                *id = plain;
            }
        }
    }
    match value {
        Value::Object(members) => members.values_mut().for_each(make_plain),
        Value::Array(entries) => entries.iter_mut().for_each(make_plain),
        Value::String(text) => {
            if let Some(plain) = plain_person(text) {
                *text = plain;
            }
        }
        _ => {}
    }
}
