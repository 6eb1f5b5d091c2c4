//! Grouping the reports of one event. In doubt two items stay two: a model can still join them, but can't part them.

use std::collections::HashMap;

use guildhall_text::folded;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use super::outcome::Sorted;
use crate::workflows::tally::Why;

/// How long after a story another outlet's copy of it comes.
const COPY_TIME: SignedDuration = SignedDuration::from_hours(6);
/// How many of the latest events with its title or address an item is compared with.
const MAX_CANDIDATES: usize = 20;
/// What outlets put around a headline. Any other words in brackets may name the company.
const LABELS: [&str; 14] = [
    "[속보]",
    "[단독]",
    "[1보]",
    "[2보]",
    "[종합]",
    "(종합)",
    "(종합2보)",
    "(상보)",
    "(1보)",
    "(2보)",
    "breaking:",
    "exclusive:",
    "update:",
    "[breaking]",
];

struct Report {
    time: Option<Timestamp>,
    address: String,
    title: String,
    /// Its source, or else its site.
    outlet: String,
}

impl Report {
    fn of(time: Option<Timestamp>, item: &Value) -> Self {
        let text = |key: &str| item[key].as_str().unwrap_or_default();
        let address = text("url").split_once("://").map_or(text("url"), |(_, rest)| rest);
        let address = address.trim_start_matches("www.").trim_end_matches('/').to_owned();
        let mut title = folded(text("title"));
        for label in LABELS {
            if title.contains(label) {
                title = title.replace(label, "");
            }
        }
        // Signs and points are kept: +5% is not -5%.
        title.retain(|c| !" \"'“”‘’`,!?:;…·[]()".contains(c));
        let site = address.split('/').next().unwrap_or_default();
        Self { time, title, outlet: if text("source").is_empty() { site } else { text("source") }.to_owned(), address }
    }
}

struct Event {
    reports: Vec<Report>,
    item: Value,
}

impl Event {
    fn is_told_by(&self, new: &Report, item: &Value) -> bool {
        // Some feeds give all their entries one address, or one title.
        let is_same_page = |old: &Report| {
            !new.address.is_empty()
                && old.address == new.address
                && (old.outlet != new.outlet || old.time == new.time && old.title == new.title)
        };
        let is_reposted = |old: &Report| {
            old.address == new.address && old.title == new.title && self.item["summary"] == item["summary"]
        };
        let first = &self.reports[0];
        let is_soon = first.time.zip(new.time).is_some_and(|(first, new)| new.duration_since(first) <= COPY_TIME);
        let is_copy = !new.title.is_empty() && first.title == new.title && is_soon && !differ(&self.item, item);
        let is_new_outlet = self.reports.iter().all(|old| old.outlet != new.outlet);
        self.reports.iter().any(|old| is_same_page(old) || !new.address.is_empty() && is_reposted(old))
            || is_copy && is_new_outlet
    }
}

/// Whether each summary has a figure that the other lacks, as with two contracts under one standard title.
fn differ(a: &Value, b: &Value) -> bool {
    let figures = |item: &Value| -> Vec<String> {
        let runs = item["summary"].as_str().unwrap_or_default().split(|c: char| !c.is_ascii_digit() && c != ',');
        runs.map(|run| run.replace(',', "")).filter(|run| !run.is_empty()).collect()
    };
    let (a, b) = (figures(a), figures(b));
    a.iter().any(|figure| !b.contains(figure)) && b.iter().any(|figure| !a.contains(figure))
}

/// The earliest report of each event, with the others in its field `also`.
pub fn grouped(mut items: Vec<(Option<Timestamp>, Value)>) -> Sorted {
    items.sort_by_key(|(time, _)| time.unwrap_or(Timestamp::MAX));
    let (mut sorted, mut events, mut known) =
        (Sorted::default(), Vec::<Event>::new(), HashMap::<String, Vec<usize>>::new());
    for (time, item) in items {
        let report = Report::of(time, &item);
        let keys = [format!("url {}", report.address), format!("title {}", report.title)];
        let mut candidates =
            keys.iter().filter_map(|key| known.get(key)).flat_map(|it| it.iter().rev().take(MAX_CANDIDATES));
        let index =
            candidates.find(|index| events[**index].is_told_by(&report, &item)).copied().unwrap_or(events.len());
        keys.into_iter().for_each(|key| known.entry(key).or_default().push(index));
        let Some(event) = events.get_mut(index) else {
            events.push(Event { reports: vec![report], item });
            continue;
        };
        sorted.drop(&item, Why::SameEvent);
        if event.reports.iter().all(|old| old.address != report.address) {
            let others =
                event.item.as_object_mut().map(|fields| fields.entry("also").or_insert(Value::Array(Vec::new())));
            if let Some(Value::Array(others)) = others {
                others.push(item);
            }
            event.reports.push(report);
        }
    }
    sorted.kept = events.into_iter().map(|event| event.item).collect();
    sorted
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::at;

    /// Each event's addresses.
    fn groups(items: &[(&str, &str, &str, u8, &str)]) -> Vec<String> {
        let item = |(source, url, title, hour, summary): &(&str, &str, &str, u8, &str)| {
            let time = at(&format!("2027-01-04T{hour:02}:00:00Z"));
            (Some(time), json!({"source": source, "url": format!("https://{url}"), "title": title, "summary": summary}))
        };
        let addresses = |event: &Value| {
            let all = [event].into_iter().chain(event["also"].as_array().into_iter().flatten());
            all.map(|it| &it["url"].as_str().unwrap()[8..]).collect::<Vec<_>>().join(" ")
        };
        grouped(items.iter().map(item).collect()).kept.iter().map(addresses).collect()
    }

    #[test]
    fn several_outlets_reports_of_one_event_are_grouped_under_the_first() {
        let items = [
            ("b", "b/1", "[속보] “삼성전자” 실적  +5%", 2, "영업이익 12조"),
            ("a", "a/1", "삼성전자, 실적 +5%", 1, "12조 원, 5% 증가"),
            ("portal", "www.a/1/", "Retitled", 3, ""),
            ("a", "a/1", "삼성전자, 실적 +5%", 4, "12조 원, 5% 증가"),
        ];
        assert_eq!(groups(&items), ["a/1 b/1"]);
    }

    #[test]
    fn distinct_events_are_never_grouped() {
        let title = "단일판매·공급계약 체결";
        for [first, second] in [
            [("dart", "d/1", title, 1, ""), ("dart", "d/2", title, 9, "")],
            [("dart", "d/1", title, 1, ""), ("dart", "d/2", title, 1, "")],
            [("dart", "d/1", title, 1, ""), ("kind", "k/1", title, 9, "")],
            [("dart", "d/1", title, 1, "1,200억, 2027년까지"), ("kind", "k/1", title, 2, "350억, 2027년까지")],
            [("a", "a/1", "[삼성전자] 유상증자", 1, ""), ("b", "b/1", "[NAVER] 유상증자", 1, "")],
            [("a", "a/1", "실적 +5%", 1, ""), ("b", "b/1", "실적 -5%", 1, "")],
            [("status", "s/", "Outage", 1, ""), ("status", "s/", "Resolved", 2, "")],
        ] {
            assert_eq!(groups(&[first, second]).len(), 2, "{second:?}");
        }
    }
}
