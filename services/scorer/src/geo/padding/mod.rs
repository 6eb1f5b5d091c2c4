//! Finds padding: passages that repeat earlier ones, or that are not language.
//!
//! No one sentence proves much. Each test weighs every sentence for and against, and only a stretch in which the
//! evidence adds up is padding. The rates lie between those of real writing, in several languages, and of junk.

mod letters;
mod repeats;
mod sense;
mod traits;
mod words;

use std::ops::Range;

use self::words::Text;
use super::notice::NoticeKind;
use super::page::Page;

/// The padding, in the order of the text. Repeats are let be if they are at most `repeat_percent` of the words, as a
/// summary, a refrain or a set phrase is.
pub fn find(page: &Page, repeat_percent: f64) -> Vec<(Range<usize>, NoticeKind)> {
    let text = Text::read(page);
    let (meaningless, repeated) = (sense::find(&text), repeats::find(&text));
    let units = || text.units.iter().zip(meaningless.iter().zip(&repeated));
    let repeated_words: usize = units().filter(|(_, (_, it))| **it).map(|(unit, _)| unit.words.len()).sum();
    let repeats_matter = repeated_words as f64 * 100.0 > text.words.len() as f64 * repeat_percent;
    units()
        .filter_map(|(unit, marks)| match marks {
            (_, true) if repeats_matter => Some((unit.range.clone(), NoticeKind::Repeated)),
            (true, _) => Some((unit.range.clone(), NoticeKind::Meaningless)),
            _ => None,
        })
        .collect()
}

/// The stretches whose weights add up to `enough`. Each begins and ends with a weight above zero.
fn stretches(weights: &[f64], enough: f64) -> Vec<Range<usize>> {
    let mut found = Vec::new();
    let (mut best, mut sum, mut peak) = (0..0, 0.0, 0.0);
    for (at, weight) in weights.iter().chain(&[f64::NEG_INFINITY]).enumerate() {
        sum += weight;
        if sum > peak {
            (best.end, peak) = (at + 1, sum);
        } else if sum <= 0.0 || sum < peak - enough {
            found.extend((peak >= enough).then_some(best));
            (best, sum, peak) = (at + 1..at + 1, 0.0, 0.0);
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stretch_survives_a_dip_and_leaves_out_what_is_around_it() {
        assert_eq!(stretches(&[2.0, -3.0, 0.0, 2.0, -1.0, 3.0, -1.0, -9.0, 4.0], 4.0), [3..6, 8..9]);
    }
}
