//! Finding a phrase by a table of patterns, and the parts that both languages' phrases are made of.

use std::sync::LazyLock;

use jiff::civil::{Date, Weekday};
use regex::{Captures, Regex, RegexSet};

use super::calendar::{self, Lean, Period};
use crate::text::pattern;

/// Words for days, in a text.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Phrase {
    pub period: Period,
    pub bytes: std::ops::Range<usize>,
    /// Whether it counts from today, so that the same words mean other days in an older note.
    pub is_relative: bool,
}

#[derive(Clone, Copy)]
pub struct Now {
    pub today: Date,
    pub lean: Lean,
}

/// A pattern, and the days that a match of it means. A group named `rel` marks a phrase that counts from today.
pub type Rule = (fn() -> String, fn(&Parts, Now) -> Option<Period>);

pub struct Parts<'a>(Captures<'a>);

impl Parts<'_> {
    /// Empty if that group did not match.
    pub fn word(&self, name: &str) -> String {
        self.0.name(name).map_or(String::new(), |it| it.as_str().to_lowercase())
    }

    pub fn number<T: std::str::FromStr>(&self, name: &str) -> Option<T> {
        self.0.name(name)?.as_str().parse().ok()
    }
}

impl Now {
    /// A period that comes each year. `which` is -1 for the last one before this, 1 for the next, and 0 for this year's.
    pub fn yearly(self, which: Option<i32>, in_year: impl Fn(i16) -> Option<Period>) -> Option<Period> {
        let year = self.today.year();
        self.pick(which, (year - 2..=year + 1).map(&in_year), in_year(year))
    }

    pub fn weekly(self, which: Option<i32>, weekday: Weekday) -> Option<Period> {
        let in_week = |weeks| calendar::in_week(weekday, self.today, weeks);
        let found = self.pick(which, (-1..=1).map(in_week), in_week(0))?;
        calendar::in_week(weekday, found.first, which.map_or(0, |which| which - which.signum()))
    }

    fn pick(
        self,
        which: Option<i32>,
        all: impl Iterator<Item = Option<Period>>,
        this: Option<Period>,
    ) -> Option<Period> {
        match which {
            None => calendar::nearest(all, self.today, self.lean),
            Some(0) => this,
            Some(which) => calendar::other(all, self.today, if which < 0 { Lean::Back } else { Lean::Ahead }),
        }
    }
}

const MAX_TRIES: usize = 8;
static PARTICLES: LazyLock<Option<Regex>> = LazyLock::new(|| {
    pattern("^(?:부터|까지|동안|이후|이전|이랑|[에엔은는의도만쯤중초말내을를과와랑서])*(?:뭐|[^가-힣]|$)")
});

/// Korean has no edge of a word that a pattern could name. 지난 주문 and 상담 주제 are no weeks.
fn is_whole(text: &str, bytes: std::ops::Range<usize>) -> bool {
    let (phrase, is_hangul) = (&text[bytes.clone()], |c: char| ('가'..='힣').contains(&c));
    let begins_inside = phrase.starts_with(is_hangul) && text[..bytes.start].ends_with(is_hangul);
    let may_go_on = phrase.ends_with(['주', '달', '전']);
    !begins_inside && (!may_go_on || PARTICLES.as_ref().is_some_and(|it| it.is_match(&text[bytes.end..])))
}

pub struct Reader {
    any: RegexSet,
    rules: Vec<(Regex, Rule)>,
}

impl Reader {
    pub fn new(rules: Vec<Rule>) -> Option<Self> {
        let rules: Vec<_> = rules.into_iter().map(|rule| Some((pattern(&rule.0())?, rule))).collect::<Option<_>>()?;
        Some(Self { any: RegexSet::new(rules.iter().map(|(regex, _)| regex.as_str())).ok()?, rules })
    }

    pub fn may_match(&self, text: &str) -> bool {
        self.any.is_match(text)
    }

    /// The phrase that begins first from `start` on and, of those that begin together, the longest.
    pub fn first(&self, text: &str, start: usize, now: Now) -> Option<Phrase> {
        let read = |rule: usize| {
            let (regex, (_, period)) = &self.rules[rule];
            let mut found = regex.captures_iter(text).take(MAX_TRIES);
            let parts =
                Parts(found.find(|it| it.get_match().start() >= start && is_whole(text, it.get_match().range()))?);
            let (bytes, is_relative) = (parts.0.get_match().range(), parts.0.name("rel").is_some());
            Some(Phrase { period: period(&parts, now)?, bytes, is_relative })
        };
        let found: Vec<Phrase> = self.any.matches_at(text, start).into_iter().filter_map(read).collect();
        let end = found.iter().min_by_key(|phrase| phrase.bytes.start)?.bytes.end;
        // "In March" gives way to the "March 5" that it runs into.
        let overlapping = found.into_iter().filter(|phrase| phrase.bytes.start < end);
        overlapping.max_by_key(|phrase| (phrase.bytes.end, phrase.bytes.len()))
    }
}
