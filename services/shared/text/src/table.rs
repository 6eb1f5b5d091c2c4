//! CSV as people, spreadsheets and analytics tools write it.
//!
//! Cells are separated by commas, semicolons or tabs, or by what a first line such as `sep=|` says. Titles and `#`
//! comments may stand above the header, and empty rows anywhere. Cells stay text: the caller knows what they mean.

use std::collections::BTreeMap;
use std::fmt;

/// On equal evidence the earlier wins, because commas are common inside cells and tabs are not.
const SEPARATORS: [u8; 3] = *b"\t;,";
/// How many rows are looked at to find the separator and the header.
const SAMPLE_ROWS: usize = 100;
/// Short rows are filled up, so a small text could otherwise become a huge table.
const MAX_CELLS: usize = 5_000_000;

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Table {
    /// A name may be empty or repeated. A column with neither a name nor a value is left out.
    pub header: Vec<String>,
    pub rows: Vec<Row>,
    /// The lines that were taken for titles, comments or a total outside the table. Empty rows hold nothing, and are not listed.
    pub skipped_lines: Vec<u64>,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Row {
    /// The line that the row begins on, from 1.
    pub line: u64,
    /// One for each column of the header, without the white space around it.
    pub cells: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TableError {
    Empty,
    NotText { line: u64 },
    UnclosedQuote { line: u64 },
    TooManyCells { line: u64, cells: usize, header_line: u64, columns: usize },
    TooLarge { line: u64 },
}

impl fmt::Display for TableError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Empty => write!(f, "line 1: the table is empty; it needs a row that names its columns"),
            Self::NotText { line } => write!(f, "line {line}: this is not plain text; save the table as CSV in UTF-8"),
            Self::UnclosedQuote { line } => write!(
                f,
                "line {line}: a cell opens with a quotation mark that is not closed; close it, and write one inside a \
                 cell twice"
            ),
            Self::TooManyCells { line, cells, header_line, columns } => write!(
                f,
                "line {line}: the row has {cells} cells, but the header on line {header_line} has {columns}; put \
                 quotation marks around a cell that holds the separator, and keep one table in a file"
            ),
            Self::TooLarge { line } => {
                write!(f, "line {line}: the table passes {MAX_CELLS} cells; split it, or leave out columns")
            }
        }
    }
}

impl std::error::Error for TableError {}

pub fn read(text: &str) -> Result<Table, TableError> {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    if let Some((before, _)) = text.split_once('\0') {
        return Err(TableError::NotText { line: 1 + line_ends(before) });
    }
    let Preamble { separator, mut skipped_lines, rest, line } = preamble(&text);
    let separator = separator.unwrap_or_else(|| likeliest_separator(rest));
    let mut rows = rows(rest, separator, line);
    let mut sample: Vec<Row> = rows.by_ref().take(SAMPLE_ROWS).collect::<Result<_, _>>()?;
    let titles = header_index(&sample);
    skipped_lines.extend(sample.drain(..titles).map(|title| title.line));
    let mut rows = sample.into_iter().map(Ok).chain(rows);
    let header = rows.next().ok_or(TableError::Empty)??;

    let columns = header.cells.len();
    let mut table = Table { header: header.cells, rows: Vec::new(), skipped_lines };
    for row in rows {
        let mut row = row?;
        let (line, cells) = (row.line, row.extent());
        // A value may begin with `#` too, as a channel or a rank does.
        let is_comment = row.is_comment() && cells < columns && row.filled() == 1;
        // Google Analytics writes a row of totals with no name, and "Grand total" past its last column.
        let is_total = cells == columns + 1 && row.cells[0].is_empty() && table.rows.is_empty() && row.has_number();
        if is_comment || is_total && !is_number(&row.cells[columns]) {
            table.skipped_lines.push(line);
        } else if cells > columns {
            return Err(TableError::TooManyCells { line, cells, header_line: header.line, columns });
        } else if (table.rows.len() + 1).saturating_mul(columns) > MAX_CELLS {
            return Err(TableError::TooLarge { line });
        } else {
            row.cells.resize(columns, String::new());
            table.rows.push(row);
        }
    }
    table.drop_unused_columns();
    Ok(table)
}

impl Table {
    /// A spreadsheet writes the empty columns on either side of its table too.
    fn drop_unused_columns(&mut self) {
        let is_used = |at: usize| !self.header[at].is_empty() || self.rows.iter().any(|row| !row.cells[at].is_empty());
        let used: Vec<bool> = (0..self.header.len()).map(is_used).collect();
        for cells in self.rows.iter_mut().map(|row| &mut row.cells).chain([&mut self.header]) {
            let mut used = used.iter();
            cells.retain(|_| used.next() == Some(&true));
        }
    }
}

impl Row {
    fn filled(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).count()
    }

    /// The number of cells up to the last that holds something.
    fn extent(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    fn is_comment(&self) -> bool {
        self.cells.first().is_some_and(|first| first.starts_with('#'))
    }

    fn has_number(&self) -> bool {
        self.cells.iter().any(|cell| is_number(cell))
    }
}

fn is_number(cell: &str) -> bool {
    let digits = cell.trim_start_matches(['-', '+']).trim_end_matches('%');
    digits.starts_with(|c: char| c.is_ascii_digit()) && digits.chars().all(|c| c.is_ascii_digit() || ".,".contains(c))
}

fn line_ends(text: &str) -> u64 {
    text.bytes().filter(|&byte| byte == b'\n').count() as u64
}

/// What stands before the first row, and need not follow CSV's rules of quoting.
struct Preamble<'a> {
    separator: Option<u8>,
    skipped_lines: Vec<u64>,
    rest: &'a str,
    /// The line that `rest` begins on.
    line: u64,
}

fn preamble(text: &str) -> Preamble<'_> {
    let mut found = Preamble { separator: None, skipped_lines: Vec::new(), rest: text, line: 1 };
    for whole in text.split_inclusive('\n') {
        let line = whole.trim_matches(['\n', ' ', '"']);
        let declared = line.get(..4).filter(|start| start.eq_ignore_ascii_case("sep=")).map(|_| &line.as_bytes()[4..]);
        // `#,Name` and `#id,name` are headers.
        let is_comment = line.strip_prefix('#').is_some_and(|rest| {
            rest.starts_with([' ', '#', '-', '=']) && !rest.starts_with(" of ") || !rest.contains(char::is_alphanumeric)
        });
        match declared {
            Some([separator, ..]) if separator.is_ascii() => found.separator = Some(*separator),
            _ if is_comment => found.skipped_lines.push(found.line),
            _ if line.is_empty() => {}
            _ => break,
        }
        (found.rest, found.line) = (&found.rest[whole.len()..], found.line + 1);
    }
    found
}

/// The rows that hold something.
fn rows(text: &str, separator: u8, first_line: u64) -> impl Iterator<Item = Result<Row, TableError>> {
    let mut reader =
        csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(text.as_bytes());
    let (mut record, mut start, mut next_line) = (csv::StringRecord::new(), 0, first_line);
    let all = std::iter::from_fn(move || {
        match reader.read_record(&mut record) {
            Ok(true) => {}
            Ok(false) => return None,
            Err(_) => return Some(Err(TableError::NotText { line: next_line })),
        }
        // The reader's own line is that of the empty lines before a record.
        let end = usize::try_from(reader.position().byte()).ok()?;
        let written = text.get(start..end)?;
        let line = next_line + (written.len() - written.trim_start_matches('\n').len()) as u64;
        (start, next_line) = (end, next_line + line_ends(written));
        // The reader lets a stray quotation mark swallow the rows after it.
        let mut rest = written;
        for cell in record.iter().filter(|cell| cell.contains('\n')) {
            let Some((_, after)) = rest.split_once(&format!("\"{}\"", cell.replace('"', "\"\""))) else {
                return Some(Err(TableError::UnclosedQuote { line }));
            };
            rest = after;
        }
        Some(Ok(Row { line, cells: record.iter().map(|cell| cell.trim().to_owned()).collect() }))
    });
    all.filter(|row| !row.as_ref().is_ok_and(|row| row.filled() == 0))
}

/// The commonest of some widths above 1, and how often it occurs. Of equals, the widest.
fn commonest(widths: impl Iterator<Item = usize>) -> Option<(usize, usize)> {
    let mut counts = BTreeMap::<usize, usize>::new();
    widths.filter(|&width| width > 1).for_each(|width| *counts.entry(width).or_default() += 1);
    counts.into_iter().max_by_key(|&(_, count)| count)
}

/// The separator that cuts the most rows into the same number of cells.
fn likeliest_separator(text: &str) -> u8 {
    let agreeing_rows = |separator: &u8| {
        let sample = rows(text, *separator, 1).take(SAMPLE_ROWS).map_while(Result::ok);
        let widths: Vec<usize> = sample.map(|row| row.cells.len()).collect();
        // A semicolon in one cell of a single column separates nothing.
        let titles = widths.iter().take_while(|&&width| width == 1).count();
        let uncut = widths[titles..].iter().filter(|&&width| width == 1).count();
        let agreeing = commonest(widths.into_iter()).map_or(0, |(_, count)| count);
        if titles > 0 && agreeing <= uncut.max(1) { 0 } else { agreeing }
    };
    let best = SEPARATORS.iter().rev().map(|separator| (agreeing_rows(separator), *separator)).max_by_key(|it| it.0);
    best.filter(|&(agreeing, _)| agreeing > 0).map_or(b',', |(_, separator)| separator)
}

/// How many rows at the top are titles. The header is the first row that is as wide as the rows of data.
fn header_index(rows: &[Row]) -> usize {
    let Some((extent, count)) = commonest(rows.iter().map(Row::extent)) else { return 0 };
    let filled = commonest(rows.iter().map(Row::filled)).map_or(2, |(filled, _)| filled);
    // A column of row labels often has no name.
    let is_wide = |row: &Row| row.extent() >= extent && row.filled() + usize::from(row.cells[0].is_empty()) >= filled;
    let Some(first) = rows.iter().position(is_wide) else { return 0 };
    if rows[first..].iter().filter(|row| row.extent() == 1).count() > count && rows[0].cells.len() == 1 {
        return 0;
    }
    // Rows of data that are wider than their header must not lose their first to it.
    if let Some(above) = first.checked_sub(1).map(|above| &rows[above])
        && rows[first].has_number()
        && (above.filled() > 1 && !above.has_number() && above.line + 1 == rows[first].line)
    {
        return first - 1;
    }
    (first + 1..rows.len()).find(|&at| is_wide(&rows[at]) && heads_numbers(rows, first, at)).unwrap_or(first)
}

/// Notes such as `Site,example.org` can be as wide as the table. Then an empty row follows them, and a column of
/// numbers begins only below the row after it.
fn heads_numbers(rows: &[Row], first: usize, at: usize) -> bool {
    let (above, row, below) = (&rows[first..at], &rows[at], &rows[at + 1..]);
    let has_number = |row: &Row, column: usize| row.cells.get(column).is_some_and(|cell| is_number(cell));
    let is_headed = |column: usize| {
        !row.cells[column].is_empty()
            && below.iter().all(|row| has_number(row, column))
            && !above.iter().any(|row| has_number(row, column))
    };
    row.line > rows[at - 1].line + 1 && !row.has_number() && !below.is_empty() && (0..row.cells.len()).any(is_headed)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The header and each row, with `|` between the cells.
    fn shown(text: &str) -> Vec<String> {
        let table = read(text).unwrap();
        [&table.header].into_iter().chain(table.rows.iter().map(|row| &row.cells)).map(|row| row.join("|")).collect()
    }

    #[test]
    fn one_table_is_read_from_each_way_of_saving_it() {
        for text in [
            "page,views\n/a,\"1,5\"\n/벌,2",
            "\u{feff}page;views\r\n/a;1,5\r\n/벌;2\r\n",
            "page\tviews\r/a\t1,5\r/벌\t2\r",
            "sep=|\npage|views\n/a|1,5\n/벌|2",
            "\"sep=;\"\r\npage ; views\n/a ; 1,5\n/벌 ; 2",
            "# -----\n# Pages,\"all\n#\n\npage,views\n/a,\"1,5\"\n\n,\n/벌,2\n# the end\n",
            "Report\nJanuary\nBy Mina\npage;views\n/a;1,5\n/벌;2",
            "Report, January;;\n;;\npage;views;\n/a;1,5;\n/벌;2;\n;;",
            ",Report,\n,page,views\n,/a,\"1,5\"\n,/벌,2",
            "page,views\n,7,Grand total\n/a,\"1,5\"\n/벌,2",
            "Site,example.org\nExported,2027-01-04\n\npage,views\n/a,\"1,5\"\n/벌,2",
        ] {
            assert_eq!(shown(text), ["page|views", "/a|1,5", "/벌|2"], "{text:?}");
        }
    }

    #[test]
    fn rows_and_skipped_lines_have_the_files_line_numbers() {
        let table = read("# note\r\nTitle\r\n\r\na,b\r\n\r\n\r\n1,\"x\r\ny\"\r\n# more\r\n2,z").unwrap();
        assert_eq!(table.rows.iter().map(|row| row.line).collect::<Vec<_>>(), [7, 10]);
        assert_eq!((table.skipped_lines, &*table.rows[0].cells[1]), (vec![1, 2, 9], "x\ny"));
    }

    #[test]
    fn what_only_looks_like_a_title_or_a_comment_is_kept() {
        assert_eq!(shown("#,room\n#1,#general"), ["#|room", "#1|#general"]);
        assert_eq!(shown(",2026,2027\nSeoul,1,2"), ["|2026|2027", "Seoul|1|2"]);
        assert_eq!(shown("name\nAnn; Bob\nCat\n#dev"), ["name", "Ann; Bob", "Cat", "#dev"]);
        assert_eq!(shown("a,b,c\n1\n2,3"), ["a|b|c", "1||", "2|3|"]);
        assert_eq!(shown("a,b,\n1,2,x\n3,4,y"), ["a|b|", "1|2|x", "3|4|y"]);
        assert_eq!(shown("name,city\nAnn,Seoul\n\nBob,Busan"), ["name|city", "Ann|Seoul", "Bob|Busan"]);
        assert_eq!(shown("a;b"), ["a|b"]);
    }

    #[test]
    fn a_table_that_would_be_misread_is_refused_by_line() {
        let too_many = TableError::TooManyCells { line: 2, cells: 3, header_line: 1, columns: 2 };
        assert_eq!(read("page,views\n/a,1,200\n/b,3,400"), Err(too_many));
        assert_eq!(read("a,b\n1,2\n\"3,4\n5,6\n"), Err(TableError::UnclosedQuote { line: 3 }));
        assert_eq!(read("a,b\n\"1,2\n\"3,4\n"), Err(TableError::UnclosedQuote { line: 2 }));
        assert_eq!(read("a\n\0b"), Err(TableError::NotText { line: 2 }));
        assert_eq!(read("# only a note\n,,\n"), Err(TableError::Empty));
        let wide = format!("{}\n{}", "a,".repeat(9_999), "1\n".repeat(600));
        assert_eq!(read(&wide), Err(TableError::TooLarge { line: 502 }));
    }
}
