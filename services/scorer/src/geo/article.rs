//! An article, read once and shared by every category.

use guildhall_text::Language;

use super::frontmatter::{self, Fault, Frontmatter};
use super::notice::{Notice, NoticeKind, is_instruction};
use super::padding;
use super::page::{Kind, Page};
use super::text::{is_hangul, is_letter, normalise};

pub struct Article {
    pub frontmatter: Result<Frontmatter, Fault>,
    pub page: Page,
    pub words: Words,
    /// The prose as it was written, if padding was taken out of it.
    pub padded: Option<Padded>,
    pub language: Language,
    pub last_line: usize,
}

pub struct Padded {
    pub prose: String,
    pub words: usize,
}

/// Space-separated words. Punctuation and addresses are not words.
#[derive(Clone, Copy, Default)]
pub struct Words {
    pub korean: usize,
    pub other: usize,
}

impl Article {
    pub fn read(text: &str) -> Self {
        let text = normalise(text);
        let layout = frontmatter::locate(&text);
        let (head, body) = text.split_at(layout.body);
        let mut page = Page::read(body, head.matches('\n').count() + 1);
        for (line, _) in (1..).zip(head.lines()).filter(|(_, l)| is_instruction(&l.replace('"', ""))) {
            page.notices.push(Notice { kind: NoticeKind::Instruction, line });
        }
        let frontmatter = layout.block.and_then(|block| frontmatter::parse(&text, &block));
        let words = Words::count(&page.shown);
        let language = if words.total() == 0 { Words::count(head) } else { words }.language();
        Self { frontmatter, page, words, padded: None, language, last_line: text.trim_end().lines().count().max(1) }
    }

    /// The article that is scored: what is left without its padding and the headings of its empty sections.
    pub fn without_padding(mut self, repeat_percent: f64) -> Self {
        let padding = padding::find(&self.page, repeat_percent);
        if !padding.is_empty() {
            self.padded = Some(Padded { prose: self.page.prose.clone(), words: self.words.total() });
            self.page.take_out(&padding);
        }
        if self.page.drop_empty_sections() || !padding.is_empty() {
            self.words = Words::count(&self.page.shown);
        }
        // A formula's terms are read like words, but an article can't be made of them.
        self.words.other += self.page.formula_terms.min(self.words.total() / 4);
        self.page.point_out_impossible_links();
        self
    }

    /// The line of the longest paragraph: the likeliest place for a heading, list or table.
    pub fn densest_line(&self) -> usize {
        let paragraphs = self.page.body().filter(|block| block.kind == Kind::Paragraph);
        let longest = paragraphs.max_by_key(|block| self.page.text(block).len());
        longest.map_or(self.last_line, |block| self.page.line_at(block.range.start))
    }
}

impl Words {
    fn count(text: &str) -> Self {
        let mut words = Self::default();
        for word in text.split_ascii_whitespace() {
            if !word.is_ascii() && word.contains(is_hangul) {
                words.korean += 1;
            } else if word.contains(is_letter) {
                words.other += 1;
            }
        }
        words
    }

    pub fn total(self) -> usize {
        self.korean + self.other
    }

    /// Korean writing on technology is full of English terms; the reverse is rare.
    fn language(self) -> Language {
        if self.korean * 3 > self.other { Language::Ko } else { Language::En }
    }
}
