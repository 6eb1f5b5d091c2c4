//! Readability: the length of the mean sentence.

use std::cmp::Reverse;

use super::Judgement;
use crate::geo::article::Article;
use crate::geo::language::{Language, plural, say};
use crate::geo::rubric::{Readability, UpTo};
use crate::geo::score::Category;
use crate::geo::text::is_letter;

/// Anything shorter is a label or a stray mark, and would only pull the mean down.
const SHORTEST_SENTENCE: usize = 6;
const LINES_NAMED: usize = 5;

pub fn judge(article: &Article, rule: &Readability) -> Judgement {
    let (page, language) = (&article.page, article.language);
    let mut sentences: Vec<(usize, usize)> = (page.sentences.iter())
        .map(|range| (&page.shown[range.clone()], range.start))
        .filter(|(text, _)| text.contains(is_letter))
        .map(|(text, at)| (text.chars().count(), at))
        .filter(|&(length, _)| length >= SHORTEST_SENTENCE)
        .collect();
    let scale = if language == Language::Korean { 1.0 } else { rule.english_scale };
    let limit = |band: &UpTo| ((f64::from(band.up_to) * scale).round() as usize).max(1);
    let max = UpTo::max(&rule.sentence);
    let judged = |points, evidence| Judgement::new(Category::Readability, points, max, evidence);

    if sentences.is_empty() {
        let limit = rule.sentence.first().map_or(0, limit);
        let advice = say!(
            language,
            "Write the text in sentences of at most {limit} characters.",
            "본문을 {limit}자 이하의 문장으로 쓰세요.",
        );
        let evidence = say!(language, "no sentences", "문장 없음");
        return judged(0, evidence).advise(max, article.last_line, advice);
    }

    let (count, characters) = (sentences.len(), sentences.iter().map(|s| s.0).sum::<usize>());
    let (mean, s) = (characters.div_ceil(count), plural(count));
    let band = rule.sentence.iter().find(|band| mean <= limit(band));
    let points = band.map_or(rule.longer, |band| band.points);
    let evidence =
        say!(language, "{count} sentence{s}, {mean} characters on average", "문장 {count}개, 평균 {mean}자",);
    let Some(next) = rule.sentence.iter().rfind(|band| band.points > points) else {
        return judged(points, evidence);
    };

    // A split trades a space for a full stop, so the characters stay the same.
    let target = limit(next);
    let splits = characters.div_ceil(target) - count;
    sentences.sort_by_key(|&(length, _)| Reverse(length));
    let first_line = page.line_at(sentences[0].1);
    let mut lines: Vec<usize> =
        sentences.iter().take(splits.min(LINES_NAMED)).map(|&(_, at)| page.line_at(at)).collect();
    lines.sort_unstable();
    lines.dedup();
    let (s, lines_s) = (plural(splits), plural(lines.len()));
    let lines = lines.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
    let advice = say!(
        language,
        "Make {splits} split{s} in long sentences, to bring the mean to {target} characters. Start on line{lines_s} {lines}.",
        "긴 문장을 {splits}번 나눠 평균을 {target}자 이하로 줄이세요. 가장 긴 문장은 {lines}행에 있습니다.",
    );
    judged(points, evidence).advise(next.points - points, first_line, advice)
}
