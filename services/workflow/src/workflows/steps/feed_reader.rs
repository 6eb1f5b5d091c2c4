//! Reading one feed's bytes into items, as leniently as a feed reader does.

mod markup;
mod xml;

#[cfg(test)]
mod tests;

use std::cmp::Reverse;

use guildhall_bounds::apart::Reader;
use guildhall_text::{excerpt, truncate};
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Value, json};
use url::Url;

use self::xml::Entry;
use super::times;

/// The newest are kept.
const MAX_ENTRIES: usize = 5_000;
/// Leaves room within what a reader's process may hand back.
const MAX_ITEMS_BYTES: usize = 15 << 20;
const MAX_TITLE_CHARS: usize = 400;
const MAX_SUMMARY_CHARS: usize = 2_000;
/// How far into a feed its XML declaration is looked for.
const DECLARATION_BYTES: usize = 4_096;

/// Gives `{"items": [...], "omitted": N}`, with the newest first and N for the entries past the cap. A feed's summaries
/// are HTML, which can cost far more than its length.
pub static FEED_READER: Reader<Feed, String> = Reader::new("feed", |feed| {
    Ok(entries(&feed).ok_or("it is not an RSS, Atom or JSON feed; check that the address is the feed's")?.to_string())
});

#[derive(prost::Message)]
pub struct Feed {
    #[prost(string, tag = 1)]
    pub source: String,
    #[prost(string, optional, tag = 2)]
    pub tz: Option<String>,
    #[prost(string, tag = 3)]
    pub url: String,
    #[prost(bytes, tag = 4)]
    pub body: Vec<u8>,
    /// The HTTP header, which may be all that names the charset.
    #[prost(string, tag = 5)]
    pub content_type: String,
}

fn entries(feed: &Feed) -> Option<Value> {
    let (text, base) = (text(feed)?, Url::parse(&feed.url).ok());
    let entries = json_entries(&text).or_else(|| xml::entries(&text))?;
    let zone = feed.tz.as_deref().and_then(|tz| TimeZone::get(tz).ok());
    let time = |entry: &Entry| entry.times.iter().find_map(|time| times::parse(time, zone.as_ref()));
    let mut entries: Vec<_> = entries.into_iter().map(|entry| (time(&entry), entry)).collect();
    entries.sort_by_key(|(time, _)| Reverse(*time));

    let converter = htmd::HtmlToMarkdown::builder().skip_tags(vec!["img", "script", "style"]).build();
    let mut bytes = 0;
    let items: Vec<Value> = (entries.iter().take(MAX_ENTRIES))
        .map(|(time, entry)| item(&feed.source, entry, *time, base.as_ref(), &converter))
        .take_while(|item| {
            bytes += item.to_string().len() + 1;
            bytes <= MAX_ITEMS_BYTES
        })
        .collect();
    let omitted = entries.len() - items.len();
    Some(json!({"items": items, "omitted": omitted}))
}

/// The feed's text, in the encoding that its byte-order mark, its declaration or its server names.
fn text(feed: &Feed) -> Option<String> {
    // XML tells UTF-16 by how its first character is written.
    let wide = match feed.body[..] {
        [0xff, 0xfe, ..] | [1..=0x7f, 0, 1..=0x7f, 0, ..] => Some("utf-16le"),
        [0xfe, 0xff, ..] | [0, 1..=0x7f, 0, 1..=0x7f, ..] => Some("utf-16be"),
        _ => None,
    };
    // With a zero byte, the decoder would take the feed for a binary file.
    let body: Vec<u8> = feed.body.iter().copied().filter(|&byte| byte != 0 || wide.is_some()).collect();
    let start = String::from_utf8_lossy(&body[..body.len().min(DECLARATION_BYTES)]);
    let declaration = start.split_once("<?xml").and_then(|(_, rest)| rest.split('>').next());
    let named = [declaration.and_then(|it| markup::attribute(it, "encoding")), charset(&feed.content_type)];
    let mut labels: Vec<_> = named.into_iter().filter(|label| label.is_some_and(|label| !is_wide(label))).collect();
    if wide.is_some() || labels.is_empty() {
        labels = vec![wide];
    }
    // Where the two disagree, one is a server's or a template's default, and the bytes do not fit it.
    let readings = labels.into_iter().filter_map(|label| guildhall_media::text::decode(&body, label));
    let best = readings.min_by_key(|read| (read.text.matches('\u{fffd}').count(), read.encoding.is_some()))?;
    Some(best.text.into_owned())
}

fn is_wide(label: &str) -> bool {
    label.to_ascii_lowercase().starts_with("utf-16")
}

fn charset(content_type: &str) -> Option<&str> {
    content_type.split(';').find_map(|parameter| markup::attribute(parameter, "charset"))
}

fn json_entries(text: &str) -> Option<Vec<Entry>> {
    let feed: Value = serde_json::from_str(text).ok()?;
    // An API's answer may have `items` too, with other fields.
    feed["version"].as_str().filter(|version| version.contains("jsonfeed.org"))?;
    let entry = |item: &Value| {
        let field = |name: &str| item[name].as_str().filter(|text| !text.trim().is_empty());
        let plain = |name: &str| field(name).map(|text| html_escape::encode_text(text).into_owned());
        let own_address = field("id").filter(|id| id.starts_with("http"));
        Entry {
            title: plain("title").unwrap_or_default(),
            link: field("url").or(field("external_url")).or(own_address).map(str::to_owned),
            bases: Vec::new(),
            times: ["date_published", "date_modified"].into_iter().filter_map(field).map(str::to_owned).collect(),
            summary: (plain("summary").or(field("content_html").map(str::to_owned)).or(plain("content_text")))
                .unwrap_or_default(),
        }
    };
    Some(feed["items"].as_array()?.iter().map(entry).collect())
}

fn item(
    source: &str,
    entry: &Entry,
    time: Option<Timestamp>,
    base: Option<&Url>,
    converter: &htmd::HtmlToMarkdown,
) -> Value {
    let html = truncate(&entry.summary, 5 * MAX_SUMMARY_CHARS);
    let markdown = html.contains('<').then(|| converter.convert(&html).ok()).flatten();
    let summary = markdown.unwrap_or_else(|| markup::unescaped(&html));
    let resolved = |link: &String| {
        let join = |base: Option<Url>, part: &String| Url::options().base_url(base.as_ref()).parse(part).ok();
        let whole = entry.bases.iter().chain([link]).fold(base.cloned(), join);
        whole.map_or_else(|| link.clone(), String::from)
    };
    json!({
        "source": source,
        "title": line(&markup::without_styling(&entry.title), MAX_TITLE_CHARS),
        "url": entry.link.as_ref().map(resolved),
        "published_at": time.map(|time| format!("{time:.0}")),
        "summary": line(&summary, MAX_SUMMARY_CHARS),
    })
}

fn line(text: &str, chars: usize) -> String {
    excerpt(&text.replace(|c: char| c.is_control() && !c.is_whitespace(), ""), chars)
}
