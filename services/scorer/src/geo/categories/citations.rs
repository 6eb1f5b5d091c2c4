//! Citations: the distinct outside sources that the body cites.

use std::collections::HashSet;
use std::ops::Range;

use guildhall_text::{last_bytes, say};

use super::Judgement;
use super::sources::{Sources, is_year};
use crate::geo::article::Article;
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
    let evidence = say!(language, "citations-evidence", count = count);
    let uncited = sources.entries.iter().find(|entry| !cited.contains(&entry.identity));
    let line = uncited.map_or(figure_line, |entry| page.line_at(entry.at));
    let advice = || {
        let ask = say!(language, "citations-advice", missing = missing);
        if uncited.is_some() { format!("{ask} {}", say!(language, "citations-uncited")) } else { ask }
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
    let nearby = inside.unwrap_or(last_bytes(before, 120));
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
