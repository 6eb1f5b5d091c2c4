//! A site's analytics, as its tools export them, matched to the articles that the guild published.

mod columns;
mod counts;
mod dates;
mod remarks;

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use guildhall_proto::instant;
use guildhall_proto::workflow::Submission;
use guildhall_text::Language;
use guildhall_text::table::{self, Row, Table};
use jiff::tz::TimeZone;

use self::columns::Columns;
use self::counts::Counts;
use self::dates::{Dates, Period};
use self::remarks::{CellFault, ImportError, Note};
use crate::rules::submission::{MEASURED_DAYS, SubmissionExt};
use crate::rules::{Figures, UNDATED};

#[derive(Debug, Default)]
pub struct Import {
    pub figures: BTreeMap<String, Figures>,
    pub left_out: u32,
    pub notes: Vec<Note>,
}

pub fn read(
    csv: &str,
    published: &[Submission],
    ai_referrers: &[String],
    zone: &TimeZone,
) -> Result<Import, ImportError> {
    let table = table::read(csv).map_err(ImportError::Table)?;
    let columns = Columns::find(&table)?;
    let titles = titles(csv, &table);
    let stated = dates::stated_period(&titles);
    let cells = |at: usize| table.rows.iter().map(move |row| row.cells[at].as_str());
    let dates = columns.date.map(|at| (at, Dates::of_column(cells(at), zone)));
    let [views, shares] = [columns.views, columns.shares].map(|at| at.map(|at| (at, Counts::of_column(cells(at)))));

    let mut import = Import::default();
    let (mut overlong, mut shared_slugs, mut lumped) = (BTreeSet::new(), BTreeSet::new(), None::<Period>);
    let mut unknown = Vec::new();
    for row in &table.rows {
        // A row of totals belongs to no article, so its cells are not checked.
        let page = &row.cells[columns.page];
        let articles = articles_at(page, published);
        let [article] = articles[..] else {
            shared_slugs.extend((!articles.is_empty()).then(|| page.clone()));
            import.left_out += 1;
            continue;
        };
        let period = dates.as_ref().map(|(at, dates)| read_cell(row, *at, |cell| dates.read(cell))).transpose()?;
        let period = period.or(stated);
        let fit = period.map_or(Fit::Within, |period| fit(article, period, zone));
        if fit != Fit::Within {
            overlong.extend((fit == Fit::Overlong).then(|| article.id.clone()));
            import.left_out += 1;
            continue;
        }
        let key = match period {
            Some(period) if period.first == period.last => period.first.to_string(),
            Some(period) => {
                lumped = Some(lumped.map_or(period, |so_far| so_far.joined(period)));
                UNDATED.to_owned()
            }
            None => UNDATED.to_owned(),
        };
        let count = |column: Option<(usize, Counts)>| {
            column.map_or(Ok(None), |(at, counts)| read_cell(row, at, |cell| counts.read(cell)))
        };
        let (views, shares) = (count(views)?, count(shares)?);
        let lacks =
            |at: Option<usize>, count: Option<u64>| count.is_none() && at.is_some_and(|at| !row.cells[at].is_empty());
        unknown.extend((lacks(columns.views, views) || lacks(columns.shares, shares)).then_some(row.line));
        let is_from_ai = columns.referrer.map(|at| is_among(&row.cells[at], ai_referrers));
        let from_ai = views.zip(is_from_ai).map(|(views, is_from_ai)| if is_from_ai { views } else { 0 });
        let figures = import.figures.entry(article.id.clone()).or_default();
        for (days, count) in
            [(&mut figures.views, views), (&mut figures.ai_referrals, from_ai), (&mut figures.shares, shares)]
        {
            if let Some(count) = count {
                let sum = days.entry(key.clone()).or_default();
                *sum = sum.saturating_add(count);
            }
        }
    }
    let is_undated = dates.is_none() && stated.is_none();
    let notes = [
        (!columns.unread.is_empty()).then_some(Note::UnreadColumns(columns.unread)),
        columns.stand_in.map(Note::StandIn),
        (!table.skipped_lines.is_empty()).then_some(Note::SkippedLines(table.skipped_lines)),
        (!unknown.is_empty()).then_some(Note::UnknownCounts(unknown)),
        stated.filter(|_| dates.is_none()).map(|Period { first, last }| Note::Stated { first, last }),
        lumped.map(|Period { first, last }| Note::Lumped { first, last }).or(is_undated.then_some(Note::Undated)),
        (!overlong.is_empty()).then(|| Note::Overlong(overlong.into_iter().collect())),
        (!shared_slugs.is_empty()).then(|| Note::SharedSlug(shared_slugs.into_iter().collect())),
    ];
    import.notes = notes.into_iter().flatten().collect();
    Ok(import)
}

fn read_cell<T>(row: &Row, at: usize, read: impl FnOnce(&str) -> Result<T, CellFault>) -> Result<T, ImportError> {
    read(&row.cells[at]).map_err(|fault| ImportError::Cell { line: row.line, cell: row.cells[at].clone(), fault })
}

/// The lines of text above the table, where a tool says which days it covers.
fn titles<'a>(csv: &'a str, table: &Table) -> Vec<&'a str> {
    let first_row = table.rows.first().map_or(0, |row| row.line);
    let lines = csv.lines().flat_map(|line| line.split('\r'));
    let is_skipped = |(_, number): &(&str, u64)| table.skipped_lines.binary_search(number).is_ok();
    lines.zip(1..first_row).filter(is_skipped).map(|(line, _)| line).collect()
}

/// A page is an article's if it ends in its slug. A language in the path tells translations apart.
fn articles_at<'a>(page: &str, published: &'a [Submission]) -> Vec<&'a Submission> {
    let path = page.split(['?', '#']).next().unwrap_or(page).to_lowercase();
    let path = path.trim_end_matches(".html").trim_end_matches("/index");
    let segments: Vec<&str> = path.split('/').filter(|segment| !segment.is_empty()).collect();
    let language = segments.iter().find(|segment| Language::ALL.iter().any(|language| language.tag() == **segment));
    let matches = published.iter().filter(|article| {
        let is_language = language.is_none_or(|language| *language == article.outline().language);
        article.impact.is_some() && segments.last() == Some(&article.text().slug.as_str()) && is_language
    });
    matches.collect()
}

/// How a row's days lie to an article's measured ones.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fit {
    Within,
    Outside,
    /// It runs on past them, and can't be divided.
    Overlong,
}

/// A period may begin before the article, which had no views then.
fn fit(article: &Submission, period: Period, zone: &TimeZone) -> Fit {
    let published = instant(article.publication.as_ref().and_then(|publication| publication.publish_time));
    let published = published.to_zoned_datetime(zone.clone()).date();
    let [first, last] = [period.first, period.last].map(|day| day.duration_since(published).as_hours() / 24);
    let end = i64::from(MEASURED_DAYS);
    if last < 0 || first >= end {
        Fit::Outside
    } else if last < end {
        Fit::Within
    } else {
        Fit::Overlong
    }
}

/// A referrer is an address, or a name such as "ChatGPT" or "Google Gemini" that ends as the site's host begins.
fn is_among(referrer: &str, sites: &[String]) -> bool {
    let address = referrer.split_once("://").map_or(referrer, |(_, address)| address).to_lowercase();
    let source = address.split(['/', ':', '?']).next().unwrap_or_default();
    let (host, name) = (source.split_whitespace().next().unwrap_or_default(), source.split_whitespace().next_back());
    sites.iter().map(|site| site.to_lowercase()).any(|site| {
        host.strip_suffix(&site).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'))
            || name == site.split('.').next()
    })
}
