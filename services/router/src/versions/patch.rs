//! Merges a patch into a config's text, touching only what changes, so that comments and `${VAR}` stay.

use std::time::{Duration, Instant};

use guildhall_config::{ConfigError, Env, parse_json5};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstArray, CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::{Map, Value};
use similar::{Algorithm, DiffTag};

use super::masks;
use super::paths::position_in;

/// Each level indents every line below it. No config is nearly as deep.
const MAX_DEPTH: usize = 32;
const APPEND: &str = "+";
const MAX_KEYS: usize = 20_000;
/// Each change to a list or an object costs as many steps as it has entries.
const MAX_STEPS: usize = 1 << 25;
/// Past this a list is still changed rightly, but more of its entries are written anew.
const DIFF_TIME: Duration = Duration::from_secs(1);

/// Objects merge, lists replace, and `null` deletes. An object merged into a list names its entries by `id` or
/// position. It appends what it has under `"+"`, and an entry that gives its own new `id`.
pub(super) fn apply(text: &str, patch: &str, env: &Env) -> Result<String, ConfigError> {
    let patch = parse_json5(patch).map_err(in_patch)?;
    if !patch.is_object() {
        return Err(bad_patch("a patch is an object".to_owned(), "write it in { }, as part of the config"));
    }
    if keys_within(&patch, MAX_DEPTH).is_none_or(|keys| keys > MAX_KEYS) {
        let message = format!("the patch has over {MAX_KEYS} keys, or is nested over {MAX_DEPTH} deep");
        return Err(bad_patch(message, "send it in smaller parts, or edit the file"));
    }
    let before = parse_json5(text)?;
    let mut after = before.clone();
    merge(&mut after, patch)?;

    let body = text.trim_start_matches('\u{feff}');
    let root = CstRootNode::parse(body, &ParseOptions::default())
        .map_err(|error| ConfigError::new("syntax", error.to_string(), "mend the file first"))?;
    let mut steps = 0;
    if !root.value().is_some_and(|node| edit(&node, &before, &after, &mut steps)) {
        root.set_value(input(&after));
    }
    if steps > MAX_STEPS {
        let message = "the patch changes thousands of entries of a long list or object".to_owned();
        return Err(bad_patch(message, "change fewer at a time, or edit the file"));
    }
    masks::restore_in_place(format!("{}{root}", &text[..text.len() - body.len()]), text, env)
}

/// The error's line is the patch's, and must not be taken for the file's.
fn in_patch(error: ConfigError) -> ConfigError {
    match (error.code.as_str(), error.line) {
        ("empty", _) => bad_patch("the patch is empty".to_owned(), "write the keys to change, in { }"),
        (_, Some(line)) => bad_patch(format!("line {line} of the patch: {}", error.message), &error.fix),
        (_, None) => bad_patch(format!("the patch: {}", error.message), &error.fix),
    }
}

fn bad_patch(message: String, fix: &str) -> ConfigError {
    ConfigError::new("bad-patch", message, fix)
}

/// How many keys a value holds, unless it is nested deeper than this.
fn keys_within(value: &Value, depth: usize) -> Option<usize> {
    let inner = |value| keys_within(value, depth.checked_sub(1)?);
    match value {
        Value::Array(entries) => entries.iter().map(inner).sum(),
        Value::Object(members) => members.values().map(|member| Some(inner(member)? + 1)).sum(),
        _ => Some(0),
    }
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
            *other = if changes.contains_key(APPEND) { Value::Array(Vec::new()) } else { Map::new().into() };
            merge(other, changes.into())
        }
    }
}

fn only_deletes(change: &Value) -> bool {
    change.is_null() || change.as_object().is_some_and(|keys| !keys.is_empty() && keys.values().all(only_deletes))
}

fn merge_entries(entries: &mut Vec<Value>, changes: Map<String, Value>) -> Result<(), ConfigError> {
    // Entries are added and removed last, so that every position means what it did before the patch.
    let mut added = Vec::new();
    for (name, change) in changes {
        match (position_in(entries, &name), change) {
            (_, Value::Array(several)) if name == APPEND => added.extend(several),
            (_, one) if name == APPEND => added.push(one),
            (Some(index), change) => merge(&mut entries[index], change)?,
            // Without the `id`, a slip in a name would make a new entry.
            (None, new) if new["id"] == name => added.push(new),
            (None, _) => {
                let message = format!("the patch names the entry {name:?}, and the list has no such entry");
                let fix = format!(
                    "name an entry by its id or position; to add one, give it `id: {name:?}`, or name it \"+\""
                );
                return Err(bad_patch(message, &fix));
            }
        }
    }
    // A patch that is sent twice adds nothing the second time.
    let present: std::collections::HashSet<String> = entries.iter().map(Value::to_string).collect();
    entries.extend(added.into_iter().filter(|entry| !present.contains(&entry.to_string())));
    entries.retain(|entry| !entry.is_null());
    Ok(())
}

/// Makes a node say `after` in place. False if it has to be replaced whole. Past [`MAX_STEPS`] it does nothing more.
fn edit(node: &CstNode, before: &Value, after: &Value, steps: &mut usize) -> bool {
    match (before, after, node.as_object(), node.as_array()) {
        _ if before == after || *steps > MAX_STEPS => {}
        (Value::Object(before), Value::Object(after), Some(object), _) => edit_object(&object, before, after, steps),
        (Value::Array(before), Value::Array(after), _, Some(list)) => edit_list(&list, before, after, steps),
        _ => return false,
    }
    true
}

fn edit_object(object: &CstObject, before: &Map<String, Value>, after: &Map<String, Value>, steps: &mut usize) {
    let changed: Vec<_> = after.iter().filter(|(key, new)| before.get(*key) != Some(new)).collect();
    let removed: Vec<_> = before.keys().filter(|key| !after.contains_key(*key)).collect();
    *steps += (changed.len() + removed.len()) * before.len().max(after.len());
    if *steps > MAX_STEPS {
        return;
    }
    for (key, new) in changed {
        match (object.get(key), before.get(key)) {
            (Some(property), Some(old)) => {
                if !property.value().is_some_and(|node| edit(&node, old, new, steps)) {
                    property.set_value(input(new));
                }
            }
            _ => drop(object.append(key, input(new))),
        }
    }
    removed.into_iter().filter_map(|key| object.get(key)).for_each(|it| it.remove());
}

/// Entries that stay, known by their `id` or else their whole value, keep their place and comments.
fn edit_list(list: &CstArray, before: &[Value], after: &[Value], steps: &mut usize) {
    let names = |entries: &[Value]| -> Vec<String> {
        entries.iter().map(|entry| entry.get("id").unwrap_or(entry).to_string()).collect()
    };
    let nodes = list.elements();
    let deadline = Some(Instant::now() + DIFF_TIME);
    let diff = similar::capture_diff_slices_deadline(Algorithm::Myers, &names(before), &names(after), deadline);
    let changed = diff.iter().filter(|step| step.tag() != DiffTag::Equal);
    let changed: usize = changed.map(|step| step.old_range().len().max(step.new_range().len())).sum();
    *steps += changed * before.len().max(after.len());
    if *steps > MAX_STEPS {
        return;
    }
    // Backwards, so that the positions still to be edited hold.
    for step in diff.iter().rev() {
        let (tag, old, new) = step.as_tag_tuple();
        let pairs = if tag == DiffTag::Equal || old.len() == new.len() { old.len() } else { 0 };
        for (from, to) in old.clone().zip(new.clone()).take(pairs).rev() {
            if !edit(&nodes[from], &before[from], &after[to], steps) {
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

    fn apply(text: &str, patch: &str) -> Result<String, ConfigError> {
        super::apply(text, patch, &Env::default())
    }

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
    fn a_patch_appends_once_and_keeps_the_comments() {
        let patch = "{agents: {list: {new: {id: 'new'}}}, owners: {'+': ['a:1', 'a:2']}, bindings: {'+': {x: 1}}}";
        let patched = apply(TEAM, patch).unwrap();
        let value = parse_json5(&patched).unwrap();
        assert_eq!(value["agents"]["list"][2], json!({"id": "new"}));
        assert_eq!((&value["owners"], &value["bindings"]), (&json!(["${OWNER}", "a:1", "a:2"]), &json!([{"x": 1}])));
        assert!(patched.contains("// He greets."));
        assert_eq!(apply(&patched, patch).unwrap(), patched);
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
    fn a_mask_where_no_secret_belongs_stays_a_mask() {
        let text = r#"{agents: {list: [{id: "a"}]}, channels: {discord: {token: "hunter2"}}}"#;
        let masked = guildhall_config::Document::parse(text, &Env::default()).unwrap().masked_text().to_owned();
        let mask = parse_json5(&masked).unwrap()["channels"]["discord"]["token"].to_string();
        let changed = format!("// was {mask}\n{}", masked.replace(r#"id: "a""#, &format!(r#"id: "a", name: {mask}"#)));
        let restored = masks::restore_in_place(changed, text, &Env::default()).unwrap();
        assert_eq!((restored.matches("hunter2").count(), restored.matches(&mask).count()), (1, 2), "{restored}");
    }

    #[test]
    fn a_bad_patch_is_blamed_and_not_the_file() {
        for patch in ["", "[1]", "{a: 1,\n a: 2}", "{agents: {list: {nobody: {}}}}", "{"] {
            let error = apply(TEAM, patch).unwrap_err();
            assert_eq!((error.code.as_str(), error.line), ("bad-patch", None), "{patch}");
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
    fn a_patch_that_would_take_minutes_is_refused_and_a_long_list_can_still_be_changed() {
        let nested = format!("{}1{}", "{a:".repeat(500), "}".repeat(500));
        assert!(apply("{}", &nested).unwrap_err().message.contains("nested over"));
        let list = |ids: std::ops::Range<u32>| json!({ "ids": ids.collect::<Vec<_>>() }).to_string();
        assert_eq!(
            parse_json5(&apply(&list(0..10_000), &list(1..10_001)).unwrap()).ok(),
            parse_json5(&list(1..10_001)).ok()
        );
        assert!(apply(&list(0..10_000), &list(0..1)).unwrap_err().message.contains("thousands of entries"));
    }
}
