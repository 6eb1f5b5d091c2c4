//! An article, read once and shared by every category.

use guildhall_text::Language;

use super::frontmatter::{self, Fault, Frontmatter};
use super::notice::{Notice, NoticeKind, is_instruction};
use super::page::{Kind, Page};
use super::text::{is_hangul, is_letter, normalise};

pub struct Article {
    pub frontmatter: Result<Frontmatter, Fault>,
    pub page: Page,
    pub words: Words,
    pub language: Language,
    pub last_line: usize,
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
        let frontmatter = layout.yaml.and_then(|yaml| frontmatter::parse(&text, yaml));
        let words = Words::count(&page.shown);
        let language = if words.total() == 0 { Words::count(head) } else { words }.language();
        Self { frontmatter, page, words, language, last_line: text.trim_end().lines().count().max(1) }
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
