//! Publication times. One that does not name an instant is unknown, and is never guessed.
//!
//! Feeds write them in too many ways to list. So the time of day is found first, then the zone, and the rest is the date.

use std::sync::LazyLock;

use jiff::civil::{Date, DateTime};
use jiff::tz::{Offset, TimeZone};
use jiff::{SignedDuration, Timestamp};
use regex::{Captures, Regex};
use unicode_normalization::UnicodeNormalization;

const LONGEST_BYTES: usize = 200;
/// In English, German, Dutch, French, Spanish, Portuguese, Italian, Swedish, Indonesian, Turkish, Polish and Russian. Any
/// start of three letters or more will do, if it fits one month.
const MONTHS: [&str; 12] = [
    "january januari jänner janvier enero janeiro gennaio ocak stycznia styczeń января январь",
    "february februari février fevrier febrero fevereiro febbraio şubat lutego luty февраля февраль",
    "march märz maerz mrz maart mrt mars marzo março maret mart marca marzec марта",
    "april avril abril aprile nisan kwietnia kwiecień апреля апрель",
    "may mai mei mayo maio maggio maja mayıs мая май",
    "june juni juin junio junho giugno haziran czerwca czerwiec июня июнь",
    "july juli juillet julio julho luglio temmuz lipca lipiec июля июль",
    "augustus augusti août aout agosto agustus agt ağustos sierpnia sierpień августа",
    "september septembre septiembre setembro settembre eylül września wrzesień сентября сентябрь",
    "october oktober octobre octubre outubro ottobre ekim października октября октябрь",
    "november novembre noviembre novembro kasım listopada ноября ноябрь",
    "december dezember décembre decembre diciembre dezembro dicembre desember aralık grudnia grudzień декабря декабрь",
];
/// The zones that mail defines, and other names that have one meaning, by their hours from UTC. IST and BST have several.
#[rustfmt::skip]
const ZONES: [(i8, &str); 20] = [
    (0, "z ut utc gmt wet"), (1, "cet mez west"), (2, "cest mesz eet sast"), (3, "eest msk"), (5, "pkt"), (7, "wib ict"),
    (8, "hkt sgt pht awst"), (9, "kst jst"), (10, "aest"), (11, "aedt"), (12, "nzst"), (13, "nzdt"), (-3, "brt"), (-4, "edt"),
    (-5, "est cdt"), (-6, "cst mdt"), (-7, "mst pdt"), (-8, "pst akdt"), (-9, "akst"), (-10, "hst"),
];
const MORNING: &str = r"a\.? ?m\b\.?|오전|새벽|아침|午前|上午";
const AFTERNOON: &str = r"p\.? ?m\b\.?|오후|저녁|午後|下午|晚上";

struct Patterns {
    compact: Regex,
    /// 14:02:33.5, 14시 2분 33초 or 14h02.
    clock: Regex,
    /// 2 pm or 오후 2시.
    hour: Regex,
    offset: Regex,
    place: Regex,
    number: Regex,
}

static PATTERNS: LazyLock<Option<Patterns>> = LazyLock::new(|| {
    let pattern = |text: &str| Regex::new(&text.replace(r"\d", "[0-9]").replace(r"\b", r"(?-u:\b)")).ok();
    // The word for the half of the day may stand on either side.
    let (before, after) =
        (format!("(?:(?<am>{MORNING})|(?<pm>{AFTERNOON}))? ?"), format!(" ?(?:(?<am2>{MORNING})|(?<pm2>{AFTERNOON}))"));
    let seconds = r"(?::(?<second>\d\d?)(?:[.,](?<fraction>\d+))?| ?(?<counted>\d\d?)[초秒])?";
    Some(Patterns {
        compact: pattern(r"^(\d{4})(\d\d)(\d\d)[t _-]?(\d\d)(\d\d)(\d\d)?(?:\.?\d{3})?")?,
        clock: pattern(&format!(
            r"{before}(?<hour>\d\d?)(?:[:h]|[시時时] ?)(?<minute>\d\d?)[분分]?{seconds}(?:{after})?"
        ))?,
        hour: pattern(&format!(r"{before}(?<hour>\d\d?)(?:[시時时](?: |$)|{after})"))?,
        offset: pattern(r"(?:^|[ a-z(])([+-])(\d\d?)(?::?(\d\d))?(?:$|[ )\[])")?,
        place: pattern(r"[a-z]+/[a-z_/]+")?,
        number: pattern(r"(\d+) ?([년年월月])?")?,
    })
});

/// `zone` is that of a time with no offset.
pub fn parse(text: &str, zone: Option<&TimeZone>) -> Option<Timestamp> {
    let text = Some(text.trim()).filter(|text| text.len() <= LONGEST_BYTES)?;
    if let Some(instant) = text.parse().ok().or_else(|| since_1970(text)) {
        return Some(instant);
    }
    let patterns = PATTERNS.as_ref()?;
    let text = text.nfkc().collect::<String>().to_lowercase().replace('−', "-");
    let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let text = patterns.compact.replace(&text, |parts: &Captures| {
        let part = |at| parts.get(at).map_or("00", |part| part.as_str());
        format!("{}-{}-{} {}:{}:{}", part(1), part(2), part(3), part(4), part(5), part(6))
    });
    let clock = patterns.clock.captures(&text).or_else(|| patterns.hour.captures(&text))?;
    let span = clock.get(0)?.range();
    let (before, after) = (&text[..span.start], &text[span.end..]);
    let rest = format!("{before} {}", patterns.offset.replace(after, " "));
    let local = DateTime::from(date(&rest, &patterns.number)?).checked_add(time_of_day(&clock)?).ok()?;

    let written = match patterns.offset.captures(after) {
        Some(offset) => Some(TimeZone::fixed(offset_of(&offset)?)),
        None => patterns.place.find(after).and_then(|place| TimeZone::get(place.as_str()).ok()),
    };
    written.or_else(|| named_zone(after, local, zone)).as_ref().or(zone)?.to_timestamp(local).ok()
}

/// Seconds or milliseconds. They begin with 1 from 2001 to 2033, and a compact date begins with 2.
fn since_1970(text: &str) -> Option<Timestamp> {
    let number = text.parse().ok().filter(|_| text.starts_with('1'))?;
    match text.len() {
        10 => Timestamp::from_second(number).ok(),
        13 => Timestamp::from_millisecond(number).ok(),
        _ => None,
    }
}

fn time_of_day(clock: &Captures) -> Option<SignedDuration> {
    let number = |name| clock.name(name).and_then(|digits| digits.as_str().parse::<i64>().ok());
    let has = |names: [&str; 2]| names.iter().any(|name| clock.name(name).is_some());
    let (minute, second) = (number("minute").unwrap_or(0), number("second").or(number("counted")).unwrap_or(0));
    let hour = match number("hour")? {
        hour @ 0..12 if has(["pm", "pm2"]) => hour + 12,
        12 if has(["am", "am2"]) => 0,
        hour => hour,
    };
    let fraction = clock.name("fraction").map_or("", |digits| digits.as_str());
    let nanoseconds = format!("{fraction:0<9}")[..9].parse().ok()?;
    // 24:00 is the end of the day, and second 60 a leap second.
    let is_real = (hour < 24 || (hour, minute, second) == (24, 0, 0)) && minute < 60 && second <= 60;
    is_real.then(|| SignedDuration::new(hour * 3600 + minute * 60 + second.min(59), nanoseconds))
}

/// A weekday adds nothing, and is often wrong or in another language, so it is passed over like any other word.
fn date(text: &str, pattern: &Regex) -> Option<Date> {
    // Tuesday is "mar" in three languages, and comes before the month.
    let mut month = words(text).rev().find_map(month_number);
    let (mut year, mut numbers) = (None, Vec::new());
    for number in pattern.captures_iter(text) {
        let digits = number.get(1)?.as_str();
        match number.get(2).map(|unit| unit.as_str()) {
            Some("월" | "月") if digits.len() <= 2 && month.is_none() => month = digits.parse().ok(),
            Some("년" | "年") => year = Some(digits),
            _ => numbers.push(digits),
        }
    }
    let small = |digits: &str| digits.parse::<i8>().ok();
    let (year, month, day) = match (year, month, &numbers[..]) {
        (Some(year), Some(month), [day]) => (year, month, small(day)?),
        (None, Some(month), [year, day]) if year.len() == 4 => (*year, month, small(day)?),
        (None, Some(month), [day, year]) => (*year, month, small(day)?),
        (None, _, [all]) if all.len() == 8 => (&all[..4], small(&all[4..6])?, small(&all[6..])?),
        (None, _, [year, month, day]) if year.len() == 4 => (*year, small(month)?, small(day)?),
        (None, _, [first, second, year]) if year.len() == 4 => {
            // With points, the day comes first everywhere. With slashes, only a number above 12 tells.
            let is_dotted = text.contains(&format!("{first}.")) && text.contains(&format!("{second}."));
            match (small(first)?, small(second)?) {
                (month, day @ 13..) => (*year, month, day),
                (day, month) if day > 12 || day == month || is_dotted => (*year, month, day),
                _ => return None,
            }
        }
        _ => return None,
    };
    let year = match (year.len(), year.parse::<i16>().ok()?) {
        (2, year @ ..70) => 2000 + year,
        (2, year) => 1900 + year,
        (4, year) => year,
        _ => return None,
    };
    Date::new(year, month, day).ok()
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty())
}

fn month_number(word: &str) -> Option<i8> {
    word.chars().nth(2)?;
    let mut months = (1..).zip(MONTHS).filter(|(_, names)| names.split(' ').any(|name| name.starts_with(word)));
    months.next().filter(|_| months.next().is_none()).map(|(number, _)| number)
}

fn offset_of(parts: &Captures) -> Option<Offset> {
    let hours: i32 = parts[2].parse().ok()?;
    let minutes: i32 = parts.get(3).map_or(Some(0), |digits| digits.as_str().parse().ok())?;
    let seconds = (hours * 60 + minutes) * if &parts[1] == "-" { -60 } else { 60 };
    Offset::from_seconds(seconds).ok().filter(|_| hours <= 14 && minutes < 60)
}

/// The source's own zone has the first claim to a name, so CST in a feed from Shanghai is not Chicago's.
fn named_zone(text: &str, local: DateTime, own: Option<&TimeZone>) -> Option<TimeZone> {
    words(text).find_map(|word| {
        let is_its_name = |zone: &&TimeZone| {
            zone.to_timestamp(local).is_ok_and(|at| zone.to_offset_info(at).abbreviation().eq_ignore_ascii_case(word))
        };
        let listed = || ZONES.iter().find(|(_, names)| names.split(' ').any(|name| name == word));
        match word {
            "et" => TimeZone::get("America/New_York").ok(),
            "pt" => TimeZone::get("America/Los_Angeles").ok(),
            _ => own
                .filter(is_its_name)
                .cloned()
                .or_else(|| Some(TimeZone::fixed(Offset::from_hours(listed()?.0).ok()?))),
        }
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::at;

    #[test]
    fn the_forms_that_feeds_use_name_one_instant() {
        let seoul = TimeZone::get("Asia/Seoul").unwrap();
        let with_offset = [
            "2027-01-04T09:00:00+09:00",
            "2027-01-04 09:00:00 +0900",
            "Mon, 04 Jan 2027 00:00:00 GMT",
            "Tue, 4 Jan 2027 00:00:00 UTC",
            "월, 04 Jan 2027 09:00:00 KST",
            "Mon, 04 Jan 2027 09:00:00 +09:00",
            "Sun, 03 Jan 2027 19:00:00 EST",
        ];
        for text in with_offset {
            assert_eq!(parse(text, None), Some(at("2027-01-04T00:00:00Z")), "{text}");
        }
        for text in ["2027-01-04 09:00:00", "2027.01.04 09:00", "Mon, 04 Jan 2027 09:00:00"] {
            assert_eq!(
                (parse(text, Some(&seoul)), parse(text, None)),
                (Some(at("2027-01-04T00:00:00Z")), None),
                "{text}"
            );
        }
    }

    #[test]
    fn an_afternoon_is_not_read_as_a_morning() {
        assert_eq!(parse("2027-01-04 09:00:00 PM", Some(&TimeZone::UTC)), Some(at("2027-01-04T21:00:00Z")));
    }

    #[test]
    fn a_time_is_read_in_any_language_and_order() {
        let seoul = TimeZone::get("Asia/Seoul").unwrap();
        for text in [
            "Sat, Jan 02 2027 02:16:00 PM",
            "Saturday, January 2nd, 2027 at 2:16 p.m.",
            "2027/1/2 2:16PM",
            "토, 02 1월 2027 14:16:00 +0900",
            "2027년 1월 2일 토요일 오후 2시 16분",
            "2027. 1. 2. (토) 오후 2:16:00",
            "2027-01-02 PM 02:16",
            "２０２７年1月2日(土) 14時16分",
            "20270102141600",
            "202701021416",
            "20270102 14:16",
            "20270102T051600Z",
            "1798866960",
            "1798866960000",
            "Sáb, 02 Jan 2027 02:16:00 -0300",
            "mar, 2 ene 2027 06:16:00 +01",
            "samedi 2 janvier 2027 à 06h16 CET",
            "02.01.2027, 06:16 Uhr MEZ",
            "Сб, 02 янв 2027 08:16:00 MSK",
            "Sat Jan 02 14:16:00 KST 2027",
            "Sat Jan 02 2027 14:16:00 GMT+0900 (Korean Standard Time)",
            "Sat,02 Jan 27 10:46 +5:30",
            "2027-01-02 00:16:00.000 America/New_York",
            "14:16, 2 January 2027",
        ] {
            assert_eq!(parse(text, Some(&seoul)), Some(at("2027-01-02T05:16:00Z")), "{text}");
        }
    }

    #[test]
    fn the_edges_of_a_day_and_a_shared_zone_name_are_read() {
        let shanghai = TimeZone::get("Asia/Shanghai").unwrap();
        for (text, instant) in [
            ("2027-01-02 오전 12:05 UTC", "2027-01-02T00:05:00Z"),
            ("Jan 2, 2027 12 PM GMT", "2027-01-02T12:00:00Z"),
            ("2027년 1월 2일 오후 3시", "2027-01-02T07:00:00Z"),
            ("01/13/2027 24:00 Z", "2027-01-14T00:00:00Z"),
            ("Qui, 24 Set 2026 19:42:40 -0300", "2026-09-24T22:42:40Z"),
            ("Sat, 02 Jan 2027 08:00:00 CST", "2027-01-02T00:00:00Z"),
        ] {
            assert_eq!(parse(text, Some(&shanghai)), Some(at(instant)), "{text}");
        }
    }

    #[test]
    fn a_bare_date_or_an_unknown_zone_is_unknown() {
        for text in [
            "2027-01-04",
            "yesterday",
            "",
            "3시간 전",
            "20270104",
            "01/02/2027 09:00",
            "2027-02-30 09:00",
            "2027-01-04 25:00",
            "4 Jan 09:00",
        ] {
            assert_eq!(parse(text, Some(&TimeZone::UTC)), None, "{text}");
        }
        assert_eq!(parse("Mon, 04 Jan 2027 09:00:00 IST", None), None);
    }

    proptest! {
        #[test]
        fn an_instant_reads_back_from_any_offset(second in 0..4_000_000_000_i64, quarters in -48..=56_i32) {
            let instant = Timestamp::from_second(second).unwrap();
            let zone = TimeZone::fixed(jiff::tz::Offset::from_seconds(quarters * 900).unwrap());
            let written = |form| instant.to_zoned_datetime(zone.clone()).strftime(form).to_string();
            for form in ["%FT%T%:z", "%F %T %z", "%a, %d %b %Y %T %z", "%d %b %Y %T %:z"] {
                prop_assert_eq!(parse(&written(form), Some(&TimeZone::UTC)), Some(instant), "{}", form);
            }
            for form in ["%F %T", "%Y.%m.%d %T"] {
                prop_assert_eq!((parse(&written(form), Some(&zone)), parse(&written(form), None)), (Some(instant), None));
            }
        }
    }

    #[test]
    fn fuzz_feed_times() {
        let samples = ["Mon, 04 Jan 2027 09:00:00 +09:00 (KST)", "2027.01.04 09:00:00", "2027-01-04T00:00:00.5Z"];
        guildhall_fuzz::fuzz(&samples, |text| {
            assert!(parse(text, None).is_none() || parse(text, Some(&TimeZone::UTC)).is_some());
        });
    }
}
