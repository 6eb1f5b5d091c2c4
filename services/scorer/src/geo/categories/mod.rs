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

use guildhall_text::say;
use jiff::civil::Date;

pub use self::keywords::{is_stop_word, stem};
use super::article::Article;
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

    /// Adds advice, unless there is nothing to gain by it. Only advice that is added is worded.
    fn advise(mut self, gain: u8, line: usize, text: impl FnOnce() -> String) -> Self {
        if gain > 0 {
            let category = self.score.category;
            self.advice.push(Advice { category, gain: gain.into(), line, text: text() });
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
    let evidence = say!(language, "statistics-evidence", count = count);
    let advice = || say!(language, "statistics-advice", missing = missing);
    Judgement::new(Category::Statistics, points, rule.max, evidence).advise(
        rule.max - points,
        article.densest_line(),
        advice,
    )
}
