//! Dates in figures, and English phrases for days.

use jiff::civil::Weekday;

use super::calendar::{self, Period, Unit};
use super::phrase::{Now, Parts, Rule};

const MONTH: &str = "(?<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?\
    |sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)";
const DAY: &str = "(?<day>[0-9]{1,2})(?:st|nd|rd|th)?";
const YEAR: &str = "(?:,? ?(?<year>(?:19|20)[0-9]{2})>|(?: of)? (?<rel>last|this|next) year>)?";
const WEEKDAY: &str = "(?<weekday>mon|tues|wednes|thurs|fri|satur|sun)day";
const WHICH: &str = "last|past|previous|this|next|coming";
const COUNT: &str =
    "(?<count>[0-9]{1,3}|an?|one|two|three|four|five|six|seven|eight|nine|ten|(?:a )?couple(?: of)?|(?:a )?few)";
const UNIT: &str = "(?<unit>weekend|day|week|month|year)";
const SEASON: &str = "(?<season>spring|summer|autumn|fall|winter)";

pub const RULES: &[Rule] = &[
    (
        || r"<(?<year>(?:19|20)[0-9]{2})(?:[-/]|\. ?)(?<month>[0-9]{1,2})(?:(?:[-/]|\. ?)(?<day>[0-9]{1,2})|>)".into(),
        |parts, _| calendar::in_year(parts.number("year")?, parts.number("month")?, parts.number("day")),
    ),
    (|| format!(r"<{MONTH}\.? (?:the )?{DAY}>{YEAR}"), date),
    (|| format!("<{DAY} (?:of )?{MONTH}>{YEAR}"), date),
    (|| format!("<(?:in|during|of|from|to|and|since|until|before|after|early|late|mid) {MONTH}>{YEAR}"), date),
    (|| format!("<{MONTH},? (?<year>(?:19|20)[0-9]{{2}})>"), date),
    (
        || format!("<(?<rel>{WHICH}) {MONTH}>"),
        |parts, now| now.yearly(which(parts), |year| calendar::in_year(year, month(parts)?, None)),
    ),
    (|| "<(?:in|during) (?<year>(?:19|20)[0-9]{2})>".into(), |parts, _| calendar::year(parts.number("year")?)),
    (
        || format!("<(?:(?<rel>{WHICH})|in|in the|over the|during the) {SEASON}>(?: (?:of )?(?<year>[0-9]{{4}}))?"),
        season,
    ),
    (|| format!("<(?:(?<rel>{WHICH}) )?{WEEKDAY}>"), |parts, now| now.weekly(which(parts), weekday(parts)?)),
    (|| format!("<{WEEKDAY}(?: of)? (?<rel>{WHICH}) week>"), day_of_week),
    (|| format!("<(?<rel>{WHICH}) week(?:'s| on)? {WEEKDAY}>"), day_of_week),
    (
        || {
            "<(?<rel>(?:the )?day (?:before yesterday|after tomorrow)|yesterday|last night|today|tonight|tomorrow\
            |this (?:morning|afternoon|evening))>"
                .into()
        },
        |parts, now| {
            let days = [("before", -2), ("after ", 2), ("yesterday", -1), ("last", -1), ("tomorrow", 1)];
            let found = days.into_iter().find(|(word, _)| parts.word("rel").contains(word));
            calendar::whole(Unit::Day, now.today, found.map_or(0, |(_, days)| days))
        },
    ),
    (
        || format!("<(?<rel>{WHICH}) {UNIT}>(?<of> of>)?"),
        // "The last week of October" does not count from today.
        |parts, now| {
            calendar::whole(
                unit(parts).filter(|unit| *unit != Unit::Day && parts.word("of").is_empty())?,
                now.today,
                which(parts)?,
            )
        },
    ),
    (|| format!("<the (?<rel>{UNIT} before last)>"), |parts, now| calendar::whole(unit(parts)?, now.today, -2)),
    (
        || "<(?<rel>over|at|on) the weekend>".into(),
        |_, now| {
            let weekends = (-1..=0).map(|weeks| calendar::whole(Unit::Weekend, now.today, weeks));
            calendar::nearest(weekends, now.today, now.lean)
        },
    ),
    (
        || format!("<{COUNT} {UNIT}s? (?<rel>ago|back)>"),
        |parts, now| match (unit(parts)?, parts.word("count").ends_with("few")) {
            (unit, true) => calendar::up_to(unit, now.today, 6),
            (Unit::Weekend, _) => calendar::whole(Unit::Weekend, now.today, -count(parts)),
            (unit, _) => calendar::about(unit, now.today, -count(parts)),
        },
    ),
    (
        || format!("<(?:(?:last|past) {COUNT}|the past) (?<rel>{UNIT})s?>"),
        |parts, now| calendar::up_to(unit(parts)?, now.today, count(parts)),
    ),
];

fn date(parts: &Parts, now: Now) -> Option<Period> {
    let in_year = |year| calendar::in_year(year, month(parts)?, parts.number("day"));
    match parts.number("year").or_else(|| Some(now.today.year() + which(parts)? as i16)) {
        Some(year) => in_year(year),
        None => now.yearly(None, in_year),
    }
}

/// The seasons are those of the northern hemisphere.
fn season(parts: &Parts, now: Now) -> Option<Period> {
    let seasons = [("spring", 3), ("summer", 6), ("autumn", 9), ("fall", 9), ("winter", 12)];
    let (_, month) = seasons.into_iter().find(|(name, _)| *name == parts.word("season"))?;
    let in_year = |year| calendar::season(year, month);
    parts.number("year").map_or_else(|| now.yearly(which(parts).filter(|&it| it != 0), in_year), in_year)
}

fn day_of_week(parts: &Parts, now: Now) -> Option<Period> {
    calendar::in_week(weekday(parts)?, now.today, which(parts)?)
}

fn which(parts: &Parts) -> Option<i32> {
    match parts.word("rel").as_str() {
        "" => None,
        "this" => Some(0),
        "next" | "coming" => Some(1),
        _ => Some(-1),
    }
}

/// The position, from 1, of the name that `word` begins with.
fn position(names: &str, word: &str) -> Option<i8> {
    names.split(' ').zip(1..).find(|(name, _)| word.starts_with(name)).map(|(_, number)| number)
}

fn month(parts: &Parts) -> Option<i8> {
    position("jan feb mar apr may jun jul aug sep oct nov dec", &parts.word("month"))
}

fn weekday(parts: &Parts) -> Option<Weekday> {
    Weekday::from_monday_one_offset(position("mon tue wed thu fri sat sun", &parts.word("weekday"))?).ok()
}

fn count(parts: &Parts) -> i32 {
    let word = parts.word("count");
    let named = position("one two three four five six seven eight nine ten", &word);
    let vague = [("couple", 2), ("few", 4)].into_iter().find(|(name, _)| word.contains(name)).map(|(_, count)| count);
    parts.number("count").or(named.map(i32::from)).or(vague).unwrap_or(1)
}

fn unit(parts: &Parts) -> Option<Unit> {
    let units = [Unit::Weekend, Unit::Day, Unit::Week, Unit::Month, Unit::Year];
    Some(units[position("weekend day week month year", &parts.word("unit"))? as usize - 1])
}
