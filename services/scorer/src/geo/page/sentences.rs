//! Where sentences end.

use std::ops::Range;

const ABBREVIATIONS: [&str; 14] =
    ["al", "e.g", "i.e", "vs", "cf", "approx", "Dr", "Mr", "Mrs", "Ms", "Prof", "Fig", "Inc", "U.S"];

/// Splits `text[block]` into sentences, without the white space around them.
pub fn split(text: &str, block: Range<usize>) -> impl Iterator<Item = Range<usize>> {
    let mut next = block.start;
    std::iter::from_fn(move || {
        let rest = text[next..block.end].trim_start();
        let start = block.end - rest.len();
        let sentence = first_sentence(rest);
        next = start + sentence.len();
        (!sentence.is_empty()).then_some(start..next)
    })
}

fn first_sentence(text: &str) -> &str {
    for (at, stop) in text.match_indices(['.', '!', '?', '。']) {
        let after = text[at + stop.len()..].trim_start_matches(['"', '\'', '”', '’', ')', '」']);
        let ends = match stop {
            "。" => true,
            "." => after.starts_with(' ') && !ends_with_abbreviation(&text[..at]),
            _ => after.starts_with(' '),
        };
        if ends {
            return &text[..text.len() - after.len()];
        }
    }
    text.trim_end()
}

fn ends_with_abbreviation(text: &str) -> bool {
    let word = text.rsplit([' ', '(']).next().unwrap_or(text);
    ABBREVIATIONS.contains(&word)
}
