//! Whether a quotation stands in a text. Punctuation and spacing may differ, and an ellipsis may leave words out.

use guildhall_text::folded;

/// A shorter quotation would stand in nearly any text.
const LEAST_CHARS: usize = 8;
const LEAST_CHARS_OF_A_PIECE: usize = 4;
/// An ellipsis may not leave out a word that turns the sense around.
const KOREAN_NEGATIONS: [&str; 5] = ["않", "아니", "없", "못", "부인"];
const ENGLISH_NEGATIONS: [&str; 7] = ["not", "no", "never", "cannot", "t", "denied", "denies"];

/// What stands between double quotation marks, if it is more than a term.
pub fn passages(claim: &str) -> impl Iterator<Item = &str> {
    let parts: Vec<&str> = claim.split(['"', '“', '”']).collect();
    let closed = parts.len() - 1;
    let passages = parts.into_iter().take(closed).skip(1).step_by(2);
    passages.filter(|passage| passage.chars().filter(|c| c.is_alphanumeric()).count() >= LEAST_CHARS)
}

/// A text's letters and digits, with a number's point and minus. Each of its bytes has its place in the text.
fn bare(text: &str) -> (String, Vec<usize>) {
    let (mut letters, mut places) = (String::new(), Vec::new());
    for (at, c) in text.char_indices() {
        let is_before_digit = text[at + c.len_utf8()..].starts_with(|next: char| next.is_ascii_digit());
        let is_after_word = text[..at].ends_with(char::is_alphanumeric);
        if c.is_alphanumeric() || is_before_digit && (c == '.' && is_after_word || c == '-' && !is_after_word) {
            letters.push(c);
            places.resize(letters.len(), at);
        }
    }
    (letters, places)
}

/// Why a quotation does not stand in `source`, which is [`folded`].
pub fn lack(quote: &str, source: &str) -> Option<String> {
    let (words, (letters, places)) = (folded(quote), bare(source));
    let (whole, chars) = (bare(&words).0, |text: &str| text.chars().count());
    // A piece may not begin or end inside a number.
    let find = |piece: &str, from: usize| {
        let goes_on = |edge: Option<char>, beside: Option<char>, signs: &str| {
            edge.is_some_and(|c| c.is_ascii_digit()) && beside.is_some_and(|c| c.is_ascii_digit() || signs.contains(c))
        };
        letters[from..].match_indices(piece).map(|(at, _)| from + at).find(|&at| {
            let (start, last) = (places[at], places[at + piece.len() - 1]);
            let after = source[last..].chars().skip(1).find(|c| !matches!(c, '.' | ','));
            !goes_on(piece.chars().next(), source[..start].trim_end_matches([',', '.']).chars().next_back(), "-")
                && !goes_on(piece.chars().next_back(), after, "조억만천백")
        })
    };
    if chars(&whole) < LEAST_CHARS {
        return Some(format!("{quote:?} is too short to be a quotation; quote a whole phrase of the cited source"));
    }
    if find(&whole, 0).is_some() {
        return None;
    }
    let mut from = 0;
    for piece in words.split("...").map(|piece| bare(piece).0).filter(|piece| !piece.is_empty()) {
        let Some(at) = find(&piece, from).filter(|_| chars(&piece) >= LEAST_CHARS_OF_A_PIECE) else {
            return Some(format!("these words are not in the cited source: {quote:?}"));
        };
        if from > 0 && negates(&source[places[from]..places[at]]) {
            return Some(format!("{quote:?} leaves out a negation; quote the passage whole"));
        }
        from = at + piece.len();
    }
    None
}

fn negates(text: &str) -> bool {
    KOREAN_NEGATIONS.iter().any(|it| text.contains(it))
        || text.split(|c: char| !c.is_alphanumeric()).any(|word| ENGLISH_NEGATIONS.contains(&word))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SOURCE: &str = "삼성전자 호실적…주가 급등. 영업이익 12조 1000억원 기록, 전년 대비 -5.4%. Acme said it will not file for bankruptcy.";

    #[test]
    fn a_true_quotation_stands_however_it_is_punctuated_or_shortened() {
        for quote in [
            "삼성전자 호실적…주가 급등",
            "영업이익 12조1000억원 기록. 전년 대비 -5.4%",
            "삼성전자 호실적 ... 전년 대비",
            "ACME said … will not file",
        ] {
            assert_eq!(lack(quote, &folded(SOURCE)), None, "{quote}");
        }
    }

    #[test]
    fn one_that_is_cut_to_say_something_else_does_not() {
        let forged = [
            "2조 1000억원 기록",
            "기록, 전년 대비 +5.4%",
            "주가 급등. 영업이익 1",
            "주가 급등 영업이익 12",
            "영업이익 …2…1…억원 기록",
            "Acme said it will … file for bankruptcy",
        ];
        for quote in forged {
            assert!(lack(quote, &folded(SOURCE)).is_some(), "{quote}");
        }
    }

    #[test]
    fn fuzz_quotations() {
        guildhall_fuzz::fuzz(&["삼성전자 호실적 ... 전년 대비 -5.4%"], |text| {
            lack(text, &folded(SOURCE));
            assert!(
                lack(text, &folded(text))
                    .is_none_or(|why| why.contains("too short") || text.contains(|c: char| c.is_numeric()))
            );
        });
    }
}
