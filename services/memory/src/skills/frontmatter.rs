//! The keys at the top of a SKILL.md. People write them by hand, and often not as YAML would have them.

use guildhall_bounds::yaml;
use guildhall_config::parse_json5;
use serde_json::{Map, Value};

/// The keys that hold words, which need no quotes here.
const TEXTS: [&str; 3] = ["name", "description", "summary"];
/// The other keys that are read.
const VALUES: [&str; 8] = [
    "metadata",
    "triggers",
    "user-invocable",
    "disable-model-invocation",
    "requires",
    "hosts",
    "network",
    "permissions",
];
/// How far down the frontmatter may begin, after a title or a comment.
const LEAD_LINES: usize = 20;

#[derive(Debug, Default)]
pub struct Frontmatter {
    /// An object. It is empty if the file has no frontmatter.
    pub keys: Value,
    /// The keys whose values could not be read.
    pub unread: Vec<&'static str>,
    /// The rest of the file.
    pub body: String,
}

pub fn read(text: &str) -> Frontmatter {
    let (front, body) = split(text);
    // A copy from a web page has spaces that YAML doesn't take for spaces.
    let front = front.replace(['\u{a0}', '\u{3000}'], " ").replace('\t', "  ");
    let whole: Value = yaml::from_str(&front).unwrap_or_default();
    let written = by_key(&front);
    let (mut keys, mut unread) = (Map::new(), Vec::new());
    for key in TEXTS.into_iter().chain(VALUES) {
        let raw = written.iter().find(|(name, _)| name == key).map(|(_, raw)| raw.as_str());
        let value = whole.get(key).cloned().or_else(|| raw.and_then(alone));
        let value = match (value, raw) {
            (value, Some(raw)) if TEXTS.contains(&key) && !is_whole_text(value.as_ref(), raw) => plain(raw).into(),
            (Some(value), _) => value,
            (None, Some(_)) => {
                unread.push(key);
                continue;
            }
            (None, None) => continue,
        };
        keys.insert(key.to_owned(), value);
    }
    Frontmatter { keys: keys.into(), unread, body }
}

/// The frontmatter and the rest. Either of the two lines of dashes may be missing.
fn split(text: &str) -> (String, String) {
    let lines: Vec<&str> = text.trim_start().lines().collect();
    let is_rule = |line: &&str| line.trim().len() >= 3 && line.trim().chars().all(|it| it == '-') || *line == "...";
    let names_skill = |line: &&str| key_of(line.trim_start()).is_some_and(|(key, _)| TEXTS.contains(&key.as_str()));
    let opens = |at: &usize| {
        is_rule(&lines[*at]) && (*at == 0 || lines[at + 1..].iter().find(|it| !it.is_empty()).is_some_and(names_skill))
    };
    let (lead, start) = match (0..lines.len().min(LEAD_LINES)).find(opens) {
        _ if lines.first().is_some_and(names_skill) => (0, 0),
        Some(at) => (at, at + 1),
        None => return (String::new(), text.trim().to_owned()),
    };
    let rest = &lines[start..];
    let ends = |line: &&str| is_rule(line) && indent(line) <= indent(lines[lead]);
    // Without its closing line, it ends at a blank one: a rule further down belongs to the instructions.
    let is_title = |it: &[&str]| it[0].is_empty() && it[1].starts_with('#') && it[2].is_empty();
    let text_begins = rest.windows(4).position(|it| is_title(it) && key_of(it[3]).is_none() && !it[3].starts_with(' '));
    let closing = rest.iter().position(ends).filter(|closing| text_begins.is_none_or(|begins| *closing < begins));
    let end = closing.or(text_begins).or_else(|| rest.iter().position(|line| line.is_empty())).unwrap_or(rest.len());
    let body = lines[..lead].iter().chain(rest.iter().skip(end + 1)).copied().collect::<Vec<_>>();
    (rest[..end].join("\n"), body.join("\n").trim().to_owned())
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// A line's key, in lower case and with hyphens, and what follows the colon.
fn key_of(line: &str) -> Option<(String, &str)> {
    let (key, rest) = line.split_once([':', '：'])?;
    let is_word = key.starts_with(|it: char| it.is_ascii_alphabetic())
        && key.trim_end().chars().all(|it| it.is_ascii_alphanumeric() || it == '-' || it == '_');
    (is_word && !rest.starts_with("//")).then(|| (key.trim_end().to_ascii_lowercase().replace('_', "-"), rest))
}

/// Each outermost key, with all that is written up to the next.
fn by_key(front: &str) -> Vec<(String, String)> {
    let margin = front.lines().find(|line| key_of(line.trim_start()).is_some()).map_or(0, indent);
    let mut keys: Vec<(String, String)> = Vec::new();
    for line in front.lines().filter(|line| !line.starts_with('#')) {
        match (key_of(line.trim_start()).filter(|_| indent(line) <= margin), keys.last_mut()) {
            (Some((key, rest)), _) => keys.push((key, rest.to_owned())),
            (None, Some((_, raw))) => raw.extend(["\n", line]),
            (None, None) => {}
        }
    }
    keys
}

/// One key's value, where a fault in another has spoilt the whole. JSON often lacks its last brace, or has one too many.
fn alone(raw: &str) -> Option<Value> {
    let as_yaml = |raw: &str| Some(yaml::from_str::<Value>(&format!("key: {raw}")).ok()?["key"].take());
    let as_json = |raw: &str| parse_json5(raw).ok();
    as_yaml(raw)
        .or_else(|| as_json(raw))
        .or_else(|| as_json(&format!("{raw}}}")))
        .or_else(|| as_json(raw.trim_end().strip_suffix('}')?))
}

/// YAML takes `[Beta] Sums` for a list, `Use when: asked` for a map, and the end of `Posts to #news` for a comment.
fn is_whole_text(value: Option<&Value>, raw: &str) -> bool {
    let is_plain = !raw.trim_start().starts_with(['"', '\'', '|', '>']);
    let has_channel = raw.split(" #").skip(1).any(|rest| rest.starts_with(char::is_alphanumeric));
    value.is_some_and(|value| value.is_string() || value.is_null()) && !(is_plain && has_channel)
}

fn plain(raw: &str) -> String {
    let text = raw.trim();
    let text = text.strip_prefix(['|', '>']).map_or(text, |block| block.trim_start_matches(['-', '+']).trim());
    let unquoted = ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote));
    unquoted.unwrap_or(text).to_owned()
}
