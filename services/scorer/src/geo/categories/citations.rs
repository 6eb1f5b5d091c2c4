//! Citations: the distinct outside sources that the body cites.

use std::collections::HashSet;
use std::ops::Range;

use super::Judgement;
use super::sources::{Sources, is_year};
use crate::geo::article::Article;
use crate::geo::language::{plural, say};
use crate::geo::page::{Page, Target};
use crate::geo::rubric::Rubric;
use crate::geo::score::Category;
use crate::geo::text::terms;

/// How many words before a year may hold the author: "Kim, Lee and Park et al."
const AUTHOR_REACH: usize = 6;

pub fn judge(article: &Article, rubric: &Rubric, figure_line: usize) -> Judgement {
    let (page, rule, language) = (&article.page, rubric.citations, article.language);
    let sources = Sources::list(page, &rubric.own_hosts);
    let cited = cited(page, &sources);
    let count = cited.len();
    let (points, missing) = (rule.points(count), rule.missing(count));
    let (s, more_s) = (plural(count), plural(missing));
    let evidence = say!(language, "{count} outside source{s} cited", "본문에서 인용한 외부 출처 {count}개");
    let ask = say!(
        language,
        "Cite {missing} more outside source{more_s} in the text, by link or footnote.",
        "본문에서 외부 출처 {missing}개를 링크나 각주로 더 인용하세요.",
    );
    let (line, advice) = match sources.entries.iter().find(|entry| !cited.contains(&entry.identity)) {
        Some(uncited) => (
            page.line_at(uncited.at),
            say!(
                language,
                "{ask} This one is listed, but the text never cites it.",
                "{ask} 이 출처는 목록에만 있고 본문에서 인용되지 않았습니다.",
            ),
        ),
        None => (figure_line, ask),
    };
    Judgement::new(Category::Citations, points, rule.max, evidence).advise(rule.max - points, line, advice)
}

/// The identities of the cited sources, so that one cited in several ways counts once.
fn cited(page: &Page, sources: &Sources) -> HashSet<String> {
    let mut cited = HashSet::new();
    let mut footnotes = HashSet::new();
    for block in page.body() {
        for link in page.links_in(&block.range) {
            match &link.target {
                Target::Address(address) => cited.extend(sources.outside(address)),
                Target::Footnote(label) if footnotes.insert(label) => {
                    cited.extend(sources.in_footnote(label).iter().cloned());
                }
                Target::Footnote(_) => {}
            }
        }
        if sources.entries.is_empty() {
            continue;
        }
        // A marker that is also a link has been counted as the link.
        let unlinked = |marker: &Range<usize>| page.links_in(marker).is_empty();
        for marker in enclosed(&page.prose, &block.range, ['[', ']']).filter(unlinked) {
            let numbers = page.prose[marker].split(',').filter_map(|n| n.trim().parse().ok());
            cited.extend(numbers.filter_map(|number| sources.numbered(number)).cloned());
        }
        for marker in enclosed(&page.prose, &block.range, ['(', ')']).filter(unlinked) {
            let before = &page.prose[block.range.start..marker.start];
            let mentions = page.prose[marker].split(';');
            cited.extend(mentions.filter_map(|mention| by_author(mention, before, sources)).cloned());
        }
    }
    cited
}

/// The source named by "(Kim et al., 2023)" or by "Kim et al. (2023)".
fn by_author<'a>(mention: &str, before: &str, sources: &'a Sources) -> Option<&'a String> {
    let year = terms(mention).find(|term| is_year(term))?;
    let inside = mention.split(year).next().filter(|inside| terms(inside).next().is_some());
    let nearby = inside.unwrap_or(&before[before.ceil_char_boundary(before.len().saturating_sub(120))..]);
    let names: Vec<&str> = terms(nearby).rev().take(AUTHOR_REACH).collect();
    names.into_iter().rev().find_map(|name| sources.by_author(name, year))
}

/// The insides of the innermost pairs of brackets in a block.
fn enclosed<'a>(
    text: &'a str,
    block: &Range<usize>,
    brackets: [char; 2],
) -> impl Iterator<Item = Range<usize>> + use<'a> {
    let (start, mut open) = (block.start, None);
    text[block.clone()].match_indices(brackets).filter_map(move |(at, bracket)| {
        if bracket.starts_with(brackets[0]) {
            open = Some(start + at + 1);
            return None;
        }
        Some(open.take()?..start + at)
    })
}
