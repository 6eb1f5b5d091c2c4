//! One block in one platform's markup. Tags are written in pairs and text is escaped, so neither can break out.

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag, TextMergeStream};

use super::blocks::Block;
use super::dialect::{Dialect, GAP, Style};

/// Each open tag copies all that is inside it, and each list indents it. A list and its item are two tags.
const MAX_DEPTH: usize = 20;

pub fn render(block: &Block, dialect: &Dialect) -> String {
    match (&block.language, dialect.markdown) {
        (Some(language), _) => (dialect.code)(&block.text, language),
        (None, Some(markdown)) => markdown(&block.text),
        (None, None) => prose(&block.text, dialect),
    }
}

fn escape(text: &str, dialect: &Dialect) -> String {
    (dialect.escape)(text)
}

/// Escapes text, except for `<@id>`, which names one person on every platform.
fn words(text: &str, dialect: &Dialect) -> String {
    let mut pieces = text.split("<@");
    let mut out = escape(pieces.next().unwrap_or_default(), dialect);
    for piece in pieces {
        let mention = piece.split_once('>').filter(|(id, _)| !id.is_empty());
        match mention.and_then(|(id, rest)| Some(((dialect.mention)(id)?, rest))) {
            Some((mention, rest)) => out.extend([mention, escape(rest, dialect)]),
            None => out.push_str(&escape(&format!("<@{piece}"), dialect)),
        }
    }
    out
}

fn prose(markdown: &str, dialect: &Dialect) -> String {
    let markdown = show_definitions(markdown);
    let mut writer = Writer { dialect, out: String::new(), open: Vec::new(), too_deep: 0, after_mark: false };
    for event in TextMergeStream::new(Parser::new_ext(&markdown, Options::ENABLE_STRIKETHROUGH)) {
        match event {
            Event::Start(tag) => writer.start(tag),
            Event::End(_) => writer.end(),
            Event::Text(text) => writer.text(&text),
            Event::Html(text) | Event::InlineHtml(text) => writer.push(&words(&text, dialect)),
            Event::Code(text) => writer.styled(&escape(&text, dialect), Style::Code),
            Event::SoftBreak | Event::HardBreak => writer.push("\n"),
            Event::Rule => writer.push("———\n\n"),
            _ => {}
        }
    }
    writer.out.trim_end().to_owned()
}

/// A parser swallows `[1]: https://…`. Its link may be in another part, so it is shown as it was written.
fn show_definitions(markdown: &str) -> String {
    let parser = Parser::new(markdown);
    let mut starts: Vec<usize> = parser.reference_definitions().iter().map(|(_, it)| it.span.start).collect();
    starts.sort_unstable();
    let (mut shown, mut copied) = (String::new(), 0);
    for start in starts.into_iter().filter(|start| markdown.get(*start..).is_some_and(|it| it.starts_with('['))) {
        shown.extend([&markdown[copied..start], "\\"]);
        copied = start;
    }
    shown + &markdown[copied..]
}

struct Writer<'a> {
    dialect: &'a Dialect,
    /// The inside of the innermost open tag.
    out: String,
    /// Each open tag, with what was written before it.
    open: Vec<(Tag<'a>, String)>,
    /// How many tags are open beyond those, and shown as their bare text.
    too_deep: usize,
    after_mark: bool,
}

impl<'a> Writer<'a> {
    fn start(&mut self, tag: Tag<'a>) {
        if self.open.len() < MAX_DEPTH {
            return self.open.push((tag, std::mem::take(&mut self.out)));
        }
        self.too_deep += 1;
        match tag {
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.push(&format!("({}) ", escape(&dest_url, self.dialect)));
            }
            Tag::Item => self.block("•", " "),
            Tag::Paragraph | Tag::Heading { .. } if !self.out.ends_with("• ") => self.block("", ""),
            _ => {}
        }
    }

    fn push(&mut self, text: &str) {
        // Korean joins a particle straight on to a word, which would hide the mark before it.
        if std::mem::take(&mut self.after_mark) && text.starts_with(char::is_alphanumeric) {
            self.out.push(GAP);
        }
        self.out.push_str(text);
    }

    /// CommonMark does not close bold between punctuation and a letter, which is how Korean writes `**배포(CD)**는`.
    fn text(&mut self, mut text: &str) {
        let is_particle = |c: char| c.is_alphabetic() && !c.is_ascii();
        while let Some((before, (inner, after))) =
            text.split_once("**").and_then(|(a, b)| Some((a, b.split_once("**")?)))
            && !inner.is_empty()
            && inner.trim() == inner
            && after.starts_with(is_particle)
        {
            self.push(&words(before, self.dialect));
            self.styled(&words(inner, self.dialect), Style::Bold);
            text = after;
        }
        self.push(&words(text, self.dialect));
    }

    fn styled(&mut self, inner: &str, style: Style) {
        if self.dialect.marks_need_word_edges {
            if self.out.ends_with(char::is_alphanumeric) {
                self.out.push(GAP);
            }
            self.after_mark = true;
        }
        self.out.push_str(&(self.dialect.style)(style, inner));
    }

    fn block(&mut self, text: &str, gap: &str) {
        if !self.out.is_empty() && !self.out.ends_with('\n') {
            self.out.push('\n');
        }
        self.out.extend([text.trim_end(), gap]);
        self.after_mark = false;
    }

    fn is_inside(&self, is_it: impl Fn(&Tag) -> bool) -> bool {
        self.open.iter().any(|(tag, _)| is_it(tag))
    }

    fn end(&mut self) {
        if self.too_deep > 0 {
            self.too_deep -= 1;
            return;
        }
        let Some((tag, before)) = self.open.pop() else { return };
        let inner = std::mem::replace(&mut self.out, before);
        match tag {
            Tag::Strong if self.is_inside(|tag| matches!(tag, Tag::Heading { .. })) => self.out.push_str(&inner),
            Tag::Strong => self.styled(&inner, Style::Bold),
            Tag::Emphasis => self.styled(&inner, Style::Italic),
            Tag::Strikethrough => self.styled(&inner, Style::Strikethrough),
            Tag::Link { link_type, dest_url, .. } | Tag::Image { link_type, dest_url, .. } => {
                let link = self.link(link_type, &dest_url, &inner);
                self.out.push_str(&link);
            }
            Tag::Heading { .. } if !inner.is_empty() => {
                self.styled(&inner, Style::Bold);
                self.push("\n\n");
            }
            Tag::Item => self.item(&inner),
            Tag::List(_) if self.is_inside(|tag| matches!(tag, Tag::Item)) => self.block(&inner, "\n"),
            // A platform may refuse a quote inside another.
            Tag::BlockQuote(_) if !self.is_inside(|tag| matches!(tag, Tag::BlockQuote(_))) => {
                self.block(&(self.dialect.quote)(inner.trim_end()), "\n\n");
            }
            _ => self.block(&inner, "\n\n"),
        }
    }

    fn item(&mut self, inner: &str) {
        let marker = match self.open.last_mut() {
            Some((Tag::List(Some(number)), _)) => format!("{}.", std::mem::replace(number, *number + 1)),
            _ => "•".to_owned(),
        };
        self.block(&format!("{marker} {}", inner.trim_end().replace('\n', "\n   ")), "\n");
    }

    fn link(&self, kind: LinkType, url: &str, label: &str) -> String {
        // A platform could read any other target as a ping of the whole room.
        let is_web = ["https://", "http://"].iter().any(|scheme| url.starts_with(scheme));
        let target = escape(url, self.dialect);
        let label = if label.is_empty() { &target } else { label };
        if kind == LinkType::Email || (kind == LinkType::Autolink && !is_web) {
            return escape(&format!("<{url}>"), self.dialect);
        }
        if label == target {
            return target;
        }
        let link = is_web.then(|| (self.dialect.link)(&target, label)).flatten();
        link.unwrap_or_else(|| format!("{label} ({target})"))
    }
}
