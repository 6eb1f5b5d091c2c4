//! The rules of docs/architecture.md, checked against the source.

mod imports;
mod phrases;

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// A file of the product, without its tests.
struct Source {
    /// From the project's root.
    path: String,
    text: String,
}

fn root() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().to_owned()
}

fn paths_under(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let relative = |path: &Path| path.strip_prefix(root()).unwrap().to_str().unwrap().to_owned();
    let mut paths: Vec<_> =
        entries.flat_map(|path| if path.is_dir() { paths_under(&path) } else { vec![relative(&path)] }).collect();
    paths.sort();
    paths
}

/// The code, protos, phrases and pages. The templates of homes are not code.
fn product() -> Vec<Source> {
    let is_code = Regex::new(r"(\.(rs|proto|ftl|lua|js|html)|/Cargo.toml)$").unwrap();
    let is_for_tests = Regex::new(r"/(tests|testing|fuzz|examples)(/|\.rs$)|^services/setup/templates/").unwrap();
    let inline_tests = Regex::new(r"(?m)^#\[cfg\(test\)\]\n(pub\S* )?mod \w+ \{").unwrap();
    let paths = ["proto", "services"].into_iter().flat_map(|folder| paths_under(&root().join(folder)));
    let read = |path: String| {
        let text = fs::read_to_string(root().join(&path)).unwrap();
        Source { text: inline_tests.split(&text).next().unwrap().to_owned(), path }
    };
    paths.filter(|path| is_code.is_match(path) && !is_for_tests.is_match(path)).map(read).collect()
}

/// The files that match `words`, among those whose paths do not match `exempt`.
fn files_naming(words: &str, exempt: &str) -> Vec<String> {
    let (words, exempt) = (Regex::new(words).unwrap(), Regex::new(exempt).unwrap());
    let naming: Vec<Source> = product().into_iter().filter(|file| words.is_match(&file.text)).collect();
    assert!(naming.iter().any(|file| exempt.is_match(&file.path)), "even the exempt files do not match {words}");
    naming.into_iter().map(|file| file.path).filter(|path| !exempt.is_match(path)).collect()
}

#[test]
fn at_most_eight_files_outside_the_platforms_folders_name_a_platform() {
    let folders = fs::read_dir(root().join("services/gateway/src/platforms")).unwrap().map(Result::unwrap);
    let names = folders.filter(|it| it.path().is_dir()).map(|it| it.file_name().into_string().unwrap());
    // That folder is not a platform, but the way to add one.
    let names: Vec<String> = names.filter(|name| name != "bridge").collect();
    let exempt = r"^services/gateway/src/platforms/\w+/|^services/cli/src/commands/config/import/";
    let naming = files_naming(&format!("(?i){}", names.join("|")), exempt);
    assert!(naming.len() <= 8, "ask the platform's descriptor or adapter instead: {naming:#?}");
}

#[test]
fn at_most_three_files_outside_the_guild_the_cli_and_the_console_know_of_the_guild() {
    // Discord calls a server a guild, and the released names `guilds`, `guild_id`, `guildId` and `guild-not-listed`
    // keep its word. Set-up offers a template of that name.
    let words = r"(?i)guild([^-_a-z]|_[^i]|-[^n]|[a-gj-rt-z]|s[a-z])";
    let exempt = r"^services/(guild|cli|console|gateway/src/platforms/discord)/|^proto/.*/guild\w*\.proto$|^services/setup/(locales/|src/templates)";
    let naming = files_naming(words, exempt);
    assert!(naming.len() <= 3, "go through `Application` instead: {naming:#?}");
}

#[test]
fn only_the_store_talks_to_redis() {
    assert_eq!(files_naming(r"\bredis::|(?m)^redis\b.*workspace", "^services/shared/store/"), [""; 0]);
}

#[test]
fn no_service_imports_another() {
    let services = "gateway|router|runtime|tools|memory|scorer|workflow|guild|doctor";
    // The CLI wires the services together, and `doctor` gathers their checks.
    let importing = files_naming(&format!(r"(?m)^guildhall-({services})\b"), "^services/(cli|doctor)/");
    assert_eq!(importing, [""; 0]);
}

#[test]
fn the_files_that_the_architecture_page_names_exist() {
    let page = fs::read_to_string(root().join("docs/architecture.md")).unwrap();
    let path = Regex::new(r"`(?:services/)?([a-z/]+/src/[a-z_/]+\.rs)`").unwrap();
    let named: Vec<&str> = path.captures_iter(&page).map(|found| found.extract::<1>().1[0]).collect();
    let missing: Vec<_> = named.iter().filter(|path| !root().join("services").join(path).exists()).collect();
    assert!(!named.is_empty() && missing.is_empty(), "{missing:#?}");
}
