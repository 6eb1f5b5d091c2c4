//! How the categories add up to a score.

use std::cmp::Reverse;

use guildhall_bounds::markdown::{self, Tangle};
use guildhall_text::say;
use jiff::civil::Date;

use super::article::Article;
use super::categories;
use super::rubric::Rubric;
use super::score::{Advice, Category, Score, Verdict};

/// The largest article that is scored.
pub const MAX_ARTICLE_BYTES: usize = 2 * 1024 * 1024;
const MAX_NOTICES: usize = 10;

/// Why an article is refused unread.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unscorable {
    #[error("the article is over the limit of 2 MiB; split it, or link to embedded images instead")]
    TooLarge,
    #[error("the article can't be read: {0}")]
    Tangled(#[from] Tangle),
}

pub(super) fn admit(text: &str) -> Result<(), Unscorable> {
    if text.len() > MAX_ARTICLE_BYTES {
        return Err(Unscorable::TooLarge);
    }
    Ok(markdown::check(text)?)
}

/// Scores a Markdown article, counting its age from `today`.
pub fn score(text: &str, rubric: &Rubric, today: Date) -> Result<Score, Unscorable> {
    admit(text)?;
    let article = Article::read(text).without_padding(rubric.padding.repeat_percent);
    let (categories, mut advice) = categories::judge(&article, rubric, today);
    let sum: i32 = categories.iter().map(|category| category.score).sum();
    let total = sum.max(0);
    // Where a penalty has taken the sum below zero, the first points gained only pay it off.
    for advice in &mut advice {
        advice.gain = (sum + advice.gain).max(0) - total;
    }
    advice.sort_by_key(|advice| Reverse(advice.gain));
    // Links, tables and figures can be had with no article around them, and must not pass for one.
    let ceiling = rubric.pass_mark() - 1;
    let lack = lack_of_substance(&article, rubric, ceiling).filter(|_| ceiling >= 0 && total > ceiling);
    let total = if lack.is_some() { ceiling } else { total };
    advice.extend(lack.map(|text| Advice { category: Category::Length, gain: 0, line: article.last_line, text }));
    advice.extend(notices(&article));

    let reaches = |points: u8| total >= points.into();
    let grade = rubric.grades.iter().rfind(|grade| reaches(grade.at_least));
    let verdict = if reaches(rubric.verdicts.fast_track) {
        Verdict::FastTrack
    } else if reaches(rubric.verdicts.review) {
        Verdict::Review
    } else {
        Verdict::Reject
    };
    let grade = grade.map(|grade| grade.grade.clone()).unwrap_or_default();
    Ok(Score { total, grade, verdict, categories, advice, language: article.language })
}

fn lack_of_substance(article: &Article, rubric: &Rubric, ceiling: i32) -> Option<String> {
    let (words, least, language) = (article.words.total(), rubric.padding.min_words, article.language);
    if article.padded.as_ref().is_some_and(|padded| padded.words > 2 * words) {
        return Some(say!(language, "held-padding", ceiling = ceiling));
    }
    (words < least as usize).then(|| say!(language, "held-short", ceiling = ceiling, words = words, least = least))
}

/// Filed under stuffing, the category for writing aimed at machines rather than readers.
fn notices(article: &Article) -> impl Iterator<Item = Advice> {
    let mut notices = article.page.notices.clone();
    notices.sort_unstable();
    notices.dedup();
    notices.into_iter().take(MAX_NOTICES).map(|notice| Advice {
        category: Category::Stuffing,
        gain: 0,
        line: notice.line,
        text: notice.describe(article.language),
    })
}
