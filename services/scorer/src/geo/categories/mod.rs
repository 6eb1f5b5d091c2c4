//! The nine categories. Each counts its evidence and words its own advice.

mod citations;
mod figures;
mod keywords;
mod layout;
mod length;
mod metadata;
mod readability;
mod sources;
mod stuffing;

use jiff::civil::Date;

use super::article::Article;
use super::language::{plural, say};
use super::rubric::Rubric;
use super::score::{Advice, Category, CategoryScore};

/// One category's score and the ways to raise it.
struct Judgement {
    score: CategoryScore,
    advice: Vec<Advice>,
}

impl Judgement {
    fn new(category: Category, score: impl Into<i32>, max: u8, evidence: String) -> Self {
        let score = CategoryScore { category, score: score.into(), max: max.into(), evidence };
        Self { score, advice: Vec::new() }
    }

    /// Adds advice, unless there is nothing to gain by it.
    fn advise(mut self, gain: u8, line: usize, text: String) -> Self {
        if gain > 0 {
            let category = self.score.category;
            self.advice.push(Advice { category, gain: gain.into(), line, text });
        }
        self
    }
}

pub fn judge(article: &Article, rubric: &Rubric, today: Date) -> (Vec<CategoryScore>, Vec<Advice>) {
    let figures = figures::find(&article.page);
    // A figure is what most wants a source or a table.
    let figure_line = figures.first_at.map_or_else(|| article.densest_line(), |at| article.page.line_at(at));
    let (schema, freshness) = metadata::judge(article, rubric, today);
    let judgements = [
        citations::judge(article, rubric, figure_line),
        layout::structure(article, &rubric.structure),
        length::judge(article, &rubric.length),
        layout::tables(article, rubric.tables, figure_line),
        statistics(article, rubric, figures.distinct),
        schema,
        freshness,
        readability::judge(article, &rubric.readability),
        stuffing::judge(article, rubric.stuffing),
    ];
    let (scores, advice): (Vec<_>, Vec<_>) =
        judgements.into_iter().map(|judgement| (judgement.score, judgement.advice)).unzip();
    (scores, advice.into_iter().flatten().collect())
}

fn statistics(article: &Article, rubric: &Rubric, count: usize) -> Judgement {
    let (rule, language) = (rubric.statistics, article.language);
    let (points, missing) = (rule.points(count), rule.missing(count));
    let (s, more_s) = (plural(count), plural(missing));
    let evidence = say!(language, "{count} distinct figure{s}", "서로 다른 수치 {count}개");
    let advice = say!(
        language,
        "Back your claims with {missing} more figure{more_s}: a percentage, an amount or a measurement.",
        "주장을 뒷받침하는 수치(비율, 금액, 측정값)를 {missing}개 더 넣으세요.",
    );
    Judgement::new(Category::Statistics, points, rule.max, evidence).advise(
        rule.max - points,
        article.densest_line(),
        advice,
    )
}
