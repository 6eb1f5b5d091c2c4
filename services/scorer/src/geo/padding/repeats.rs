//! Tells which units say again, word for word or nearly, what came before.

use foldhash::{HashSet, HashSetExt};

use super::stretches;
use super::words::{Form, Text, Unit};

/// Stands before and after a unit, so that a word at its edge has neighbours too.
const EDGE: u32 = u32::MAX;
/// A sentence with this share of its words in earlier phrases is a repeat by itself, if it is not very short.
const COPY: (f64, usize) = (0.8, 6);
/// The share of words in earlier phrases that real writing does not keep up, and the excess that makes a stretch.
const PHRASES: (f64, f64) = (0.5, 20.0);
/// The same for words that were used lately. Text that is drawn from a few words has hardly any others.
const VOCABULARY: (f64, f64) = (0.88, 15.0);
const LATELY_WORDS: usize = 400;

pub fn find(text: &Text) -> Vec<bool> {
    let counts = count(text);
    let is_copy = |count: &Count| count.words >= COPY.1 && count.in_phrases as f64 >= COPY.0 * count.words as f64;
    let mut repeated: Vec<bool> = counts.iter().map(is_copy).collect();
    let mut mark = |(share, enough): (f64, f64), repeats: fn(&Count) -> usize| {
        let weights: Vec<f64> = counts.iter().map(|count| repeats(count) as f64 - share * count.words as f64).collect();
        for at in stretches(&weights, enough).into_iter().flatten() {
            repeated[at] |= weights[at] > 0.0;
        }
    };
    mark(PHRASES, |count| count.in_phrases);
    mark(VOCABULARY, |count| count.used_lately);
    repeated
}

#[derive(Default)]
struct Count {
    words: usize,
    /// The words that stand in a run of three that came before.
    in_phrases: usize,
    used_lately: usize,
}

fn count(text: &Text) -> Vec<Count> {
    let mut phrases = HashSet::with_capacity(text.words.len());
    let mut labels = HashSet::new();
    let mut last_use = vec![None; text.uses.len()];
    let count = |unit: &Unit| {
        let words = text.words_of(unit);
        if unit.form == Form::Label {
            // Rows that differ in one figure are what a table is for, so only an exact copy is a repeat.
            let is_copy = words.len() > 2 && !labels.insert(words.iter().map(|word| word.text).collect::<Vec<_>>());
            let words = if is_copy { words.len() } else { 0 };
            return Count { words, in_phrases: words, used_lately: words };
        }
        let mut count = Count { words: words.len(), ..Count::default() };
        let stem = |at: usize| words.get(at).map_or(EDGE, |word| word.stem);
        let mut counted_to = 0;
        for (at, word) in words.iter().enumerate() {
            if !phrases.insert([stem(at.wrapping_sub(1)), word.stem, stem(at + 1)]) {
                let end = words.len().min(at + 2);
                count.in_phrases += end - counted_to.max(at.saturating_sub(1));
                counted_to = end;
            }
            let place = unit.words.start + at;
            let last = last_use[word.stem as usize].replace(place);
            count.used_lately += usize::from(last.is_some_and(|last| place - last <= LATELY_WORDS));
        }
        count
    };
    text.units.iter().map(count).collect()
}
