//! Merges a patch into a config's text, touching only what changes, so that comments and `${VAR}` stay.

use guildhall_config::{ConfigError, parse_json5};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::{Map, Value};
use similar::{Algorithm, DiffTag};

use super::masks;
use super::paths::position_in;

/// Objects merge, lists replace, and `null` deletes. An object merged into a list names its entries by `id` or
/// position.
pub(super) fn apply(text: &str, patch: &str) -> Result<String, ConfigError> {
    let patch = parse_json5(patch).map_err(in_patch)?;
    if !patch.is_object() {
        return Err(bad_patch("a patch is an object".to_owned(), "write it in { }, as part of the config"));
    }
    let before = parse_json5(text)?;
    let mut after = before.clone();
    merge(&mut after, patch)?;

    let body = text.trim_start_matches('\u{feff}');
    let root = CstRootNode::parse(body, &ParseOptions::default())
        .map_err(|error| ConfigError::new("syntax", error.to_string(), "mend the file first"))?;
    if !root.value().is_some_and(|node| edit(&node, &before, &after)) {
        root.set_value(input(&after));
    }
    let patched = masks::restore(format!("{}{root}", &text[..text.len() - body.len()]), text);
    if masks::count(&patched) > masks::count(text) {
        let message = "the patch holds the mask of a secret that is not in the file".to_owned();
        return Err(bad_patch(message, "write \"${NAME}\" in its place, and set NAME in .env"));
    }
    Ok(patched)
}

/// The error's line is the patch's, and must not be taken for the file's.
fn in_patch(error: ConfigError) -> ConfigError {
    match (error.code, error.line) {
        ("empty", _) => bad_patch("the patch is empty".to_owned(), "write the keys to change, in { }"),
        (_, Some(line)) => bad_patch(format!("line {line} of the patch: {}", error.message), &error.fix),
        (_, None) => bad_patch(format!("the patch: {}", error.message), &error.fix),
    }
}

fn bad_patch(message: String, fix: &str) -> ConfigError {
    ConfigError::new("bad-patch", message, fix)
}

fn merge(target: &mut Value, patch: Value) -> Result<(), ConfigError> {
    let Value::Object(changes) = patch else {
        *target = patch;
        return Ok(());
    };
    match target {
        Value::Array(entries) => merge_entries(entries, changes),
        Value::Object(members) => changes.into_iter().try_for_each(|(key, change)| {
            if change.is_null() {
                members.shift_remove(&key);
                return Ok(());
            }
            // Deleting from an object that is not there must not create it.
            let only_deletes = only_deletes(&change);
            if only_deletes && !members.contains_key(&key) {
                return Ok(());
            }
            merge(members.entry(key).or_insert(Value::Null), change)
        }),
        other => {
            *other = Map::new().into();
            merge(other, changes.into())
        }
    }
}

fn only_deletes(change: &Value) -> bool {
    change.is_null() || change.as_object().is_some_and(|keys| !keys.is_empty() && keys.values().all(only_deletes))
}

fn merge_entries(entries: &mut Vec<Value>, changes: Map<String, Value>) -> Result<(), ConfigError> {
    for (name, change) in changes {
        let Some(index) = position_in(entries, &name) else {
            let message = format!("the patch names the entry {name:?} of a list that has none");
            return Err(bad_patch(message, "name an entry by its id or position, or give the whole list"));
        };
        // Removed last, so that every position means what it did before the patch.
        merge(&mut entries[index], change)?;
    }
    entries.retain(|entry| !entry.is_null());
    Ok(())
}

/// Makes a node say `after` in place. False if it has to be replaced whole.
fn edit(node: &CstNode, before: &Value, after: &Value) -> bool {
    match (before, after, node.as_object(), node.as_array()) {
        _ if before == after => {}
        (Value::Object(before), Value::Object(after), Some(object), _) => edit_object(&object, before, after),
        (Value::Array(before), Value::Array(after), _, Some(list)) => edit_list(&list, before, after),
        _ => return false,
    }
    true
}

fn edit_object(object: &CstObject, before: &Map<String, Value>, after: &Map<String, Value>) {
    for (key, new) in after {
        match (object.get(key), before.get(key)) {
            (Some(property), Some(old)) => {
                if !property.value().is_some_and(|node| edit(&node, old, new)) {
                    property.set_value(input(new));
                }
            }
            _ => drop(object.append(key, input(new))),
        }
    }
    before.keys().filter(|key| !after.contains_key(*key)).filter_map(|key| object.get(key)).for_each(|it| it.remove());
}

/// Entries that stay, known by their `id` or else their whole value, keep their place and comments.
fn edit_list(list: &CstArray, before: &[Value], after: &[Value]) {
    let names = |entries: &[Value]| -> Vec<String> {
        entries.iter().map(|entry| entry.get("id").unwrap_or(entry).to_string()).collect()
    };
    let nodes = list.elements();
    // Backwards, so that the positions still to be edited hold.
    for step in similar::capture_diff_slices(Algorithm::Myers, &names(before), &names(after)).iter().rev() {
        let (tag, old, new) = step.as_tag_tuple();
        let pairs = if tag == DiffTag::Equal || old.len() == new.len() { old.len() } else { 0 };
        for (from, to) in old.clone().zip(new.clone()).take(pairs).rev() {
            if !edit(&nodes[from], &before[from], &after[to]) {
                list.insert(from + 1, input(&after[to]));
                nodes[from].clone().remove();
            }
        }
        for entry in after[new].iter().skip(pairs).rev() {
            list.insert(old.end, input(entry));
        }
        nodes[old].iter().skip(pairs).for_each(|node| node.clone().remove());
    }
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(flag) => CstInputValue::Bool(*flag),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(entries) => CstInputValue::Array(entries.iter().map(input).collect()),
        Value::Object(members) => {
            CstInputValue::Object(members.iter().map(|(key, member)| (key.clone(), input(member))).collect())
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    const TEAM: &str = r#"// Our team.
{
  owners: ["${OWNER}"], // from .env
  agents: {
    list: [
      // She runs things.
      { id: "mother", model: "a/one" },
      // He greets.
      { id: "herald", model: "a/one" /* cheap */ },
    ],
  },
}
"#;

    #[test]
    fn a_changed_value_is_all_that_changes() {
        let expected = TEAM.replace(r#""a/one" /*"#, r#""a/two" /*"#);
        assert_eq!(apply(TEAM, "{agents: {list: {herald: {model: 'a/two'}}}}").unwrap(), expected);
        let whole = "{agents: {list: [{id: 'mother', model: 'a/one'}, {id: 'herald', model: 'a/two'}]}}";
        assert_eq!(apply(TEAM, whole).unwrap(), expected);
    }

    #[test]
    fn a_replaced_list_keeps_the_comments_of_entries_that_stay() {
        let patch = "{agents: {list: [{id: 'new'}, {id: 'mother', model: 'a/two'}, {id: 'herald', model: 'a/one'}]}}";
        let patched = apply(TEAM, patch).unwrap();
        for kept in ["// She runs things.", "// He greets.", "/* cheap */", "${OWNER}"] {
            assert!(patched.contains(kept), "{patched}");
        }
    }

    #[test]
    fn a_byte_order_mark_and_crlf_stay() {
        let patched =
            apply(&format!("\u{feff}{}", TEAM.replace('\n', "\r\n")), "{session: {dmScope: 'main'}}").unwrap();
        assert!(patched.starts_with('\u{feff}') && !patched.replace("\r\n", "").contains('\n'), "{patched:?}");
    }

    #[test]
    fn deleting_what_is_not_there_changes_nothing() {
        assert_eq!(apply(TEAM, "{channels: {discord: {token: null}}}").unwrap(), TEAM);
    }

    #[test]
    fn a_masked_secret_that_is_sent_back_stays_the_secret() {
        let text = r#"{channels: {discord: {token: "hunter2"}}}"#;
        let document = guildhall_config::Document::parse(text, &Default::default()).unwrap();
        assert_eq!(apply(text, document.masked_text()).unwrap(), text);
        assert_eq!(apply("{}", document.masked_text()).unwrap_err().code, "bad-patch");
    }

    #[test]
    fn a_bad_patch_is_blamed_and_not_the_file() {
        for patch in ["", "[1]", "{a: 1,\n a: 2}", "{agents: {list: {nobody: {}}}}", "{"] {
            let error = apply(TEAM, patch).unwrap_err();
            assert_eq!((error.code, error.line), ("bad-patch", None), "{patch}");
        }
    }

    fn values() -> impl Strategy<Value = Value> {
        let leaves = prop_oneof![(0..3).prop_map(Value::from), "[a\"\\\\한\n]{0,2}".prop_map(Value::from)];
        leaves.prop_recursive(3, 16, 4, |inner| {
            prop_oneof![
                prop::collection::vec(inner.clone(), 0..5).prop_map(Value::from),
                prop::collection::vec(("id|a|\"", inner), 0..3).prop_map(|pairs| pairs.into_iter().collect()),
            ]
        })
    }

    proptest! {
        #[test]
        fn the_edited_text_says_what_the_patch_asked(
            old in prop::collection::vec(values(), 0..5),
            new in prop::collection::vec(values(), 0..5),
            pretty: bool,
        ) {
            let (old, new) = (json!({"list": old}), json!({"list": new}));
            let text = if pretty { format!("{old:#}") } else { old.to_string() };
            prop_assert_eq!(parse_json5(&apply(&text, &new.to_string()).unwrap()).unwrap(), new);
        }
    }

    #[test]
    fn fuzz_config_patches() {
        let pair =
            "{a: {b: [1, {id: 'x', c: 2}], // note\n d: \"한\"},} | {a: {b: [{id: 'x', c: null}, 3], e: {f: [[]]}}}";
        guildhall_fuzz::fuzz(&[pair], |text| {
            let (config, patch) = text.split_once('|').unwrap_or((text, "{}"));
            if let (Ok(_), Ok(patched)) = (parse_json5(config), apply(config, patch)) {
                assert!(patched.len() > guildhall_config::MAX_CONFIG_BYTES || parse_json5(&patched).is_ok());
            }
        });
    }

    #[test]
    fn the_deepest_patch_that_parses_fits_the_stack() {
        let nested = |leaf: &str| format!("{}{leaf}{}", "{a:".repeat(500), "}".repeat(500));
        assert!(apply("{}", &nested("1")).is_ok() && apply(&nested("1"), &nested("2")).is_ok());
    }
}
