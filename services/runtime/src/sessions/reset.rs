//! When a conversation starts afresh by itself.

use guildhall_config::{Reset, ResetMode};
use jiff::{Timestamp, ZonedDateTime};

const DEFAULT_HOUR: u8 = 4;
const DEFAULT_IDLE_MINUTES: u32 = 60;

/// Whether a conversation whose last turn ended at `last` is over.
pub fn is_due(reset: &Reset, last: Timestamp, now: &ZonedDateTime) -> bool {
    let idle_minutes = reset.idle_minutes.or((reset.mode == ResetMode::Idle).then_some(DEFAULT_IDLE_MINUTES));
    let is_idle = idle_minutes.is_some_and(|minutes| now.timestamp().duration_since(last).as_mins() >= minutes.into());
    let day_began = || latest_hour(now, reset.at_hour.unwrap_or(DEFAULT_HOUR));
    is_idle || (reset.mode == ResetMode::Daily && day_began().is_some_and(|began| last < began))
}

fn latest_hour(now: &ZonedDateTime, hour: u8) -> Option<Timestamp> {
    let time = jiff::civil::Time::new(hour.try_into().ok()?, 0, 0, 0).ok()?;
    let days = [now.date(), now.date().yesterday().ok()?];
    let mut instants = days.into_iter().filter_map(|day| now.time_zone().to_timestamp(day.to_datetime(time)).ok());
    instants.find(|instant| *instant <= now.timestamp())
}

#[cfg(test)]
mod tests {
    use jiff::tz::{TimeZone, offset};

    use super::*;

    fn due(mode: ResetMode, idle_minutes: Option<u32>, last: &str, now: &str) -> bool {
        let in_seoul = |time: &str| format!("2026-03-{time}+09:00").parse::<Timestamp>().unwrap();
        let now = in_seoul(now).to_zoned_datetime(TimeZone::fixed(offset(9)));
        is_due(&Reset { mode, at_hour: None, idle_minutes }, in_seoul(last), &now)
    }

    #[test]
    fn a_daily_reset_falls_at_four_in_the_teams_time_zone() {
        assert!(due(ResetMode::Daily, None, "02T03:59", "02T04:00"));
        assert!(due(ResetMode::Daily, None, "01T03:00", "02T03:00"));
        assert!(!due(ResetMode::Daily, None, "01T23:00", "02T03:59"));
        assert!(!due(ResetMode::Daily, None, "02T04:00", "02T23:00"));
    }

    #[test]
    fn an_idle_reset_follows_silence_and_the_earlier_limit_wins() {
        assert!(due(ResetMode::Idle, Some(30), "02T10:00", "02T10:30"));
        assert!(!due(ResetMode::Idle, Some(30), "02T10:00", "02T10:29"));
        assert!(due(ResetMode::Daily, Some(30), "02T10:00", "02T11:00"));
        assert!(!due(ResetMode::None, None, "01T10:00", "30T10:00"));
    }
}
