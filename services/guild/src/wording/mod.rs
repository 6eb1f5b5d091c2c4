//! The guild's words: the standard phrases, with a team's changes to them.

mod phrase;

use std::collections::HashMap;

use guildhall_config::{Home, nearest, parse_json5, read_text};
use guildhall_text::{Language, Value as FluentValue};
use serde::Deserialize;
use serde_json::{Map, Value, json};

use self::phrase::Argument;
pub use self::phrase::{Phrase, Say, sanitize};

/// The phrases that a team has changed in its `wording.json5`.
#[derive(Clone, Debug, Default)]
pub struct Wording(HashMap<Say, Changed>);

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Changed {
    en: Option<String>,
    ko: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("wording.json5 can't be used: {0}")]
pub struct WordingError(String);

impl Wording {
    pub fn of_home(home: &Home) -> Result<Self, WordingError> {
        let path = home.root().join("wording.json5");
        if !path.exists() {
            return Ok(Self::default());
        }
        Self::parse(&read_text(&path).map_err(|error| WordingError(error.message))?)
    }

    fn parse(text: &str) -> Result<Self, WordingError> {
        let Value::Object(entries) = parse_json5(text).map_err(|error| WordingError(error.to_string()))? else {
            return Err(WordingError("it must be an object, as `guildhall guild wording` prints".into()));
        };
        let keys: Vec<String> = Say::ALL.iter().map(|say| say.key()).collect();
        let mut wording = Self::default();
        for (key, entry) in entries {
            let Some(say) = keys.iter().position(|known| *known == key).map(|at| Say::ALL[at]) else {
                let hint = nearest(&key, &keys).map(|near| format!("; did you mean `{near}`?")).unwrap_or_default();
                return Err(WordingError(format!("there is no phrase `{key}`{hint}")));
            };
            let changed = Changed::deserialize(entry).map_err(|error| WordingError(format!("{key}: {error}")))?;
            let is_unknown = |name: &&str| !say.placeholders().contains(name);
            let unknown = changed.en.iter().chain(&changed.ko).flat_map(|text| placeholders_in(text)).find(is_unknown);
            if let Some(name) = unknown {
                return Err(WordingError(format!("`{key}` has nothing to put in {{{name}}}")));
            }
            wording.0.insert(say, changed);
        }
        Ok(wording)
    }

    /// A placeholder that the phrase has no value for stays as `{name}`.
    pub fn render(&self, language: Language, phrase: impl Into<Phrase>) -> String {
        let phrase = phrase.into();
        let value_of = |name: &str| match phrase.value(name) {
            Some(Argument::Text(text)) => FluentValue::from(text.clone()),
            Some(Argument::Count(count)) => (*count).into(),
            Some(Argument::Phrase(inner)) => self.render(language, inner.clone()).into(),
            None => format!("{{{name}}}").into(),
        };
        let values: Vec<_> = phrase.say.placeholders().iter().map(|name| (*name, value_of(name))).collect();
        let text = match self.changed(language, phrase.say) {
            Some(template) => fill(template, &values),
            None => crate::PHRASES.say(language, &phrase.say.key(), &values),
        };
        text.trim().to_owned()
    }

    /// Every phrase, in the form of `wording.json5`.
    pub fn to_json(&self) -> Value {
        let entry = |say: Say| json!({"en": self.render(Language::En, say), "ko": self.render(Language::Ko, say)});
        Say::ALL.iter().map(|&say| (say.key(), entry(say))).collect::<Map<_, _>>().into()
    }

    fn changed(&self, language: Language, say: Say) -> Option<&str> {
        let changed = self.0.get(&say)?;
        match language {
            Language::En => changed.en.as_deref(),
            Language::Ko => changed.ko.as_deref(),
        }
    }
}

/// Fills a team's template in one pass, so that braces in a value stay text.
fn fill(template: &str, values: &[(&str, FluentValue)]) -> String {
    let mut pieces = template.split('{');
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let found = piece.split_once('}').and_then(|(name, rest)| Some((values.iter().find(|it| it.0 == name)?, rest)));
        match found {
            Some(((_, FluentValue::String(value)), rest)) => text.extend([value, rest]),
            Some(((_, FluentValue::Number(count)), rest)) => text.extend([&count.as_string(), rest]),
            _ => text.extend(["{", piece]),
        }
    }
    text
}

fn placeholders_in(template: &str) -> impl Iterator<Item = &str> {
    template.split('{').skip(1).filter_map(|piece| Some(piece.split_once('}')?.0))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn each_phrase_is_in_both_languages_with_exactly_its_placeholders() {
        for (say, language) in Say::ALL.iter().flat_map(|&say| Language::ALL.map(|language| (say, language))) {
            assert!(crate::PHRASES.has(&say.key()), "{say:?}");
            let template = Wording::default().render(language, say);
            let declared: BTreeSet<_> = say.placeholders().iter().copied().collect();
            assert_eq!(placeholders_in(&template).collect::<BTreeSet<_>>(), declared, "{say:?} in {language:?}");
        }
    }

    #[test]
    fn the_printed_wording_has_plain_placeholders_and_line_breaks() {
        let report = "{reference} · {title}\n**GEO score {total}/100 ({grade})**\n\n{breakdown}";
        assert_eq!(Wording::default().to_json()["report"]["en"], report);
    }

    #[test]
    fn a_count_and_an_inner_phrase_fill_standard_and_changed_wording_alike() {
        let short = |missing| Say::TooFewReviewers.with("id", "x").with_count("missing", missing);
        assert!(Wording::default().render(Language::En, short(1)).starts_with("x needs 1 more reviewer, and"));
        assert!(Wording::default().render(Language::En, short(2)).starts_with("x needs 2 more reviewers, and"));
        let wording = Wording::parse("{ tooFewReviewers: { ko: '{missing}명 {' }, inReview: { en: 'busy' } }").unwrap();
        assert_eq!(wording.render(Language::Ko, short(2)), "2명 {");
        let refusal = Say::WrongStage.with("id", "x").with_phrase("stage", Say::InReview);
        assert_eq!(wording.render(Language::En, refusal), "That can't be done now: x is busy.");
    }

    #[test]
    fn a_value_stays_text() {
        let phrase = Say::Rejects.with("by", "{reason}\n<@1>").with("reference", "x").with("reason", "no");
        assert_eq!(Wording::default().render(Language::En, phrase), "{reason} <\u{200b}@1> rejects x. no");
    }

    #[test]
    fn a_change_is_used_and_a_faulty_one_is_named() {
        let wording = Wording::parse("{ withdrawn: { en: 'Gone: {id}' } }").unwrap();
        assert_eq!(wording.render(Language::En, Say::Withdrawn.with("id", 7)), "Gone: 7");
        assert!(Wording::parse(&wording.to_json().to_string()).is_ok());
        assert!(Wording::parse("{ withdrawm: {} }").unwrap_err().0.contains("`withdrawn`"));
        assert!(Wording::parse("{ withdrawn: { ko: '{idd}' } }").unwrap_err().0.contains("{idd}"));
    }
}
