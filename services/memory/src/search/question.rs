//! A query, read for its words, its days and what kind of answer it wants.

use std::sync::LazyLock;

use jiff::civil::Date;
use regex::Regex;

use super::passages::name_key;
use super::{statements, words};
use crate::text::pattern;
use crate::time::{self, Lean, Period};

/// The words of a question that names nothing but its days, such as "what did we talk about yesterday?"
const EMPTY_WORDS: &str = "^(what|what's|whats|did|do|done|doing|does|i|we|you|me|my|us|our|was|were|is|am|are|have|has|had|a|the\
    |all|on|in|of|to|up|at|for|about|get|going|happen(ed|ing|s)?|talk(ed|ing)?|discuss(ed)?|say|said|tell|told|remind|show\
    |anything|things?|summar(y|ise|ize)|recap|notes?|events?|activities|conversations?|planned|plans?|please|again|s\
    |[은는에의도엔]|에는|에서|뭐.*|뭘|무엇.*|무슨|어떤|했.*|한|하고|일[이은을들정]?|일들.*|있[었어지나].*|알려.*|줘|말해.*|말했.*|얘기.*|이야기.*|대화.*|나눴.*\
    |나눈|나|난|나는|내|내가|저|제가|우리.*|요약.*|정리해.*|기록|메모|거|것|좀)$";
const WHEN: &str = "^when>|<(what|which) (day|date|month|year)>|<how long>|언제|며칠";
const HISTORY: &str = "<(used? to|before|previous(ly)?|former(ly)?|original(ly)?|old|earlier|at first|in the past|back then)>\
    |예전|이전에|원래|처음|옛날|과거|(^| )전에|[기사직] ?전|던 ";
const PAST: &str = "<did>";
const FIRST_PERSON: &str = "<(i|my|me)>|(^| )(나|난|나는|내|내가|저|저는|제|제가) ";

const MAX_NAMES: usize = 64;
const MAX_NAME_CHARS: usize = 12;

static PATTERNS: LazyLock<[Option<Regex>; 5]> =
    LazyLock::new(|| [EMPTY_WORDS, WHEN, HISTORY, PAST, FIRST_PERSON].map(pattern));

#[derive(Debug, Clone, Default)]
pub struct Question {
    /// Without words such as "yesterday", which meant other days in the notes that have them.
    pub text: String,
    pub terms: Vec<String>,
    pub period: Option<Period>,
    /// Whether it names nothing but its period.
    pub is_only_period: bool,
    pub asks_when: bool,
    /// Whether it asks for what is no longer so.
    pub asks_history: bool,
    /// Whether it asks how things are now.
    pub asks_present: bool,
    pub is_about_self: bool,
    pub topics: u32,
    /// The keys of the people that it may name.
    pub names: Vec<u32>,
}

impl Question {
    /// `within` is the range that came with it.
    pub fn new(query: &str, today: Date, within: Option<Period>) -> Self {
        let is = |which: usize, text: &str| PATTERNS[which].as_ref().is_some_and(|pattern| pattern.is_match(text));
        let phrase = time::find(query, today, Lean::Back);
        let rest =
            phrase.as_ref().map_or(query.to_owned(), |it| [&query[..it.bytes.start], &query[it.bytes.end..]].concat());
        let words = |text| str::split(text, |c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        let period = phrase.as_ref().map(|phrase| phrase.period).or(within);
        let is_only_period = period.is_some() && words(&rest).all(|word| is(0, word));
        let text = match &phrase {
            Some(phrase) if is_only_period => {
                if phrase.is_relative {
                    ""
                } else {
                    &query[phrase.bytes.clone()]
                }
            }
            Some(phrase) if phrase.is_relative => rest.trim(),
            None if is_only_period => "",
            _ => query,
        };
        let asks_history = is(2, &rest);
        Self {
            text: text.to_owned(),
            terms: words::query_terms(text),
            period: period.filter(|_| phrase.is_some() || is_only_period),
            is_only_period,
            asks_when: is(1, query),
            asks_history,
            asks_present: !asks_history && !is(3, query) && period.is_none_or(|period| period.last >= today),
            is_about_self: is(4, query) && statements::relative(query).is_none(),
            topics: statements::topics(text),
            names: words(text).take(MAX_NAMES).flat_map(name_keys).collect(),
        }
    }

    /// The text without the names of these speakers, if it has any.
    ///
    /// People seldom say their own name, but often the other's. So a name in a question draws the wrong side of a talk.
    pub fn without_names(&self, speakers: &[u32]) -> Option<String> {
        let words: Vec<&str> = self.text.split_whitespace().collect();
        let is_other = |word: &&str| !name_keys(word).iter().any(|key| speakers.contains(key));
        let others: Vec<&str> = words.iter().copied().filter(is_other).collect();
        (1..words.len()).contains(&others.len()).then(|| others.join(" "))
    }

    /// A note or a message, for finding those on the same matter.
    pub fn about(text: &str) -> Self {
        Self {
            text: text.to_owned(),
            terms: words::query_terms(text),
            topics: statements::topics(text),
            ..Self::default()
        }
    }
}

/// A Korean name has a particle after it, so each start of such a word may be the name.
fn name_keys(word: &str) -> Vec<u32> {
    let ends = word.char_indices().map(|(at, _)| at).skip(1).filter(|_| !word.is_ascii()).take(MAX_NAME_CHARS);
    ends.chain([word.len()]).map(|end| name_key(&word[..end])).collect()
}
