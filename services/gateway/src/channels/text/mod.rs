//! Markdown, as each platform can show it and within the length that it allows.

mod blocks;
mod dialect;
mod render;
mod split;
#[cfg(test)]
mod tests;

use guildhall_proto::gateway::PostPart;

use self::blocks::Block;
pub use self::dialect::{Dialect, Length, Style, break_fences, escape_html};
use self::render::render;

/// The messages that a text becomes: none for a blank one. `speaker` is named at the start.
pub fn parts(markdown: &str, speaker: Option<&str>, dialect: &Dialect, limit: usize) -> Vec<PostPart> {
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
    let parts = split::split(blocks, limit, length).into_iter();
    let parts = parts.map(|part| PostPart { markup: write(&part, dialect), plain: write(&part, &Dialect::PLAIN) });
    parts.filter(|part| !part.markup.trim().is_empty()).collect()
}
