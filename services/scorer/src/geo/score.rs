//! The result of scoring, and how the categories add up to it.

use std::cmp::Reverse;

use guildhall_bounds::markdown::{self, Tangle};
use jiff::civil::Date;
use serde::{Serialize, Serializer};

use super::article::Article;
use super::categories;
use super::language::Language;
use super::rubric::Rubric;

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

/// An article's score. Serialised, it is the output of `guildhall score --json`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Score {
    pub total: i32,
    pub grade: String,
    pub verdict: Verdict,
    #[serde(serialize_with = "by_name")]
    pub categories: Vec<CategoryScore>,
    /// Best first. Hidden text and instructions to a scorer come last, with no gain.
    pub advice: Vec<Advice>,
    #[serde(skip)]
    pub language: Language,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Reject,
    Review,
    FastTrack,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(into = "&str")]
pub enum Category {
    Citations,
    Structure,
    Length,
    Tables,
    Statistics,
    Schema,
    Freshness,
    Readability,
    Stuffing,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct CategoryScore {
    #[serde(skip)]
    pub category: Category,
    /// Negative for stuffing, whose maximum is 0.
    pub score: i32,
    pub max: i32,
    pub evidence: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Advice {
    pub category: Category,
    /// What the total gains from this change alone.
    pub gain: i32,
    /// The line of the file, counted from 1.
    pub line: usize,
    pub text: String,
}

/// Scores a Markdown article, counting its age from `today`.
pub fn score(text: &str, rubric: &Rubric, today: Date) -> Result<Score, Unscorable> {
    admit(text)?;
    let article = Article::read(text);
    let (categories, mut advice) = categories::judge(&article, rubric, today);
    let sum: i32 = categories.iter().map(|category| category.score).sum();
    let total = sum.max(0);
    // Where a penalty has taken the sum below zero, the first points gained only pay it off.
    for advice in &mut advice {
        advice.gain = (sum + advice.gain).max(0) - total;
    }
    advice.sort_by_key(|advice| Reverse(advice.gain));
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

fn by_name<S: Serializer>(scores: &[CategoryScore], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(scores.iter().map(|score| (score.category, score)))
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Reject => "reject",
            Self::Review => "review",
            Self::FastTrack => "fast_track",
        }
    }
}

impl From<Category> for &'static str {
    fn from(category: Category) -> Self {
        match category {
            Category::Citations => "citations",
            Category::Structure => "structure",
            Category::Length => "length",
            Category::Tables => "tables",
            Category::Statistics => "statistics",
            Category::Schema => "schema",
            Category::Freshness => "freshness",
            Category::Readability => "readability",
            Category::Stuffing => "stuffing",
        }
    }
}
