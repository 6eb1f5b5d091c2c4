//! Finding the named numbers in a file, and judging how far they move.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;

use guildhall_bounds::yaml;
use guildhall_config::{GuardedNumbers, parse_json5};
use guildhall_proto::tools::GuardedNumbersRecord;
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;
use wildmatch::WildMatch;

use crate::plan::Breach;

const DEFAULT_PERCENT: f64 = 15.0;
/// Each call that changes the file reads it twice, and its numbers are stored three times.
const MAX_FILE_BYTES: usize = 1 << 20;
/// A number's name holds every key above it, so one long key over a long list would multiply.
const MAX_NAMES_BYTES: usize = 8 << 20;

pub type Numbers = HashMap<String, f64>;

pub fn read(path: &str, text: &str) -> Result<Numbers, String> {
    if text.len() > MAX_FILE_BYTES {
        return Err("it is over 1 MiB; keep the guarded numbers in a smaller file".to_owned());
    }
    let text: String = text.trim_start_matches('\u{feff}').nfc().collect();
    let (mut numbers, mut room) = (Numbers::new(), MAX_NAMES_BYTES);
    let mut gather = |root: Value| gather("", &root, &mut numbers, &mut room);
    let extension = Path::new(path).extension().unwrap_or_default().to_ascii_lowercase();
    match extension.to_str() {
        _ if text.trim().is_empty() => {}
        Some("json" | "json5") => gather(parse_json5(&text).map_err(|error| error.message)?)?,
        Some("yaml" | "yml") => gather(yaml::from_str(&text).map_err(|error| error.to_string())?)?,
        _ => text.split(['\n', '\r']).filter_map(named_number).for_each(|(name, value)| add(name, value, &mut numbers)),
    }
    Ok(numbers)
}

fn gather(name: &str, value: &Value, numbers: &mut Numbers, room: &mut usize) -> Result<(), String> {
    *room = room.checked_sub(name.len()).ok_or("its keys are too long for so many values; shorten them")?;
    let mut child = |key: &str, value| {
        gather(&if name.is_empty() { key.to_owned() } else { format!("{name}.{key}") }, value, numbers, room)
    };
    match value {
        Value::Object(members) => members.iter().try_for_each(|(key, member)| child(key, member)),
        Value::Array(items) => items.iter().enumerate().try_for_each(|(at, item)| child(&at.to_string(), item)),
        other => {
            other.as_f64().or_else(|| number(other.as_str()?)).into_iter().for_each(|it| add(name, it, numbers));
            Ok(())
        }
    }
}

/// A second number of one name is a number of its own, so that it can't stand in for the first unseen.
fn add(name: &str, value: f64, numbers: &mut Numbers) {
    let name = if numbers.contains_key(name) { format!("{name}#{}", numbers.len()) } else { name.to_owned() };
    numbers.insert(name, value);
}

/// `name: 3`, `- **name** = 30%` or `| name | 0.3 |`.
pub fn named_number(line: &str) -> Option<(&str, f64)> {
    let markup = |character: char| character.is_whitespace() || "*_`\"'|".contains(character);
    let (name, rest) = line.trim_start_matches(|first| markup(first) || first == '-').split_once([':', '=', '|'])?;
    Some((name.trim_matches(markup), number(rest.split(markup).find(|word| !word.is_empty())?)?))
}

fn number(word: &str) -> Option<f64> {
    word.trim_end_matches(['%', ',']).replace(',', "").parse().ok().filter(|value: &f64| value.is_finite())
}

/// The approved values. One that no tool wrote is a person's own edit, and so approved.
pub fn approved(record: &GuardedNumbersRecord, on_disk: &Numbers) -> Numbers {
    let by_tool =
        |name: &String, value| [&record.before_write, &record.after_write].iter().any(|it| it.get(name) == Some(value));
    let mut approved = record.approved.clone();
    approved.extend(
        on_disk.iter().filter(|(name, value)| !by_tool(name, *value)).map(|(name, value)| (name.clone(), *value)),
    );
    approved
}

/// Each guarded number that this change adds, removes or leaves too far from its approved value, with how.
pub fn breaches(
    guards: &[&GuardedNumbers],
    approved: &Numbers,
    before: &Numbers,
    after: &Numbers,
) -> Vec<(String, Breach)> {
    let changed = before.keys().chain(after.keys()).filter(|name| before.get(*name) != after.get(*name));
    let judge = |name: &String| {
        let percent = guards.iter().filter_map(|guard| allowance(guard, name)).min_by(f64::total_cmp)?;
        let how = match (approved.get(name), after.get(name)) {
            (_, None) => Breach::Removed { name: name.clone() },
            (None, Some(new)) => Breach::Added { name: name.clone(), value: new.to_string() },
            // The small margin keeps a move of exactly the allowance from failing by a rounding error.
            (Some(old), Some(new)) if (new - old).abs() <= old.abs() * (percent / 100.0 + 1e-9) => return None,
            (Some(old), Some(new)) => Breach::Moved {
                name: name.clone(),
                value: new.to_string(),
                percent: percent.to_string(),
                approved: old.to_string(),
            },
        };
        Some((name.clone(), how))
    };
    changed.collect::<BTreeSet<_>>().into_iter().filter_map(judge).collect()
}

fn allowance(guard: &GuardedNumbers, name: &str) -> Option<f64> {
    let name = name.rsplit_once('#').map_or(name, |(first, _)| first);
    let fits = |key: &String| WildMatch::new_case_insensitive(&key.nfc().collect::<String>()).matches(name);
    let covered = guard.keys.as_ref().is_none_or(|keys| keys.iter().any(fits));
    covered.then(|| guard.max_change_percent.unwrap_or(DEFAULT_PERCENT))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn numbers(pairs: &[(&str, f64)]) -> Numbers {
        pairs.iter().map(|(name, value)| ((*name).to_owned(), *value)).collect()
    }

    fn moved(approved: &str, before: &str, after: &str) -> Vec<String> {
        let guard = GuardedNumbers {
            file: String::new(),
            keys: Some(vec!["w*".into()]),
            max_change_percent: None,
            words: false,
        };
        let [approved, before, after] = [approved, before, after].map(|text| read("a.md", text).unwrap());
        breaches(&[&guard], &approved, &before, &after).into_iter().map(|(name, _)| name).collect()
    }

    #[test]
    fn numbers_are_found_in_each_format_however_it_was_saved() {
        let expected = numbers(&[("w.blog", 0.4), ("w.list.0", 2.0)]);
        assert_eq!(read("a.JSON", "\u{feff}{w: {blog: '0.4', list: [2], note: 'x'},}\r\n").unwrap(), expected);
        assert_eq!(read("a.yml", "w:\r\n  blog: 0.4\r\n  list: [2]\r\n").unwrap(), expected);
        let text = "# Plan\r\n- **블로그**: 40% of time\r\n| jobs | 1,200 |\r\nrate = -0.5\r\nnote: none\r\n";
        let decomposed: String = text.nfd().collect();
        assert_eq!(read("a.md", &decomposed).unwrap(), numbers(&[("블로그", 40.0), ("jobs", 1200.0), ("rate", -0.5)]));
        assert!(read("a.json", "{w: ").is_err());
    }

    #[test]
    fn small_steps_add_up_against_the_approved_value() {
        assert!(moved("w: 0.4", "w: 0.4", "w: 0.46\nother: 9").is_empty());
        assert_eq!(moved("w: 0.4", "w: 0.46", "w: 0.47"), ["w"]);
        assert_eq!(moved("w: 0", "w: 0", "w: 0.01"), ["w"]);
    }

    #[test]
    fn a_number_can_not_be_removed_renamed_or_shadowed() {
        assert_eq!(moved("w: 1", "w: 1", "w: lots"), ["w"]);
        assert_eq!(moved("w: 1", "w: 1", "w2: 1"), ["w", "w2"]);
        assert_eq!(moved("w: 1", "w: 1", "w: 1\nw: 9"), ["w#1"]);
    }

    #[test]
    fn a_persons_edit_is_approved_and_a_tools_is_not() {
        let record = GuardedNumbersRecord {
            approved: numbers(&[("a", 1.0), ("b", 1.0)]),
            before_write: numbers(&[("a", 1.0), ("b", 1.0)]),
            after_write: numbers(&[("a", 1.1), ("b", 1.1)]),
        };
        assert_eq!(approved(&record, &numbers(&[("a", 1.1), ("b", 5.0)])), numbers(&[("a", 1.0), ("b", 5.0)]));
    }

    proptest! {
        #[test]
        fn a_number_is_read_whatever_markup_surrounds_it(
            name in "[a-z가-힣]{1,6}",
            value in -1e6..1e6_f64,
            form in prop::sample::select(&["N: V", "- **N** = V% of all", "| N | V |", "\"N\": `V`,"]),
        ) {
            let line = form.replace('N', &name).replace('V', &value.to_string());
            prop_assert_eq!(read("a.md", &format!("# Plan\r\n{line}\r\n")).unwrap(), numbers(&[(&name, value)]));
        }
    }

    #[test]
    fn a_small_file_that_would_expand_is_refused() {
        let long_key = format!("{{{}: [{}]}}", "k".repeat(100_000), "1,".repeat(100_000));
        assert!(read("a.json", &long_key).unwrap_err().contains("keys are too long"));
        let aliases = format!("a: &a [{}]\nb: [{}]", "1,".repeat(20_000), "*a,".repeat(20_000));
        assert!(read("a.yml", &aliases).unwrap_err().contains("aliases expand"));
    }

    #[test]
    fn fuzz_guarded_files() {
        let samples =
            ["{\"w\": {\"a\": '0.4', \"b\": [2, 1e3]}}", "w: &w\n  a: [1]\nv: *w\n", "- **a**: 40%\n| b | 1,200 |\n"];
        guildhall_fuzz::fuzz(&samples, |text| {
            let mut numbers = ["a.json", "a.yml", "a.md"].into_iter().flat_map(|path| read(path, text)).flatten();
            assert!(numbers.all(|(_, value)| value.is_finite()));
        });
    }
}
