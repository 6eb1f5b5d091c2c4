//! The entries of RSS 0.9 to 2.0 and Atom 0.3 and 1.0. A fault in one entry costs no other.

use super::markup::{self, Tag, Token};

const ROOTS: [&str; 5] = ["rss", "feed", "rdf", "channel", "entry"];
/// Each element that is left open is searched to the end of its entry.
const MAX_FIELDS: usize = 500;
/// The feed's base address is copied into every link.
const MAX_BASE_BYTES: usize = 500;
/// The first publication comes before a later change.
const TIMES: [&str; 10] = [
    "pubdate",
    "published",
    "date",
    "issued",
    "created",
    "publication_date",
    "regdate",
    "updated",
    "modified",
    "lastmod",
];
const SUMMARIES: [&str; 4] = ["description", "summary", "encoded", "content"];

/// An entry as its feed wrote it.
pub struct Entry {
    /// HTML, as the summary is.
    pub title: String,
    pub link: Option<String>,
    /// The `xml:base` addresses that the link is relative to, outermost first.
    pub bases: Vec<String>,
    /// The best first.
    pub times: Vec<String>,
    pub summary: String,
}

/// An element directly inside an entry.
struct Field<'a> {
    tag: Tag<'a>,
    inside: &'a [Token<'a>],
}

/// `None` if this is no feed. A warning or a blank line may stand before one.
pub fn entries(text: &str) -> Option<Vec<Entry>> {
    let tokens = markup::tokens(text);
    let opened = |at: usize, names: &[&str]| match tokens[at] {
        Token::Open(tag) if names.iter().any(|name| tag.is(name)) => Some((at, tag)),
        _ => None,
    };
    let (root_at, root) = (0..tokens.len()).find_map(|at| opened(at, &ROOTS))?;
    let name = if root.is("feed") || root.is("entry") { "entry" } else { "item" };
    let (root_prefix, base) = (root.prefix(), root.attribute("xml:base").filter(|base| base.len() <= MAX_BASE_BYTES));
    // An extension may have an `item` of its own.
    let is_entry = |(_, tag): &(usize, Tag)| tag.prefix().is_none_or(|it| it == "rss" || Some(it) == root_prefix);
    let starts: Vec<_> = (root_at..tokens.len()).filter_map(|at| opened(at, &[name])).filter(is_entry).collect();
    // Neither a page that mentions a feed nor a feed that was cut short is an empty one.
    let is_page = (0..root_at).any(|at| opened(at, &["html"]).is_some());
    let is_cut = !root.is_empty_element() && closing(&tokens, &root).is_none();
    if starts.is_empty() && (is_page || is_cut) {
        return None;
    }
    let ends = starts.iter().skip(1).map(|(at, _)| *at).chain([tokens.len()]);
    let entries = starts.iter().zip(ends).filter(|((_, tag), _)| !tag.is_empty_element()).map(|((start, tag), end)| {
        let rest = &tokens[start + 1..end];
        entry(base.clone(), *tag, &rest[..closing(rest, tag).unwrap_or(rest.len())])
    });
    Some(entries.collect())
}

fn closing(tokens: &[Token], open: &Tag) -> Option<usize> {
    tokens.iter().position(|token| matches!(token, Token::Close(tag) if tag.name.eq_ignore_ascii_case(open.name)))
}

fn fields<'a>(mut rest: &'a [Token<'a>]) -> Vec<Field<'a>> {
    let mut fields = Vec::new();
    while let Some((first, after)) = rest.split_first().filter(|_| fields.len() < MAX_FIELDS) {
        rest = after;
        let Token::Open(tag) = *first else { continue };
        let next_tag = || rest.iter().take_while(|token| matches!(token, Token::Text(_) | Token::Literal(_))).count();
        let length = if tag.is_empty_element() { 0 } else { closing(rest, &tag).unwrap_or_else(next_tag) };
        fields.push(Field { tag, inside: &rest[..length] });
        rest = &rest[length..];
    }
    // A feed's own `title` comes before `media:title`. Prefixes are often undeclared, so they say no more than that.
    fields.sort_by_key(|field| field.tag.name.contains(':'));
    fields
}

fn entry(feed_base: Option<String>, tag: Tag, inside: &[Token]) -> Entry {
    let fields = fields(inside);
    let named = |name: &'static str| fields.iter().filter(move |field| field.tag.is(name));
    let texts = |name| named(name).filter(|field| field.tag.name != "media:content").filter_map(Field::text);
    let alternate = |field: &Field| {
        let is_article = field.tag.attribute("rel").is_none_or(|rel| rel == "alternate");
        let link = field.tag.attribute("href").or_else(|| field.address()).filter(|_| is_article)?;
        Some((link, field.tag.attribute("xml:base")))
    };
    let permalink = || {
        let ids = named("guid").chain(named("id"));
        let ids = ids.filter(|field| field.tag.attribute("isPermaLink").is_none_or(|it| it != "false"));
        ids.filter_map(Field::address).chain(tag.attribute("rdf:about")).find(|id| id.starts_with("http"))
    };
    let (link, own_base) = named("link").find_map(alternate).or_else(|| Some((permalink()?, None))).unzip();
    let outer_bases = feed_base.into_iter().chain(tag.attribute("xml:base"));
    Entry {
        title: texts("title").next().unwrap_or_default(),
        link,
        bases: outer_bases.chain(own_base.flatten()).collect(),
        times: TIMES.into_iter().flat_map(texts).collect(),
        summary: SUMMARIES.into_iter().flat_map(texts).next().unwrap_or_default(),
    }
}

impl Field<'_> {
    fn text(&self) -> Option<String> {
        let content = markup::content(self.inside);
        let content = content.trim();
        let is_plain = self.tag.attribute("type").is_some_and(|kind| kind == "text" || kind == "text/plain");
        (!content.is_empty()).then(|| if is_plain { html_escape::encode_text(content).into() } else { content.into() })
    }

    /// An address inside CDATA is often escaped as well.
    fn address(&self) -> Option<String> {
        self.text().map(|address| address.replace("&amp;", "&"))
    }
}
