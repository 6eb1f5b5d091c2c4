//! The code and the two phrase files agree.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use fluent_syntax::ast::Entry;
use fluent_syntax::{parser, serializer};

/// Ids that are built at run time. `ui/badge.rs` tests the states, and a scenario tests a score's categories.
const COMPUTED: [&str; 6] = ["state-", "category-", "criterion-", "does-", "reason-", "origin-"];

type Variables = BTreeSet<String>;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn phrases(language: &str) -> BTreeMap<String, Variables> {
    let files = fs::read_dir(root().join("locales")).unwrap().map(|entry| entry.unwrap().path());
    let files = files.filter(|path| path.to_str().unwrap().ends_with(&format!("{language}.ftl")));
    let source: String = files.map(|path| fs::read_to_string(path).unwrap()).collect();
    let mut phrases = BTreeMap::new();
    for entry in parser::parse_runtime(source.as_str()).unwrap().body {
        let Entry::Message(message) = &entry else { continue };
        let id = message.id.name.to_owned();
        let text = serializer::serialize(&fluent_syntax::ast::Resource { body: vec![entry] });
        let variables = text.split('$').skip(1).map(|rest| rest.split(' ').next().unwrap().to_owned());
        assert!(phrases.insert(id.clone(), variables.collect()).is_none(), "{id} is in {language}.ftl twice");
    }
    phrases
}

fn sources(path: PathBuf) -> Vec<String> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| sources(entry.unwrap().path())).collect(),
        Err(_) if path.ends_with(file!()) => Vec::new(),
        Err(_) => vec![fs::read_to_string(path).unwrap()],
    }
}

/// Each use of `t!` or `say!`, with the variables that it gives.
fn uses() -> Vec<(String, Variables)> {
    let mut uses = Vec::new();
    for source in sources(root().join("src")) {
        for (at, _) in source.match_indices("!(") {
            let name = source[..at].rsplit(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap();
            if !matches!(name, "t" | "say") {
                continue;
            }
            let mut depth = 0;
            let is_inside = |c: &char| {
                depth += i32::from(*c == '(') - i32::from(*c == ')');
                depth > 0
            };
            let call: String = source[at + 1..].chars().take_while(is_inside).collect();
            let Some(id) = call.split('"').nth(1) else { continue };
            let names = call.split(',').filter_map(|argument| Some(argument.split_once(" = ")?.0.trim().to_owned()));
            uses.push((id.to_owned(), names.collect()));
        }
    }
    uses
}

#[test]
fn both_languages_have_the_same_phrases_and_variables() {
    assert_eq!(phrases("en"), phrases("ko"));
}

#[test]
fn every_phrase_that_is_used_exists_and_gets_its_variables() {
    let phrases = phrases("en");
    let wrong: Vec<_> = uses().into_iter().filter(|(id, variables)| phrases.get(id) != Some(variables)).collect();
    assert_eq!(wrong, []);
}

#[test]
fn every_phrase_is_used() {
    let used: BTreeSet<String> = uses().into_iter().map(|(id, _)| id).collect();
    let is_unused = |id: &String| !used.contains(id) && !COMPUTED.iter().any(|prefix| id.starts_with(prefix));
    assert_eq!(phrases("en").into_keys().filter(is_unused).collect::<Vec<_>>(), [""; 0]);
}

/// A string that starts like a sentence is text for a reader, so it belongs in the phrase files.
#[test]
fn no_english_is_written_in_the_code() {
    let mut sentences = Vec::new();
    for source in sources(root().join("src")) {
        let code = source.split("#[cfg(test)]").next().unwrap().replace("\\\"", "");
        let is_sentence = |text: &&str| matches!(text.as_bytes(), [b'A'..=b'Z', b'a'..=b'z' | b' ', ..]);
        sentences.extend(code.split('"').skip(1).step_by(2).filter(is_sentence).map(str::to_owned));
    }
    assert_eq!(sentences, [""; 0]);
}
