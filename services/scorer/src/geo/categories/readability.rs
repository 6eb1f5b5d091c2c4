//! Readability: the length of the mean sentence.

use std::cmp::Reverse;

use guildhall_text::{Language, say};

use super::Judgement;
use crate::geo::article::Article;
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
    let scale = if language == Language::Ko { 1.0 } else { rule.english_scale };
    let limit = |band: &UpTo| ((f64::from(band.up_to) * scale).round() as usize).max(1);
    let max = UpTo::max(&rule.sentence);
    let judged = |points, evidence| Judgement::new(Category::Readability, points, max, evidence);

    if sentences.is_empty() {
        let limit = rule.sentence.first().map_or(0, limit);
        let advice = || say!(language, "readability-advice-write", limit = limit);
        let evidence = say!(language, "readability-no-sentences");
        return judged(0, evidence).advise(max, article.last_line, advice);
    }

    let (count, characters) = (sentences.len(), sentences.iter().map(|s| s.0).sum::<usize>());
    let mean = characters.div_ceil(count);
    let band = rule.sentence.iter().find(|band| mean <= limit(band));
    let points = band.map_or(rule.longer, |band| band.points);
    let evidence = say!(language, "readability-evidence", count = count, mean = mean);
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
    let line_count = lines.len();
    let lines = lines.iter().map(usize::to_string).collect::<Vec<_>>().join(", ");
    let advice = || {
        say!(
            language,
            "readability-advice-split",
            splits = splits,
            target = target,
            line_count = line_count,
            lines = lines
        )
    };
    judged(points, evidence).advise(next.points - points, first_line, advice)
}
