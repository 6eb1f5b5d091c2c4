//! Tells which units are not language: by their spelling, their grammar, their subject and the order of their words.

use std::ops::Range;

use super::stretches;
use super::traits::{Role, Script, jamo};
use super::words::{Form, Text, Unit, Word};
use crate::geo::text::is_hangul;

/// In a shorter text, too few words come twice for that to tell anything.
const SHORTEST_WITH_SUBJECT: usize = 300;
/// From this many words on, some that are drawn by lot come twice.
const TWICE_BY_CHANCE: usize = 1000;

pub fn find(text: &Text) -> Vec<bool> {
    type Weigh = fn(&Text, &Unit) -> f64;
    let tests: [(Weigh, f64); 6] =
        [(spelling, 10.0), (letters, 20.0), (filler, 3.0), (grammar, 6.0), (subject, 12.0), (order, 5.0)];
    let mut meaningless = vec![false; text.units.len()];
    for (weigh, enough) in tests {
        let weights: Vec<f64> = text.units.iter().map(|unit| weigh(text, unit)).collect();
        for at in stretches(&weights, enough).into_iter().flat_map(|stretch| trimmed(stretch, &text.units, &weights)) {
            // A heading or a table amid junk may be sound.
            meaningless[at] |= text.units[at].form != Form::Label || weights[at] > 0.0;
        }
    }
    meaningless
}

/// A stretch often reaches into the sound paragraph beside it, by a sentence that happens to lean its way.
fn trimmed(stretch: Range<usize>, units: &[Unit], weights: &[f64]) -> Range<usize> {
    let sound_paragraph = |at: usize| {
        let block = units[at].block;
        let whole = units.partition_point(|unit| unit.block < block)..units.partition_point(|unit| unit.block <= block);
        let is_edge = whole.start > stretch.start || whole.end < stretch.end;
        (is_edge && weights[whole.clone()].iter().sum::<f64>() <= 0.0).then_some(whole)
    };
    let start = sound_paragraph(stretch.start).map_or(stretch.start, |first| first.end);
    start..sound_paragraph(stretch.end - 1).map_or(stretch.end, |last| last.start)
}

/// Most runs of random letters or syllables can't be words. Of real words, only some names and abbreviations can't.
fn spelling(text: &Text, unit: &Unit) -> f64 {
    let usual = if unit.form == Form::Label { 0.6 } else { 0.4 };
    let words = text.words_of(unit).iter().filter(|word| !word.is_code && word.traits.script != Script::None);
    words.map(|word| f64::from(word.traits.is_unspellable) - usual).sum()
}

/// The same, for words whose spelling is not known. A table of codes or hashes is random by nature, and is let be.
fn letters(text: &Text, unit: &Unit) -> f64 {
    if unit.form == Form::Label || text.random_stems.is_empty() {
        return 0.0;
    }
    let words = text.words_of(unit).iter().filter(|word| !word.is_code && !word.is_number());
    words
        .map(|word| f64::from(word.traits.is_unspellable || text.random_stems.binary_search(&word.stem).is_ok()) - 0.4)
        .sum()
}

fn filler(text: &Text, unit: &Unit) -> f64 {
    text.words_of(unit).iter().map(|word| f64::from(word.traits.is_filler) - 0.04).sum()
}

/// About four in ten English words are small words of grammar, and six in ten Korean words have an ending.
fn grammar(text: &Text, unit: &Unit) -> f64 {
    let weigh = |word: &Word| match (word.traits.script, word.traits.has_grammar) {
        // An accent or another script shows a language whose grammar is not known here.
        (Script::Other, _) | (Script::Ascii | Script::None, true) => -1.0,
        (Script::Hangul, true) => -0.5,
        // A list of names has commas in place of grammar.
        _ if word.mark == Some(b',') => -0.05,
        (Script::Hangul, false) => 0.12,
        (Script::None, false) if word.is_code || word.is_number() => 0.0,
        (Script::Ascii | Script::None, false) => 0.07,
    };
    if unit.form == Form::Prose { text.words_of(unit).iter().map(weigh).sum() } else { 0.0 }
}

/// Writing in any language is about something, so many of its words come again. Words drawn by lot do not.
fn subject(text: &Text, unit: &Unit) -> f64 {
    if unit.form == Form::Label || text.words.len() < SHORTEST_WITH_SUBJECT {
        return 0.0;
    }
    let words = text.words_of(unit).iter().filter(|word| !word.traits.is_stop_word && !word.is_number());
    // Chinese and Japanese have no spaces, so what stands between two is a clause.
    let words = words.filter(|word| word.traits.script != Script::Other || word.text.len() <= 24);
    let by_chance = if text.words.len() < TWICE_BY_CHANCE { 1 } else { 2 };
    words.map(|word| 0.12 - f64::from(text.uses[word.stem as usize] > by_chance)).sum()
}

/// In shuffled text, one word in about twenty-five stands where grammar forbids it.
fn order(text: &Text, unit: &Unit) -> f64 {
    let words = text.words_of(unit);
    if unit.form == Form::Label {
        return 0.0;
    }
    let is_misplaced = |at: usize| {
        let (before, word, after) = (words.get(at.wrapping_sub(1)), &words[at], words.get(at + 1));
        match word.traits.script {
            _ if word.is_code => false,
            Script::Ascii => breaks_english(word, after),
            Script::Hangul => breaks_korean(before, word, after),
            Script::None | Script::Other => false,
        }
    };
    let misplaced = (0..words.len()).filter(|&at| is_misplaced(at)).count() + usize::from(ends_before_its_end(words));
    misplaced as f64 - 0.015 * words.len() as f64
}

/// Whether a Korean sentence has its closing verb in the middle, and none before its full stop.
fn ends_before_its_end(words: &[Word]) -> bool {
    let Some((last, others)) = words.split_last() else { return false };
    // 한다, 했다 and 합니다, but not 보다 or 마다.
    let closes = |word: &Word| {
        let before = word.text.strip_suffix('다').and_then(|rest| rest.chars().next_back());
        word.mark.is_none() && before.is_some_and(|c| c == '니' || is_hangul(c) && matches!(jamo(c).1, 4 | 20))
    };
    last.mark == Some(b'.')
        && last.traits.script == Script::Hangul
        && !last.text.ends_with(['다', '요', '죠', '까', '오', '자', '라'])
        && others.iter().any(closes)
}

fn breaks_english(word: &Word, after: Option<&Word>) -> bool {
    let next = after.filter(|after| !after.is_code && word.mark.is_none() && word.is_beside(after));
    let (next_role, next) = next.map_or((Role::Free, ""), |next| (next.traits.role, next.text));
    let ends_sentence = word.mark == Some(b'.');
    match (word.traits.role, word.text) {
        // "a" is also a variable, and a word of other languages.
        (Role::Determiner, "a") => matches!(next_role, Role::Determiner | Role::Preposition) && next != "in",
        (Role::Determiner, _) => next_role != Role::Free || ends_sentence,
        (Role::Preposition, "of") => matches!(next_role, Role::Preposition | Role::Conjunction | Role::Verb),
        (Role::Preposition, _) => next_role == Role::Verb || next == "of",
        (Role::Conjunction, _) => ends_sentence || next == "of" || next_role == Role::Conjunction && next != "if",
        (Role::Verb, _) => next_role == Role::Verb,
        (Role::Pronoun | Role::Free, _) => false,
    }
}

fn breaks_korean(before: Option<&Word>, word: &Word, after: Option<&Word>) -> bool {
    let last = before.and_then(|before| before.text.chars().next_back()).filter(|&c| is_hangul(c));
    let follows = |endings: &str| last.is_some_and(|last| endings.contains(last));
    let (after_n, after_l) = (last.is_some_and(|c| jamo(c).1 == 4), last.is_some_and(|c| jamo(c).1 == 8));
    let is_object = |word: &Word| word.mark.is_none() && word.text.ends_with(['을', '를']);
    match word.text {
        // 할 수 있다 has all three parts. The noun 수 has neither neighbour.
        "수" => after_l != after.is_some_and(|after| after.text.starts_with(['있', '없', '밖'])),
        "대해" | "대한" | "대해서" | "관한" | "의해" => !follows("에"),
        text if text.starts_with('않') => !follows("지치진는도만를가"),
        text if text.starts_with('것') => !after_n && !after_l && !follows("의"),
        text if word.mark == Some(b'.') => {
            // A sentence ends on no particle, and is seldom a verb alone.
            text.ends_with(['을', '를', '은', '는', '에'])
                || before.is_none() && after.is_none() && text.ends_with('다')
        }
        _ => is_object(word) && after.is_some_and(|after| after.text.ends_with('를')),
    }
}
