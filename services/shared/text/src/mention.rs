//! Whether a text mentions a name.

use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfkc_quick};

/// The form in which two spellings of the same words are equal: one case, one width, and single spaces.
pub fn folded(text: &str) -> String {
    let lower = match is_nfkc_quick(text.chars()) {
        IsNormalized::Yes => text.to_lowercase(),
        _ => text.nfkc().collect::<String>().to_lowercase(),
    };
    lower.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Both are [`folded`]. A name in Latin letters must be a whole word. Korean joins particles to a name, and spaces it
/// in more than one way.
pub fn mentions(text: &str, name: &str) -> bool {
    let joins = |edge: Option<char>, beside: Option<char>| {
        [edge, beside].iter().all(|it| it.is_some_and(|c| c.is_ascii_alphanumeric()))
    };
    let stands_in = |text: &str, name: &str| {
        text.match_indices(name).any(|(at, _)| {
            !joins(name.chars().next(), text[..at].chars().next_back())
                && !joins(name.chars().next_back(), text[at + name.len()..].chars().next())
        })
    };
    !name.is_empty()
        && (stands_in(text, name) || !name.is_ascii() && stands_in(&text.replace(' ', ""), &name.replace(' ', "")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_found_however_it_is_spaced_and_never_inside_a_word() {
        let found = |text, name| mentions(&folded(text), &folded(name));
        assert!(
            found("ＳＫ 하이닉스가 발표했다", "SK하이닉스") && found("Naver's results", "NAVER") && found("LG는", "LG")
        );
        assert!(!found("an algorithm", "LG") && !found("anything", ""));
    }
}
