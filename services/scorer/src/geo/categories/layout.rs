//! Structure and tables. A heading, list item or table that repeats another counts once.

use std::collections::{BTreeMap, HashSet};

use guildhall_text::say;

use super::Judgement;
use crate::geo::article::Article;
use crate::geo::page::{Kind, Page};
use crate::geo::rubric::{AtLeast, PerItem, Structure};
use crate::geo::score::Category;
use crate::geo::text::fingerprint;

pub fn structure(article: &Article, rule: &Structure) -> Judgement {
    let (language, line) = (article.language, article.densest_line());
    let [h2, h3, items] = [Kind::Heading(2), Kind::Heading(3), Kind::Item].map(|kind| distinct(&article.page, kind));
    let item_points = AtLeast::points(&rule.list_items, items);
    let points = rule.h2.points(h2) + rule.h3.points(h3) + item_points;
    let evidence = say!(language, "structure-evidence", h2 = h2, h3 = h3, items = items);
    let mut judgement = Judgement::new(Category::Structure, points, rule.max(), evidence);
    for (marks, rule, count) in [("##", rule.h2, h2), ("###", rule.h3, h3)] {
        let missing = rule.missing(count);
        let advice = || say!(language, "structure-advice-headings", missing = missing, marks = marks);
        judgement = judgement.advise(rule.max - rule.points(count), line, advice);
    }
    let Some(top) = rule.list_items.last() else { return judgement };
    let missing = (top.at_least as usize).saturating_sub(items);
    let advice = || say!(language, "structure-advice-items", missing = missing);
    judgement.advise(top.points - item_points, line, advice)
}

pub fn tables(article: &Article, rule: PerItem, line: usize) -> Judgement {
    let mut rows_by_table = BTreeMap::<usize, String>::new();
    for block in &article.page.blocks {
        if let Kind::Row { table, is_head: false } = block.kind {
            rows_by_table.entry(table).or_default().push_str(article.page.text(block));
        }
    }
    let count = count_distinct(rows_by_table.values().map(String::as_str));
    let (points, missing) = (rule.points(count), rule.missing(count));
    let evidence = say!(article.language, "tables-evidence", count = count);
    let advice = || say!(article.language, "tables-advice", missing = missing);
    Judgement::new(Category::Tables, points, rule.max, evidence).advise(rule.max - points, line, advice)
}

fn distinct(page: &Page, kind: Kind) -> usize {
    count_distinct(page.blocks.iter().filter(|block| block.kind == kind).map(|b| page.text(b)))
}

fn count_distinct<'a>(texts: impl Iterator<Item = &'a str>) -> usize {
    texts.map(fingerprint).filter(|text| !text.is_empty()).collect::<HashSet<_>>().len()
}
