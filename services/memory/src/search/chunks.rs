//! Cutting a note into passages of up to about 90 tokens: one thought each, and cheap to put in a prompt.
//!
//! Keywords must work before a model is there, so tokens are estimated from characters. A passage ends at a
//! heading, and at a paragraph or list item once it has some length: an edit then changes only the passages near it.

use std::ops::Range;

use guildhall_provenance::Mark;
use unicode_normalization::char::is_combining_mark;
use unicode_segmentation::UnicodeSegmentation;

use crate::notes::entries::is_item;
use crate::notes::superseded::Fate;

/// Costs are in hundredths of a token.
const MOST: usize = 9_000;
const ENOUGH: usize = 3_000;
/// In prose, a shorter list item is taken together with the next.
const ENOUGH_FOR_ITEM: usize = 500;
/// After a full stop, the search for a sentence's end reads ahead to the next letter, from each space on the way.
const LONGEST_RUN_WITHOUT_LETTERS: usize = 64;
const MAX_HEADING_CHARS: usize = 40;

#[derive(Debug, PartialEq, Eq)]
pub struct Chunk<'a> {
    pub text: &'a str,
    /// The mark of its last line, when it ends before that line does.
    pub mark: &'static str,
    /// The heading above it, unless it starts with its own.
    pub heading: &'a str,
    /// Whether it begins where its first line does.
    pub starts_line: bool,
    /// From 1.
    pub first_line: u32,
    pub last_line: u32,
}

/// In a list of notes, each item stands apart: two unrelated ones in a passage give a vector that finds neither.
pub fn split(note: &str, is_list: bool) -> Vec<Chunk<'_>> {
    let mut packer = Packer { note, ..Packer::default() };
    let (mut offset, mut in_fence, mut after_blank) = (0, false, false);
    let (mut after_heading, mut last_fate) = (false, None);
    for (line, number) in note.split_inclusive('\n').zip(1..) {
        let start = offset;
        offset += line.len();
        if line.trim().is_empty() {
            after_blank = true;
            continue;
        }
        in_fence ^= line.trim_start().starts_with("```");
        let heading = heading(line).filter(|_| !in_fence);
        let starts_paragraph = std::mem::take(&mut after_blank) && packer.cost >= ENOUGH;
        let starts_item = is_item(line) && if is_list { !after_heading } else { packer.cost >= ENOUGH_FOR_ITEM };
        let fate = Fate::of(line);
        if heading.is_some() || starts_paragraph || starts_item || (fate != last_fate && !after_heading) {
            packer.close();
        }
        (after_heading, last_fate) = (heading.is_some(), fate);
        if let Some(heading) = heading {
            (packer.section, packer.heading) = (heading, "");
        }
        let mark = Mark::of(line);
        pieces(line).into_iter().fold(start, |at, piece| packer.add(at..at + piece.len(), number, mark));
    }
    packer.close();
    packer.chunks
}

#[derive(Default)]
struct Packer<'a> {
    note: &'a str,
    chunks: Vec<Chunk<'a>>,
    section: &'a str,
    /// The open passage: its bytes and lines, its heading and its cost.
    open: Option<(Range<usize>, u32, u32)>,
    heading: &'a str,
    cost: usize,
    /// That of the line which the open passage ends in.
    mark: Option<Mark>,
}

impl Packer<'_> {
    /// Returns where the piece ends.
    fn add(&mut self, piece: Range<usize>, line: u32, mark: Option<Mark>) -> usize {
        let added = cost(&self.note[piece.clone()]);
        if self.cost + added > MOST {
            self.close();
        }
        let (bytes, _, last_line) = self.open.get_or_insert((piece.clone(), line, line));
        (bytes.end, *last_line) = (piece.end, line);
        self.cost += added;
        self.mark = mark;
        piece.end
    }

    fn close(&mut self) {
        let Some((bytes, first_line, last_line)) = self.open.take() else { return };
        let starts_line = self.note[..bytes.start].chars().next_back().is_none_or(|before| before == '\n');
        let text = self.note[bytes].trim();
        let mark = self.mark.map(Mark::as_str).filter(|mark| !text.ends_with(mark)).unwrap_or_default();
        if text.contains(char::is_alphanumeric) {
            self.chunks.push(Chunk { text, mark, heading: self.heading, starts_line, first_line, last_line });
        }
        (self.heading, self.cost) = (self.section, 0);
    }
}

fn heading(line: &str) -> Option<&str> {
    let title = line.strip_prefix('#')?.trim_start_matches('#').strip_prefix(' ')?.trim();
    Some(title.char_indices().nth(MAX_HEADING_CHARS).map_or(title, |(end, _)| &title[..end]))
}

/// A line whole if it fits, else as sentences, words or characters.
fn pieces(line: &str) -> Vec<&str> {
    fn finer<'a, I: Iterator<Item = &'a str>>(pieces: Vec<&'a str>, split: impl Fn(&'a str) -> I) -> Vec<&'a str> {
        pieces
            .into_iter()
            .flat_map(|piece| if cost(piece) <= MOST { vec![piece] } else { split(piece).collect() })
            .collect()
    }
    let stretches = finer(vec![line], |line| {
        let mut run = 0;
        line.split_inclusive(move |c: char| {
            run = if c.is_alphabetic() && !is_combining_mark(c) { 0 } else { run + 1 };
            run > 0 && run % LONGEST_RUN_WITHOUT_LETTERS == 0
        })
    });
    let sentences = finer(stretches, str::split_sentence_bounds);
    finer(finer(sentences, str::split_word_bounds), |word| word.split_inclusive(|_: char| true))
}

fn cost(text: &str) -> usize {
    let of = |c: char| match c {
        _ if c.is_whitespace() => 5,
        'a'..='z' => 27,
        'A'..='Z' | '0'..='9' => 50,
        '\u{80}'..='\u{7ff}' => 35,
        '\u{ac00}'..='\u{d7a3}' => 65,
        _ => 85,
    };
    text.chars().map(of).sum()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_passage_ends_at_a_heading_and_later_ones_carry_it() {
        let note = format!("intro\n# Budget\n{}\n\nsecond part\n```\n# not a heading\n```\n", "word ".repeat(40));
        let chunks = split(&note, false);
        let shape: Vec<_> = chunks.iter().map(|chunk| (chunk.first_line, chunk.last_line, chunk.heading)).collect();
        assert_eq!(shape, [(1, 1, ""), (2, 3, ""), (5, 8, "Budget")]);
    }

    #[test]
    fn each_saved_note_is_a_passage_of_its_own() {
        let chunks = split("- Jay is allergic to peanuts\n  and to shellfish\n- 배포는 금요일이다\n", true);
        assert_eq!(
            chunks.iter().map(|chunk| (chunk.first_line, chunk.last_line)).collect::<Vec<_>>(),
            [(1, 2), (3, 3)]
        );
    }

    proptest! {
        #![proptest_config(ProptestConfig::with_cases(64))]

        #[test]
        fn every_letter_is_in_one_passage_that_fits_and_knows_its_lines(
            note in "([a-z가-힣]{1,12}|[ .\n]|\n\n|\n# |\n- |x{400}|語{200}){0,80}",
        ) {
            let (chunks, lines) = (split(&note, note.len() % 2 == 0), note.lines().collect::<Vec<_>>());
            let letters = |text: &str| text.chars().filter(|c| c.is_alphanumeric()).collect::<String>();
            prop_assert_eq!(chunks.iter().map(|chunk| letters(chunk.text)).collect::<String>(), letters(&note));
            for chunk in chunks {
                prop_assert!(lines[chunk.first_line as usize - 1..chunk.last_line as usize].join("\n").contains(chunk.text));
                prop_assert!(cost(&chunk.text.replace(char::is_whitespace, "")) <= MOST);
            }
        }
    }
}
