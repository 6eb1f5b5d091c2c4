//! The days that a phrase such as "last March" or "지난주" means.

mod calendar;
mod english;
mod korean;
mod phrase;
#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use jiff::ToSpan;
use jiff::civil::Date;
use regex::Regex;

pub use calendar::{Lean, Period, day_number};
use phrase::{Now, Phrase, Reader};

use crate::Error;
use crate::text::pattern;

static READER: LazyLock<Option<Reader>> = LazyLock::new(|| Reader::new([english::RULES, korean::RULES].concat()));
static JOINER: LazyLock<Option<Regex>> =
    LazyLock::new(|| pattern(r"^\s*(to|and|until|till|through|-|–|~|부터|에서|와|과)\s*$"));
static BEFORE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    pattern(
        r"<(?:(?<since>since|after)|(?<shortly>(?:day|week|weekend) before)|(?<until>before|until|till|prior to)) $",
    )
});
static AFTER: LazyLock<Option<Regex>> = LazyLock::new(|| pattern(r"^ ?(?:(?<since>부터|이후)|(?<until>까지|이전))"));
static TENSE: LazyLock<Option<Regex>> = LazyLock::new(|| {
    pattern(concat!(
        r"(?<ahead><(?:will|going to|upcoming|due|scheduled|planned|do i have|what's on)>|예정|할 거|뭐 있[어지나])",
        r"|(?<back><(?:did|was|were|went|had|got|met|saw|took|[a-z]{3,}ed)>|[았었였했갔왔봤샀됐])",
    ))
});

/// The first days that `text` names. `lean` decides between a past and a coming Friday, unless the text's tense does.
pub fn find(text: &str, today: Date, lean: Lean) -> Option<Phrase> {
    let reader = READER.as_ref().filter(|reader| reader.may_match(text))?;
    let lean = match TENSE.as_ref()?.captures(text) {
        Some(tense) if tense.name("ahead").is_some() => Lean::Ahead,
        Some(_) => Lean::Back,
        None => lean,
    };
    let now = Now { today, lean };
    let Phrase { period, bytes, is_relative } = reader.first(text, 0, now)?;
    let is_joined = |next: &Phrase| {
        // A month's phrase takes in the word before it.
        let first_word = text[next.bytes.clone()].split(' ').next().unwrap_or_default();
        let gap = &text[bytes.end..next.bytes.start];
        JOINER.as_ref().is_some_and(|it| it.is_match(if gap.trim().is_empty() { first_word } else { gap }))
    };
    if let Some(next) = reader.first(text, bytes.end, now).filter(is_joined) {
        // In "from March to May 2023", the year at the end is the start's too.
        let start = reader.first(text, 0, Now { today: next.period.last, lean: Lean::Back });
        let start = start.filter(|_| !is_relative).map_or(period, |start| start.period);
        let period = Period { first: start.first.min(next.period.first), last: start.last.max(next.period.last) };
        return Some(Phrase { period, bytes: bytes.start..next.bytes.end, is_relative });
    }
    let through_first_word = text[bytes.clone()].find(' ').map_or(bytes.start, |at| bytes.start + at + 1);
    let before = [bytes.start, through_first_word].into_iter().find_map(|end| BEFORE.as_ref()?.captures(&text[..end]));
    let side = before.or(AFTER.as_ref()?.captures(&text[bytes.end..]));
    let is = |name| side.as_ref().is_some_and(|side| side.name(name).is_some());
    let period = match () {
        () if is("since") && period.first <= today => Period { last: today.max(period.last), ..period },
        () if is("shortly") => Period { first: period.first.saturating_sub(7.days()), ..period },
        () if is("until") && period.last <= today => Period { first: Date::MIN, ..period },
        () => period,
    };
    Some(Phrase { period, bytes, is_relative })
}

/// The days from the start of one phrase to the end of another. Either may be empty.
pub fn between(from: &str, to: &str, today: Date) -> Result<Option<Period>, Error> {
    let read = |text: &str| match text.trim() {
        "" => Ok(None),
        text => {
            let year = text.parse().ok().filter(|_| text.len() == 4).and_then(calendar::year);
            let period = year.or_else(|| Some(find(text, today, Lean::Back)?.period));
            let found = period.or_else(|| Some(find(&format!("in {text}"), today, Lean::Back)?.period));
            let why = || format!("{text:?} names no day; write a date as YYYY-MM-DD, or words such as \"last week\"");
            found.map(Some).ok_or_else(|| Error::Invalid(why()))
        }
    };
    let (first, last) = match (read(from)?, read(to)?) {
        (None, None) => return Ok(None),
        (from, to) => (from.map_or(Date::MIN, |it| it.first), to.map_or(Date::MAX, |it| it.last)),
    };
    if first > last {
        return Err(Error::Invalid(format!("the range begins on {first}, after its end on {last}; swap from and to")));
    }
    Ok(Some(Period { first, last }))
}
