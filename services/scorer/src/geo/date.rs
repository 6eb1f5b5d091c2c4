//! Dates as people type them.

use jiff::civil::Date;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateFault {
    /// Day and month could be either way round, as in 01/02/2026.
    Ambiguous,
    NotADate,
}

/// Reads the day from a date with a four-digit year. A weekday or time of day is passed over.
pub fn parse(text: &str) -> Result<Date, DateFault> {
    let numbers: Vec<&str> = runs(text, char::is_ascii_digit).take(3).collect();
    let named_month = runs(text, char::is_ascii_alphabetic).find_map(month_number);
    let is_year = |digits: &str| digits.len() == 4;
    let (year, month, day) = match (named_month, numbers.as_slice()) {
        (Some(month), [day, year, ..]) if is_year(year) => (*year, month, number(day)?),
        (Some(month), [year, day, ..]) if is_year(year) => (*year, month, number(day)?),
        (None, [all, ..]) if all.len() == 8 => (&all[..4], number(&all[4..6])?, number(&all[6..])?),
        (None, [year, month, day]) if is_year(year) => (*year, number(month)?, number(day)?),
        (None, [first, second, year]) if is_year(year) => {
            let (first, second): (i8, i8) = (number(first)?, number(second)?);
            if first != second && first <= 12 && second <= 12 {
                return Err(DateFault::Ambiguous);
            }
            (*year, first.min(second), first.max(second))
        }
        _ => return Err(DateFault::NotADate),
    };
    Date::new(number(year)?, month, day).map_err(|_| DateFault::NotADate)
}

/// The number of a month written in full or cut to at least three letters.
pub fn month_number(name: &str) -> Option<i8> {
    let is_named =
        |month: &str| name.len() >= 3 && month.get(..name.len()).is_some_and(|m| m.eq_ignore_ascii_case(name));
    (1..).zip(MONTHS).find(|(_, month)| is_named(month)).map(|(number, _)| number)
}

fn runs(text: &str, of: fn(&char) -> bool) -> impl Iterator<Item = &str> {
    text.split(move |c| !of(&c)).filter(|run| !run.is_empty())
}

fn number<T: std::str::FromStr>(digits: &str) -> Result<T, DateFault> {
    digits.parse().map_err(|_| DateFault::NotADate)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_day_reads_back_from_each_way_of_writing_it(year in 1990..2100_i16, month in 1..=12_i8, day in 1..=28_i8) {
            let date = Date::new(year, month, day).unwrap();
            for form in ["%F", "%Y%m%d", "%Y. %-m. %-d.", "%Y년 %-m월 %-d일", "%B %-d, %Y", "%a, %d %b %Y", "%FT09:30:00Z"] {
                prop_assert_eq!(parse(&date.strftime(form).to_string()), Ok(date), "{}", form);
            }
            let expected = if day > 12 || day == month { Ok(date) } else { Err(DateFault::Ambiguous) };
            for form in ["%d/%m/%Y", "%m/%d/%Y"] {
                prop_assert_eq!(parse(&date.strftime(form).to_string()), expected);
            }
        }

        #[test]
        fn no_year_is_made_up(text in "([0-9]{1,9}|[-/ 월]|May){0,6}") {
            if let Ok(date) = parse(&text) {
                let year = format!("{:04}", date.year());
                prop_assert!(text.contains(&year));
            }
        }
    }
}
