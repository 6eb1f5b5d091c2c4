mod advice;
mod counting;
mod files;
mod junk;

use std::sync::LazyLock;

use jiff::civil::{Date, date};

use super::{Category, Rubric, Score, score};

const TODAY: Date = date(2026, 12, 31);
const ENGLISH: &str = include_str!("../../../../../tests/data/article.en.md");
const KOREAN: &str = include_str!("../../../../../tests/data/article.ko.md");

fn scored(text: &str) -> Score {
    score(text, &Rubric::default(), TODAY).unwrap()
}

fn points(text: &str, category: Category) -> i32 {
    scored(text).categories.iter().find(|it| it.category == category).unwrap().score
}

/// Made-up words that pass for language: they can be spelled, they have grammar, and they come again in new phrases.
fn words(korean: bool, range: std::ops::Range<usize>) -> Vec<String> {
    let word = |n: usize| {
        let lot = DRAWS[n];
        // Every third word is one of a few, as the words of a subject are.
        let last = if n.is_multiple_of(3) { 0 } else { lot / 64 % 8 };
        let name = |syllables: [&str; 8]| [lot % 8, lot / 8 % 8, last].map(|at| syllables[at]).concat();
        match korean {
            true => name(["갈", "남", "덕", "림", "몽", "북", "석", "춘"]) + ["에서", "으로", "의", "도"][n % 4],
            false if n % 3 == 1 => ["this", "each", "some", "those", "my", "such", "other"][lot % 7].to_owned(),
            false => name(["ba", "de", "li", "mo", "nu", "ra", "si", "to"]),
        }
    };
    range.map(word).collect()
}

/// Numbers with no pattern, the same in each run.
static DRAWS: LazyLock<Vec<usize>> = LazyLock::new(|| {
    let next = |state: &u64| Some(state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
    std::iter::successors(Some(7), next).map(|state| (state >> 40) as usize).take(20_000).collect()
});

fn prose(words: &[String], per_sentence: usize) -> String {
    words.chunks(per_sentence).map(|sentence| sentence.join(" ") + ". ").collect()
}
