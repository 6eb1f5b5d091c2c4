//! Reads `.env`. A value is taken as it is written, because a password may hold any character.
//!
//! The libraries for this format follow the shell, and so drop `$word` from a value without saying so.

use std::collections::HashMap;

use crate::{ConfigError, variables};

/// Stands for a `$` that starts no reference, until references have been replaced. No variable can hold it.
const PLAIN_DOLLAR: &str = "\0";
/// The most that references may add to the whole file.
const MAX_REFERRED_BYTES: usize = crate::MAX_CONFIG_BYTES;
const MAX_FAULTS: usize = 100;

/// What a file sets, and the lines that may not do what their writer meant. No fault quotes a value.
#[derive(Debug, Default)]
pub(crate) struct EnvFile {
    pub variables: HashMap<String, String>,
    pub faults: Vec<ConfigError>,
}

struct Assignment<'a> {
    line: u32,
    /// Where its lines are in the text, with the last one's end.
    bytes: std::ops::Range<usize>,
    name: &'a str,
    value: String,
}

/// `process` is what `${NAME}` is looked up in before the file itself.
pub(crate) fn parse(text: &str, process: &HashMap<String, String>) -> EnvFile {
    let text = with_plain_line_ends(text);
    let mut file = EnvFile::default();
    let assignments = assignments(&text, &mut file.faults);
    let last: HashMap<&str, &Assignment> = assignments.iter().map(|it| (it.name, it)).collect();
    // References to references could otherwise double a value's size on every line.
    let room = std::cell::Cell::new(MAX_REFERRED_BYTES);
    for Assignment { line, name, value, .. } in &assignments {
        let lookup = |other: &str| {
            let later = || last.get(other).filter(|_| other != *name).map(|it| &it.value);
            let known = process.get(other).filter(|it| !it.is_empty()).or(file.variables.get(other));
            known.or_else(later).filter(|it| !it.is_empty())
        };
        let (expanded, unset) = variables::expand(value, |other| {
            let found = lookup(other)?;
            room.set(room.get().checked_sub(found.len())?);
            Some(found.clone())
        });
        let mut bare = value.split('$').skip(1).filter_map(|rest| rest.split(|c| !is_in_name(c)).next());
        if !unset.is_empty() || bare.any(|other| lookup(other).is_some()) {
            let message =
                format!("a `$` in {name} looks like a variable that is not filled in, so it stays as written");
            let fix = "to use a variable, write ${NAME} and set NAME; to keep the `$`, put the value in single quotes";
            file.faults.push(fault("env-dollar", *line, message, fix));
        }
        let expanded = expanded.replace(PLAIN_DOLLAR, "$");
        let earlier = file.variables.insert((*name).to_owned(), expanded.clone());
        if earlier.is_some_and(|earlier| !earlier.is_empty() && !expanded.contains(&earlier)) {
            let message = format!("{name} is set twice, and this line replaces the earlier one");
            file.faults.push(fault("env-duplicate", *line, message, "remove the line that you don't mean"));
        }
    }
    file.faults.sort_by_key(|fault| fault.line);
    file.faults.truncate(MAX_FAULTS);
    file
}

/// The text of a `.env` in which `name` has this value, or with an empty value is not set. Other lines stay.
pub fn with_variable(text: &str, name: &str, value: &str) -> String {
    let mut changed = with_plain_line_ends(text);
    if !changed.is_empty() && !changed.ends_with('\n') {
        changed.push('\n');
    }
    let present = assignments(&changed, &mut Vec::new());
    let places: Vec<_> = present.into_iter().filter(|it| it.name == name).map(|it| it.bytes).collect();
    for place in places.iter().rev() {
        changed.replace_range(place.clone(), "");
    }
    if !value.is_empty() {
        let at = places.first().map_or(changed.len(), |place| place.start);
        changed.insert_str(at, &format!("{name}={}\n", quoted(value)));
    }
    if text.contains("\r\n") { changed.replace('\n', "\r\n") } else { changed }
}

fn quoted(value: &str) -> String {
    if value.chars().all(|letter| is_in_name(letter) || "-.:/+=".contains(letter)) {
        return value.to_owned();
    }
    format!("\"{}\"", value.replace('\\', r"\\").replace('"', "\\\"").replace('$', r"\$").replace('\n', r"\n"))
}

fn with_plain_line_ends(text: &str) -> String {
    text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n")
}

fn assignments<'a>(text: &'a str, faults: &mut Vec<ConfigError>) -> Vec<Assignment<'a>> {
    let (mut found, mut rest, mut line) = (Vec::new(), text, 1);
    while !rest.is_empty() {
        let (first, mut after) = rest.split_once('\n').unwrap_or((rest, ""));
        if !is_blank(first) {
            let read = name_of(first).and_then(|(name, at)| Some((name, value_of(&rest[at..])?)));
            if let Some((name, (value, after_value))) = read {
                let bytes = text.len() - rest.len()..text.len() - after_value.len();
                found.push(Assignment { line, bytes, name, value });
                after = after_value;
            } else {
                let fix = "write NAME=value, and close each quote that opens a value";
                faults.push(fault("env-syntax", line, "this line is not NAME=value, so it sets nothing".into(), fix));
            }
        }
        line += rest[..rest.len() - after.len()].matches('\n').count() as u32;
        rest = after;
    }
    found
}

/// The name that a line sets, and where its value starts.
fn name_of(line: &str) -> Option<(&str, usize)> {
    let (before, _) = line.split_once('=').filter(|_| !line.contains('\0'))?;
    let name = match before.trim().split_once(char::is_whitespace) {
        Some(("export", name)) => name.trim_start(),
        _ => before.trim(),
    };
    let is_name = name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| is_in_name(c) || c == '.');
    is_name.then_some((name, before.len() + 1))
}

/// The value at the start of `text`, and the lines after it. One in quotes may span lines.
fn value_of(text: &str) -> Option<(String, &str)> {
    let (line, after) = text.split_once('\n').unwrap_or((text, ""));
    let start = &text[line.len() - line.trim_start().len()..];
    let (value, rest) = match start.split_at_checked(1) {
        Some(("'", inside)) => inside.split_once('\'').map(|(value, rest)| (value.replace('$', PLAIN_DOLLAR), rest))?,
        Some(("\"", inside)) => double_quoted(inside)?,
        // A word processor's quotes would otherwise become part of a key.
        _ if start.starts_with(['“', '”', '‘', '’']) => return None,
        _ => {
            let comment = line.match_indices('#').find(|(at, _)| line[..*at].ends_with(char::is_whitespace));
            let value = comment.map_or(line, |(at, _)| &line[..at]);
            return Some((value.trim().replace("\\$", PLAIN_DOLLAR), after));
        }
    };
    let (tail, after) = rest.split_once('\n').unwrap_or((rest, ""));
    is_blank(tail).then_some((value, after))
}

fn double_quoted(inside: &str) -> Option<(String, &str)> {
    let (mut value, mut letters) = (String::new(), inside.chars());
    loop {
        match letters.next()? {
            '"' => return Some((value, letters.as_str())),
            '\\' => match letters.next()? {
                'n' => value.push('\n'),
                '$' => value.push_str(PLAIN_DOLLAR),
                escaped @ ('"' | '\'' | '\\') => value.push(escaped),
                other => value.extend(['\\', other]),
            },
            letter => value.push(letter),
        }
    }
}

fn is_blank(line: &str) -> bool {
    line.trim().is_empty() || line.trim_start().starts_with('#')
}

fn is_in_name(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

fn fault(code: &'static str, line: u32, message: String, fix: &str) -> ConfigError {
    ConfigError { line: Some(line), ..ConfigError::new(code, message, fix) }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn read(text: &str) -> (Option<String>, Vec<(&'static str, u32)>) {
        let mut file = parse(text, &HashMap::from([("HOME".to_owned(), "/home/jay".to_owned())]));
        (
            file.variables.remove("KEY"),
            file.faults.iter().map(|it| (&*it.code.clone().leak(), it.line.unwrap())).collect(),
        )
    }

    #[test]
    fn a_value_is_read_as_its_writer_meant_it() {
        for (text, value) in [
            ("KEY=ab$cd12$$e$", "ab$cd12$$e$"),
            ("KEY=\"$2b$12$abc\" # bcrypt", "$2b$12$abc"),
            ("export\tKEY = a b#c\\d'e'  # note", "a b#c\\d'e'"),
            ("KEY=#1", "#1"),
            ("KEY= # none yet", ""),
            ("KEY=\n'", ""),
            ("KEY=a\\$b", "a$b"),
            ("KEY=\"a\\${HOME}\\n\\\"\\\\\\d\"", "a${HOME}\n\"\\\\d"),
            ("KEY='${HOME}\nb'\r", "${HOME}\nb"),
            ("A='$x'\nKEY=${HOME}/${A}/${B}/$${A}\nB=b", "/home/jay/$x/b/${A}"),
        ] {
            assert_eq!(read(text).0.as_deref(), Some(value), "{text}");
        }
    }

    #[test]
    fn a_doubtful_line_is_named_and_the_others_are_read() {
        let text = "A=\"open\nKEY=\"kept\"\nB='1\n2'\nwords\nC=$HOME/x\nD=${NONE}\nB=3\nE=“x”\nF=a$b";
        let faults = [("env-syntax", 1), ("env-syntax", 5), ("env-dollar", 6), ("env-dollar", 7)];
        assert_eq!(
            read(text),
            (Some("kept".into()), [&faults[..], &[("env-duplicate", 8), ("env-syntax", 9)]].concat())
        );
    }

    #[test]
    fn references_that_multiply_stop_at_a_limit() {
        let (value, faults) = read(&format!("KEY=ab\n{}", "KEY=${KEY}${KEY}\n".repeat(64)));
        assert!(value.unwrap().len() < 2 * MAX_REFERRED_BYTES && faults[0].0 == "env-dollar");
    }

    proptest! {
        #[test]
        fn a_quoted_value_is_kept_however_the_file_was_saved(
            value in "[a-z ${}#=\"가]{1,12}", start in "\u{feff}?(# keys\r?\n)?(export )?", end in "(\r?\n){0,2}",
        ) {
            prop_assert_eq!(read(&format!("{start}KEY='{value}'{end}")), (Some(value), Vec::new()));
        }

        #[test]
        fn a_written_value_is_read_back_and_the_other_lines_stay(
            value in "([a-z $#='\"\\\\가\n]|\\$\\{HOME\\}){0,10}",
            old in "(\u{feff})?(KEY='a\nb'\n|export KEY=x # old\r\n|#KEY=\n){0,3}",
        ) {
            let text = with_variable(&format!("{old}A=kept"), "KEY", &value);
            prop_assert_eq!(read(&text), (Some(value).filter(|it| !it.is_empty()), Vec::new()));
            prop_assert_eq!(&parse(&text, &HashMap::new()).variables["A"], "kept");
        }

        #[test]
        fn a_fault_never_quotes_a_value(text in "(-hunter2|KEY|[= '\"$\\\\{}#가\n]){0,10}") {
            let faults = format!("{:?}", parse(&text, &HashMap::new()).faults);
            prop_assert!(!faults.contains("hunter2"));
        }
    }
}
