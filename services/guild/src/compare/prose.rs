//! The letters of a text as a reader meets them, without its frontmatter, markup, addresses, spacing or case.

use guildhall_bounds::markdown::untangled;
use guildhall_text::is_hidden;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use unicode_normalization::UnicodeNormalization;

#[derive(Default)]
pub struct Prose {
    pub letters: String,
    /// For each byte of `letters`: whether it stands in a quotation, in code or in the name of a source.
    pub is_quoted: Vec<bool>,
}

#[derive(Default)]
struct Reader {
    prose: Prose,
    /// How many block quotations, code blocks, links and images are open.
    depth: usize,
    /// The mark that ends the quotation which is open in this block.
    closing_mark: Option<char>,
    /// What ends the HTML tag or comment that is open.
    markup_end: Option<&'static str>,
}

impl Prose {
    pub fn of(markdown: &str) -> Self {
        // At each lone carriage return, the parser would search the rest of the text for the line's end.
        let markdown = markdown.replace("\r\n", "\n").replace('\r', "\n");
        let mut reader = Reader::default();
        let options = Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES;
        Parser::new_ext(&untangled(body(&markdown)), options).for_each(|event| reader.read(event));
        reader.prose
    }
}

/// What follows a YAML or TOML frontmatter. The parser's own option would find one anywhere in the text.
fn body(markdown: &str) -> &str {
    let text = markdown.trim_start_matches('\u{feff}').trim_start();
    let mut lines = text.split_inclusive('\n').scan(0, |end, line| {
        *end += line.len();
        Some((line.trim_end(), *end))
    });
    let ends: &[&str] = match lines.next() {
        Some(("---", _)) => &["---", "..."],
        Some(("+++", _)) => &["+++"],
        _ => return text,
    };
    lines.find(|(line, _)| ends.contains(line)).map_or(text, |(_, end)| &text[end..])
}

impl Reader {
    fn read(&mut self, event: Event) {
        match event {
            Event::Start(Tag::BlockQuote(_) | Tag::CodeBlock(_) | Tag::Link { .. } | Tag::Image { .. }) => {
                self.depth += 1
            }
            Event::End(TagEnd::BlockQuote(_) | TagEnd::CodeBlock | TagEnd::Link | TagEnd::Image) => {
                self.depth = self.depth.saturating_sub(1)
            }
            Event::End(TagEnd::Paragraph | TagEnd::Heading(_) | TagEnd::Item | TagEnd::TableCell) => {
                self.closing_mark = None
            }
            Event::Text(text) | Event::Code(text) => self.words(&text),
            Event::Html(html) | Event::InlineHtml(html) => self.html(&html),
            _ => {}
        }
    }

    fn html(&mut self, mut html: &str) {
        while !html.is_empty() {
            if let Some(end) = self.markup_end {
                let Some((_, rest)) = html.split_once(end) else { return };
                (html, self.markup_end) = (rest, None);
            }
            let Some((text, markup)) = html.split_once('<') else { return self.words(html) };
            self.words(text);
            self.depth += usize::from(markup.starts_with("blockquote"));
            self.depth = self.depth.saturating_sub(usize::from(markup.starts_with("/blockquote")));
            (html, self.markup_end) = (markup, Some(if markup.starts_with("!--") { "-->" } else { ">" }));
        }
    }

    fn words(&mut self, text: &str) {
        let words = text.split_whitespace().filter(|word| !word.contains("://"));
        for character in words.flat_map(|word| word.chars().filter(|&c| !is_hidden(c)).nfkc()) {
            match self.closing_mark {
                Some(mark) if mark == character => self.closing_mark = None,
                Some(_) => {}
                None => self.closing_mark = closing_mark(character),
            }
            if character.is_alphanumeric() {
                let Prose { letters, is_quoted } = &mut self.prose;
                letters.extend(character.to_lowercase());
                is_quoted.resize(letters.len(), self.depth > 0 || self.closing_mark.is_some());
            }
        }
    }
}

fn closing_mark(opening: char) -> Option<char> {
    let pairs = [('"', '"'), ('“', '”'), ('‘', '’'), ('「', '」'), ('『', '』'), ('«', '»')];
    pairs.into_iter().find(|(mark, _)| *mark == opening).map(|(_, closing)| closing)
}
