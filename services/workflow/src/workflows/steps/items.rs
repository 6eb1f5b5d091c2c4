//! Steps that correct or leave out the items of a list, by their `url`, `published_at` and `title`.

use guildhall_store::clock::later;
use guildhall_text::excerpt;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use url::Url;

use super::outcome::Sorted;
use super::{events, times};
use crate::engine::Result;
use crate::workflows::tally::Why;
use crate::workflows::work::Work;

/// Query keys that say who sent the reader, not what is read.
const TRACKERS: [&str; 8] = ["fbclid", "gclid", "dclid", "msclkid", "igshid", "mc_cid", "mc_eid", "yclid"];

/// The items of all of a step's inputs.
pub async fn joined(work: Work<'_>) -> Result<Vec<Value>> {
    let mut all = Vec::new();
    for (name, input) in work.inputs().await? {
        match &*input {
            Value::Array(list) => all.extend(list.iter().cloned()),
            // Its step was skipped, or its source was down.
            Value::Null => {}
            other => {
                let message = format!("{name} is not a list, but {}", excerpt(&other.to_string(), 80));
                return Err(work.error_at("inputs", message));
            }
        }
    }
    Ok(all)
}

pub enum Rule {
    Urls,
    Times,
    /// From so many hours before `end`, up to but not including it, so that one run's window meets the next.
    Window {
        end: Timestamp,
        hours: u32,
    },
    Events,
}

impl Rule {
    pub fn apply(&self, items: Vec<Value>) -> Sorted {
        let mut sorted = Sorted::default();
        let time_of = |item: &Value| times::parse(item["published_at"].as_str()?, None);
        if let Self::Events = self {
            return events::grouped(items.into_iter().map(|item| (time_of(&item), item)).collect());
        }
        for mut item in items {
            let judged = match *self {
                Self::Urls => {
                    item["url"].as_str().and_then(normalized).map(|url| item["url"] = url.into()).ok_or(Why::NoAddress)
                }
                Self::Times => {
                    time_of(&item).map(|time| item["published_at"] = time.to_string().into()).ok_or(Why::UnknownTime)
                }
                Self::Window { end, hours } => time_of(&item).ok_or(Why::UnknownTime).and_then(|time| {
                    let window = later(end, -SignedDuration::from_hours(hours.into()))..end;
                    window.contains(&time).then_some(()).ok_or(Why::OutsideWindow)
                }),
                Self::Events => Ok(()),
            };
            match judged {
                Ok(()) => sorted.kept.push(item),
                Err(why) => sorted.drop(&item, why),
            }
        }
        sorted
    }
}

/// Keeps the query's other pairs as they were written, since a server may not read a re-encoded one.
fn normalized(text: &str) -> Option<String> {
    let mut url = Url::parse(text.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"))?;
    let is_tracker =
        |pair: &&str| pair.starts_with("utm_") || TRACKERS.contains(&pair.split('=').next().unwrap_or_default());
    let mut pairs: Vec<&str> =
        url.query().unwrap_or_default().split('&').filter(|it| !it.is_empty() && !is_tracker(it)).collect();
    pairs.sort_by_key(|pair| pair.split('=').next());
    let query = pairs.join("&");
    url.set_query((!query.is_empty()).then_some(&query));
    // A fragment that is a route names the article itself.
    if !url.fragment().is_some_and(|fragment| fragment.starts_with(['/', '!'])) {
        url.set_fragment(None);
    }
    Some(url.into())
}

#[cfg(test)]
mod tests {
    use guildhall_proto::workflow::Run;
    use guildhall_text::Language;
    use serde_json::json;

    use super::*;
    use crate::testing::at;
    use crate::workflows::tally;

    fn kept(rule: &Rule, items: Value, key: &str) -> Vec<Value> {
        rule.apply(items.as_array().unwrap().clone()).kept.iter().map(|item| item[key].clone()).collect()
    }

    #[test]
    fn a_url_loses_its_trackers_and_nothing_else() {
        let items = json!([{"url": "HTTPS://News.example:443/a?utm_source=x&q=%B4%BA&id=7&fbclid=1#top"},
                           {"url": "https://app.example/#/story/7"}, {"url": "javascript:alert(1)"}, {}, "text"]);
        assert_eq!(
            kept(&Rule::Urls, items, "url"),
            ["https://news.example/a?id=7&q=%B4%BA", "https://app.example/#/story/7"]
        );
    }

    #[test]
    fn an_unknown_time_is_excluded() {
        let items = json!([{"published_at": "Mon, 04 Jan 2027 09:00:00 +0900"}, {"published_at": null}, {"published_at": "today"}]);
        assert_eq!(kept(&Rule::Times, items, "published_at"), ["2027-01-04T00:00:00Z"]);
    }

    #[test]
    fn an_item_on_the_border_is_in_exactly_one_window() {
        let items = json!([{"published_at": "2027-01-04T00:00:00Z"}]);
        let count = |end| kept(&Rule::Window { end: at(end), hours: 24 }, items.clone(), "published_at").len();
        assert_eq!(
            [count("2027-01-04T00:00:00Z"), count("2027-01-05T00:00:00Z"), count("2027-01-06T00:00:00Z")],
            [0, 1, 0]
        );
    }

    #[test]
    fn a_source_that_loses_every_item_to_a_fault_is_a_gap_and_one_that_is_only_old_is_not() {
        let item = |source, time: Option<&str>| json!({"source": source, "published_at": time});
        let old = Some("2020-01-01T00:00:00Z");
        let items = vec![
            item("undated", None),
            item("undated", None),
            item("old", old),
            item("mixed", old),
            item("mixed", None),
        ];
        let made =
            Rule::Window { end: at("2027-01-04T00:00:00Z"), hours: 24 }.apply(items).into_made("recent", Language::En);
        let mut run = Run::default();
        tally::record(&mut run, "recent", made.findings);
        assert_eq!(run.gaps.iter().map(|gap| &gap.source).collect::<Vec<_>>(), ["undated"]);
        assert_eq!(made.note, "0 kept; 3 dropped: unknown-time; 2 dropped: outside-window");
        assert_eq!(
            run.sources.iter().map(|it| (&*it.source, it.dropped.len())).collect::<Vec<_>>(),
            [("mixed", 2), ("old", 1), ("undated", 1)]
        );
    }
}
