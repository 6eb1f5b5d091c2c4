//! The HTML inside Markdown: what it shows goes to the page, what it hides is pointed out.
//!
//! Tags arrive in pieces with Markdown between them, so this reads them as a stream, not a tree.

use guildhall_text::first_bytes;

use super::builder::{Builder, Element};
use crate::geo::notice::{NoticeKind, is_instruction};
use crate::geo::text::is_letter;

const NEVER_SHOWN: [&str; 8] = ["script", "style", "template", "noscript", "head", "title", "iframe", "dialog"];
const VOID: [&str; 9] = ["br", "hr", "img", "input", "link", "meta", "source", "embed", "wbr"];
const MARKERS: [&str; 12] = [
    "more",
    "read more",
    "readmore",
    "truncate",
    "excerpt",
    "endexcerpt",
    "end_excerpt",
    "nextpage",
    "pagebreak",
    "toc",
    "tocstop",
    "omit in toc",
];
const TOOL_MARKERS: [&str; 5] = ["markdownlint-", "prettier-ignore", "textlint-", "cspell:", "wp:"];
const LONGEST_MARKER_BYTES: usize = 100;

#[derive(Default)]
pub struct Html {
    in_comment: bool,
    /// The name of the hidden element being read, and how many of that name are open.
    hidden: Option<(String, usize)>,
    /// One notice is enough for one hiding place.
    pointed_out: bool,
}

impl Html {
    pub fn is_hiding(&self) -> bool {
        self.in_comment || self.hidden.is_some()
    }

    pub fn hide(&mut self, text: &str, page: &mut Builder) {
        if is_instruction(text) {
            page.notice(NoticeKind::Instruction);
        }
        if !self.pointed_out && text.contains(is_letter) {
            page.notice(NoticeKind::HiddenText);
            self.pointed_out = true;
        }
    }

    pub fn read(&mut self, mut html: &str, page: &mut Builder) {
        while !html.is_empty() {
            self.pointed_out &= self.is_hiding();
            let rest = self.read_piece(html, page);
            page.line += html[..html.len() - rest.len()].matches('\n').count();
            html = rest;
        }
    }

    /// Reads one comment, tag or run of text, and returns what follows it.
    fn read_piece<'a>(&mut self, html: &'a str, page: &mut Builder) -> &'a str {
        if self.in_comment {
            let (comment, rest) = html.split_once("-->").unwrap_or((html, ""));
            self.hide(comment, page);
            self.in_comment = comment.len() == html.len();
            return rest;
        }
        if let Some(rest) = html.strip_prefix("<!--") {
            if let Some(after) = after_marker(rest) {
                return after;
            }
            self.in_comment = true;
            return rest;
        }
        let opens_tag = |c: char| c.is_ascii_alphabetic() || matches!(c, '/' | '!' | '?');
        if let Some(tag) = html.strip_prefix('<').filter(|tag| tag.starts_with(opens_tag)) {
            let (tag, rest) = split_at_tag_end(tag);
            self.read_tag(tag, page);
            return rest;
        }
        let end = html.match_indices(['<', '\n']).map(|(at, _)| at).find(|&at| at > 0);
        let (text, rest) = html.split_at(end.unwrap_or(html.len()));
        if self.is_hiding() {
            self.hide(text, page);
        } else {
            page.text(&without_entities(text));
        }
        rest
    }

    fn read_tag(&mut self, tag: &str, page: &mut Builder) {
        let (closes, tag) = tag.strip_prefix('/').map_or((false, tag), |tag| (true, tag));
        let name_length = tag.find(|c: char| c.is_whitespace() || c == '/').unwrap_or(tag.len());
        let (name, attributes) = (tag[..name_length].to_ascii_lowercase(), &tag[name_length..]);
        if let Some((hidden_name, depth)) = &mut self.hidden {
            if *hidden_name == name {
                *depth = if closes { *depth - 1 } else { *depth + 1 };
            }
            self.hidden.take_if(|(_, depth)| *depth == 0);
            return;
        }
        page.inspect(&attributes.replace('"', " "));
        match (name.as_str(), closes) {
            ("br", _) => page.line_break(false),
            ("a", true) => page.close_link(),
            (name, true) => element(name).into_iter().for_each(|element| page.close(element)),
            ("img", false) => attribute(attributes, "src").into_iter().for_each(|address| page.image(address)),
            (name, false) if VOID.contains(&name) => {}
            (name, false) if NEVER_SHOWN.contains(&name) || hides(attributes) => {
                self.hidden = Some((name.to_owned(), 1));
            }
            ("a", false) => page.open_link(attribute(attributes, "href").unwrap_or_default()),
            (name, false) => element(name).into_iter().for_each(|element| page.open(element)),
        }
    }
}

/// What follows a comment that is only a mark for a site generator or a linter, such as `<!--more-->`.
fn after_marker(comment: &str) -> Option<&str> {
    let (inside, _) = first_bytes(comment, LONGEST_MARKER_BYTES).split_once("-->")?;
    let lower = inside.trim().trim_start_matches('/').to_ascii_lowercase();
    let mut words = lower.split_whitespace();
    let name = words.next()?;
    // A linter's mark may list its rules, as in `markdownlint-disable MD013 no-inline-html`.
    let is_rule = |word: &str| word.is_ascii() && word.contains(|c: char| c == '-' || c.is_ascii_digit());
    let is_for_tool = TOOL_MARKERS.iter().any(|tool| name.starts_with(tool)) && words.all(is_rule);
    (MARKERS.contains(&lower.as_str()) || is_for_tool).then(|| &comment[inside.len() + "-->".len()..])
}

fn element(name: &str) -> Option<Element> {
    Some(match name {
        "p" | "div" | "blockquote" | "section" | "summary" | "figcaption" => Element::Paragraph,
        "h1" | "h2" | "h3" | "h4" | "h5" | "h6" => Element::Heading(name[1..].parse().ok()?),
        "li" => Element::Item,
        "table" => Element::Table,
        "tr" => Element::Row,
        "td" | "th" => Element::Cell,
        "pre" => Element::CodeBlock,
        "code" => Element::Code,
        _ => return None,
    })
}

/// Splits at the first `>` outside a quoted value.
fn split_at_tag_end(html: &str) -> (&str, &str) {
    let (mut quote, mut after_equals) = (None, false);
    let is_end = |c: char| {
        match quote {
            Some(open) if c == open => quote = None,
            None if after_equals && matches!(c, '"' | '\'') => quote = Some(c),
            _ => {}
        }
        after_equals = c == '=' || after_equals && c.is_whitespace();
        c == '>' && quote.is_none()
    };
    html.split_once(is_end).unwrap_or((html, ""))
}

/// The value of an attribute, which is empty if it has none.
fn attribute<'a>(mut attributes: &'a str, wanted: &str) -> Option<&'a str> {
    loop {
        attributes = attributes.trim_start_matches(|c: char| c.is_whitespace() || c == '/');
        if attributes.is_empty() {
            return None;
        }
        let end = attributes.find(|c: char| c.is_whitespace() || matches!(c, '=' | '/'));
        let (name, rest) = attributes.split_at(end.unwrap_or(attributes.len()));
        let (value, rest) = match rest.trim_start().strip_prefix('=').map(str::trim_start) {
            Some(value) if value.starts_with(['"', '\'']) => {
                value[1..].split_once(&value[..1]).unwrap_or((&value[1..], ""))
            }
            Some(value) => value.split_once(char::is_whitespace).unwrap_or((value, "")),
            None => ("", rest),
        };
        if name.eq_ignore_ascii_case(wanted) {
            return Some(value);
        }
        attributes = rest;
    }
}

fn hides(attributes: &str) -> bool {
    let style = attribute(attributes, "style").unwrap_or_default().to_ascii_lowercase();
    let style = style.replace("!important", "").replace(char::is_whitespace, "");
    let has_background = style.contains("background");
    let mut declarations = style.split(';').filter_map(|declaration| declaration.split_once(':'));
    attribute(attributes, "hidden").is_some()
        || declarations.any(|(property, value)| {
            let unit_start = value.find(|c: char| c.is_ascii_alphabetic() || c == '%');
            let (amount, unit) = value.split_at(unit_start.unwrap_or(value.len()));
            let is_at_most = |limit| amount.parse::<f32>().is_ok_and(|amount| amount <= limit);
            match property {
                "display" => value == "none",
                "visibility" => matches!(value, "hidden" | "collapse"),
                "opacity" => is_at_most(0.1),
                "font-size" => is_at_most(if matches!(unit, "px" | "pt") { 3.0 } else { 0.2 }),
                "height" | "max-height" | "width" | "max-width" => is_at_most(1.0) && style.contains("overflow:hidden"),
                "left" | "top" | "text-indent" | "margin-left" => is_at_most(-999.0),
                "color" if value == "transparent" => true,
                "color" => !has_background && matches!(value, "white" | "#fff" | "#ffffff"),
                _ => false,
            }
        })
}

/// Entities are spaces and punctuation nearly always, and must not pass for words.
fn without_entities(text: &str) -> String {
    let mut pieces = text.split('&');
    let mut plain = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let after_name = piece.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '#');
        let (ampersand, rest) = after_name.strip_prefix(';').map_or(('&', piece), |r| (' ', r));
        plain.push(ampersand);
        plain.push_str(rest);
    }
    plain
}
