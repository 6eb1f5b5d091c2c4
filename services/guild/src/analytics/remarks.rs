//! What the person is told of an import: why it was refused, or how it was read.

use guildhall_text::table::TableError;
use guildhall_text::{Language, excerpt, say};
use jiff::civil::Date;

const MAX_LISTED: usize = 40;
const MAX_QUOTED_CHARS: usize = 60;

#[derive(Debug, PartialEq, Eq)]
pub enum ImportError {
    Table(TableError),
    /// With the names of the columns that there are.
    NoPage(Vec<String>),
    NoFigures(Vec<String>),
    UnknownPeriod(String),
    SecondTable {
        line: u64,
    },
    Cell {
        line: u64,
        cell: String,
        fault: CellFault,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CellFault {
    Count,
    Date,
    AmbiguousDate,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Note {
    UnreadColumns(Vec<String>),
    StandIn(String),
    SkippedLines(Vec<u64>),
    UnknownCounts(Vec<u64>),
    /// The days that the lines above the table name.
    Stated {
        first: Date,
        last: Date,
    },
    Undated,
    /// The figures are for these days together.
    Lumped {
        first: Date,
        last: Date,
    },
    Overlong(Vec<String>),
    SharedSlug(Vec<String>),
}

impl ImportError {
    pub fn describe(&self, language: Language) -> String {
        match self {
            Self::Table(TableError::Empty) => say!(language, "analytics-empty"),
            Self::Table(TableError::NotText { line }) => say!(language, "analytics-not-text", line = line),
            Self::Table(TableError::UnclosedQuote { line }) => say!(language, "analytics-unclosed-quote", line = line),
            Self::Table(TableError::TooLarge { line }) => say!(language, "analytics-too-large", line = line),
            Self::Table(TableError::TooManyCells { line, cells, columns, .. }) => {
                say!(language, "analytics-too-many-cells", line = line, cells = cells, columns = columns)
            }
            Self::NoPage(columns) => say!(language, "analytics-no-page", columns = quoted(columns)),
            Self::NoFigures(columns) => say!(language, "analytics-no-figures", columns = quoted(columns)),
            Self::UnknownPeriod(column) => say!(language, "analytics-unknown-period", column = short(column)),
            Self::SecondTable { line } => say!(language, "analytics-second-table", line = line),
            Self::Cell { line, cell, fault } => {
                let cell = short(cell);
                match fault {
                    CellFault::Count => say!(language, "analytics-bad-count", line = line, cell = cell),
                    CellFault::Date => say!(language, "analytics-bad-date", line = line, cell = cell),
                    CellFault::AmbiguousDate => say!(language, "analytics-ambiguous-date", line = line, cell = cell),
                }
            }
        }
    }
}

impl Note {
    pub fn describe(&self, language: Language) -> String {
        match self {
            Self::UnreadColumns(columns) => say!(language, "analytics-unread-columns", columns = quoted(columns)),
            Self::StandIn(column) => say!(language, "analytics-stand-in", column = short(column)),
            Self::SkippedLines(lines) => say!(language, "analytics-skipped-lines", lines = list(lines, u64::to_string)),
            Self::UnknownCounts(lines) => {
                say!(language, "analytics-unknown-counts", lines = list(lines, u64::to_string))
            }
            Self::Stated { first, last } => {
                say!(language, "analytics-stated", first = first.to_string(), last = last.to_string())
            }
            Self::Undated => say!(language, "analytics-undated"),
            Self::Lumped { first, last } => {
                say!(language, "analytics-period", first = first.to_string(), last = last.to_string())
            }
            Self::Overlong(ids) => say!(language, "analytics-overlong", articles = list(ids, String::clone)),
            Self::SharedSlug(pages) => say!(language, "analytics-shared-slug", pages = quoted(pages)),
        }
    }
}

fn short(text: &str) -> String {
    excerpt(text, MAX_QUOTED_CHARS)
}

fn quoted(texts: &[String]) -> String {
    list(texts, |text| format!("`{}`", short(text)))
}

fn list<T>(items: &[T], show: impl Fn(&T) -> String) -> String {
    let more = (items.len() > MAX_LISTED).then(|| format!("… (+{})", items.len() - MAX_LISTED));
    items.iter().take(MAX_LISTED).map(show).chain(more).collect::<Vec<_>>().join(", ")
}
