//! Shortening what people and models wrote.

use unicode_segmentation::UnicodeSegmentation;

/// At most `limit` characters, cut between graphemes and marked with `…`.
pub(crate) fn cut(text: &str, limit: usize) -> String {
    if text.chars().nth(limit).is_none() {
        return text.to_owned();
    }
    let mut length = 0;
    let fits = |grapheme: &&str| {
        length += grapheme.chars().count();
        length < limit
    };
    text.graphemes(true).take_while(fits).chain(["…"]).collect()
}

/// The first words, on one line.
pub(crate) fn excerpt(text: &str, limit: usize) -> String {
    cut(&text.split_whitespace().take(limit).collect::<Vec<_>>().join(" "), limit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_never_cut_inside_a_character() {
        assert_eq!(cut("가나다", 3), "가나다");
        assert_eq!(cut("가나다라", 3), "가나…");
        assert_eq!(cut("a👨‍👩‍👧b", 4), "a…");
        assert_eq!(excerpt(" one\n two ", 20), "one two");
    }
}
