//! The languages that code speaks.

use schemars::JsonSchema;
use serde::Deserialize;

/// A language that Guildhall's own messages are written in.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Hash, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Language {
    #[default]
    En,
    Ko,
}

impl Language {
    pub const ALL: [Self; 2] = [Self::En, Self::Ko];

    pub fn tag(self) -> &'static str {
        match self {
            Self::En => "en",
            Self::Ko => "ko",
        }
    }

    /// Reads a tag such as `ko` or `en-GB`, or the first tag of an `Accept-Language` header.
    pub fn of_tag(tag: &str) -> Option<Self> {
        let primary = tag.trim().split(|c: char| !c.is_ascii_alphabetic()).next()?;
        Self::ALL.into_iter().find(|language| primary.eq_ignore_ascii_case(language.tag()))
    }

    /// The language that a person's message shows. Latin letters show none, since commands and names use them too.
    pub fn of_message(text: &str) -> Option<Self> {
        let is_hangul = |word: &&str| word.contains(|c| ('가'..='힣').contains(&c));
        let words: Vec<&str> = text.split_whitespace().filter(|word| !word.starts_with(['/', '@'])).take(100).collect();
        let korean = words.iter().copied().filter(is_hangul).count();
        (korean > 0 && korean * 2 >= words.len()).then_some(Self::Ko)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_language_is_known_by_its_tag_or_by_most_of_the_words() {
        let tags = ["ko-KR,en;q=0.8", "EN", "kok", ""].map(Language::of_tag);
        assert_eq!(tags, [Some(Language::Ko), Some(Language::En), None, None]);
        let messages = ["@ada /new README 읽어 줘", "What does 감사 mean?", "/new"].map(Language::of_message);
        assert_eq!(messages, [Some(Language::Ko), None, None]);
    }
}
