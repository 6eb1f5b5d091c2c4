//! Cutting text into search terms.
//!
//! Korean attaches particles and endings to its words, and Japanese and Chinese put no spaces between theirs. A run
//! of those scripts is therefore indexed as its overlapping pairs of characters: `회의록을` holds every pair of
//! `회의록`. Other words are stemmed as English.

use tantivy::tokenizer::{
    Language, PreTokenizedStream, PreTokenizedString, RemoveLongFilter, Stemmer, TextAnalyzer, Token, Tokenizer,
};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

const MAX_TERM_BYTES: usize = 130;
const MAX_QUERY_TERMS: usize = 64;
/// Korean particles of one syllable.
const PARTICLES: &str = "이가은는을를에의도만과와로";
/// The words that make an English question of its subject.
const FILLER: &str = "a about an and any are as at be by can could did do does for from had has have how i if in into \
    is it its me my of on or our s should that the their there this to was we were what when where which who whom why \
    will with would you your";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Script {
    Hangul,
    /// Han characters and kana.
    Unspaced,
    Other,
}

fn script(c: char) -> Option<Script> {
    match c {
        _ if c.is_ascii() => c.is_ascii_alphanumeric().then_some(Script::Other),
        '\u{ac00}'..='\u{d7a3}' | '\u{1100}'..='\u{11ff}' => Some(Script::Hangul),
        _ if !c.is_alphanumeric() && !is_combining_mark(c) => None,
        '\u{3005}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{20000}'..='\u{323af}' => Some(Script::Unspaced),
        // Thai, Lao, Burmese and Khmer.
        '\u{0e00}'..='\u{0eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' => Some(Script::Unspaced),
        _ => Some(Script::Other),
    }
}

/// The form in which words are compared: any letter case, width or Unicode normal form is the same.
pub fn fold(text: &str) -> String {
    if text.is_ascii() { text.to_ascii_lowercase() } else { text.nfkc().flat_map(char::to_lowercase).collect() }
}

/// Whether this letter or digit is of a script that ends its words with a space or a mark.
pub fn is_spaced(c: char) -> bool {
    script(c) == Some(Script::Other)
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Splitter {
    Note,
    Query,
}

impl Splitter {
    fn terms(self, text: &str) -> Vec<String> {
        let chars: Vec<char> = fold(text).chars().collect();
        let mut terms = Vec::new();
        for run in chars.chunk_by(|&a, &b| script(a) == script(b)) {
            match script(run[0]) {
                None => {}
                Some(Script::Other) => terms.push(run.iter().collect()),
                Some(script) => {
                    terms.extend(self.singles(script, run).iter().map(char::to_string));
                    terms.extend(run.windows(2).map(String::from_iter));
                }
            }
        }
        let is_filler = |term: &String| FILLER.split(' ').any(|word| word == term);
        if self == Self::Query && !terms.iter().all(is_filler) {
            terms.retain(|term| !is_filler(term));
        }
        terms
    }

    /// The characters of a run that may be a word by themselves, such as `돈` in `돈을`.
    fn singles(self, script: Script, run: &[char]) -> &[char] {
        match (self, script, run) {
            (_, _, [_]) | (Self::Note, Script::Unspaced, _) => run,
            (Self::Note, _, _) => &run[..1],
            (Self::Query, Script::Hangul, [_, particle]) if PARTICLES.contains(*particle) => &run[..1],
            (Self::Query, _, _) => &[],
        }
    }

    fn analyzer(self) -> TextAnalyzer {
        let stemmer = Stemmer::new(Language::English);
        TextAnalyzer::builder(self).filter(RemoveLongFilter::limit(MAX_TERM_BYTES)).filter(stemmer).build()
    }
}

impl Tokenizer for Splitter {
    type TokenStream<'a> = PreTokenizedStream;

    fn token_stream<'a>(&'a mut self, text: &'a str) -> PreTokenizedStream {
        let token = |(position, text)| Token { position, text, ..Token::default() };
        let tokens = self.terms(text).into_iter().enumerate().map(token).collect();
        PreTokenizedString { text: String::new(), tokens }.into()
    }
}

pub fn note_analyzer() -> TextAnalyzer {
    Splitter::Note.analyzer()
}

/// Each once, in order.
pub fn query_terms(query: &str) -> Vec<String> {
    let mut terms = Vec::new();
    Splitter::Query.analyzer().token_stream(query).process(&mut |token| {
        if terms.len() < MAX_QUERY_TERMS && !terms.contains(&token.text) {
            terms.push(token.text.clone());
        }
    });
    terms
}

/// The share of the shorter text's terms that the other has too.
pub fn shared_share(a: &str, b: &str) -> f32 {
    let (a, b) = (query_terms(a), query_terms(b));
    a.iter().filter(|term| b.contains(term)).count() as f32 / a.len().min(b.len()).max(1) as f32
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_word_finds_itself_under_any_ending_in_either_normal_form(
            word in "[가-힣]{2,4}|[一-龥]{1,3}", ending in "(을|에서는|입니다)?", before in "(\\PC{0,4} )?",
        ) {
            let note = Splitter::Note.terms(&format!("{before}{word}{ending}").nfd().collect::<String>());
            let query = Splitter::Query.terms(&word);
            prop_assert!(!query.is_empty() && query.iter().all(|term| note.contains(term)));
        }
    }

    #[test]
    fn fuzz_notes_are_cut_into_passages_and_terms() {
        let note = "# 제목\n- 배포는 금요일이다. It's v1.2 (really.) \"Yes!\" 東京タワー 🇰🇷\n\n```\na_b\n```\n";
        guildhall_fuzz::fuzz(&[note], |text| {
            let chunks = crate::search::chunks::split(text, true);
            assert!(chunks.iter().map(|chunk| chunk.text.len()).sum::<usize>() <= text.len());
            assert!(Splitter::Note.terms(text).iter().all(|term| !term.is_empty()));
        });
    }
}
