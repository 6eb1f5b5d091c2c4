//! Tells random letters from words where no spelling is known: in other scripts, abbreviations and identifiers.
//!
//! In every language a letter makes some letters likely to follow and others not. So two pairs of letters in its words
//! are the same far more often than the letters' own frequencies explain. Among random letters they are not.

use super::traits::Script;

/// Letters are told apart by their last bits, which is enough within one alphabet.
const LETTERS: usize = 128;
/// New words are judged in batches of this many pairs, so that real writing does not vouch for junk beside it.
const BATCH_PAIRS: u64 = 1500;
/// In fewer pairs, chance could make a language look random.
const FEWEST_PAIRS: u64 = 600;
/// How much more often than by chance two pairs are the same, at the least, in a language.
const LEAST_ORDER: f64 = 1.2;
/// From here on, a script takes many blocks of Unicode.
const FIRST_WIDE: char = '\u{3000}';

/// A text's different words, with each alphabet apart.
#[derive(Default)]
pub struct Letters {
    batches: Vec<Batch>,
    random: Vec<u32>,
}

struct Batch {
    alphabet: u32,
    stems: Vec<u32>,
    pairs: u64,
    /// Of first letters, of second letters and of both.
    tallies: [Tally; 3],
    /// The last verdict, which also stands for a rest that is too short to judge.
    is_random: bool,
}

struct Tally {
    counts: Vec<u32>,
    /// In how many ways two of what was counted are the same.
    matches: u64,
}

impl Letters {
    /// Each stem is added once.
    pub fn add(&mut self, id: u32, stem: &str, script: Script) {
        let alphabet = match script {
            Script::Ascii | Script::Hangul => return,
            Script::None => 0,
            Script::Other => 1 + stem.chars().find(|c| !c.is_ascii()).map_or(0, |c| u32::from(c.min(FIRST_WIDE)) >> 8),
        };
        let at = self.batches.iter().position(|batch| batch.alphabet == alphabet).unwrap_or_else(|| {
            let tallies = [LETTERS, LETTERS, LETTERS * LETTERS].map(|size| Tally { counts: vec![0; size], matches: 0 });
            self.batches.push(Batch { alphabet, stems: Vec::new(), pairs: 0, tallies, is_random: false });
            self.batches.len() - 1
        });
        let batch = &mut self.batches[at];
        batch.add(id, stem);
        if batch.pairs >= BATCH_PAIRS {
            batch.judge(&mut self.random);
        }
    }

    /// The stems that are made of random letters, sorted.
    pub fn random_stems(mut self) -> Vec<u32> {
        self.batches.iter_mut().for_each(|batch| batch.judge(&mut self.random));
        self.random.sort_unstable();
        self.random
    }
}

impl Batch {
    fn add(&mut self, id: u32, stem: &str) {
        self.stems.push(id);
        let mut last = None;
        for letter in stem.chars().filter(|c| !c.is_ascii() || c.is_ascii_alphabetic()).map(|c| c as usize % LETTERS) {
            // A letter that is drawn out would pass for order.
            if let Some(first) = last.replace(letter).filter(|&first| first != letter) {
                self.pairs += 1;
                for (tally, at) in self.tallies.iter_mut().zip([first, letter, first * LETTERS + letter]) {
                    tally.matches += u64::from(tally.counts[at]);
                    tally.counts[at] += 1;
                }
            }
        }
    }

    fn judge(&mut self, random: &mut Vec<u32>) {
        if self.pairs >= FEWEST_PAIRS {
            let [firsts, seconds, both] = self.tallies.each_ref().map(|tally| tally.matches as f64);
            let by_chance = firsts * seconds / (self.pairs * (self.pairs - 1) / 2) as f64;
            self.is_random = both < by_chance * LEAST_ORDER;
        }
        random.extend(self.stems.drain(..).filter(|_| self.is_random));
        self.pairs = 0;
        for tally in &mut self.tallies {
            tally.counts.fill(0);
            tally.matches = 0;
        }
    }
}
