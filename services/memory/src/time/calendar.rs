//! Spans of days. A week begins on Monday.

use std::fmt;

use jiff::ToSpan;
use jiff::civil::{Date, Weekday};

/// Both ends are in it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Period {
    pub first: Date,
    pub last: Date,
}

/// Which way a phrase that fits many days, such as "on Friday", is taken.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Lean {
    Back,
    Ahead,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Day,
    Week,
    Weekend,
    Month,
    Year,
}

impl Period {
    pub fn day(date: Date) -> Self {
        Self { first: date, last: date }
    }

    pub fn numbers(self) -> (i32, i32) {
        (day_number(self.first), day_number(self.last))
    }
}

impl fmt::Display for Period {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self { first, last } if first == last => write!(f, "on {first}"),
            Self { first: Date::MIN, last } => write!(f, "up to {last}"),
            Self { first, last: Date::MAX } => write!(f, "since {first}"),
            Self { first, last } => write!(f, "from {first} to {last}"),
        }
    }
}

/// A count of days that is above zero for every date.
pub fn day_number(date: Date) -> i32 {
    (date.duration_since(Date::MIN).as_hours() / 24) as i32 + 1
}

pub fn year(year: i16) -> Option<Period> {
    whole(Unit::Year, Date::new(year, 1, 1).ok()?, 0)
}

/// The day, week, weekend, month or year that is `count` of them after the one that `date` is in.
pub fn whole(unit: Unit, date: Date, count: i32) -> Option<Period> {
    let date = shifted(unit, date, count)?;
    let monday = date.checked_sub(date.weekday().to_monday_zero_offset().days()).ok()?;
    let of_week = |days: i8| monday.checked_add(days.days()).ok();
    Some(match unit {
        Unit::Day => Period::day(date),
        Unit::Week => Period { first: monday, last: of_week(6)? },
        Unit::Weekend => Period { first: of_week(5)?, last: of_week(6)? },
        Unit::Month => Period { first: date.first_of_month(), last: date.last_of_month() },
        Unit::Year => Period { first: date.first_of_year(), last: date.last_of_year() },
    })
}

/// "Two weeks ago" is not meant to the day, so it takes in the days around.
pub fn about(unit: Unit, date: Date, count: i32) -> Option<Period> {
    let date = shifted(unit, date, count)?;
    let slack = match unit {
        Unit::Day => 0,
        Unit::Week | Unit::Weekend => 3,
        Unit::Month => 15,
        Unit::Year => 182,
    };
    Some(Period { first: date.checked_sub(slack.days()).ok()?, last: date.checked_add(slack.days()).ok()? })
}

/// The `count` days, weeks or months that end with `date`.
pub fn up_to(unit: Unit, date: Date, count: i32) -> Option<Period> {
    Some(Period { first: shifted(unit, date, -count)?, last: date })
}

/// That weekday in the week that is `weeks` after the one that `date` is in.
pub fn in_week(weekday: Weekday, date: Date, weeks: i32) -> Option<Period> {
    whole(Unit::Day, whole(Unit::Week, date, weeks)?.first, weekday.to_monday_zero_offset().into())
}

/// Of periods that come in order, the last that has begun by `date`, or the first that has not ended.
pub fn nearest(periods: impl IntoIterator<Item = Option<Period>>, date: Date, lean: Lean) -> Option<Period> {
    let mut periods = periods.into_iter().flatten();
    match lean {
        Lean::Back => periods.filter(|period| period.first <= date).last(),
        Lean::Ahead => periods.find(|period| period.last >= date),
    }
}

/// Of periods that come in order, the last that has ended before `date`, or the first that begins after it.
pub fn other(periods: impl IntoIterator<Item = Option<Period>>, date: Date, lean: Lean) -> Option<Period> {
    let is_other = |period: &Period| !(period.first..=period.last).contains(&date);
    nearest(periods.into_iter().map(|period| period.filter(is_other)), date, lean)
}

/// A month, or one day of it.
pub fn in_year(year: i16, month: i8, day: Option<i8>) -> Option<Period> {
    whole(if day.is_some() { Unit::Day } else { Unit::Month }, Date::new(year, month, day.unwrap_or(1)).ok()?, 0)
}

/// The three months from this one on.
pub fn season(year: i16, first_month: i8) -> Option<Period> {
    let first = Date::new(year, first_month, 1).ok()?;
    Some(Period { first, last: whole(Unit::Month, first, 2)?.last })
}

fn shifted(unit: Unit, date: Date, count: i32) -> Option<Date> {
    let span = match unit {
        Unit::Day => 0.days().try_days(count),
        Unit::Week | Unit::Weekend => 0.days().try_weeks(count),
        Unit::Month => 0.days().try_months(count),
        Unit::Year => 0.days().try_years(count),
    };
    date.checked_add(span.ok()?).ok()
}
