//! Stuffing: one content word taking too large a share of the text.

use std::borrow::Cow;
use std::cmp::Reverse;

use foldhash::{HashMap, HashMapExt, HashSet};
use guildhall_text::say;

use super::Judgement;
use super::keywords::{is_content, stem};
use crate::geo::article::Article;
use crate::geo::page::Kind;
use crate::geo::rubric::Stuffing;
use crate::geo::score::Category;
use crate::geo::text::{excerpt, terms};

/// A use that comes within so many words of the last is crowded. Sentences about a thing seldom name it so closely.
const CROWDED_WITHIN: usize = 3;
/// At the usual 3%, no more words than this can be stuffed at once.
const MAX_SUBJECT_WORDS: usize = 34;

struct Keyword<'a> {
    /// The shortest spelling used, which is the one without a particle if there is one.
    spelling: &'a str,
    uses: usize,
    first_at: usize,
    crowded_uses: usize,
    /// The place of its latest use among the words.
    latest: usize,
}

/// Padding neither thins a stuffed word out, nor excuses one that it is made of.
pub fn judge(article: &Article, rule: Stuffing) -> Judgement {
    let counted = judge_prose(article, rule, &article.page.prose, article.words.total());
    match &article.padded {
        Some(padded) if counted.score.score == 0 => judge_prose(article, rule, &padded.prose, padded.words),
        _ => counted,
    }
}

fn judge_prose(article: &Article, rule: Stuffing, prose: &str, words: usize) -> Judgement {
    let language = article.language;
    let mut stuffed: Vec<_> = keywords(prose)
        .into_iter()
        .filter(|(stem, keyword)| keyword.uses >= rule.min_uses as usize && is_content(stem))
        .collect();
    stuffed.sort_by_key(|(_, keyword)| (Reverse(keyword.uses), keyword.first_at));
    stuffed.retain(|(_, keyword)| {
        keyword.uses as f64 * 100.0 >= words as f64 * rule.percent * rule.topic_allowance.min(1.0)
    });
    let subject = subject(article, &stuffed);
    // The most uses that are not stuffing, in a text of so many words.
    let allowance = |stem: &str, words: usize| {
        let factor = |grounds: u8| 1.0 + (rule.topic_allowance - 1.0) * f64::from(grounds);
        let grounds = subject.get(stem).copied().unwrap_or(0);
        let stuffed = (words as f64 * rule.percent * factor(grounds) / 100.0).ceil() as usize;
        stuffed.max((f64::from(rule.min_uses) * factor(grounds.min(1))) as usize).saturating_sub(1)
    };
    stuffed.retain(|(stem, keyword)| keyword.uses > allowance(stem, words));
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
    for (place, spelling) in terms(prose).enumerate() {
        let first_at = spelling.as_ptr().addr() - prose.as_ptr().addr();
        let keyword = keywords.entry(stem(spelling)).or_insert(Keyword {
            spelling,
            uses: 0,
            first_at,
            crowded_uses: 0,
            latest: place,
        });
        keyword.crowded_uses += usize::from((1..=CROWDED_WITHIN).contains(&(place - keyword.latest)));
        (keyword.uses, keyword.latest) = (keyword.uses + 1, place);
        if spelling.len() < keyword.spelling.len() {
            keyword.spelling = spelling;
        }
    }
    keywords
}

/// On how many grounds each frequent word is the article's subject. One is that the article names it as its topic. The
/// other is that it is spread through the sentences; a column's title often names nothing, so that holds for the most
/// frequent unnamed word too.
fn subject(article: &Article, frequent: &[(Cow<str>, Keyword)]) -> HashMap<String, u8> {
    if frequent.is_empty() {
        return HashMap::new();
    }
    let topic = topic(article);
    // Korean joins nouns, so 멀티에이전트 in a title names 에이전트.
    let is_part = |stem: &str| stem.len() > 3 && !stem.is_ascii() && topic.iter().any(|word| word.contains(stem));
    let mut unnamed = 0;
    let grounds = |(stem, keyword): &(Cow<str>, Keyword)| {
        let is_named = topic.contains(&**stem) || is_part(stem);
        unnamed += usize::from(!is_named);
        let is_spread = keyword.crowded_uses * 4 <= keyword.uses && (is_named || unnamed == 1);
        (stem.to_string(), u8::from(is_named) + u8::from(is_spread))
    };
    frequent.iter().take(MAX_SUBJECT_WORDS).map(grounds).collect()
}

/// The stems of the title, tags, summary and headings, with the English singular and plural of each.
fn topic(article: &Article) -> HashSet<String> {
    let declared = article.frontmatter.as_ref().map_or("", |fields| &fields.topic);
    let headings = article.page.blocks.iter().filter(|block| matches!(block.kind, Kind::Heading(1..=3)));
    terms(declared)
        .chain(headings.flat_map(|block| terms(article.page.text(block))))
        .map(stem)
        .flat_map(|stem| [format!("{stem}s"), stem.trim_end_matches('s').into(), stem.into_owned()])
        .collect()
}
