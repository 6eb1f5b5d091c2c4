//! Tells code from prose, by a real CommonMark parse. Code is kept without its fence, so any piece of it can get one.

use guildhall_bounds::markdown::untangled;
use guildhall_proto::gateway::TableRow;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};
use unicode_width::UnicodeWidthStr;

const MAX_LANGUAGE_BYTES: usize = 20;
/// One long cell must not widen every row.
const WIDEST_COLUMN: usize = 40;
/// A table is lined up while the spaces come to no more than this many times its text, or fill about one message.
const MAX_PADDING_FACTOR: usize = 4;
const FREE_PADDING: usize = 4000;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Block {
    /// Markdown for prose; the bare lines for code.
    pub text: String,
    /// Set for code, and empty when its fence names no language.
    pub language: Option<String>,
    /// Set for a whole table, whose text is its form as code.
    pub table: Vec<TableRow>,
}

impl Block {
    pub fn with_text(&self, text: &str) -> Self {
        let text = if self.language.is_some() { text } else { text.trim() };
        Self { text: text.to_owned(), language: self.language.clone(), table: Vec::new() }
    }

    pub fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }
}

/// A table becomes code, with its columns lined up.
pub fn parse(markdown: &str) -> Vec<Block> {
    let source = untangled(markdown).replace("\r\n", "\n");
    let mut events = Parser::new_ext(&source, Options::ENABLE_TABLES).into_offset_iter();
    let mut blocks = Vec::new();
    let mut prose_start = 0;
    while let Some((event, range)) = events.next() {
        let inner = events.by_ref().map(|(event, _)| event);
        let code = match event {
            Event::Start(Tag::CodeBlock(kind)) => code(&kind, inner),
            Event::Start(Tag::Table(_)) => table(inner),
            _ => continue,
        };
        let before = source.get(prose_start..range.start).unwrap_or_default();
        // What is left on the fence's own line is the mark of a quote that held it.
        blocks.extend([prose(before.trim_end_matches(['>', ' '])), code]);
        prose_start = range.end;
    }
    blocks.push(prose(&source[prose_start..]));
    blocks.retain(|block| !block.is_blank());
    blocks
}

/// Puts the speaker's name before the first line or, where that is a heading, list, quote or code, above it.
pub fn label(blocks: &mut Vec<Block>, speaker: &str) {
    let label = format!("**{speaker}:**");
    let is_paragraph = |text| matches!(Parser::new(text).next(), Some(Event::Start(Tag::Paragraph)));
    match blocks.first() {
        Some(first) if first.language.is_none() && is_paragraph(&first.text) => {
            blocks[0].text.insert_str(0, &format!("{label} "));
        }
        Some(_) => blocks.insert(0, prose(&label)),
        None => {}
    }
}

fn prose(text: &str) -> Block {
    Block { text: text.trim().to_owned(), language: None, table: Vec::new() }
}

fn code<'a>(kind: &CodeBlockKind, events: impl Iterator<Item = Event<'a>>) -> Block {
    let info = match kind {
        CodeBlockKind::Fenced(info) => info.split_whitespace().next().unwrap_or_default(),
        CodeBlockKind::Indented => "",
    };
    let is_name =
        info.len() <= MAX_LANGUAGE_BYTES && info.chars().all(|c| c.is_ascii_alphanumeric() || "+-#._".contains(c));
    let lines = events.map_while(|event| if let Event::Text(text) = event { Some(text.into_string()) } else { None });
    let text = lines.collect::<String>().trim_end_matches('\n').to_owned();
    Block { text, language: Some(if is_name { info } else { "" }.to_owned()), table: Vec::new() }
}

fn table<'a>(events: impl Iterator<Item = Event<'a>>) -> Block {
    let (mut rows, mut row, mut cell, mut target) = (Vec::new(), Vec::new(), String::new(), String::new());
    for event in events.take_while(|event| *event != Event::End(TagEnd::Table)) {
        match event {
            Event::Text(text) | Event::Code(text) | Event::InlineHtml(text) => cell.push_str(&text),
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => target = dest_url.into_string(),
            Event::End(TagEnd::Link | TagEnd::Image) if !cell.ends_with(&target) => cell.extend([" (", &target, ")"]),
            Event::End(TagEnd::TableCell) => row.push(std::mem::take(&mut cell)),
            Event::End(TagEnd::TableHead | TagEnd::TableRow) => rows.push(std::mem::take(&mut row)),
            _ => {}
        }
    }
    let width = |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell: &String| cell.width()).max();
    let mut widths: Vec<usize> = (0..).map_while(width).map(|width| width.min(WIDEST_COLUMN)).collect();
    let text_bytes: usize = rows.iter().flatten().map(|cell| cell.len() + 1).sum();
    if rows.len() * widths.iter().sum::<usize>() > FREE_PADDING + MAX_PADDING_FACTOR * text_bytes {
        widths.fill(1);
    }
    let line = |row: &Vec<String>| {
        let cells = row
            .iter()
            .zip(&widths)
            .map(|(cell, width)| format!("{cell}{}", " ".repeat(width.saturating_sub(cell.width()))));
        cells.collect::<Vec<_>>().join(" | ").trim_end().to_owned()
    };
    let mut lines: Vec<String> = rows.iter().map(line).collect();
    lines.insert(lines.len().min(1), widths.iter().map(|width| "-".repeat(*width)).collect::<Vec<_>>().join("-|-"));
    Block {
        text: lines.join("\n"),
        language: Some(String::new()),
        table: rows.into_iter().map(|cells| TableRow { cells }).collect(),
    }
}
