//! Cards, tables, notices and links. Most of them are left out when their content is empty.

use askama::Template;

use super::{Html, html};
use crate::fields::Fields;
use crate::reader::t;

/// The colour of a notice or a badge.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Good,
    Warn,
    Bad,
}

impl Tone {
    pub(super) fn class(self) -> &'static str {
        match self {
            Self::Plain => "",
            Self::Good => "good",
            Self::Warn => "warn",
            Self::Bad => "bad",
        }
    }
}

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

pub fn hint(phrase: String) -> Html {
    element("p", "hint", ticked(&phrase))
}

/// What an empty list shows. It says what to do next.
pub fn empty(phrase: String) -> Html {
    element("p", "empty", ticked(&phrase))
}

pub fn notice(tone: Tone, inner: impl Into<Html>) -> Html {
    group(&format!("notice {}", tone.class()), inner)
}

/// A key, with its file and line if the line is known.
pub fn location(key: &str, file: &str, line: Option<u32>) -> Html {
    html![code(key), line.map(|line| html![" ", element("span", "number", format!("{file}:{line}"))])]
}

/// The edit that fixes a problem.
pub fn fix(text: &str) -> Html {
    if text.is_empty() { Html::default() } else { group("notice fix", html![strong(t!("fix")), " ", ticked(text)]) }
}

pub fn panel(body: impl Into<Html>) -> Html {
    element("section", "card", body)
}

pub fn card(title: impl Into<Html>, body: impl Into<Html>) -> Html {
    let body = body.into();
    if body.is_empty() { body } else { panel(html![element("h2", "", title), body]) }
}

/// One of several things in a card.
pub fn item(title: impl Into<Html>, body: impl Into<Html>) -> Html {
    element("article", "item", html![element("h3", "", title), body.into()])
}

/// The same, left out when there is nothing under its title.
pub fn titled(title: String, body: Html) -> Html {
    if body.is_empty() { body } else { item(title, body) }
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

pub fn facts<const N: usize>(pairs: [(String, Html); N]) -> Html {
    let known = pairs.into_iter().filter(|(_, value)| !value.is_empty());
    let pair = |(name, value): (String, Html)| group("", html![element("dt", "", name), element("dd", "", value)]);
    element("dl", "facts", known.map(pair).collect::<Html>())
}

#[derive(Template)]
#[template(path = "table.html")]
struct Table<'a> {
    headings: Vec<&'a String>,
    rows: Vec<Vec<(&'a String, Html)>>,
}

/// A column that no row fills is left out.
pub fn table<const N: usize>(headings: [String; N], rows: impl IntoIterator<Item = [Html; N]>) -> Html {
    let rows: Vec<[Html; N]> = rows.into_iter().collect();
    let is_filled: [bool; N] = std::array::from_fn(|column| rows.iter().any(|cells| !cells[column].is_empty()));
    let filled =
        |cells| headings.iter().zip(cells).zip(is_filled).filter_map(|(cell, keep)| keep.then_some(cell)).collect();
    let rows: Vec<Vec<(&String, Html)>> = rows.into_iter().map(filled).collect();
    let Some(first) = rows.first() else { return Html::default() };
    Html::of(&Table { headings: first.iter().map(|(heading, _)| *heading).collect(), rows })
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
    let first = query.has(field).then(|| link_as("button", &query.with(field, ""), t!("first-page")));
    let next =
        (!next_token.is_empty()).then(|| link_as("button next", &query.with(field, next_token), t!("next-page")));
    group("pager", html![first, next])
}
