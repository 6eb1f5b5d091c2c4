//! When a schedule is due, in a person's words and in a form's fields.

use guildhall_proto::workflow::When;
use jiff::civil::Time;
use tonic::Status;

use crate::fields::Fields;
use crate::reader::{Reader, t};
use crate::ui::*;

/// The kinds that are a time of day, each with the days of its cron expression.
const DAYS: [(&str, &str); 2] = [("daily", "* * *"), ("weekdays", "* * 1-5")];

/// The kind of timing, and its one value.
fn split(when: &When) -> (&'static str, String) {
    let time_of_day = |(kind, days): (&'static str, &str)| {
        let (minute, hour) = when.cron.strip_suffix(days)?.strip_suffix(' ')?.split_once(' ')?;
        Some((kind, Time::new(hour.parse().ok()?, minute.parse().ok()?, 0, 0).ok()?.strftime("%H:%M").to_string()))
    };
    match DAYS.into_iter().find_map(time_of_day) {
        Some(found) => found,
        None if !when.every.is_empty() => ("every", when.every.clone()),
        None if !when.at.is_empty() => ("at", when.at.clone()),
        None if !when.cron.is_empty() => ("cron", when.cron.clone()),
        None => ("daily", "09:00".to_owned()),
    }
}

/// `None` if a time of day can't be read. The service judges the other kinds.
fn join(kind: &str, value: &str) -> Option<When> {
    let value = value.to_owned();
    Some(match (kind, DAYS.into_iter().find(|(known, _)| *known == kind)) {
        (_, Some((_, days))) => {
            let time = Time::strptime("%H:%M", &value).ok()?;
            When { cron: format!("{} {} {days}", time.minute(), time.hour()), ..When::default() }
        }
        ("every", _) => When { every: value, ..When::default() },
        ("at", _) => When { at: value, ..When::default() },
        _ => When { cron: value, ..When::default() },
    })
}

pub fn words(when: &When) -> Html {
    let is_elsewhere = when.every.is_empty() && Reader::zone().iana_name() != Some(&when.tz);
    let words = match split(when) {
        ("daily", time) => html![t!("daily-at", time = time)],
        ("weekdays", time) => html![t!("weekdays-at", time = time)],
        ("every", interval) => html![t!("every-interval", interval = interval)],
        ("at", time) => html![t!("once-at", time = time)],
        (_, expression) => code(expression),
    };
    html![words, is_elsewhere.then(|| aside(&when.tz))]
}

pub fn fields(form: FormView, when: &When) -> FormView {
    let kinds = vec![
        ("daily", t!("repeat-daily")),
        ("weekdays", t!("repeat-weekdays")),
        ("every", t!("repeat-every")),
        ("at", t!("repeat-once")),
        ("cron", t!("repeat-cron")),
    ];
    let (kind, value) = split(when);
    form.select("repeat", t!("repeat"), kinds, kind)
        .text("when", t!("when"), &value)
        .required()
        .help(t!("when-help"))
        .text("zone", t!("time-zone"), &when.tz)
        .placeholder(Reader::zone().iana_name().unwrap_or_default().to_owned())
}

pub fn is_changed(fields: &Fields) -> bool {
    ["repeat", "when", "zone"].iter().any(|name| fields.changed(name).is_some())
}

pub fn read(fields: &Fields) -> Result<When, Status> {
    let when = join(&fields.get("repeat"), &fields.get("when"));
    let when = when.ok_or_else(|| Status::invalid_argument(t!("not-a-time", text = fields.get("when"))))?;
    Ok(When { tz: fields.get("zone"), ..when })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_timing_comes_back_from_its_fields_as_it_was() {
        let cases =
            [("5 9 * * *", "daily"), ("0 18 * * 1-5", "weekdays"), ("0 5 9 * * *", "cron"), ("*/5 * * * *", "cron")];
        for (cron, expected) in cases {
            let when = When { cron: cron.to_owned(), ..When::default() };
            let (kind, value) = split(&when);
            assert_eq!((kind, join(kind, &value)), (expected, Some(when)));
        }
        assert_eq!(join("daily", "25:00"), None);
    }
}
