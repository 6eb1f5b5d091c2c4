//! Packs blocks into messages, and cuts a block only where it must, at the most natural place.

use unicode_segmentation::UnicodeSegmentation;

use super::blocks::Block;

/// Places to cut, best first.
const PROSE_BREAKS: &[&str] = &["\n\n", "\n", ". ", "。", " "];
const CODE_BREAKS: &[&str] = &["\n"];
/// Less room than this could fail to hold a fence and one character.
const LEAST_LIMIT: usize = 100;

/// No part is longer than `limit`, with `length` for each of its blocks and one line break between them.
pub fn split(blocks: Vec<Block>, limit: usize, length: impl Fn(&Block) -> usize) -> Vec<Vec<Block>> {
    let limit = limit.max(LEAST_LIMIT);
    // A long text is neither copied nor rendered whole at every cut, only to learn that it is long.
    let longest_bytes = 8 * limit;
    let length_within = |block: &Block, room| {
        Some(block).filter(|it| it.text.len() <= longest_bytes).map(&length).filter(|it| *it <= room)
    };
    let (mut parts, mut part, mut room) = (Vec::new(), Vec::new(), limit);
    for Block { text, language, .. } in blocks {
        let (mut rest, trailing_space) = (text.as_str(), text.len() - text.trim_end().len());
        while rest.len() > trailing_space {
            let start = &rest[..rest.ceil_char_boundary(longest_bytes + 1)];
            let block = Block { text: start.to_owned(), language: language.clone(), table: Vec::new() };
            if let Some(length) = length_within(&block, room) {
                room = room.saturating_sub(length + 1);
                part.push(block);
                break;
            }
            let fits_alone = length_within(&block, limit).is_some();
            let freedom = match block.language {
                _ if part.is_empty() || (!fits_alone && room >= limit / 2) => Some(Freedom::Anywhere),
                None => Some(Freedom::BetweenParagraphs),
                Some(_) => None,
            };
            match freedom.and_then(|freedom| cut(&block, room, freedom, &length)) {
                Some((head, resume)) => {
                    part.extend(Some(head).filter(|head| !head.is_blank()));
                    rest = if language.is_some() { &rest[resume..] } else { rest[resume..].trim_start() };
                }
                // Not even one character fits an empty message. The platform's refusal is better than a loop.
                None if part.is_empty() => part.push(block.with_text(std::mem::take(&mut rest))),
                None => {}
            }
            parts.push(std::mem::take(&mut part));
            room = limit;
        }
    }
    parts.push(part);
    parts.retain(|part| !part.is_empty());
    parts
}

#[derive(Clone, Copy)]
enum Freedom {
    BetweenParagraphs,
    Anywhere,
}

/// A head that fits the room, and where the rest begins. Markup makes a head longer than its source, so each is measured.
fn cut(block: &Block, room: usize, freedom: Freedom, length: impl Fn(&Block) -> usize) -> Option<(Block, usize)> {
    let mut budget = room;
    while budget > 0 {
        let (end, resume) = best_break(block, budget, freedom)?;
        let head = block.with_text(&block.text[..end]);
        let measured = length(&head);
        if measured <= room {
            return Some((head, resume));
        }
        let taken = block.text[..end].chars().count();
        budget = (taken * room / measured).max(taken / 2);
    }
    None
}

/// Where a head of at most `budget` characters ends, and where the rest begins.
fn best_break(block: &Block, budget: usize, freedom: Freedom) -> Option<(usize, usize)> {
    let end = whole_characters(&block.text, budget);
    if end == block.text.len() {
        return Some((end, end));
    }
    let last = |mark: &str| block.text[..end].rfind(mark).map(|at| (at + mark.trim_end().len(), at + mark.len()));
    let marks = if block.language.is_some() { CODE_BREAKS } else { PROSE_BREAKS };
    let breaks = || marks.iter().filter_map(|mark| last(mark));
    match freedom {
        Freedom::BetweenParagraphs => last("\n\n"),
        Freedom::Anywhere => {
            let late = breaks().find(|(at, _)| *at >= end / 4);
            // A line of code that would fit the next message is not cut to fill this one.
            late.or_else(|| breaks().find(|(at, _)| block.language.is_some() && *at > 0)).or(Some((end, end)))
        }
    }
}

/// The bytes in the first `count` code points, less any that would part an emoji or a decomposed syllable.
fn whole_characters(text: &str, count: usize) -> usize {
    let Some((end, _)) = text.char_indices().nth(count) else { return text.len() };
    let starts = text.grapheme_indices(true).map(|(start, _)| start);
    starts.take_while(|start| *start <= end).last().filter(|start| *start > 0).unwrap_or(end)
}
