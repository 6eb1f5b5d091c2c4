//! Finding an agent's name in text of any script.

use std::sync::OnceLock;

use guildhall_config::{Agent, Config};
use regex::{Regex, RegexBuilder};
use unicode_normalization::UnicodeNormalization;

/// What Korean attaches to a name with no space: case markers, vocatives and honorifics.
const PARTICLES: &str = "은|는|이|가|을|를|의|에|에게|에서|한테|께|서|와|과|도|만|로|으로|랑|아|야|여|님|씨|요|나|\
                         부터|까지|보다|하고|처럼|라면";
const MAX_PARTICLES: usize = 3;

/// Text in the one form that names are compared in.
pub(crate) struct Folded(String);

impl Folded {
    pub fn new(text: &str) -> Self {
        Self(composed(text).collect::<String>().to_lowercase())
    }

    /// Whether a name stands here as a word of its own, after an `@` if `needs_at`.
    fn has_name(&self, name: &Self, needs_at: bool) -> bool {
        let (text, name) = (&self.0, name.0.trim());
        let (Some(first), Some(last)) = (name.chars().next(), name.chars().next_back()) else { return false };
        text.match_indices(name).any(|(at, _)| {
            let (before, after) = (&text[..at], &text[at + name.len()..]);
            let starts = match before.strip_suffix('@') {
                // Not the middle of a mail address or a link.
                Some(rest) => !rest.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '/'),
                None => !needs_at && !before.ends_with(|c| joins(c, first)),
            };
            let hyphenated = after.strip_prefix('-').is_some_and(|rest| rest.starts_with(|c| joins(last, c)));
            starts && !hyphenated && (!after.starts_with(|c| joins(last, c)) || only_particles(after, MAX_PARTICLES))
        })
    }
}

/// macOS decomposes Hangul, and East Asian keyboards type a wide `＠`.
fn composed(text: &str) -> impl Iterator<Item = char> {
    text.nfc().map(|c| if c == '＠' { '@' } else { c })
}

fn is_hangul(c: char) -> bool {
    ('가'..='힣').contains(&c)
}

/// Whether two neighbours belong to one word. Thai, kana and Han are written without spaces, so never do.
fn joins(left: char, right: char) -> bool {
    let in_word =
        |c: char| (c.is_alphanumeric() || c == '_') && !matches!(c, '\u{e00}'..='\u{eff}' | '\u{3040}'..='\u{9fff}');
    in_word(left) && in_word(right) && is_hangul(left) == is_hangul(right)
}

fn only_particles(text: &str, most: usize) -> bool {
    let ends_word = |rest: &str| !rest.starts_with(is_hangul) || only_particles(rest, most - 1);
    most > 0 && PARTICLES.split('|').filter_map(|particle| text.strip_prefix(particle)).any(ends_word)
}

/// Regular expressions from the config, compiled when first needed.
pub(crate) struct Patterns {
    sources: Vec<String>,
    compiled: OnceLock<Vec<Regex>>,
}

impl Patterns {
    pub fn new(sources: &[String]) -> Self {
        Self { sources: sources.to_vec(), compiled: OnceLock::new() }
    }

    pub fn is_match(&self, text: &Folded) -> bool {
        // Each is compiled alone, so that one which can't be, and which lint names, costs the others nothing.
        let compile = || self.sources.iter().filter_map(|source| Self::compile(source).ok()).collect();
        !text.0.is_empty() && self.compiled.get_or_init(compile).iter().any(|pattern| pattern.is_match(&text.0))
    }

    pub fn compile(source: &str) -> Result<Regex, regex::Error> {
        RegexBuilder::new(&with_lenient_edges(source)).case_insensitive(true).build()
    }
}

/// Lets `\b` stand before a Korean particle, and between ASCII and another script as it does in JavaScript.
fn with_lenient_edges(pattern: &str) -> String {
    let mut widened = String::new();
    let mut characters = composed(pattern).peekable();
    while let Some(character) = characters.next() {
        let escaped = if character == '\\' { characters.next() } else { None };
        if escaped == Some('b') && characters.peek() != Some(&'{') {
            widened.push_str(&format!(r"(?:(?:{PARTICLES}){{0,{MAX_PARTICLES}}}\b|(?-u:\b))"));
        } else {
            widened.extend([character].into_iter().chain(escaped));
        }
    }
    widened
}

/// All that one agent answers to.
pub(crate) struct Names {
    /// Its id and names, which follow an `@`.
    handles: Vec<Folded>,
    own_patterns: Option<Patterns>,
    /// Unset when a list of patterns, its own or the team's, takes the place of its identity.
    identity: Option<Identity>,
}

struct Identity {
    name: Folded,
    emoji: Folded,
}

impl Names {
    pub fn new(config: &Config, agent: &Agent) -> Self {
        let own = agent.group_chat.mention_patterns.as_deref();
        let folded = |text: &Option<String>| Folded::new(text.as_deref().unwrap_or_default());
        let identity = || Identity { name: folded(&agent.identity.name), emoji: folded(&agent.identity.emoji) };
        Self {
            handles: vec![Folded::new(&agent.id), folded(&agent.name), folded(&agent.identity.name)],
            own_patterns: own.map(Patterns::new),
            identity: (own.is_none() && config.messages.group_chat.mention_patterns.is_none()).then(identity),
        }
    }

    pub fn has_own_patterns(&self) -> bool {
        self.own_patterns.is_some()
    }

    pub fn in_message(&self, text: &Folded) -> bool {
        let Some(Identity { name, emoji }) = &self.identity else { return self.matches_pattern(text) };
        self.has_handle(text) || text.has_name(name, false) || (!emoji.0.is_empty() && text.0.contains(&emoji.0))
    }

    /// Agents speak of each other all the time, so in their replies a bare name or an emoji calls nobody.
    pub fn in_reply(&self, text: &Folded) -> bool {
        self.has_handle(text) || self.matches_pattern(text)
    }

    fn has_handle(&self, text: &Folded) -> bool {
        self.handles.iter().any(|handle| text.has_name(handle, true))
    }

    fn matches_pattern(&self, text: &Folded) -> bool {
        self.own_patterns.as_ref().is_some_and(|patterns| patterns.is_match(text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(name: &str, text: &str) -> bool {
        Folded::new(text).has_name(&Folded::new(name), false)
    }

    fn matched(pattern: &str, text: &str) -> bool {
        Patterns::new(&[pattern.to_owned()]).is_match(&Folded::new(text))
    }

    #[test]
    fn a_name_is_found_in_any_script_and_with_a_particle() {
        let decomposed: String = "엔지니어님께서 봐주세요".nfd().collect();
        for (name, text) in [
            ("Engineer", "ask the ENGINEER."),
            ("Engineer", "@Engineer한테 물어봐"),
            ("엔지니어", "엔지니어가 확인해줘"),
            ("엔지니어", "@엔지니어에게는"),
            ("엔지니어", &decomposed),
            ("전략가", "전략가가 답해"),
            ("工程师", "请工程师看看"),
            ("Инженер", "инженер, привет"),
        ] {
            assert!(named(name, text), "{name} in {text}");
        }
    }

    #[test]
    fn a_name_inside_another_word_is_no_mention() {
        for (name, text) in [
            ("Engineer", "engineering"),
            ("Engineer", "kim@engineer.example"),
            ("Engineer", "@engineer-2 look"),
            ("엔지니어", "엔지니어링 팀"),
            ("엔지니어", "수석엔지니어"),
            ("José", "josép"),
            ("", "anything"),
        ] {
            assert!(!named(name, text), "{name} in {text}");
        }
    }

    #[test]
    fn a_patterns_word_edge_allows_a_particle_and_nothing_else() {
        assert!(matched(r"\b엔지니어\b", "엔지니어한테도 물어봐"));
        assert!(matched(r"@engineer\b", "@Engineer가"));
        assert!(matched(r"@engineer\b", "＠engineerさん"));
        assert!(!matched(r"\b엔지니어\b", "엔지니어링"));
        assert!(!matched(r"@engineer\b", "@engineering"));
        assert!(matched(r"a\\b", r"a\b"));
    }

    #[test]
    fn fuzz_mentions() {
        guildhall_fuzz::fuzz(&["＠엔지니어님께서는 엔지니어-링 kim@엔지니어.example"], |text| {
            assert!(named("엔지니어", &format!("{text} @엔지니어")));
        });
    }
}
