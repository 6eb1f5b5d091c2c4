//! Headings with nothing under them.

use foldhash::{HashSet, HashSetExt};
use guildhall_text::first_bytes;

use super::formulas::FORMULA_SYMBOL;
use super::{Kind, Page};
use crate::geo::notice::NoticeKind;
use crate::geo::text::fingerprint;

/// What is written where a section is still to come, as fingerprints.
const PLACEHOLDERS: [&str; 12] = [
    "todo",
    "tbd",
    "tba",
    "wip",
    "comingsoon",
    "tobewritten",
    "placeholder",
    "작성중",
    "작성예정",
    "준비중",
    "추후작성",
    "내용",
];
/// A longer block is no placeholder, and whether it repeats another is judged with the padding.
const LONGEST_STUB_BYTES: usize = 40;

impl Page {
    /// A section runs to the next heading of its level or above, so what fills a subsection fills it too.
    /// Tells whether any was dropped.
    pub fn drop_empty_sections(&mut self) -> bool {
        let mut is_empty = vec![false; self.blocks.len()];
        let mut unfilled: Vec<(usize, u8)> = Vec::new();
        let mut stubs = HashSet::new();
        let mut exhibits = self.exhibits.iter().peekable();
        for (index, block) in self.blocks.iter().enumerate() {
            while exhibits.next_if(|&&at| at <= block.range.start).is_some() {
                unfilled.clear();
            }
            if let Kind::Heading(level) = block.kind {
                while let Some((ended, _)) = unfilled.pop_if(|(_, open)| *open >= level) {
                    is_empty[ended] = true;
                }
                unfilled.push((index, level));
            } else if !unfilled.is_empty() {
                let text = self.text(block);
                let letters = fingerprint(first_bytes(text, LONGEST_STUB_BYTES));
                let is_stub = text.len() <= LONGEST_STUB_BYTES
                    && !text.contains(FORMULA_SYMBOL)
                    && self.links_in(&block.range).is_empty()
                    && (letters.chars().count() < 2 || PLACEHOLDERS.contains(&&*letters) || !stubs.insert(letters));
                if !is_stub {
                    unfilled.clear();
                }
            }
        }
        if exhibits.next().is_none() {
            unfilled.iter().for_each(|&(index, _)| is_empty[index] = true);
        }
        // Only these levels earn points, and a title is needed whatever follows it.
        let before = self.blocks.len();
        for (block, is_empty) in std::mem::take(&mut self.blocks).into_iter().zip(is_empty) {
            if is_empty && matches!(block.kind, Kind::Heading(2 | 3)) {
                self.erase(block.range, NoticeKind::EmptySection);
            } else {
                self.blocks.push(block);
            }
        }
        self.blocks.len() < before
    }
}
