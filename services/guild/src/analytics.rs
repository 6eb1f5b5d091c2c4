//! A site's analytics, as CSV, matched to the articles that the guild published.

use std::collections::BTreeMap;

use guildhall_proto::instant;
use guildhall_proto::workflow::Submission;
use guildhall_text::{Language, truncate};
use jiff::civil::Date;
use jiff::tz::TimeZone;

use crate::rules::submission::{MEASURED_DAYS, SubmissionExt};
use crate::rules::{Figures, UNDATED};

#[derive(Debug, thiserror::Error)]
pub enum ImportError {
    #[error("the CSV can't be read: {0}")]
    Csv(#[from] csv::Error),
    #[error("the CSV needs a header with `page`, and `views` or `shares`, separated by commas")]
    Header,
    #[error("line {line}: `{cell}` is not {wanted}; nothing was imported")]
    Cell { line: u64, cell: String, wanted: &'static str },
}

#[derive(Debug, Default)]
pub struct Import {
    pub figures: BTreeMap<String, Figures>,
    pub left_out: u32,
}

pub fn read(
    csv: &str,
    published: &[Submission],
    ai_referrers: &[String],
    zone: &TimeZone,
) -> Result<Import, ImportError> {
    let csv = csv.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let mut reader = csv::ReaderBuilder::new().comment(Some(b'#')).trim(csv::Trim::All).from_reader(csv.as_bytes());
    let header = reader.headers()?.clone();
    let column =
        |names: &[&str]| header.iter().position(|title| names.iter().any(|name| name.eq_ignore_ascii_case(title)));
    let page = column(&["page", "slug", "path", "url", "page path"]).ok_or(ImportError::Header)?;
    let (date, referrer) = (column(&["date", "day"]), column(&["referrer", "source", "session source"]));
    let (views, shares) = (column(&["views", "pageviews", "page views"]), column(&["shares"]));
    views.or(shares).ok_or(ImportError::Header)?;

    let mut import = Import::default();
    for row in reader.records() {
        let row = row?;
        let line = row.position().map_or(0, csv::Position::line);
        let bad = |cell: &str, wanted| ImportError::Cell { line, cell: truncate(cell, 40), wanted };
        let count = |column: Option<usize>| {
            let cell = column.map(|at| &row[at]).filter(|cell| !cell.is_empty());
            cell.map(|cell| whole_number(cell).ok_or_else(|| bad(cell, "a whole number"))).transpose()
        };
        // A row of totals, or an empty one, belongs to no article, so its cells are not checked.
        let article = article_at(&row[page], published);
        let day = |at: usize| row[at].parse::<Date>().map_err(|_| bad(&row[at], "a date as YYYY-MM-DD"));
        let day = article.and(date).map(day).transpose()?;
        let Some(article) = article.filter(|article| day.is_none_or(|day| is_measured(article, day, zone))) else {
            import.left_out += 1;
            continue;
        };
        let (views, shares) = (count(views)?, count(shares)?);
        let from_ai = views.zip(referrer).map(|(views, at)| if is_among(&row[at], ai_referrers) { views } else { 0 });
        let Figures { views: all, ai_referrals, shares: shared } =
            import.figures.entry(article.id.clone()).or_default();
        for (days, count) in [(all, views), (ai_referrals, from_ai), (shared, shares)] {
            if let Some(count) = count {
                let sum = days.entry(day.map_or(UNDATED.into(), |day| day.to_string())).or_default();
                *sum = sum.saturating_add(count);
            }
        }
    }
    Ok(import)
}

/// Commas may group thousands. One anywhere else could be a decimal mark.
fn whole_number(cell: &str) -> Option<u64> {
    cell.split(',').skip(1).all(|group| group.len() == 3).then(|| cell.replace(',', "").parse().ok())?
}

/// A page is an article's if it ends in its slug. A language in the path tells translations apart.
fn article_at<'a>(page: &str, published: &'a [Submission]) -> Option<&'a Submission> {
    let path = page.split(['?', '#']).next()?.trim_end_matches(".html").trim_end_matches("/index");
    let segments: Vec<&str> = path.split('/').filter(|segment| !segment.is_empty()).collect();
    let language = segments.iter().find(|segment| Language::ALL.iter().any(|language| language.tag() == **segment));
    let mut matches = published.iter().filter(|article| {
        let is_language = language.is_none_or(|language| *language == article.outline().language);
        article.impact.is_some() && segments.last() == Some(&article.text().slug.as_str()) && is_language
    });
    matches.next().filter(|_| matches.next().is_none())
}

fn is_measured(article: &Submission, day: Date, zone: &TimeZone) -> bool {
    let published = instant(article.publication.as_ref().and_then(|publication| publication.publish_time));
    let age = day.duration_since(published.to_zoned_datetime(zone.clone()).date()).as_hours() / 24;
    (0..i64::from(MEASURED_DAYS)).contains(&age)
}

fn is_among(referrer: &str, sites: &[String]) -> bool {
    let address = referrer.split_once("://").map_or(referrer, |(_, address)| address).to_lowercase();
    let host = address.split(['/', ' ', ':', '?']).next().unwrap_or_default();
    sites
        .iter()
        .any(|site| host.strip_suffix(&site.to_lowercase()).is_some_and(|rest| rest.is_empty() || rest.ends_with('.')))
}

#[cfg(test)]
mod tests {
    use guildhall_proto::workflow::{Impact, Manuscript};
    use proptest::prelude::*;

    use super::*;

    fn import(csv: &str) -> Result<Import, ImportError> {
        let manuscript = Some(Manuscript { slug: "bees".into(), ..Default::default() });
        let article =
            Submission { id: "SUB-001".into(), manuscript, impact: Some(Impact::default()), ..Default::default() };
        read(csv, &[article], &["perplexity.ai".into()], &TimeZone::UTC)
    }

    #[test]
    fn only_an_articles_first_30_days_count_and_only_ai_engines_refer() {
        let found = import(
            "\u{feff}# export\r\nDate,Page,Referrer,Views\r\n19700101,/blog/bees/?a=1,https://www.perplexity.ai/x,\"1,000\"\r\n\
             1970-01-01,/bees,notperplexity.ai,5\r\n1970-01-31,/bees,perplexity.ai,7\r\n1970-01-02,/wasps,,9\r\nTotal,,,n/a\r\n",
        )
        .unwrap();
        let day = |count| [("1970-01-01".to_owned(), count)].into();
        assert_eq!(found.figures["SUB-001"], Figures { views: day(1005), ai_referrals: day(1000), shares: [].into() });
        assert_eq!(found.left_out, 3);
    }

    #[test]
    fn without_referrers_the_ai_referrals_are_unknown_and_not_zero() {
        assert!(import("page,views\nbees,3").unwrap().figures["SUB-001"].ai_referrals.is_empty());
    }

    #[test]
    fn a_bad_cell_is_named_by_its_line() {
        assert!(import("page,views\nbees,3\nbees,\"1,5\"").unwrap_err().to_string().starts_with("line 3: `1,5`"));
    }

    proptest! {
        #[test]
        fn every_row_is_counted_once_or_left_out(
            rows in prop::collection::vec(("(https://site)?/(bees|wasps)(/|\\.html|\\?a=1)?", 0..5000_u64), 1..8),
            newline in "\r?\n",
        ) {
            let lines = rows.iter().map(|(page, views)| format!("{newline}{page}, {views}"));
            let found = import(&lines.fold("Page,Views".to_owned(), |csv, line| csv + &line)).unwrap();
            let (ours, others): (Vec<_>, Vec<_>) = rows.iter().partition(|(page, _)| page.contains("bees"));
            let counted: u64 = found.figures.values().flat_map(|figures| figures.views.values()).sum();
            prop_assert_eq!((counted, found.left_out as usize), (ours.iter().map(|row| row.1).sum(), others.len()));
        }
    }

    #[test]
    fn fuzz_analytics() {
        let csv = "# a\r\nPage,Date,Referrer,Views,Shares\nhttps://site/bees.html?a=1,2027-01-04,chatgpt.com,\"1,200\",3\n/bees,20270105,,4,\n";
        guildhall_fuzz::fuzz(&[csv], |text| assert!(!import(text).is_ok_and(|it| it.left_out as usize > text.len())));
    }
}
