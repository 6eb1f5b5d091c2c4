//! The guild's words: standard phrases, a team's changes to them, and how they are filled in.

mod phrases;

use std::collections::HashMap;
use std::fmt::Display;

use guildhall_config::guild::GuildLanguage;
use guildhall_config::{Home, nearest, parse_json5, read_text};
use serde::Deserialize;
use serde_json::{Map, Value, json};

pub use self::phrases::Say;

/// A phrase and what fills it, not yet in any language.
#[derive(Clone, Debug, PartialEq)]
pub struct Phrase {
    pub say: Say,
    fills: Vec<(&'static str, Fill)>,
}

#[derive(Clone, Debug, PartialEq)]
enum Fill {
    Text(String),
    Word(Say),
}

impl From<Say> for Phrase {
    fn from(say: Say) -> Self {
        Self { say, fills: Vec::new() }
    }
}

impl Say {
    pub fn with(self, name: &'static str, value: impl Display) -> Phrase {
        Phrase::from(self).with(name, value)
    }

    /// Its key in `wording.json5`, which is also the code of a refusal.
    pub fn key(self) -> String {
        let name = format!("{self:?}");
        name[..1].to_lowercase() + &name[1..]
    }
}

impl Phrase {
    /// Fills a place with text that anyone may have written.
    pub fn with(self, name: &'static str, value: impl Display) -> Self {
        self.with_markup(name, inert(&value.to_string()))
    }

    /// Fills a place with text that code has laid out.
    pub fn with_markup(mut self, name: &'static str, markup: String) -> Self {
        self.fills.push((name, Fill::Text(markup)));
        self
    }

    pub fn with_word(mut self, name: &'static str, word: Say) -> Self {
        self.fills.push((name, Fill::Word(word)));
        self
    }
}

/// One line that pings nobody, hides no link, and opens no code block.
pub fn inert(text: &str) -> String {
    text.replace(char::is_control, " ").replace("<@", "<\u{200b}@").replace("](", "] (").replace("```", "'''")
}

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
            let is_unknown = |place: &&str| places(say.standard()[0]).all(|known| known != *place);
            if let Some(place) = changed.en.iter().chain(&changed.ko).flat_map(|text| places(text)).find(is_unknown) {
                return Err(WordingError(format!("`{key}` has nothing to put in {{{place}}}")));
            }
            wording.0.insert(say, changed);
        }
        Ok(wording)
    }

    /// Fills in one pass, so that braces in a value stay text.
    pub fn render(&self, language: GuildLanguage, phrase: impl Into<Phrase>) -> String {
        let Phrase { say, fills } = phrase.into();
        let mut pieces = self.template(language, say).split('{');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let filled =
                piece.split_once('}').and_then(|(name, rest)| Some((fills.iter().find(|it| it.0 == name)?, rest)));
            text.extend(match filled {
                Some(((_, Fill::Text(value)), rest)) => [value.as_str(), rest],
                Some(((_, Fill::Word(word)), rest)) => [self.template(language, *word), rest],
                None => ["{", piece],
            });
        }
        text.trim().to_owned()
    }

    pub fn to_json(&self) -> Value {
        let entry =
            |say| json!({"en": self.template(GuildLanguage::En, say), "ko": self.template(GuildLanguage::Ko, say)});
        Say::ALL.iter().map(|&say| (say.key(), entry(say))).collect::<Map<_, _>>().into()
    }

    fn template(&self, language: GuildLanguage, say: Say) -> &str {
        let ([english, korean], changed) = (say.standard(), self.0.get(&say));
        match language {
            GuildLanguage::En => changed.and_then(|it| it.en.as_deref()).unwrap_or(english),
            GuildLanguage::Ko => changed.and_then(|it| it.ko.as_deref()).unwrap_or(korean),
        }
    }
}

fn places(template: &str) -> impl Iterator<Item = &str> {
    template.split('{').skip(1).filter_map(|piece| Some(piece.split_once('}')?.0))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn both_languages_have_the_same_places() {
        for say in Say::ALL {
            let [english, korean] = say.standard().map(|text| places(text).collect::<BTreeSet<_>>());
            assert_eq!(english, korean, "{say:?}");
        }
    }

    #[test]
    fn a_value_stays_text() {
        let phrase = Say::Rejects.with("by", "{reason}\n<@1>").with("reference", "x").with("reason", "no");
        assert_eq!(Wording::default().render(GuildLanguage::En, phrase), "{reason} <\u{200b}@1> rejects x. no");
    }

    #[test]
    fn a_change_is_used_and_a_faulty_one_is_named() {
        let wording = Wording::parse("{ withdrawn: { en: 'Gone: {id}' } }").unwrap();
        assert_eq!(wording.render(GuildLanguage::En, Say::Withdrawn.with("id", 7)), "Gone: 7");
        assert!(Wording::parse(&wording.to_json().to_string()).is_ok());
        assert!(Wording::parse("{ withdrawm: {} }").unwrap_err().0.contains("`withdrawn`"));
        assert!(Wording::parse("{ withdrawn: { ko: '{idd}' } }").unwrap_err().0.contains("{idd}"));
    }
}
