mod advice;
mod counting;
mod files;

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

/// Made-up words, each different from the others.
fn words(korean: bool, range: std::ops::Range<usize>) -> Vec<String> {
    let letters: Vec<char> = if korean { "갈남덕림몽북석엄정춘" } else { "bcdfgjklpq" }.chars().collect();
    range.map(|n| format!("{n:05}").bytes().map(|digit| letters[usize::from(digit - b'0')]).collect()).collect()
}

fn prose(words: &[String], per_sentence: usize) -> String {
    words.chunks(per_sentence).map(|sentence| sentence.join(" ") + ". ").collect()
}
