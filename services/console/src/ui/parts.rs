//! Cards, tables, badges and links. Most give nothing when they are given nothing.

use std::fmt::Debug;

use askama::Template;

use super::{Html, Phrase, html, word};
use crate::reader::t;
use crate::visit::Fields;

const GOOD: &str = "answer,answered,ok,sent,connected,up,passed,approved,approve,unopposed,verified,succeeded,done,\
    green,ready,published,applied,live,allowed,whole,all,fast track";
const BAD: &str = "drop,failed,refused,dead,failing,down,stopped,denied,reject,rejected,expired,unverified,red,broken,\
    error,unknown,nothing,lost,not met";
const WAITING: &str = "pending,yellow,warning,connecting,sending,running,waiting,queued,planning,working,checking,\
    reviewing,delivering,stale,gated,shadow,blocked,stuck,paused,changes,review,returned,in review,awaiting approval,\
    awaiting countersign,publishing";

#[derive(Template)]
#[template(
    ext = "html",
    source = "<{{ tag }}{% if !class.is_empty() %} class=\"{{ class }}\"{% endif %}>{{ inner }}</{{ tag }}>"
)]
struct Element<'a> {
    tag: &'static str,
    class: &'a str,
    inner: Html,
}

pub fn element(tag: &'static str, class: &str, inner: impl Into<Html>) -> Html {
    let inner = inner.into();
    if inner.is_empty() { inner } else { Html::of(&Element { tag, class, inner }) }
}

pub fn group(class: &str, inner: impl Into<Html>) -> Html {
    element("div", class, inner)
}

pub fn code(text: impl Into<Html>) -> Html {
    element("code", "", text)
}

pub fn strong(text: impl Into<Html>) -> Html {
    element("strong", "", text)
}

/// A quieter line, under something.
pub fn aside(text: impl Into<Html>) -> Html {
    element("small", "", text)
}

/// Text as code wrote it, in which backticks mark commands and keys.
pub fn ticked(text: &str) -> Html {
    if !text.matches('`').count().is_multiple_of(2) {
        return text.into();
    }
    text.split('`')
        .zip([false, true].into_iter().cycle())
        .map(|(part, is_code)| if is_code { code(part) } else { part.into() })
        .collect()
}

pub fn hint(phrase: Phrase) -> Html {
    element("p", "hint", ticked(t(phrase)))
}

/// What stands where a list has nothing. It says what to do next.
pub fn empty(phrase: Phrase) -> Html {
    element("p", "empty", ticked(t(phrase)))
}

pub fn notice(tone: &str, inner: impl Into<Html>) -> Html {
    group(&format!("notice {tone}"), inner)
}

/// The edit that mends something.
pub fn fix(text: &str) -> Html {
    if text.is_empty() { Html::default() } else { notice("fix", html![strong(t("Fix")), " ", ticked(text)]) }
}

pub fn badge(word: &str) -> Html {
    let tones = [("good", GOOD), ("bad", BAD), ("warn", WAITING)];
    let tone = tones.iter().find(|(_, words)| words.split(',').any(|known| known == word)).map_or("", |tone| tone.0);
    element("span", &format!("badge {tone}"), t(word))
}

/// The badge of a protobuf enum's value.
pub fn state(value: impl Debug) -> Html {
    badge(&word(value))
}

pub fn panel(body: impl Into<Html>) -> Html {
    element("section", "card", body)
}

pub fn card(title: Phrase, body: impl Into<Html>) -> Html {
    titled(t(title), body)
}

pub fn titled(title: impl Into<Html>, body: impl Into<Html>) -> Html {
    let body = body.into();
    if body.is_empty() { body } else { panel(html![element("h2", "", title), body]) }
}

/// One of several things in a card.
pub fn item(title: impl Into<Html>, body: impl Into<Html>) -> Html {
    element("article", "item", html![element("h3", "", title), body.into()])
}

pub fn columns(parts: impl Into<Html>) -> Html {
    group("columns", parts)
}

pub fn folded(summary: impl Into<Html>, body: impl Into<Html>) -> Html {
    let body = body.into();
    if body.is_empty() { body } else { element("details", "", html![element("summary", "", summary), body]) }
}

pub fn list(items: impl IntoIterator<Item = Html>) -> Html {
    element("ul", "plain", items.into_iter().map(|item| element("li", "", item)).collect::<Html>())
}

pub fn facts<const N: usize>(pairs: [(Phrase, Html); N]) -> Html {
    let known = pairs.into_iter().filter(|(_, value)| !value.is_empty());
    let pair = |(name, value): (Phrase, Html)| group("", html![element("dt", "", t(name)), element("dd", "", value)]);
    element("dl", "facts", known.map(pair).collect::<Html>())
}

pub fn diff(text: &str) -> Html {
    let line = |line: &str| {
        let class = match line.as_bytes().first() {
            Some(b'+') => "added",
            Some(b'-') => "removed",
            Some(b'@') => "place",
            _ => "",
        };
        element("span", class, super::format::visible(line) + "\n")
    };
    element("pre", "diff", text.lines().map(line).collect::<Html>())
}

#[derive(Template)]
#[template(path = "table.html")]
struct Table<'a> {
    headings: &'a [&'static str],
    rows: Vec<Vec<(&'static str, Html)>>,
}

pub fn table<const N: usize>(headings: [Phrase; N], rows: impl IntoIterator<Item = [Html; N]>) -> Html {
    let headings = headings.map(t);
    let rows: Vec<Vec<_>> = rows.into_iter().map(|cells| headings.into_iter().zip(cells).collect()).collect();
    if rows.is_empty() { Html::default() } else { Html::of(&Table { headings: &headings, rows }) }
}

#[derive(Template)]
#[template(path = "link.html")]
struct Link<'a> {
    address: &'a str,
    class: &'a str,
    current: bool,
    inner: Html,
}

pub fn link(address: &str, inner: impl Into<Html>) -> Html {
    link_as("", address, inner)
}

/// An address that is neither the console's nor a web page's is left out.
pub fn link_as(class: &str, address: &str, inner: impl Into<Html>) -> Html {
    let inner = inner.into();
    let known = ["/", "?", "http://", "https://"].iter().any(|start| address.starts_with(start));
    if known && !inner.is_empty() { Html::of(&Link { address, class, current: false, inner }) } else { inner }
}

pub fn tab(address: &str, inner: impl Into<Html>, current: bool) -> Html {
    Html::of(&Link { address, class: "", current, inner: inner.into() })
}

pub fn tabs(tabs: impl IntoIterator<Item = Html>) -> Html {
    element("nav", "tabs", tabs.into_iter().collect::<Html>())
}

/// Links to the first and next pages of a list, whose page token is in the query's `field`.
pub fn pager(query: &Fields, field: &str, next_token: &str) -> Html {
    let first = query.has(field).then(|| link_as("button", &query.with(field, ""), t("First page")));
    let next = (!next_token.is_empty()).then(|| link_as("button next", &query.with(field, next_token), t("Next page")));
    group("pager", html![first, next])
}
