//! Making text shorter. A cut for a reader falls between graphemes, so that no emoji or syllable is left in half.

use unicode_segmentation::UnicodeSegmentation;

const ELLIPSIS: &str = "…";

/// The text, or its start and `…` in at most `chars` characters.
pub fn truncate(text: &str, chars: usize) -> String {
    match kept_bytes(text, text.graphemes(true), chars) {
        Some(kept) => [&text[..kept], ELLIPSIS].concat(),
        None => text.to_owned(),
    }
}

/// The text, or `…` and its end in at most `chars` characters. The end is where a command says what went wrong.
pub fn truncate_start(text: &str, chars: usize) -> String {
    match kept_bytes(text, text.graphemes(true).rev(), chars) {
        Some(kept) => [ELLIPSIS, &text[text.len() - kept..]].concat(),
        None => text.to_owned(),
    }
}

/// How many bytes of these graphemes fit beside the ellipsis, or `None` if the whole text fits.
fn kept_bytes<'a>(text: &str, graphemes: impl Iterator<Item = &'a str>, chars: usize) -> Option<usize> {
    text.chars().nth(chars)?;
    let mut length = 0;
    let fits = |grapheme: &&str| {
        length += grapheme.chars().count();
        length < chars
    };
    Some(graphemes.take_while(fits).map(str::len).sum())
}

/// At most the first `bytes`, and `…` if there was more. It is for budgets that count bytes or tokens.
pub fn truncate_bytes(text: &str, bytes: usize) -> String {
    if text.len() <= bytes { text.to_owned() } else { [first_bytes(text, bytes), ELLIPSIS].concat() }
}

/// At most the first `bytes`, in whole characters.
pub fn first_bytes(text: &str, bytes: usize) -> &str {
    &text[..text.floor_char_boundary(bytes)]
}

/// At most the last `bytes`, in whole characters.
pub fn last_bytes(text: &str, bytes: usize) -> &str {
    &text[text.ceil_char_boundary(text.len().saturating_sub(bytes))..]
}

/// The same words on one line.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// The first words on one line, in at most `chars` characters.
pub fn excerpt(text: &str, chars: usize) -> String {
    truncate(&text.split_whitespace().take(chars + 1).collect::<Vec<_>>().join(" "), chars)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_never_cut_inside_a_grapheme() {
        assert_eq!([truncate("가나다", 3), truncate("가나다라", 3)], ["가나다", "가나…"]);
        assert_eq!([truncate_start("가나다", 3), truncate_start("가나다라", 3)], ["가나다", "…다라"]);
        assert_eq!([truncate("a👨‍👩‍👧b", 4), truncate_start("a👨‍👩‍👧b", 4)], ["a…", "…b"]);
        assert_eq!(excerpt(" one\n two ", 20), "one two");
    }

    #[test]
    fn a_budget_of_bytes_holds_whole_characters() {
        assert_eq!([truncate_bytes("회의록", 4), truncate_bytes("회의록", 9)], ["회…", "회의록"]);
        assert_eq!([first_bytes("회의록", 5), last_bytes("회의록", 5), last_bytes("a", 5)], ["회", "록", "a"]);
    }
}
