//! Korean phrases for days. People write them with and without their spaces.

use jiff::civil::Weekday;

use super::calendar::{self, Period, Unit};
use super::phrase::{Now, Parts, Rule};

const WHICH: &str = "지지난|저저번|지난|저번|이번|다다음|다음|담|오는";
const YEAR_WORD: &str = "재작년|작년|지난 ?해|올해|금년|내년";
const DAY: &str = "(?<day>[0-9]{1,2})일";
const WEEKDAY: &str = "(?<weekday>[월화수목금토일])요일";
/// A count of days has a word of its own.
const SPAN: &str = "(?:(?<count>[0-9]{1,3}|한|두|세|네|일|이|삼) ?(?<unit>주일|개월|일|주|달|년)\
    |(?<days>하루|이틀|사흘|나흘|닷새|엿새|열흘|보름|며칠))";
const DAYS: [(&str, i32); 10] = [
    ("그끄", -3),
    ("엊그", -2),
    ("그저께", -2),
    ("그제", -2),
    ("어제", -1),
    ("어젯", -1),
    ("간밤", -1),
    ("모레", 2),
    ("내일", 1),
    ("글피", 3),
];

pub const RULES: &[Rule] = &[
    (|| format!("(?:{} ?)?(?<month>[0-9]{{1,2}})월(?: ?{DAY})?", year_or_which()), date),
    (|| format!("{} ?(?<season>봄|여름|가을|겨울)", year_or_which()), season),
    (
        || format!("(?:(?<year>(?:19|20)[0-9]{{2}})년|(?<rel>{YEAR_WORD}))"),
        |parts, now| calendar::year(year(parts, now)?),
    ),
    (
        || "(?<rel>그끄저께|그끄제|엊그제|엊그저께|그저께|그제|어제|어젯밤|간밤|오늘|내일 ?모레|내일|모레|글피)".into(),
        |parts, now| {
            let found = DAYS.into_iter().find(|(word, _)| parts.word("rel").contains(word));
            calendar::whole(Unit::Day, now.today, found.map_or(0, |(_, days)| days))
        },
    ),
    (
        || format!("(?<rel>{WHICH}) ?(?:주 ?)?(?<unit>주말|주|달)"),
        |parts, now| calendar::whole(unit(parts)?, now.today, which(parts)?),
    ),
    (
        || format!("(?<rel>{WHICH}) ?달 ?{DAY}"),
        |parts, now| {
            let month = calendar::whole(Unit::Month, now.today, which(parts)?)?.first;
            calendar::in_year(month.year(), month.month(), parts.number("day"))
        },
    ),
    (
        || format!("(?<rel>{WHICH}) ?주 ?{WEEKDAY}"),
        |parts, now| calendar::in_week(weekday(parts)?, now.today, which(parts)?),
    ),
    (|| format!("(?:(?<rel>{WHICH}) ?)?{WEEKDAY}"), |parts, now| now.weekly(which(parts), weekday(parts)?)),
    (
        || format!("{SPAN} ?(?<rel>전)"),
        |parts, now| match span(parts)? {
            _ if parts.word("days") == "며칠" => calendar::up_to(Unit::Day, now.today, 6),
            (unit, count) => calendar::about(unit, now.today, -count),
        },
    ),
    (
        || format!("(?<rel>최근|지난) ?{SPAN}"),
        |parts, now| span(parts).and_then(|(unit, count)| calendar::up_to(unit, now.today, count)),
    ),
];

fn year_or_which() -> String {
    format!("(?:(?<year>(?:19|20)?[0-9]{{2}})년|(?<rel>{YEAR_WORD}|{WHICH}|올))")
}

fn date(parts: &Parts, now: Now) -> Option<Period> {
    let in_year = |year| calendar::in_year(year, parts.number("month")?, parts.number("day"));
    year(parts, now).map_or_else(|| now.yearly(which(parts), in_year), in_year)
}

fn season(parts: &Parts, now: Now) -> Option<Period> {
    let month = 3 * (["봄", "여름", "가을", "겨울"].iter().position(|name| *name == parts.word("season"))? as i8 + 1);
    let in_year = |year| calendar::season(year, month);
    year(parts, now).map_or_else(|| now.yearly(which(parts).filter(|&it| it != 0), in_year), in_year)
}

fn year(parts: &Parts, now: Now) -> Option<i16> {
    let years = match parts.word("rel").replace(' ', "").as_str() {
        "재작년" => -2,
        "작년" | "지난해" => -1,
        "올해" | "금년" => 0,
        "내년" => 1,
        _ => return parts.number("year").map(|year: i16| if year < 100 { 2000 + year } else { year }),
    };
    Some(now.today.year() + years)
}

fn which(parts: &Parts) -> Option<i32> {
    match parts.word("rel").as_str() {
        "지지난" | "저저번" => Some(-2),
        "지난" | "저번" => Some(-1),
        "이번" | "올" => Some(0),
        "다음" | "담" | "오는" => Some(1),
        "다다음" => Some(2),
        _ => None,
    }
}

fn weekday(parts: &Parts) -> Option<Weekday> {
    let position = "월화수목금토일".chars().position(|name| parts.word("weekday").starts_with(name))?;
    Weekday::from_monday_zero_offset(position as i8).ok()
}

fn unit(parts: &Parts) -> Option<Unit> {
    match parts.word("unit").as_str() {
        "일" => Some(Unit::Day),
        "주" | "주일" => Some(Unit::Week),
        "주말" => Some(Unit::Weekend),
        "달" | "개월" => Some(Unit::Month),
        "년" => Some(Unit::Year),
        _ => None,
    }
}

fn span(parts: &Parts) -> Option<(Unit, i32)> {
    let named = |names: &[(&str, i32)], part| names.iter().find(|it| it.0 == parts.word(part)).map(|it| it.1);
    let days = [
        ("하루", 1),
        ("이틀", 2),
        ("사흘", 3),
        ("나흘", 4),
        ("닷새", 5),
        ("엿새", 6),
        ("열흘", 10),
        ("보름", 15),
        ("며칠", 6),
    ];
    if let Some(days) = named(&days, "days") {
        return Some((Unit::Day, days));
    }
    let counts = [("한", 1), ("일", 1), ("두", 2), ("이", 2), ("세", 3), ("삼", 3), ("네", 4)];
    Some((unit(parts)?, parts.number("count").or_else(|| named(&counts, "count"))?))
}
