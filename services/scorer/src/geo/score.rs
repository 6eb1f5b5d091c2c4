//! The result of scoring, and its report as plain text for a terminal, a chat or a model.

use guildhall_text::{Language, say};
use serde::{Serialize, Serializer};

const BAR_CELLS: i32 = 5;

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

impl Score {
    /// The total, a row for each category and the advice, in the article's language.
    pub fn report(&self) -> String {
        let (Self { total, grade, .. }, language) = (self, self.language);
        let verdict = match self.verdict {
            Verdict::Reject => say!(language, "verdict-reject"),
            Verdict::Review => say!(language, "verdict-review"),
            Verdict::FastTrack => say!(language, "verdict-fast-track"),
        };
        let mut lines =
            vec![say!(language, "report-total", total = total, grade = grade, verdict = verdict), String::new()];
        lines.extend(self.categories.iter().map(|category| row(category, language)));
        let (gains, notes): (Vec<_>, Vec<_>) = self.advice.iter().partition(|a| a.gain > 0);
        for (title, advice) in [(say!(language, "report-gains"), gains), (say!(language, "report-notes"), notes)] {
            if !advice.is_empty() {
                lines.extend([String::new(), title]);
                lines.extend(advice.into_iter().map(|advice| step(advice, language)));
            }
        }
        lines.join("\n")
    }
}

/// Figures come first, so that rows line up whatever the width of the script after them.
fn row(category: &CategoryScore, language: Language) -> String {
    let CategoryScore { score, max, evidence, .. } = category;
    let is_filled = |cell| if *max == 0 { *score == 0 } else { score * BAR_CELLS >= cell * max };
    let bar: String = (1..=BAR_CELLS).map(|cell| if is_filled(cell) { '█' } else { '░' }).collect();
    format!("{bar} {score:>3}/{max:<2}  {}: {evidence}", label(category.category, language))
}

fn step(Advice { gain, line, text, .. }: &Advice, language: Language) -> String {
    let gain = if *gain > 0 { format!("+{gain}") } else { "!".to_owned() };
    format!("{gain:>4}  {}", say!(language, "report-step", line = line, text = text))
}

fn label(category: Category, language: Language) -> String {
    match category {
        Category::Citations => say!(language, "category-citations"),
        Category::Structure => say!(language, "category-structure"),
        Category::Length => say!(language, "category-length"),
        Category::Tables => say!(language, "category-tables"),
        Category::Statistics => say!(language, "category-statistics"),
        Category::Schema => say!(language, "category-schema"),
        Category::Freshness => say!(language, "category-freshness"),
        Category::Readability => say!(language, "category-readability"),
        Category::Stuffing => say!(language, "category-stuffing"),
    }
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
