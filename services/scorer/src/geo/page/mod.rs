//! An article as its reader sees it: visible text in blocks and sentences, and its links.

mod address;
mod builder;
mod formulas;
mod html;
mod markdown;
mod sections;
mod sentences;

use std::collections::HashSet;
use std::ops::Range;

pub use address::{is_public, web_address};
pub use markdown::parser;

use super::notice::{Notice, NoticeKind, is_instruction};

#[derive(Debug, Default)]
pub struct Page {
    /// The visible text, without code blocks. A bare address or a formula is one symbol.
    pub shown: String,
    /// `shown`, byte for byte, with inline code masked.
    pub prose: String,
    pub blocks: Vec<Block>,
    /// The sentences of the body's paragraphs and list items.
    pub sentences: Vec<Range<usize>>,
    pub notices: Vec<Notice>,
    /// The addresses of the images, as written.
    pub images: Vec<String>,
    /// How many space-separated terms the formulas have.
    pub formula_terms: usize,
    links: Vec<Link>,
    /// The offsets at which a code block or an image stands. They have no text here, but they fill a section.
    exhibits: Vec<usize>,
    /// Pairs of an offset in the text and the file's line that begins there.
    lines: Vec<(usize, usize)>,
}

#[derive(Debug)]
pub struct Block {
    pub kind: Kind,
    pub zone: Zone,
    pub range: Range<usize>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Paragraph,
    Heading(u8),
    Item,
    Row {
        table: usize,
        is_head: bool,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Zone {
    Body,
    /// Under a heading such as "Sources".
    SourceList,
    Footnote(String),
}

#[derive(Debug)]
pub struct Link {
    pub range: Range<usize>,
    pub target: Target,
}

#[derive(Debug)]
pub enum Target {
    Address(String),
    Footnote(String),
}

impl Page {
    /// Reads Markdown whose first line is line `first_line` of its file.
    pub fn read(markdown: &str, first_line: usize) -> Self {
        let (markdown, formula_terms) = formulas::replace(markdown);
        let mut page = Self { formula_terms, ..markdown::read(&markdown, first_line) };
        page.links.sort_by_key(|link| link.range.start);
        page.drop_unused_footnotes();
        page.split_sentences();
        page
    }

    pub fn text(&self, block: &Block) -> &str {
        self.shown[block.range.clone()].trim()
    }

    pub fn body(&self) -> impl Iterator<Item = &Block> {
        self.blocks.iter().filter(|block| block.zone == Zone::Body)
    }

    /// The links that overlap a part of the text.
    pub fn links_in(&self, range: &Range<usize>) -> &[Link] {
        let end = self.links.partition_point(|link| link.range.start < range.end);
        let start = self.links[..end].partition_point(|link| link.range.end <= range.start);
        &self.links[start..end]
    }

    /// The line of the file that an offset in the text came from.
    pub fn line_at(&self, offset: usize) -> usize {
        let after = self.lines.partition_point(|&(start, _)| start <= offset);
        self.lines[..after].last().map_or(1, |&(_, line)| line)
    }

    /// Takes out sentences or whole blocks, given in order, with their links. Each passage is pointed out once.
    pub fn take_out(&mut self, parts: &[(Range<usize>, NoticeKind)]) {
        for passage in parts.chunk_by(|a, b| a.1 == b.1 && b.0.start <= a.0.end + 2) {
            self.notices.push(Notice { kind: passage[0].1, line: self.line_at(passage[0].0.start) });
            passage.iter().for_each(|(range, _)| self.blank(range.clone()));
        }
        let is_kept = |range: &Range<usize>| {
            let part = parts.get(parts.partition_point(|(part, _)| part.end <= range.start));
            part.is_none_or(|(part, _)| part.start > range.start)
        };
        self.sentences.retain(is_kept);
        self.links.retain(|link| is_kept(&link.range));
        self.blocks.retain(|block| !self.shown[block.range.clone()].trim_start().is_empty());
    }

    pub fn point_out_impossible_links(&mut self) {
        let is_impossible = |link: &&Link| match &link.target {
            Target::Address(address) => web_address(address).is_some_and(|url| !is_public(&url)),
            Target::Footnote(_) => false,
        };
        let lines = self.links.iter().filter(is_impossible).map(|link| self.line_at(link.range.start));
        let notices: Vec<Notice> = lines.map(|line| Notice { kind: NoticeKind::ImpossibleLink, line }).collect();
        self.notices.extend(notices);
    }

    /// A footnote that nothing refers to is not rendered.
    fn drop_unused_footnotes(&mut self) {
        let used: HashSet<String> = (self.links.iter())
            .filter_map(|link| match &link.target {
                Target::Footnote(label) => Some(label.clone()),
                Target::Address(_) => None,
            })
            .collect();
        let is_unused = |block: &mut Block| matches!(&block.zone, Zone::Footnote(l) if !used.contains(l));
        for block in self.blocks.extract_if(.., is_unused).collect::<Vec<_>>() {
            self.erase(block.range, NoticeKind::HiddenText);
        }
    }

    /// Finds the sentences, and takes out those aimed at a scorer so that they count for nothing.
    fn split_sentences(&mut self) {
        let mut instructions = Vec::new();
        for block in &self.blocks {
            let is_running_text = block.zone == Zone::Body && matches!(block.kind, Kind::Paragraph | Kind::Item);
            for sentence in sentences::split(&self.prose, block.range.clone()) {
                if is_instruction(&self.prose[sentence.clone()]) {
                    instructions.push(sentence);
                } else if is_running_text {
                    self.sentences.push(sentence);
                }
            }
        }
        for sentence in instructions {
            self.erase(sentence, NoticeKind::Instruction);
        }
        let is_erased = |range: &Range<usize>| self.shown[range.clone()].trim_start().is_empty();
        self.blocks.retain(|block| !is_erased(&block.range));
        self.links.retain(|link| matches!(link.target, Target::Footnote(_)) || !is_erased(&link.range));
    }

    fn erase(&mut self, range: Range<usize>, kind: NoticeKind) {
        self.notices.push(Notice { kind, line: self.line_at(range.start) });
        self.blank(range);
    }

    /// Blanks a part of the text in place, so that every other offset stays right.
    fn blank(&mut self, range: Range<usize>) {
        let blank = " ".repeat(range.len());
        self.shown.replace_range(range.clone(), &blank);
        self.prose.replace_range(range, &blank);
    }
}
