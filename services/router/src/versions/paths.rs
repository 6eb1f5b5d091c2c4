//! Config paths, such as `agents.list[0].model`, over the plain JSON of a config.

use guildhall_config::{ConfigErrors, nearest, parse_json5};
use serde_json::Value;

use super::VersionError;

const MAX_CHANGED_PATHS: usize = 20;

/// The value that a config's text gives a key. An entry of a list is named by its position or its `id`.
pub fn read_key(text: &str, path: &str) -> Result<Value, VersionError> {
    let root = parse_json5(text).map_err(ConfigErrors::from)?;
    let dotted = path.replace('[', ".").replace(']', "");
    let (mut value, mut rest) = (&root, dotted.as_str());
    while !rest.is_empty() {
        // A key may itself hold dots, so each longer start of the path is tried.
        let ends = rest.match_indices('.').map(|(end, _)| end).chain([rest.len()]);
        let found = ends.into_iter().find_map(|end| Some((member(value, &rest[..end])?, end)));
        let Some((inner, end)) = found else {
            let keys = value.as_object().into_iter().flat_map(|members| members.keys());
            let meant = nearest(rest.split('.').next().unwrap_or(rest), keys);
            let hint = meant.map_or_else(String::new, |key| format!("; did you mean `{key}`?"));
            return Err(VersionError::NoKey { path: path.to_owned(), hint });
        };
        (value, rest) = (inner, rest.get(end + 1..).unwrap_or_default());
    }
    Ok(value.clone())
}

fn member<'a>(value: &'a Value, name: &str) -> Option<&'a Value> {
    match value {
        Value::Array(entries) => entries.get(position_in(entries, name)?),
        other => other.get(name),
    }
}

pub(super) fn position_in(entries: &[Value], name: &str) -> Option<usize> {
    let by_id = entries.iter().position(|entry| entry["id"] == name);
    by_id.or_else(|| name.parse().ok().filter(|index| *index < entries.len()))
}

/// The first few keys whose values differ between two texts.
pub(super) fn changed_in(before: &str, after: &str) -> Vec<String> {
    let mut changed = Vec::new();
    if let (Ok(before), Ok(after)) = (parse_json5(before), parse_json5(after)) {
        compare(&before, &after, "", &mut changed);
    }
    changed.truncate(MAX_CHANGED_PATHS);
    changed
}

fn compare(before: &Value, after: &Value, path: &str, changed: &mut Vec<String>) {
    match (before, after) {
        _ if before == after => {}
        (Value::Object(old), Value::Object(new)) => {
            for key in old.keys().chain(new.keys().filter(|key| !old.contains_key(*key))) {
                let path = if path.is_empty() { key.clone() } else { format!("{path}.{key}") };
                compare(&before[key], &after[key], &path, changed);
            }
        }
        (Value::Array(old), Value::Array(new)) if old.len() == new.len() => {
            for (index, (old, new)) in old.iter().zip(new).enumerate() {
                compare(old, new, &format!("{path}[{index}]"), changed);
            }
        }
        _ => changed.push(path.to_owned()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TEXT: &str = "{agents: {list: [{id: 'ada', model: 'a/b'}]}, headers: {'x.y': 1}}";

    #[test]
    fn a_key_is_found_by_position_by_id_and_with_dots() {
        assert_eq!(read_key(TEXT, "agents.list[0].model").unwrap(), "a/b");
        assert_eq!(read_key(TEXT, "agents.list.ada.model").unwrap(), "a/b");
        assert_eq!(read_key(TEXT, "headers.x.y").unwrap(), 1);
        assert!(read_key(TEXT, "agents.lst").unwrap_err().to_string().ends_with("did you mean `list`?"));
    }

    #[test]
    fn a_change_is_named_by_its_deepest_key() {
        let after = TEXT.replace("a/b", "a/c").replace("headers", "owners");
        assert_eq!(changed_in(TEXT, &after), ["agents.list[0].model", "headers", "owners"]);
    }
}
