//! A score as plain text, for a terminal, a chat room or a model.

use super::language::{Language, say};
use super::score::{Advice, Category, CategoryScore, Score, Verdict};

const BAR_CELLS: i32 = 5;

impl Score {
    /// The total, a row for each category and the advice, in the article's language.
    pub fn report(&self) -> String {
        let Self { total, grade, language, .. } = self;
        let verdict = match self.verdict {
            Verdict::Reject => say!(language, "revise before review", "수정 후 다시 제출"),
            Verdict::Review => say!(language, "ready for review", "리뷰 가능"),
            Verdict::FastTrack => say!(language, "ready for fast-track review", "패스트트랙 리뷰 가능"),
        };
        let mut lines = vec![
            say!(language, "GEO score {total}/100 ({grade}): {verdict}", "GEO 점수 {total}/100 ({grade}): {verdict}",),
            String::new(),
        ];
        lines.extend(self.categories.iter().map(|category| row(category, *language)));
        let (gains, notes): (Vec<_>, Vec<_>) = self.advice.iter().partition(|a| a.gain > 0);
        for (title, advice) in [
            (say!(language, "To gain points, best first:", "점수를 올리는 방법 (효과가 큰 순서):"), gains),
            (say!(language, "Also note:", "확인할 점:"), notes),
        ] {
            if !advice.is_empty() {
                lines.extend([String::new(), title]);
                lines.extend(advice.into_iter().map(|advice| step(advice, *language)));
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
    say!(language, "{gain:>4}  line {line}: {text}", "{gain:>4}  {line}행: {text}")
}

fn label(category: Category, language: Language) -> String {
    match category {
        Category::Citations => say!(language, "Citations", "인용"),
        Category::Structure => say!(language, "Structure", "구조"),
        Category::Length => say!(language, "Length", "분량"),
        Category::Tables => say!(language, "Tables", "표"),
        Category::Statistics => say!(language, "Statistics", "통계"),
        Category::Schema => say!(language, "Schema", "스키마"),
        Category::Freshness => say!(language, "Freshness", "최신성"),
        Category::Readability => say!(language, "Readability", "가독성"),
        Category::Stuffing => say!(language, "Stuffing", "키워드 반복"),
    }
}
