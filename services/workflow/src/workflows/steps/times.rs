//! Publication times. One that does not name an instant is unknown, and is never guessed.

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::fmt::rfc2822::DateTimeParser;
use jiff::tz::TimeZone;

/// The zone names that mail defines. The parser reads any other as UTC.
const MAIL_ZONES: [&str; 11] = ["UT", "GMT", "Z", "EST", "EDT", "CST", "CDT", "MST", "MDT", "PST", "PDT"];
const LOCAL_FORMATS: [&str; 5] =
    ["%Y.%m.%d %H:%M:%S", "%Y.%m.%d %H:%M", "%Y/%m/%d %H:%M:%S", "%d %b %Y %H:%M:%S", "%d %b %Y %H:%M"];
const TWELVE_HOUR_FORMATS: [&str; 3] = ["%Y-%m-%d %I:%M:%S %p", "%Y-%m-%d %I:%M %p", "%d %b %Y %I:%M:%S %p"];

/// `zone` is that of a time with no offset.
pub fn parse(text: &str, zone: Option<&TimeZone>) -> Option<Timestamp> {
    let text = text.trim();
    // A weekday adds nothing, and is often wrong or in another language.
    let text = text.split_once(", ").map_or(text, |(_, rest)| rest);
    let (rest, last_word) = text.rsplit_once(' ').unwrap_or((text, ""));
    let is_name = !last_word.is_empty() && last_word.chars().all(char::is_alphabetic);
    let local = match last_word {
        "AM" | "PM" | "am" | "pm" => {
            let read = |form| DateTime::strptime(form, text).ok();
            return zone?.to_timestamp(TWELVE_HOUR_FORMATS.into_iter().find_map(read)?).ok();
        }
        "UTC" => return parse(&format!("{rest} +0000"), None),
        "KST" | "JST" => return parse(&format!("{rest} +0900"), None),
        name if is_name && !MAIL_ZONES.contains(&name) => rest,
        _ => {
            let as_mail =
                || DateTimeParser::new().parse_timestamp(format!("{rest} {}", last_word.replace(':', ""))).ok();
            let joined = || format!("{rest}{last_word}").parse().ok();
            if let Some(time) = text.parse().ok().or_else(as_mail).or_else(joined) {
                return Some(time);
            }
            text
        }
    };
    let in_iso = local.parse::<DateTime>().ok().filter(|_| local.contains(':'));
    zone?.to_timestamp(in_iso.or_else(|| LOCAL_FORMATS.iter().find_map(|it| DateTime::strptime(it, local).ok()))?).ok()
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
    fn a_bare_date_or_an_unknown_zone_is_unknown() {
        for text in ["2027-01-04", "yesterday", "", "3시간 전"] {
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
