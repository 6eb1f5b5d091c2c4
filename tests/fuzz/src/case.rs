//! One mutated sample, which can be written out at any length.

use std::fmt;

use rand::RngExt;
use rand::rngs::StdRng;

/// What trips parsers up, whatever their format.
const ODD_PIECES: [&str; 24] = [
    "\n",
    "\r",
    "\r\n",
    "\t",
    " ",
    "\0",
    "\u{feff}",
    "\u{a0}",
    "\u{3000}",
    "\u{200b}",
    "\u{301}",
    "\u{1112}\u{1161}",
    "한",
    "İ",
    "ß",
    "🇰🇷",
    "\\",
    "\"",
    "0",
    "-1",
    "1e999",
    "4294967296",
    "18446744073709551615",
    "a",
];

pub struct Case(Vec<Piece>);

enum Piece {
    Once(String),
    Repeated(String),
    /// Repeated with a number that counts up between the two halves, so that no two copies are alike.
    Numbered(String, String),
}

impl Case {
    pub fn new(samples: &[&str], random: &mut StdRng) -> Self {
        let mut sample = || words(samples[random.random_range(..samples.len())]);
        let (start, donor) = (sample(), sample());
        let mut pieces: Vec<Piece> = start.into_iter().map(|word| Piece::Once(word.to_owned())).collect();
        for _ in 0..random.random_range(1..=4) {
            let at = random.random_range(..=pieces.len());
            let end = pieces.len().min(at + random.random_range(1..=4));
            // A repeat of what stands there keeps the text well formed more often than anything else does.
            let own: String = pieces[at..end].iter().map(|piece| piece.once()).collect();
            let text = if random.random_bool(0.4) { own } else { fragment(&donor, random) };
            match random.random_range(0..10) {
                0 => drop(pieces.drain(at..end)),
                1 => pieces.truncate(end),
                2 => drop(pieces.splice(at..end.min(at + 1), [Piece::Once(text)])),
                3 => pieces.insert(at, Piece::Once(text)),
                4 => {
                    let (head, tail) = text.split_at(text.floor_char_boundary(random.random_range(..=text.len())));
                    pieces.insert(at, Piece::Numbered(head.to_owned(), tail.to_owned()));
                }
                _ => pieces.insert(at, Piece::Repeated(text)),
            }
        }
        Self(pieces)
    }

    pub fn grows(&self) -> bool {
        self.growing() > 0
    }

    /// The text, with about `bytes` of repeats.
    pub fn text(&self, bytes: usize) -> String {
        let share = bytes / self.growing().max(1);
        let written = self.0.iter().map(|piece| match piece {
            Piece::Once(text) => text.clone(),
            Piece::Repeated(text) => text.repeat(1 + share / text.len().max(1)),
            Piece::Numbered(head, tail) => {
                (0..=share / (head.len() + tail.len() + 4)).map(|number| format!("{head}{number}{tail}")).collect()
            }
        });
        written.collect()
    }

    fn growing(&self) -> usize {
        self.0.iter().filter(|piece| !matches!(piece, Piece::Once(_))).count()
    }
}

impl Piece {
    fn once(&self) -> String {
        match self {
            Self::Once(text) | Self::Repeated(text) => text.clone(),
            Self::Numbered(head, tail) => format!("{head}{tail}"),
        }
    }
}

impl fmt::Display for Case {
    /// What is repeated stands between « and ».
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|piece| match piece {
            Piece::Once(text) => write!(f, "{}", text.escape_debug()),
            Piece::Repeated(text) => write!(f, "«{}»", text.escape_debug()),
            Piece::Numbered(head, tail) => write!(f, "«{}№{}»", head.escape_debug(), tail.escape_debug()),
        })
    }
}

/// A line of the sample, a few of its words in a row, or a few from anywhere.
fn fragment(words: &[&str], random: &mut StdRng) -> String {
    let (at, count) = (random.random_range(..words.len()), random.random_range(1..=4));
    match random.random_range(0..6) {
        0 => {
            let lines: Vec<&[&str]> = words.split_inclusive(|word| *word == "\n").collect();
            lines[at % lines.len()].concat()
        }
        1 | 2 => words[at..words.len().min(at + 2 * count)].concat(),
        _ => {
            let any = |_| {
                let from = if random.random_bool(0.3) { &ODD_PIECES[..] } else { words };
                from[random.random_range(..from.len())]
            };
            (0..count.min(3)).map(any).collect()
        }
    }
}

/// Each run of letters, digits and underscores, and each other character.
fn words(text: &str) -> Vec<&str> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let (mut words, mut rest) = (Vec::new(), text);
    while let Some(first) = rest.chars().next() {
        let end = if is_word(first) { rest.find(|c| !is_word(c)).unwrap_or(rest.len()) } else { first.len_utf8() };
        words.push(&rest[..end]);
        rest = &rest[end..];
    }
    words
}
