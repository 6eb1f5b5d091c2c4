//! Length, in English words or their equivalent.

use super::Judgement;
use crate::geo::article::Article;
use crate::geo::language::{Language, plural, say};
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
    let s = plural(equivalent);
    let evidence = say!(language, "{equivalent} word{s}", "{written}어절 (영어 {equivalent}단어에 해당)");
    let judgement = Judgement::new(Category::Length, points, AtLeast::max(&rule.words), evidence);

    let Some(next) = rule.words.iter().find(|band| band.points > points) else { return judgement };
    let target = next.at_least;
    let added_word = if language == Language::Korean { korean_word } else { WORD };
    let missing = (u64::from(target) * WORD - length).div_ceil(added_word);
    let s = plural(missing as usize);
    let advice = say!(
        language,
        "Write {missing} more word{s}, to reach {target}.",
        "{missing}어절을 더 써서 영어 {target}단어 분량을 채우세요.",
    );
    judgement.advise(next.points - points, article.last_line, advice)
}
