//! Steps that correct or leave out the items of a list, by their `url`, `published_at` and `title`.

use std::collections::HashSet;

use guildhall_store::clock::later;
use jiff::{SignedDuration, Timestamp};
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;
use url::Url;

use super::times;

/// Query keys that say who sent the reader, not what is read.
const TRACKERS: [&str; 8] = ["fbclid", "gclid", "dclid", "msclkid", "igshid", "mc_cid", "mc_eid", "yclid"];

pub enum Filter {
    Urls,
    Times,
    /// From so many hours before `end`, up to but not including it, so that one run's window meets the next.
    Window {
        end: Timestamp,
        hours: u32,
    },
    Duplicates,
}

impl Filter {
    /// The items that are kept, and a note of how many were not.
    pub fn apply(&self, mut items: Vec<Value>) -> (Vec<Value>, String) {
        let given = items.len();
        let why = match *self {
            Self::Urls => {
                items.retain_mut(|item| rewrite(item, "url", normalized));
                "have no web address"
            }
            Self::Times => {
                items.retain_mut(|item| {
                    rewrite(item, "published_at", |text| Some(times::parse(text, None)?.to_string()))
                });
                "have no known time"
            }
            Self::Window { end, hours } => {
                let window = later(end, -SignedDuration::from_hours(hours.into()))..end;
                items.retain(|item| published(item).is_some_and(|time| window.contains(&time)));
                "are outside the window"
            }
            Self::Duplicates => {
                // The first report of a story is the one that is kept.
                items.sort_by_key(|item| published(item).unwrap_or(Timestamp::MAX));
                let mut seen = HashSet::new();
                items.retain(|item| identities(item).filter(|identity| !seen.insert(identity.clone())).count() == 0);
                "are duplicates"
            }
        };
        let note = format!("{} kept; {} {why}", items.len(), given - items.len());
        (items, note)
    }
}

fn rewrite(item: &mut Value, key: &str, rewritten: impl Fn(&str) -> Option<String>) -> bool {
    let Some(field) = item.get_mut(key) else { return false };
    field.as_str().and_then(rewritten).map(|text| *field = text.into()).is_some()
}

fn published(item: &Value) -> Option<Timestamp> {
    times::parse(item["published_at"].as_str()?, None)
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

/// Two items are one story when they share an address or a title. Signs and points are kept: +5% is not -5%.
fn identities(item: &Value) -> impl Iterator<Item = String> {
    let address = item["url"].as_str().map(|url| {
        let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
        format!("url {}", rest.trim_start_matches("www.").trim_end_matches('/'))
    });
    let is_wording = |c: &char| !c.is_whitespace() && !"\"'“”‘’`,!?:;…·[]()".contains(*c);
    let title: String = item["title"].as_str().unwrap_or_default().nfkc().filter(is_wording).collect();
    address.into_iter().chain((!title.is_empty()).then(|| format!("title {}", title.to_lowercase())))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::at;

    fn kept(filter: &Filter, items: Value, key: &str) -> Vec<Value> {
        filter.apply(items.as_array().unwrap().clone()).0.iter().map(|item| item[key].clone()).collect()
    }

    #[test]
    fn a_url_loses_its_trackers_and_nothing_else() {
        let items = json!([{"url": "HTTPS://News.example:443/a?utm_source=x&q=%B4%BA&id=7&fbclid=1#top"},
                           {"url": "https://app.example/#/story/7"}, {"url": "javascript:alert(1)"}, {}, "text"]);
        assert_eq!(
            kept(&Filter::Urls, items, "url"),
            ["https://news.example/a?id=7&q=%B4%BA", "https://app.example/#/story/7"]
        );
    }

    #[test]
    fn an_unknown_time_is_excluded() {
        let items = json!([{"published_at": "Mon, 04 Jan 2027 09:00:00 +0900"}, {"published_at": null}, {"published_at": "today"}]);
        assert_eq!(kept(&Filter::Times, items, "published_at"), ["2027-01-04T00:00:00Z"]);
    }

    #[test]
    fn an_item_on_the_border_is_in_exactly_one_window() {
        let items = json!([{"published_at": "2027-01-04T00:00:00Z"}]);
        let count = |end| kept(&Filter::Window { end: at(end), hours: 24 }, items.clone(), "published_at").len();
        assert_eq!(
            [count("2027-01-04T00:00:00Z"), count("2027-01-05T00:00:00Z"), count("2027-01-06T00:00:00Z")],
            [0, 1, 0]
        );
    }

    #[test]
    fn the_first_report_of_a_story_is_kept() {
        let item = |url, title, hour| json!({"url": url, "title": title, "published_at": format!("2027-01-04T0{hour}:00:00Z")});
        let items = json!([
            item("https://b.example/1", "“삼성전자” 실적  +5%", 2),
            item("https://a.example/1", "삼성전자, 실적 +5%", 1),
            item("http://www.a.example/1/", "Retitled", 3),
            item("https://a.example/2", "삼성전자, 실적 -5%", 4),
        ]);
        assert_eq!(kept(&Filter::Duplicates, items, "url"), ["https://a.example/1", "https://a.example/2"]);
    }
}
