//! Assembles a page from the elements and text that Markdown and HTML both reduce to.

use guildhall_text::is_hidden;

use super::{Block, Kind, Link, Page, Target, Zone};
use crate::geo::notice::{Notice, NoticeKind, is_instruction};
use crate::geo::text::{fingerprint, is_letter};

/// Stands for a bare address: it takes a place in its sentence but is not a word.
const ADDRESS_SYMBOL: &str = "↗";
/// More invisible characters in one run of text than emoji or pasting account for.
const SUSPICIOUS_INVISIBLES: usize = 12;
const SOURCE_LIST_TITLES: [&str; 14] = [
    "sources",
    "references",
    "bibliography",
    "workscited",
    "citations",
    "furtherreading",
    "sourcesandreferences",
    "출처",
    "참고문헌",
    "참고자료",
    "참고링크",
    "레퍼런스",
    "출처및참고자료",
    "참고자료및출처",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Paragraph,
    Heading(u8),
    Item,
    Table,
    Row,
    Cell,
    CodeBlock,
    Code,
}

#[derive(Default)]
pub struct Builder {
    page: Page,
    /// The line of the file being read.
    pub line: usize,
    kind: Kind,
    block_start: usize,
    tables: usize,
    rows_in_table: usize,
    /// The heading level of the source list being read.
    source_list: Option<u8>,
    footnote: Option<String>,
    link: Option<(usize, String)>,
    in_code: bool,
    in_code_block: bool,
}

impl Builder {
    pub fn open(&mut self, element: Element) {
        match element {
            Element::Paragraph if matches!(self.kind, Kind::Row { .. }) => self.push(" "),
            Element::Paragraph => self.end_block(),
            Element::Heading(level) => self.begin_block(Kind::Heading(level)),
            Element::Item => self.begin_block(Kind::Item),
            Element::Table => (self.tables, self.rows_in_table) = (self.tables + 1, 0),
            Element::Row => {
                self.begin_block(Kind::Row { table: self.tables, is_head: self.rows_in_table == 0 });
                self.rows_in_table += 1;
            }
            Element::Cell => {}
            Element::CodeBlock => self.in_code_block = true,
            Element::Code => self.in_code = true,
        }
    }

    pub fn close(&mut self, element: Element) {
        match element {
            Element::Paragraph => self.open(element),
            Element::Heading(_) | Element::Item | Element::Table | Element::Row => {
                self.begin_block(Kind::Paragraph);
            }
            Element::Cell if self.is_block_empty() => {}
            Element::Cell => self.push(" | "),
            Element::CodeBlock => self.in_code_block = false,
            Element::Code => self.in_code = false,
        }
    }

    pub fn open_link(&mut self, address: &str) {
        self.link = Some((self.page.shown.len(), address.to_owned()));
    }

    /// A link with nothing to see or click is no link.
    pub fn close_link(&mut self) {
        let Some((start, address)) = self.link.take() else { return };
        if !self.page.shown[start..].trim_start().is_empty() {
            self.add_link(start, Target::Address(address));
        }
    }

    /// Ties the reference to the character before it, as it has no text of its own.
    pub fn refer_to_footnote(&mut self, label: &str) {
        if self.is_block_empty() {
            self.push(ADDRESS_SYMBOL);
        }
        let start = self.page.shown.floor_char_boundary(self.page.shown.len() - 1);
        self.add_link(start, Target::Footnote(label.to_lowercase()));
    }

    pub fn set_footnote(&mut self, label: Option<&str>) {
        self.begin_block(Kind::Paragraph);
        self.footnote = label.map(str::to_lowercase);
    }

    /// In a source list, each line of a paragraph is an entry of its own.
    pub fn line_break(&mut self, next_line_is_numbered: bool) {
        if self.source_list.is_some() && self.kind == Kind::Paragraph && next_line_is_numbered {
            self.end_block();
        } else {
            self.push(" ");
        }
    }

    pub fn text(&mut self, mut text: &str) {
        if self.in_code_block {
            self.page.exhibits.extend(text.contains(is_letter).then_some(self.page.shown.len()));
            return;
        }
        while let Some((before, address, after)) = split_at_address(text) {
            self.push(before);
            let start = self.page.shown.len();
            self.push(ADDRESS_SYMBOL);
            if self.link.is_none() && !self.in_code {
                self.add_link(start, Target::Address(address.to_owned()));
            }
            text = after;
        }
        self.push(text);
    }

    pub fn image(&mut self, address: &str) {
        self.page.images.push(address.to_owned());
        self.page.exhibits.push(self.page.shown.len());
    }

    pub fn notice(&mut self, kind: NoticeKind) {
        self.page.notices.push(Notice { kind, line: self.line });
    }

    /// Checks text that is rightly out of sight, such as an image's description.
    pub fn inspect(&mut self, text: &str) {
        if !text.is_empty() && is_instruction(text) {
            self.notice(NoticeKind::Instruction);
        }
    }

    pub fn finish(mut self) -> Page {
        self.end_block();
        self.page
    }

    fn add_link(&mut self, start: usize, target: Target) {
        self.page.links.push(Link { range: start..self.page.shown.len(), target });
    }

    /// Appends text as a browser lays it out: white space collapsed, invisible characters gone.
    fn push(&mut self, text: &str) {
        let Page { shown, prose, lines, .. } = &mut self.page;
        let start = shown.len();
        if lines.last().is_none_or(|&(_, line)| line != self.line) {
            lines.push((start, self.line));
        }
        let mut after_space = start == self.block_start || shown.ends_with(' ');
        let mut invisibles = 0;
        for c in text.chars() {
            if c.is_whitespace() {
                if !after_space {
                    shown.push(' ');
                }
                after_space = true;
            } else if !c.is_ascii() && is_hidden(c) {
                invisibles += 1;
            } else {
                shown.push(c);
                after_space = false;
            }
        }
        if self.in_code {
            prose.extend(shown[start..].bytes().map(|b| if b == b' ' { ' ' } else { '_' }));
        } else {
            prose.push_str(&shown[start..]);
        }
        if invisibles >= SUSPICIOUS_INVISIBLES {
            self.notice(NoticeKind::HiddenText);
        }
    }

    fn is_block_empty(&self) -> bool {
        self.page.shown.len() == self.block_start
    }

    fn begin_block(&mut self, kind: Kind) {
        self.end_block();
        self.kind = kind;
    }

    /// An empty block keeps its kind, so that a list item's first paragraph is still the item.
    fn end_block(&mut self) {
        if self.is_block_empty() {
            return;
        }
        self.close_link();
        let range = self.block_start..self.page.shown.len();
        let kind = std::mem::take(&mut self.kind);
        let mut zone = match &self.footnote {
            Some(label) => Zone::Footnote(label.clone()),
            None if self.source_list.is_some() => Zone::SourceList,
            None => Zone::Body,
        };
        if let Kind::Heading(level) = kind
            && self.source_list.is_none_or(|list_level| level <= list_level)
            && self.footnote.is_none()
        {
            self.source_list = titles_source_list(&self.page.shown[range.clone()]).then_some(level);
            zone = Zone::Body;
        }
        self.page.blocks.push(Block { kind, zone, range });
        self.page.shown.push('\n');
        self.page.prose.push('\n');
        self.block_start = self.page.shown.len();
    }
}

/// "7. Sources" and "참고 자료 (References)" are such titles; "Sources of error" is not.
fn titles_source_list(heading: &str) -> bool {
    let title = fingerprint(heading.split(['(', '/']).next().unwrap_or(heading));
    SOURCE_LIST_TITLES.contains(&title.trim_start_matches(|c: char| c.is_ascii_digit()))
}

/// The text before the first bare address, the address, and the text after it.
fn split_at_address(text: &str) -> Option<(&str, &str, &str)> {
    let start = text.bytes().enumerate().find_map(|(at, byte)| {
        let starts_address = matches!(byte, b'h' | b'w')
            && ["https://", "http://", "www."].iter().any(|start| text[at..].starts_with(start))
            && !text[..at].ends_with(|c: char| c.is_ascii_alphanumeric());
        starts_address.then_some(at)
    })?;
    let rest = &text[start..];
    let (mut previous, mut open_parentheses) = (' ', 0);
    let end = rest.find(|c: char| {
        // Korean attaches particles to an address with no space between.
        let is_particle = previous.is_ascii_alphanumeric() && !c.is_ascii() && is_letter(c);
        open_parentheses += i32::from(c == '(') - i32::from(c == ')');
        previous = c;
        c.is_whitespace() || is_particle || open_parentheses < 0 || "<>\"“”[]|".contains(c)
    });
    let address = rest[..end.unwrap_or(rest.len())].trim_end_matches(['.', ',', ';', ':', '!', '?']);
    Some((&text[..start], address, &rest[address.len()..]))
}
