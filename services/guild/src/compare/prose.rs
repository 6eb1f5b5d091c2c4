//! The letters of a text as a reader meets them, without its frontmatter, markup, addresses, spacing or case.

use guildhall_bounds::markdown::untangled;
use guildhall_text::is_hidden;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};
use unicode_normalization::UnicodeNormalization;
use unicode_security::skeleton;

pub const OPTIONS: Options = Options::ENABLE_TABLES.union(Options::ENABLE_FOOTNOTES);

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
        Parser::new_ext(&untangled(body(&markdown)), OPTIONS).for_each(|event| reader.read(event));
        reader.prose
    }
}

/// What follows a YAML or TOML frontmatter. The parser's own option would find one anywhere in the text.
pub fn body(markdown: &str) -> &str {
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
        // Normalising would turn this sigma into one that no longer looks like a c.
        let unmasked = |c| if matches!(c, '\u{3f2}' | '\u{3f9}') { 'c' } else { c };
        for character in words.flat_map(|word| word.chars().filter(|&c| !is_hidden(c)).map(unmasked).nfkc()) {
            match self.closing_mark {
                Some(mark) if mark == character => self.closing_mark = None,
                Some(_) => {}
                None => self.closing_mark = closing_mark(character),
            }
            if character.is_alphanumeric() {
                let Prose { letters, is_quoted } = &mut self.prose;
                letters.extend(latin_twin(character).unwrap_or(character).to_lowercase());
                is_quoted.resize(letters.len(), self.depth > 0 || self.closing_mark.is_some());
            }
        }
    }
}

/// The plain Latin letter that this one looks like, in either case. A whole skeleton would also take Hangul apart, and
/// so change how many words a run is.
fn latin_twin(letter: char) -> Option<char> {
    if letter.is_ascii() || matches!(letter, '\u{3040}'..='\u{9fff}' | '가'..='힣') {
        return None;
    }
    [letter].into_iter().chain(letter.to_uppercase()).chain(letter.to_lowercase()).find_map(|form| {
        let shape: String = skeleton(form.encode_utf8(&mut [0; 4])).filter(|c| c.is_alphanumeric()).collect();
        match shape.as_bytes() {
            // The skeletons of I and m.
            b"l" if form.is_uppercase() => Some('i'),
            b"rn" => Some('m'),
            [twin] => Some(char::from(*twin)),
            _ => None,
        }
    })
}

fn closing_mark(opening: char) -> Option<char> {
    let pairs = [('"', '"'), ('“', '”'), ('‘', '’'), ('「', '」'), ('『', '』'), ('«', '»')];
    pairs.into_iter().find(|(mark, _)| *mark == opening).map(|(_, closing)| closing)
}
