//! Stuffing: one content word taking too large a share of the text.

use std::borrow::Cow;
use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use guildhall_text::say;

use super::Judgement;
use super::keywords::{is_content, stem};
use crate::geo::article::Article;
use crate::geo::page::Kind;
use crate::geo::rubric::Stuffing;
use crate::geo::score::Category;
use crate::geo::text::{excerpt, terms};

struct Keyword<'a> {
    /// The shortest spelling used, which is the one without a particle if there is one.
    spelling: &'a str,
    uses: usize,
    first_at: usize,
}

pub fn judge(article: &Article, rule: Stuffing) -> Judgement {
    let (language, words) = (article.language, article.words.total());
    let topic = topic(article);
    // The most uses that are not stuffing, in a text of so many words.
    let allowance = |stem: &str, words: usize| {
        let factor = if topic.contains(stem) { rule.topic_allowance } else { 1.0 };
        let stuffed = (words as f64 * rule.percent * factor / 100.0).ceil() as usize;
        stuffed.max(rule.min_uses as usize).saturating_sub(1)
    };
    let mut stuffed: Vec<_> = keywords(&article.page.prose)
        .into_iter()
        .filter(|(stem, keyword)| keyword.uses >= rule.min_uses as usize && is_content(stem))
        .filter(|(stem, keyword)| keyword.uses > allowance(stem, words))
        .collect();
    stuffed.sort_by_key(|(_, keyword)| (Reverse(keyword.uses), keyword.first_at));
    let Some((_, worst)) = stuffed.first() else {
        let evidence = say!(language, "stuffing-none");
        return Judgement::new(Category::Stuffing, 0, 0, evidence);
    };

    let (word, uses) = (excerpt(worst.spelling, 30), worst.uses);
    let share = 100.0 * uses as f64 / words.max(uses) as f64;
    let evidence = say!(language, "stuffing-evidence", word = word, uses = uses, share = format!("{share:.1}"));
    // Counted against the text without these words, so deleting works as well as rewording.
    let remaining = words.saturating_sub(stuffed.iter().map(|(_, keyword)| keyword.uses).sum());
    let cuts: Vec<String> = (stuffed.iter())
        .map(|(stem, Keyword { spelling, uses, .. })| {
            let (word, cut) = (excerpt(spelling, 30), uses - allowance(stem, remaining));
            say!(language, "stuffing-cut", cut = cut, uses = uses, word = word)
        })
        .collect();
    let cuts = cuts.join(", ");
    let advice = || say!(language, "stuffing-advice", cuts = cuts);
    Judgement::new(Category::Stuffing, -i32::from(rule.penalty), 0, evidence).advise(
        rule.penalty,
        article.page.line_at(worst.first_at),
        advice,
    )
}

fn keywords(prose: &str) -> HashMap<Cow<'_, str>, Keyword<'_>> {
    let mut keywords = HashMap::with_capacity(prose.len() / 16);
    for spelling in terms(prose) {
        let first_at = spelling.as_ptr().addr() - prose.as_ptr().addr();
        let keyword = keywords.entry(stem(spelling)).or_insert(Keyword { spelling, uses: 0, first_at });
        keyword.uses += 1;
        if spelling.len() < keyword.spelling.len() {
            keyword.spelling = spelling;
        }
    }
    keywords
}

/// The stems of the title and tags, with the English singular and plural of each.
fn topic(article: &Article) -> HashSet<String> {
    let declared = article.frontmatter.as_ref().map_or("", |fields| &fields.topic);
    let heading = article.page.blocks.iter().find(|block| block.kind == Kind::Heading(1));
    terms(declared)
        .chain(terms(heading.map_or("", |block| article.page.text(block))))
        .map(stem)
        .flat_map(|stem| [format!("{stem}s"), stem.trim_end_matches('s').into(), stem.into_owned()])
        .collect()
}
