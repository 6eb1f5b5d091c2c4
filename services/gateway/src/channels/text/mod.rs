//! Markdown, as each platform can show it and within the length that it allows.

mod blocks;
mod dialect;
mod render;
mod split;
#[cfg(test)]
mod tests;

use guildhall_proto::gateway::{PostPart, TableRow};

use self::blocks::Block;
use self::dialect::GAP;
pub use self::dialect::{Dialect, Length, Style, break_fences, escape_html};
use self::render::render;

/// The messages that a text becomes: none for a blank one. `speaker` is named at the start. A table that
/// `shows_table` accepts is a message of its own.
pub fn parts(
    markdown: &str,
    speaker: Option<&str>,
    dialect: &Dialect,
    limit: usize,
    shows_table: fn(&[TableRow]) -> bool,
) -> Vec<PostPart> {
    let mut blocks = blocks::parse(markdown);
    if let Some(speaker) = speaker {
        blocks::label(&mut blocks, speaker);
    }
    let length = |block: &Block| match dialect.length {
        Length::Characters => render(block, dialect).chars().count(),
        Length::Utf16 => render(block, dialect).encode_utf16().count(),
        // The plain form is never shorter than what is left once the platform has parsed the markup.
        Length::Utf16WithoutMarkup => render(block, &Dialect::PLAIN).encode_utf16().count(),
    };
    let write = |part: &[Block], dialect: &Dialect| {
        part.iter().map(|block| render(block, dialect)).collect::<Vec<_>>().join("\n")
    };
    let part = |blocks: &[Block], table| PostPart {
        markup: write(blocks, dialect),
        plain: write(blocks, &Dialect::PLAIN),
        table,
    };
    let packed = |blocks| split::split(blocks, limit, length).into_iter().map(|blocks| part(&blocks, Vec::new()));
    let (mut parts, mut run) = (Vec::new(), Vec::new());
    for mut block in blocks {
        // Its form as code must fit too, since that is sent if the platform refuses the table.
        if block.table.len() > 1 && shows_table(&block.table) && length(&block) <= limit {
            let table = std::mem::take(&mut block.table);
            parts.extend(packed(std::mem::take(&mut run)).chain([part(&[block], table)]));
        } else {
            run.push(block);
        }
    }
    parts.extend(packed(run));
    parts.retain(|part| !part.markup.trim().is_empty());
    parts
}

/// The same text to a reader, with no link for a platform to fetch and no mention for it to announce.
pub fn inert(text: &str) -> String {
    text.replace("://", &format!(":{GAP}//")).replace("<@", &format!("<{GAP}@"))
}
