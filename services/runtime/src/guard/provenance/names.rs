//! Whether a name or a number stands whole in what somebody wrote.

use guildhall_provenance::{begins_with_particle, number};

/// `mina@mail.test` does not stand in `amina@mail.test` or in `mina@mail.test.kr`, and does in `mina@mail.test에게`.
pub fn stands_in(text: &str, name: &str) -> bool {
    if !name.contains(char::is_alphanumeric) {
        return false;
    }
    text.match_indices(name).any(|(at, _)| {
        let (before, after) = (&text[..at], &text[at + name.len()..]);
        let (first, last) = (name.chars().next(), name.chars().next_back());
        !runs_on(first, before.chars().rev()) && (begins_with_particle(after) || !runs_on(last, after.chars()))
    })
}

/// Whether a word goes on past its `edge`. A change of script ends one, as a space does.
fn runs_on(edge: Option<char>, mut beyond: impl Iterator<Item = char>) -> bool {
    let is_letter = |it: char| it.is_alphanumeric() && edge.is_none_or(|edge| edge.is_ascii() == it.is_ascii());
    match beyond.next() {
        Some('@' | '.' | '_' | '-' | '+' | '/') => beyond.next().is_some_and(is_letter),
        next => next.is_some_and(is_letter),
    }
}

/// `1,200.00` has 1200, and a date or a time has none of its parts.
pub fn has_number(text: &str, value: &str) -> bool {
    let Some(wanted) = number(value) else { return false };
    let words = text.split(|it: char| !it.is_ascii_alphanumeric() && !".,:/-".contains(it));
    words.map(|word| word.trim_end_matches(['.', ',', ':']).replace(',', "")).any(|word| number(&word) == Some(wanted))
}
