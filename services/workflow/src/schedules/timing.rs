//! The instants of a schedule.

use croner::Cron;
use croner::parser::{CronParser, Seconds};
use guildhall_proto::workflow::When;
use jiff::civil::{DateTime, Time};
use jiff::tz::{AmbiguousOffset, TimeZone};
use jiff::{SignedDuration, Span, SpanRelativeTo, Timestamp};

const MAX_EXPRESSION_BYTES: usize = 256;
const MAX_COUNTED: u32 = 1000;
/// No clock change repeats more local times than a day has seconds.
const MAX_REPEATED: usize = 86_400;

/// A checked [`When`].
#[derive(Debug, Clone)]
pub enum Timing {
    Cron(Box<Cron>, TimeZone),
    Every(SignedDuration),
    At(Timestamp),
}

/// Why a schedule's time can't be read.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{message}; {fix}")]
pub struct BadTiming {
    /// The key at fault.
    pub key: &'static str,
    pub message: String,
    pub fix: &'static str,
}

/// The instants from one that is due until now.
#[derive(Debug, PartialEq, Eq)]
pub struct Due {
    /// The last of them.
    pub instant: Timestamp,
    /// How many came before it, counted up to 1,000.
    pub missed: u32,
    pub next: Option<Timestamp>,
}

impl Timing {
    pub fn parse(when: &When) -> Result<Self, BadTiming> {
        let zone = zone(&when.tz)?;
        match (when.cron.trim(), when.every.trim(), when.at.trim()) {
            ("", "", "") => Err(bad("cron", "it does not say when to run".into(), "give one of cron, every and at")),
            (expression, "", "") => Ok(Self::Cron(Box::new(cron(expression)?), zone)),
            ("", interval, "") => every(interval).map(Self::Every),
            ("", "", time) => parse_time(time, &when.tz).map(Self::At),
            _ => Err(bad("cron", "it has more than one time".into(), "keep one of cron, every and at")),
        }
    }

    /// The first instant later than `after`. An interval counts from there.
    pub fn next_after(&self, after: Timestamp) -> Option<Timestamp> {
        match self {
            Self::At(time) => Some(*time).filter(|time| *time > after),
            Self::Every(interval) => after.checked_add(*interval).ok(),
            Self::Cron(cron, zone) => {
                // The search is over wall-clock times, each of which then stands for exactly one instant.
                let start = zone.to_datetime(after).with().subsec_nanosecond(0).build().ok()?;
                std::iter::successors(Some(start), |local| cron.find_next_occurrence(local, false).ok())
                    .skip(1)
                    .take(MAX_REPEATED + 1)
                    .filter_map(|local| first_instant(zone, local))
                    .find(|instant| *instant > after)
            }
        }
    }

    pub fn due(&self, first: Timestamp, now: Timestamp) -> Due {
        if let Self::Every(interval) = self {
            let passed = now.duration_since(first).as_millis().max(0) / interval.as_millis();
            let skipped = i64::try_from(passed * interval.as_millis()).unwrap_or_default();
            let instant = first.checked_add(SignedDuration::from_millis(skipped)).unwrap_or(now);
            let missed = u32::try_from(passed).unwrap_or(MAX_COUNTED).min(MAX_COUNTED);
            return Due { instant, missed, next: self.next_after(instant) };
        }
        let (mut instant, mut missed) = (first, 0);
        while let Some(later) = self.next_after(instant).filter(|later| *later <= now) {
            (instant, missed) = (later, missed + 1);
            if missed == MAX_COUNTED {
                instant = now;
            }
        }
        Due { instant, missed, next: self.next_after(now.max(instant)) }
    }
}

/// A repeated local time is its first occurrence, and a skipped one is the end of the gap.
fn first_instant(zone: &TimeZone, local: DateTime) -> Option<Timestamp> {
    let candidates = zone.to_ambiguous_timestamp(local);
    let is_skipped = matches!(candidates.offset(), AmbiguousOffset::Gap { .. });
    let earlier = candidates.earlier().ok()?;
    if is_skipped { zone.following(earlier).next().map(|change| change.timestamp()) } else { Some(earlier) }
}

pub fn zone(name: &str) -> Result<TimeZone, BadTiming> {
    if name.is_empty() {
        return Ok(TimeZone::UTC);
    }
    let fix = "write an IANA name, such as Asia/Seoul";
    TimeZone::get(name).map_err(|_| bad("tz", format!("there is no time zone {name:?}"), fix))
}

/// A time with its offset, or a local time in this zone.
pub fn parse_time(text: &str, tz: &str) -> Result<Timestamp, BadTiming> {
    let zone = zone(tz)?;
    let local = || first_instant(&zone, text.parse().ok()?);
    let fix = "write it as 2027-03-01T09:00:00+09:00, or with no offset for the time zone's own time";
    text.parse().ok().or_else(local).ok_or_else(|| bad("at", format!("{text:?} is not a time"), fix))
}

fn cron(expression: &str) -> Result<Cron, BadTiming> {
    let fix = "write minute, hour, day, month and weekday, such as \"0 9 * * 1-5\"";
    if expression.len() > MAX_EXPRESSION_BYTES {
        return Err(bad("cron", format!("a cron expression has at most {MAX_EXPRESSION_BYTES} bytes"), fix));
    }
    let parser = CronParser::builder().seconds(Seconds::Optional).sloppy_ranges(true).build();
    let cron = parser
        .parse(expression)
        .map_err(|error| bad("cron", format!("{expression:?} is not a cron expression ({error})"), fix))?;
    match cron.find_next_occurrence(&DateTime::constant(1970, 1, 1, 0, 0, 0, 0), true) {
        Ok(_) => Ok(cron),
        Err(_) => Err(bad("cron", format!("{expression:?} matches no date"), "name a day that the month has")),
    }
}

fn every(text: &str) -> Result<SignedDuration, BadTiming> {
    let length = text.parse::<Span>().and_then(|span| span.to_duration(SpanRelativeTo::days_are_24_hours()));
    let fix = "write a second or more, such as 90s, 30m, 6h or 1d; for months, use cron";
    let length = length.ok().filter(|length| length.as_secs() >= 1);
    length.ok_or_else(|| bad("every", format!("{text:?} is not an interval"), fix))
}

/// A part of each day, which may run over midnight.
pub struct Hours {
    start: Time,
    end: Time,
}

impl Hours {
    pub fn parse(start: &str, end: &str) -> Result<Self, BadTiming> {
        let time = |text: &str| {
            let parsed = if text == "24:00" { Ok(Time::midnight()) } else { Time::strptime("%H:%M", text) };
            parsed.map_err(|_| bad("activeHours", format!("{text:?} is not a time of day"), "write it as 08:30"))
        };
        Ok(Self { start: time(start)?, end: time(end)? })
    }

    pub fn contain(&self, time: Time) -> bool {
        let (has_begun, has_ended) = (time >= self.start, time >= self.end);
        if self.start < self.end { has_begun && !has_ended } else { has_begun || !has_ended }
    }
}

fn bad(key: &'static str, message: String, fix: &'static str) -> BadTiming {
    BadTiming { key, message, fix }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::testing::at;

    fn cron_in(expression: &str, tz: &str) -> Timing {
        Timing::parse(&When { cron: expression.into(), tz: tz.into(), ..When::default() }).unwrap()
    }

    fn instants(timing: &Timing, from: &str, count: usize) -> Vec<String> {
        let all = std::iter::successors(Some(at(from)), |last| timing.next_after(*last));
        all.skip(1).take(count).map(|instant| instant.to_string()).collect()
    }

    #[test]
    fn a_repeated_local_time_runs_once_at_its_first_occurrence() {
        let daily = cron_in("30 1 * * *", "America/New_York");
        assert_eq!(instants(&daily, "2027-11-07T00:00:00Z", 2), ["2027-11-07T05:30:00Z", "2027-11-08T06:30:00Z"]);
        assert_eq!(instants(&daily, "2027-11-07T06:10:00Z", 1), ["2027-11-08T06:30:00Z"], "from inside the repeat");
        let hourly = cron_in("0 * * * *", "America/New_York");
        assert_eq!(instants(&hourly, "2027-11-07T04:30:00Z", 2), ["2027-11-07T05:00:00Z", "2027-11-07T07:00:00Z"]);
    }

    #[test]
    fn a_skipped_local_time_runs_once_right_after_the_gap() {
        let twice = cron_in("15,45 2 * * *", "America/New_York");
        assert_eq!(instants(&twice, "2027-03-14T00:00:00Z", 2), ["2027-03-14T07:00:00Z", "2027-03-15T06:15:00Z"]);
        let half_hour_gap = cron_in("10 2 * * *", "Australia/Lord_Howe");
        assert_eq!(instants(&half_hour_gap, "2027-10-02T00:00:00Z", 1), ["2027-10-02T15:30:00Z"]);
    }

    #[test]
    fn an_instant_is_not_its_own_successor() {
        let timing = cron_in("0 16 * * *", "Asia/Shanghai");
        assert_eq!(instants(&timing, "2027-01-04T08:00:00.4Z", 1), ["2027-01-05T08:00:00Z"]);
        assert_eq!(instants(&timing, "2027-01-04T07:59:59.9Z", 1), ["2027-01-04T08:00:00Z"]);
    }

    #[test]
    fn instants_that_passed_are_counted_and_an_interval_keeps_its_phase() {
        let (first, now) = (at("2027-01-01T00:00:00Z"), at("2027-01-01T03:10:00Z"));
        let expected = Due { instant: at("2027-01-01T03:00:00Z"), missed: 3, next: Some(at("2027-01-01T04:00:00Z")) };
        assert_eq!(cron_in("0 * * * *", "").due(first, now), expected);
        assert_eq!(Timing::Every(SignedDuration::from_hours(1)).due(first, now), expected);
        assert_eq!(Timing::At(first).due(first, now), Due { instant: first, missed: 0, next: None });
        assert_eq!(cron_in("* * * * * *", "").due(first, now).missed, MAX_COUNTED);
    }

    #[test]
    fn a_time_that_can_not_be_read_names_its_key() {
        let key = |cron: &str, every: &str, tz: &str| {
            Timing::parse(&When { cron: cron.into(), every: every.into(), tz: tz.into(), ..When::default() })
                .unwrap_err()
                .key
        };
        assert_eq!([key("61 * * * *", "", ""), key("0 0 30 2 *", "", ""), key("", "", "")], ["cron"; 3]);
        assert_eq!([key("", "0m", ""), key("", "-5m", ""), key("", "1 month", "")], ["every"; 3]);
        assert_eq!(key("0 9 * * *", "", "Seoul"), "tz");
    }

    #[test]
    fn active_hours_may_run_over_midnight() {
        let within = |start, end, hour| Hours::parse(start, end).unwrap().contain(Time::constant(hour, 0, 0, 0));
        assert!(within("22:00", "06:00", 23) && within("22:00", "06:00", 5) && !within("22:00", "06:00", 6));
        assert!(within("08:00", "24:00", 23) && !within("08:00", "24:00", 0) && within("00:00", "24:00", 0));
    }

    proptest! {
        #[test]
        fn a_time_is_refused_or_only_ever_moves_forward(
            cron in "((\\*|[0-9]{1,2}|\\*/[0-9]|[1-5]-[0-9]|L|월) ){4,6}",
            every in "-?[0-9]{1,12}(s|m|h|d|w|분)",
            tz in "|Asia/Seoul|America/New_York|Australia/Lord_Howe",
            second in 1_700_000_000..1_900_000_000_i64,
        ) {
            let now = Timestamp::from_second(second).unwrap();
            for when in [When { cron, tz, ..When::default() }, When { every, ..When::default() }] {
                if let Ok(timing) = Timing::parse(&when) && let Some(next) = timing.next_after(now) {
                    let due = timing.due(next, next);
                    prop_assert!(next > now && (due.instant, due.missed) == (next, 0));
                    prop_assert!(due.next.is_none_or(|later| later > next));
                }
            }
        }
    }

    #[test]
    fn fuzz_schedules() {
        let now = Timestamp::from_second(1_800_000_000).unwrap();
        guildhall_fuzz::fuzz(&["*/5 0-6,9 L 2 MON#2", "0 0 30W 2 5L", "1h30m", "2027-01-04T09:00:00+09:00"], |text| {
            parse_time(text, "Asia/Seoul").ok();
            for when in [When { cron: text.into(), ..When::default() }, When { every: text.into(), ..When::default() }]
            {
                assert!(Timing::parse(&when).ok().and_then(|it| it.next_after(now)).is_none_or(|next| next > now));
            }
        });
    }
}
