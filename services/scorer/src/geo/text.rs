//! Characters, lines and words.

use std::borrow::Cow;

use guildhall_text::{is_hidden, truncate};
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

pub const BYTE_ORDER_MARK: char = '\u{feff}';

/// Removes what differs between editors: the byte-order mark, line endings and decomposed letters.
pub fn normalise(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text.trim_start_matches(BYTE_ORDER_MARK));
    if text.contains('\r') {
        text = Cow::Owned(text.replace("\r\n", "\n").replace('\r', "\n"));
    }
    // ASCII and whole syllables are always composed, and they are nearly all of an article.
    let others = text.chars().filter(|&c| !c.is_ascii() && !is_hangul(c));
    if is_nfc_quick(others) != IsNormalized::Yes {
        text = Cow::Owned(text.nfc().collect());
    }
    text
}

/// Each line with its byte offset, without its ending, whichever of the three endings it has.
pub fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let start = next;
        let rest = text.get(start..).filter(|rest| !rest.is_empty())?;
        let length = rest.bytes().position(|b| matches!(b, b'\n' | b'\r')).unwrap_or(rest.len());
        next += length + if rest[length..].starts_with("\r\n") { 2 } else { 1 };
        Some((start, &rest[..length]))
    })
}

pub fn is_hangul(c: char) -> bool {
    matches!(c, '가'..='힣')
}

/// A letter or digit of any script. Hangul is tested first to spare it the table look-up.
pub fn is_letter(c: char) -> bool {
    is_hangul(c) || c.is_alphanumeric()
}

/// The runs of letters and digits.
pub fn terms(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|c| !is_letter(c)).filter(|term| !term.is_empty())
}

/// The letters and digits in lower case: what stays the same when a text is repeated in disguise.
pub fn fingerprint(text: &str) -> String {
    let mut letters = String::with_capacity(text.len());
    for c in text.chars().filter(|&c| is_letter(c)) {
        if is_hangul(c) { letters.push(c) } else { letters.extend(c.to_lowercase()) }
    }
    letters
}

/// A writer's text, made safe to show inside one line of a report.
pub fn excerpt(text: &str, max_chars: usize) -> String {
    let visible = text.chars().filter(|&c| !c.is_control() && !is_hidden(c));
    // The ellipsis comes on top of `max_chars`, and one character more shows that it is needed.
    truncate(&visible.take(max_chars + 2).collect::<String>(), max_chars + 1)
}
