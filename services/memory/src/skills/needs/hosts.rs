//! The hosts that a skill calls. A link that it only shows, such as where to get a key, is no call.

use std::sync::LazyLock;

use regex::Regex;

use super::{Pattern, captures};

/// Names that stand in examples and in XML namespaces, which nothing calls.
const UNREAL: [&str; 12] = [
    "example.com",
    "example.org",
    "example.net",
    "example",
    "invalid",
    "localhost",
    "w3.org",
    "purl.org",
    "json-schema.org",
    "schema.org",
    "schemas.openxmlformats.org",
    "schemas.microsoft.com",
];
/// Libraries that know their service's address, which a script then never spells.
const LIBRARIES: [(&str, &str); 7] = [
    ("openai", "api.openai.com"),
    ("anthropic", "api.anthropic.com"),
    ("@anthropic-ai/sdk", "api.anthropic.com"),
    ("google.genai", "generativelanguage.googleapis.com"),
    ("google.generativeai", "generativelanguage.googleapis.com"),
    ("@google/genai", "generativelanguage.googleapis.com"),
    ("@google/generative-ai", "generativelanguage.googleapis.com"),
];
/// The options of curl and wget whose value may look like an address, and is none that is called.
const WITH_VALUE: [&str; 12] =
    ["-o", "--output", "-d", "--data", "--data-urlencode", "-F", "-T", "-e", "--referer", "-A", "-b", "-c"];

/// An address that begins a string or a default, or a host that is given as one.
static IN_CODE: Pattern = LazyLock::new(|| {
    let before = r#"(?:["'`]|:-|=)(?:https?|wss?)://|(?:hostname *: *|HTTPSConnection\( *|_HOST *= *)["']"#;
    Regex::new(&format!(r#"(?:{before})([^ /?#"'`\\)]+)"#)).ok()
});
static IN_PROSE: Pattern = LazyLock::new(|| {
    let before = r"GET|POST|PUT|PATCH|DELETE|[Bb]ase[ _]?(?:URL|[Uu]rl)|[Ee]ndpoint";
    Regex::new(&format!(r#"(?:{before})[ *:`]{{1,8}}https?://([^\s/?#"'`)*]+)"#)).ok()
});

pub fn in_code(code: &str) -> impl Iterator<Item = String> {
    let is_shown = |line: &str| {
        ["#", "//", "* ", "/*"].iter().any(|it| line.starts_with(it))
            || ["Referer", "xmlns", "<!DOCTYPE"].iter().any(|it| line.contains(it))
    };
    code.lines()
        .filter(move |line| !is_shown(line.trim_start()))
        .flat_map(|line| captures(&IN_CODE, line))
        .filter_map(real)
}

/// As an API's description gives them: `GET https://…` or `Base URL: https://…`.
pub fn in_prose(text: &str) -> impl Iterator<Item = String> {
    captures(&IN_PROSE, text).filter_map(real)
}

pub fn in_command(program: &str, arguments: &[&str]) -> Vec<String> {
    if !matches!(program, "curl" | "wget") {
        return Vec::new();
    }
    let before = [""].into_iter().chain(arguments.iter().copied());
    let addresses = before.zip(arguments).filter(|(before, _)| !WITH_VALUE.contains(before) && !before.ends_with('>'));
    // These two take an address with no scheme. A file's name could pass for one, but for the path.
    addresses.filter_map(|(_, word)| of_address(word).or_else(|| real(word.split_once('/')?.0))).collect()
}

pub fn of_address(address: &str) -> Option<String> {
    let rest = ["https://", "http://", "wss://"].iter().find_map(|scheme| address.strip_prefix(scheme))?;
    real(rest.split(['/', '?', '#']).next()?)
}

pub fn of_library(name: &str) -> Option<String> {
    LIBRARIES.iter().find(|(library, _)| *library == name).map(|(_, host)| (*host).to_owned())
}

/// An entry of the frontmatter as `host`, `*.domain` or `host:port`. No skill is given a whole top-level domain.
pub fn declared(entry: &str) -> Option<String> {
    let host = entry.split_once("://").map_or(entry, |(_, rest)| rest).split('/').next()?;
    match host.strip_prefix("*.") {
        Some(domain) => Some(format!("*.{}", named(domain)?)),
        None => named(host),
    }
}

fn real(authority: &str) -> Option<String> {
    let host = named(authority.trim_end_matches(['.', ',', ';', '}']))?;
    let name = host.split(':').next()?;
    let is_unreal =
        UNREAL.iter().any(|it| name.strip_suffix(it).is_some_and(|rest| rest.is_empty() || rest.ends_with('.')));
    let is_blank = name.split('.').any(|label| label.starts_with("your-") || label.starts_with("yourdomain"));
    (!is_unreal && !is_blank).then_some(host)
}

/// A name with a domain, and a port if that is not the usual one. An IP address is none.
fn named(authority: &str) -> Option<String> {
    let authority = authority.to_ascii_lowercase();
    let authority = authority.strip_suffix(":443").or(authority.strip_suffix(":80")).unwrap_or(&authority);
    let (name, port) = authority.split_once(':').unwrap_or((authority, "443"));
    let is_label = |label: &str| !label.is_empty() && label.chars().all(|it| it.is_ascii_alphanumeric() || it == '-');
    let has_domain =
        name.rsplit_once('.').is_some_and(|(_, top)| top.len() > 1 && top.starts_with(char::is_alphabetic));
    (has_domain && name.len() <= 253 && name.split('.').all(is_label) && port.parse::<u16>().is_ok())
        .then(|| authority.to_owned())
}
