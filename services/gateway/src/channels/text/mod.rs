//! Markdown, as each platform can show it and within the length that it allows.

mod blocks;
mod render;
mod split;
#[cfg(test)]
mod tests;

use guildhall_proto::gateway::PostPart;

use self::blocks::Block;
use self::render::{Dialect, render};
use super::adapter::Platform;

/// The messages that a text becomes: none for a blank one. `speaker` is named at the start.
pub fn parts(markdown: &str, speaker: Option<&str>, platform: Platform, limit: usize) -> Vec<PostPart> {
    let mut blocks = blocks::parse(markdown);
    if let Some(speaker) = speaker {
        blocks::label(&mut blocks, speaker);
    }
    let dialect = match platform {
        Platform::Discord => Dialect::Discord,
        Platform::Telegram => Dialect::TelegramHtml,
        Platform::Slack => Dialect::Slack,
    };
    let length = |block: &Block| match platform {
        Platform::Discord => render(block, dialect).chars().count(),
        // Telegram counts what is left once the tags are parsed, which the plain form never falls short of.
        Platform::Telegram => render(block, Dialect::Plain).encode_utf16().count(),
        Platform::Slack => render(block, dialect).encode_utf16().count(),
    };
    let write =
        |part: &[Block], dialect| part.iter().map(|block| render(block, dialect)).collect::<Vec<_>>().join("\n");
    let parts = split::split(blocks, limit, length).into_iter();
    let parts = parts.map(|part| PostPart { markup: write(&part, dialect), plain: write(&part, Dialect::Plain) });
    parts.filter(|part| !part.markup.trim().is_empty()).collect()
}

/// The start of a name or label, within a platform's limit for it.
pub fn shorten(text: &str, limit: usize) -> String {
    let text = text.trim();
    if text.chars().count() <= limit {
        return text.to_owned();
    }
    format!("{}…", &text[..split::whole_characters(text, limit - 1)])
}
