//! Length, in English words or their equivalent.

use guildhall_text::{Language, say};

use super::Judgement;
use crate::geo::article::Article;
use crate::geo::rubric::{AtLeast, Length};
use crate::geo::score::Category;

/// Lengths are whole thousandths of a word, so that advice is exact at the edge of a band.
const WORD: u64 = 1000;

pub fn judge(article: &Article, rule: &Length) -> Judgement {
    let (words, language) = (article.words, article.language);
    let korean_word = (rule.korean_word * WORD as f64).round() as u64;
    let length = words.korean as u64 * korean_word + words.other as u64 * WORD;
    let (equivalent, written) = ((length / WORD) as usize, words.total());
    let points = AtLeast::points(&rule.words, equivalent);
    let evidence = match language {
        Language::En => say!(language, "length-evidence", equivalent = equivalent),
        Language::Ko => say!(language, "length-evidence-korean", written = written, equivalent = equivalent),
    };
    let judgement = Judgement::new(Category::Length, points, AtLeast::max(&rule.words), evidence);

    let Some(next) = rule.words.iter().find(|band| band.points > points) else { return judgement };
    let target = next.at_least;
    let added_word = if language == Language::Ko { korean_word } else { WORD };
    let missing = (u64::from(target) * WORD - length).div_ceil(added_word);
    let advice = || say!(language, "length-advice", missing = missing, target = target);
    judgement.advise(next.points - points, article.last_line, advice)
}
