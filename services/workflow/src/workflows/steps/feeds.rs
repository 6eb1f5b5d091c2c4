//! Reading the workflow's approved RSS and Atom feeds.

use feed_rs::model::Entry;
use futures::future::join_all;
use guildhall_bounds::apart::{ReadError, Reader};
use guildhall_proto::tools::FetchRequest;
use guildhall_proto::workflow::SourceGap;
use guildhall_text::{Language, excerpt, say, truncate};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::{Outcome, times};
use crate::engine::{Engine, Error, Result};
use crate::workflows::file::{FeedSource, File, SourceDown, Step};

/// The newest are kept.
const MAX_ENTRIES: usize = 500;
const MAX_SUMMARY_CHARS: usize = 400;

/// Gives the entries as JSON. A feed's summaries are HTML, which can cost far more than its length.
pub static FEED_READER: Reader<Feed, String> =
    Reader::new("feed", |feed| Ok(Value::from(entries(&feed).ok_or("it is not an RSS or Atom feed")?).to_string()));

#[derive(prost::Message)]
pub struct Feed {
    #[prost(string, tag = 1)]
    source: String,
    #[prost(string, optional, tag = 2)]
    tz: Option<String>,
    #[prost(string, tag = 3)]
    url: String,
    #[prost(bytes, tag = 4)]
    body: Vec<u8>,
}

/// Why a source could not be read. It is posted, so it never names the source's address, which may hold a key.
enum Outage {
    Refused,
    TimedOut,
    Unreachable,
    HttpStatus(u32),
    TooLarge,
    /// The reader's own reason.
    Unreadable(String),
}

impl Outage {
    fn describe(&self, language: Language) -> String {
        match self {
            Self::Refused => say!(language, "source-refused"),
            Self::TimedOut => say!(language, "source-timed-out"),
            Self::Unreachable => say!(language, "source-unreachable"),
            Self::HttpStatus(status) => say!(language, "http-status", status = status),
            Self::TooLarge => say!(language, "source-too-large"),
            Self::Unreadable(reason) => say!(language, "source-unreadable", reason = truncate(reason, 200)),
        }
    }
}

/// A source that is down is tried again with the step, and becomes a gap only at the last try.
pub async fn read(engine: &Engine, file: &File, step: &Step, earlier_attempts: u32) -> Result<Outcome> {
    let is_named = |source: &&FeedSource| step.sources.as_ref().is_none_or(|names| names.contains(&source.name));
    let sources: Vec<&FeedSource> = file.sources.iter().filter(is_named).collect();
    let (mut items, mut gaps, mut down) = (Vec::new(), Vec::new(), Vec::new());
    for (source, read) in sources.iter().zip(join_all(sources.iter().map(|source| fetch(engine, source))).await) {
        match read? {
            Ok(entries) => items.extend(entries),
            Err(outage) => {
                down.push(format!("{}: {}", source.name, outage.describe(Language::En)));
                gaps.push(SourceGap { source: source.name.clone(), reason: outage.describe(engine.team_language()) });
            }
        }
    }
    let down = down.join("; ");
    if !gaps.is_empty() && (earlier_attempts < file.failure.retries || file.failure.source_down == SourceDown::Fail) {
        return Ok(Outcome::Failed(down));
    }
    let note =
        format!("{} entries from {} of {} sources. {down}", items.len(), sources.len() - gaps.len(), sources.len());
    Ok(Outcome::Made { artifact: items.into(), gaps, note: note.trim_end().to_owned() })
}

async fn fetch(engine: &Engine, source: &FeedSource) -> Result<Result<Vec<Value>, Outage>> {
    let request = FetchRequest { url: source.url.clone(), ..FetchRequest::default() };
    let answer = match engine.clients.tools().fetch(request).await {
        Ok(answer) => answer.into_inner(),
        Err(status) if status.code() == tonic::Code::PermissionDenied => {
            return Ok(Err(Outage::Refused));
        }
        Err(status) if status.code() == tonic::Code::DeadlineExceeded => {
            return Ok(Err(Outage::TimedOut));
        }
        Err(status) => {
            let error = Error::from(status);
            return if error.is_permanent() { Ok(Err(Outage::Unreachable)) } else { Err(error) };
        }
    };
    if !(200..300).contains(&answer.status) {
        return Ok(Err(Outage::HttpStatus(answer.status)));
    }
    if answer.truncated {
        return Ok(Err(Outage::TooLarge));
    }
    let feed = Feed { source: source.name.clone(), tz: source.tz.clone(), url: answer.url, body: answer.body };
    match FEED_READER.read(&feed).await {
        Err(error @ ReadError::Unavailable(_)) => Err(tonic::Status::unavailable(error.to_string()).into()),
        Err(error) => Ok(Err(Outage::Unreadable(error.to_string()))),
        Ok(json) => Ok(serde_json::from_str(&json).map_err(|error| Outage::Unreadable(error.to_string()))),
    }
}

fn entries(feed: &Feed) -> Option<Vec<Value>> {
    let zone = feed.tz.as_deref().and_then(|tz| TimeZone::get(tz).ok());
    // The library's own parser makes up an hour for a bare date, and UTC for a zone that it does not know.
    let parser = feed_rs::parser::Builder::new()
        .base_uri(Some(&feed.url))
        .timestamp_parser(move |text| times::parse(text, zone.as_ref())?.to_string().parse().ok())
        .build();
    let mut entries = parser.parse(feed.body.as_slice()).ok()?.entries;
    entries.sort_by_key(|entry| std::cmp::Reverse(entry.published.or(entry.updated)));
    Some(entries.iter().take(MAX_ENTRIES).map(|entry| item(&feed.source, entry)).collect())
}

fn item(source: &str, entry: &Entry) -> Value {
    let is_article = |link: &&feed_rs::model::Link| {
        link.target.is_none() && link.rel.as_deref().is_none_or(|rel| rel == "alternate")
    };
    let time = entry.published.or(entry.updated).and_then(|time| Timestamp::from_second(time.timestamp()).ok());
    let html =
        entry.summary.as_ref().map(|text| &text.content).or(entry.content.as_ref().and_then(|it| it.body.as_ref()));
    let converter = htmd::HtmlToMarkdown::builder().skip_tags(vec!["img", "script", "style"]).build();
    let summary =
        html.and_then(|html| converter.convert(truncate(html, 5 * MAX_SUMMARY_CHARS)).ok()).unwrap_or_default();
    json!({
        "source": source,
        "title": excerpt(entry.title.as_ref().map_or("", |title| &title.content), MAX_SUMMARY_CHARS),
        "url": entry.links.iter().find(is_article).map(|link| &link.href),
        "published_at": time.map(|time| time.to_string()),
        "summary": excerpt(&summary, MAX_SUMMARY_CHARS),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(body: &[u8]) -> Option<Vec<Value>> {
        let (source, url) = ("wire".into(), "https://news.example/feed".into());
        entries(&Feed { source, tz: Some("Asia/Seoul".into()), url, body: body.to_vec() })
    }

    #[test]
    fn rss_and_atom_give_the_same_item() {
        let rss = r#"<rss version="2.0"><channel><item><title>실적 발표</title><link>https://news.example/1</link>
            <description>&lt;p&gt;Up 5%&lt;/p&gt;</description><pubDate>2027-01-04 09:00:00</pubDate></item></channel></rss>"#;
        let atom = r#"<feed xmlns="http://www.w3.org/2005/Atom"><entry><title>실적 발표</title><link rel="self" href="/x"/>
            <link href="/1"/><summary>Up 5%</summary><updated>2027-01-04T00:00:00Z</updated></entry></feed>"#;
        let item = json!({"source": "wire", "title": "실적 발표", "url": "https://news.example/1",
                          "published_at": "2027-01-04T00:00:00Z", "summary": "Up 5%"});
        assert_eq!(read(format!("\u{feff}{rss}").as_bytes()), Some(vec![item.clone()]));
        assert_eq!(read(atom.as_bytes()), Some(vec![item]));
    }

    #[test]
    fn a_feed_in_euc_kr_is_read() {
        let start = r#"<?xml version="1.0" encoding="EUC-KR"?><rss version="2.0"><channel><item><title>"#;
        let body = [start.as_bytes(), b"\xb4\xba\xbd\xba", b"</title></item></channel></rss>"].concat();
        assert_eq!(read(&body).unwrap()[0]["title"], "뉴스");
    }

    #[test]
    fn an_error_page_is_not_an_empty_feed() {
        assert_eq!(read(b"<html><body>Back soon</body></html>"), None);
    }
}
