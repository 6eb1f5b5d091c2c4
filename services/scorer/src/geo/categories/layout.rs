//! Structure and tables. A heading, list item or table that repeats another counts once.

use std::collections::{BTreeMap, HashSet};

use super::Judgement;
use crate::geo::article::Article;
use crate::geo::language::{plural, say};
use crate::geo::page::{Kind, Page};
use crate::geo::rubric::{AtLeast, PerItem, Structure};
use crate::geo::score::Category;
use crate::geo::text::fingerprint;

pub fn structure(article: &Article, rule: &Structure) -> Judgement {
    let (language, line) = (article.language, article.densest_line());
    let [h2, h3, items] = [Kind::Heading(2), Kind::Heading(3), Kind::Item].map(|kind| distinct(&article.page, kind));
    let item_points = AtLeast::points(&rule.list_items, items);
    let points = rule.h2.points(h2) + rule.h3.points(h3) + item_points;
    let s = plural(items);
    let evidence =
        say!(language, "{h2} H2, {h3} H3, {items} list item{s}", "H2 {h2}개, H3 {h3}개, 목록 항목 {items}개",);
    let mut judgement = Judgement::new(Category::Structure, points, rule.max(), evidence);
    for (marks, rule, count) in [("##", rule.h2, h2), ("###", rule.h3, h3)] {
        let missing = rule.missing(count);
        let s = plural(missing);
        let advice = say!(
            language,
            "Divide the text with {missing} more `{marks}` heading{s}, each worded differently.",
            "서로 다른 `{marks}` 소제목을 {missing}개 더 넣어 글을 나누세요.",
        );
        judgement = judgement.advise(rule.max - rule.points(count), line, advice);
    }
    let Some(top) = rule.list_items.last() else { return judgement };
    let missing = (top.at_least as usize).saturating_sub(items);
    let s = plural(missing);
    let advice = say!(
        language,
        "Set out steps or key points as {missing} more list item{s}.",
        "단계나 요점을 정리한 목록 항목을 {missing}개 더 넣으세요.",
    );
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
    let (s, more_s) = (plural(count), plural(missing));
    let evidence = say!(article.language, "{count} table{s} with data", "내용이 있는 표 {count}개");
    let advice = say!(
        article.language,
        "Compare figures or options in {missing} more table{more_s}, with a header and at least one row.",
        "수치나 선택지를 비교하는 표를 {missing}개 더 넣으세요. 머리글과 한 행 이상이 필요합니다.",
    );
    Judgement::new(Category::Tables, points, rule.max, evidence).advise(rule.max - points, line, advice)
}

fn distinct(page: &Page, kind: Kind) -> usize {
    count_distinct(page.blocks.iter().filter(|block| block.kind == kind).map(|b| page.text(b)))
}

fn count_distinct<'a>(texts: impl Iterator<Item = &'a str>) -> usize {
    texts.map(fingerprint).filter(|text| !text.is_empty()).collect::<HashSet<_>>().len()
}
