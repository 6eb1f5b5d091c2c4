//! The days that a cell or a title names. A date that could be two days is never guessed.

use jiff::civil::{Date, Time, date};
use jiff::fmt::temporal::Pieces;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

use super::remarks::CellFault;

const MONTHS: &str = "january february march april may june july august september october november december";
const RANGE_MARKS: [&str; 10] = ["~", " - ", "–", "—", " to ", "부터", "..", ",", "-", "/"];
const START_LABELS: [&str; 3] = ["start date", "시작일", "시작 날짜"];
const END_LABELS: [&str; 3] = ["end date", "종료일", "종료 날짜"];
/// A spreadsheet's day numbers for the years 2009 to 2063.
const SERIALS: std::ops::Range<i32> = 40_000..60_000;
const LONGEST_BYTES: usize = 120;
/// The places of the year, the month and the day among three numbers.
const ORDERS: [[usize; 3]; 3] = [[0, 1, 2], [2, 1, 0], [2, 0, 1]];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Period {
    pub first: Date,
    pub last: Date,
}

impl Period {
    fn day(day: Date) -> Self {
        Self { first: day, last: day }
    }

    pub fn joined(self, other: Self) -> Self {
        Self { first: self.first.min(other.first), last: self.last.max(other.last) }
    }
}

/// What a text names in each of the [`ORDERS`].
type Readings = [Option<Period>; 3];

/// How one column writes its dates.
pub struct Dates {
    /// The orders that fit every date in it. One 13/01/2027 settles how 06/01/2027 is meant.
    possible: [bool; 3],
    zone: TimeZone,
}

impl Dates {
    pub fn of_column<'a>(cells: impl Iterator<Item = &'a str>, zone: &TimeZone) -> Self {
        let mut possible = [true; 3];
        for readings in cells.map(readings).filter(is_read) {
            possible.iter_mut().zip(readings).for_each(|(possible, reading)| *possible &= reading.is_some());
        }
        Self { possible: if possible == [false; 3] { [true; 3] } else { possible }, zone: zone.clone() }
    }

    pub fn read(&self, cell: &str) -> Result<Period, CellFault> {
        // An instant falls on the team's day. Midnight is only how some tools write a day.
        if let Ok(instant) = cell.parse::<Timestamp>()
            && Pieces::parse(cell).is_ok_and(|pieces| pieces.time() != Some(Time::midnight()))
        {
            return Ok(Period::day(instant.to_zoned_datetime(self.zone.clone()).date()));
        }
        let serial = cell.split('.').next().and_then(|whole| whole.parse().ok()).filter(|days| SERIALS.contains(days));
        if let Some(days) = serial {
            return Ok(Period::day(date(1899, 12, 30).saturating_add(Span::new().days(days))));
        }
        agreed(readings(cell), self.possible)
    }
}

/// Whether dates make up most of a column.
pub fn fill<'a>(cells: impl Iterator<Item = &'a str>) -> bool {
    let cells: Vec<&str> = cells.filter(|cell| !cell.is_empty()).take(100).collect();
    cells.iter().filter(|cell| is_read(&readings(cell))).count() * 2 > cells.len()
}

/// The days that the lines above a table say it covers. A lone day there may be that of the export.
pub fn stated_period(titles: &[&str]) -> Option<Period> {
    let read = |text: &str| agreed(readings(text), [true; 3]).ok();
    let labelled = |labels: [&str; 3]| {
        read(titles.iter().find(|title| labels.iter().any(|label| title.to_lowercase().contains(label)))?)
    };
    let ends = labelled(START_LABELS).zip(labelled(END_LABELS)).map(|(start, end)| start.joined(end));
    ends.or_else(|| titles.iter().filter_map(|title| read(title)).find(|period| period.first != period.last))
}

fn is_read(readings: &Readings) -> bool {
    readings.iter().any(Option::is_some)
}

fn agreed(readings: Readings, possible: [bool; 3]) -> Result<Period, CellFault> {
    let mut periods = readings.into_iter().zip(possible).filter_map(|(period, possible)| period.filter(|_| possible));
    let first = periods.next().ok_or(CellFault::Date)?;
    if periods.all(|other| other == first) { Ok(first) } else { Err(CellFault::AmbiguousDate) }
}

fn readings(text: &str) -> Readings {
    if text.len() > LONGEST_BYTES {
        return [None; 3];
    }
    ORDERS.map(|order| {
        let mut cuts = RANGE_MARKS.iter().flat_map(|mark| text.match_indices(mark));
        let range = |(at, mark): (usize, &str)| {
            let (start, end) = (period(&text[..at], order)?, period(&text[at + mark.len()..], order)?);
            (start.first <= end.last).then(|| start.joined(end))
        };
        period(text, order).or_else(|| cuts.find_map(range))
    })
}

/// A day or a month. Other words, such as a weekday, and a time of day are passed over.
fn period(text: &str, order: [usize; 3]) -> Option<Period> {
    let text = without_time(text);
    let numbers: Vec<&str> = text.split(|c: char| !c.is_ascii_digit()).filter(|run| !run.is_empty()).collect();
    let mut named = text.split(|c: char| !c.is_ascii_alphabetic()).filter_map(month_number);
    let day = |year: &str, month: i8, day: &str| {
        Some(Period::day(Date::new(full_year(year)?, month, day.parse().ok().filter(|_| day.len() <= 2)?).ok()?))
    };
    let month = |year: &str, month: i8| {
        let first = Date::new(full_year(year).filter(|_| year.len() == 4)?, month, 1).ok()?;
        Some(Period { first, last: first.last_of_month() })
    };
    match (named.next(), &numbers[..]) {
        _ if named.next().is_some() => None,
        (Some(name), [year]) => month(year, name),
        (Some(name), [year, of_month]) if year.len() == 4 => day(year, name, of_month),
        (Some(name), [of_month, year]) => day(year, name, of_month),
        // An hour and a minute may follow, as in 2027010614.
        (None, [all]) if matches!(all.len(), 8 | 10 | 12 | 14) => day(&all[..4], all[4..6].parse().ok()?, &all[6..8]),
        (None, [all]) if all.len() == 6 => month(&all[..4], all[4..].parse().ok()?),
        (None, [year, number]) if is_year_and_month(text, year, number) => month(year, number.parse().ok()?),
        (None, [year, number, of_month]) if year.len() == 4 || text.contains('년') => {
            day(year, number.parse().ok()?, of_month)
        }
        (None, [_, _, _]) => day(numbers[order[0]], numbers[order[1]].parse().ok()?, numbers[order[2]]),
        _ => None,
    }
}

/// "2027-06" and "2027년 6월", but not "2027-W06", "2027년 2분기" or "2027 top 10".
fn is_year_and_month(text: &str, year: &str, number: &str) -> bool {
    let between = text.split_once(year).and_then(|(_, rest)| rest.split_once(number));
    between.is_some_and(|(mark, after)| matches!(mark.trim(), "-" | "." | "/") || after.trim_start().starts_with('월'))
}

/// The text before a time such as 14:30, unless a second time shows that more dates follow.
fn without_time(text: &str) -> &str {
    let is_digit = |c: char| c.is_ascii_digit();
    let mut colons = text.match_indices(':').map(|(at, _)| text.split_at(at));
    match colons.find(|(before, after)| before.ends_with(is_digit) && after[1..].starts_with(is_digit)) {
        Some((before, after)) if !RANGE_MARKS[..6].iter().any(|mark| after.contains(mark)) => {
            before.trim_end_matches(is_digit)
        }
        _ => text,
    }
}

fn full_year(digits: &str) -> Option<i16> {
    let year: i16 = digits.parse().ok()?;
    match digits.len() {
        2 => Some(2000 + year),
        4 => (1970..2100).contains(&year).then_some(year),
        _ => None,
    }
}

fn month_number(word: &str) -> Option<i8> {
    let word = word.to_ascii_lowercase();
    (1..)
        .zip(MONTHS.split(' '))
        .find(|(_, month)| word.len() >= 3 && month.starts_with(&word))
        .map(|(number, _)| number)
}
