//! Printing. What people and models wrote stays text: it can't drive the terminal.
//!
//! A failed write is ignored, so that `guildhall logs | head` ends quietly.

use std::fmt::Display;
use std::io::{self, IsTerminal, Write, stderr, stdin, stdout};

use comfy_table::{Table, presets};
use guildhall_proto::{Timestamp, instant};
use serde::Serialize;

use crate::progress;

/// The most that a table shows of a long text, with its ellipsis.
pub const CELL_CHARS: usize = 71;

/// Prints a line on standard output.
pub fn line(text: impl Display) {
    part(&format!("{text}\n"));
}

/// Prints part of a line at once.
pub fn part(text: &str) {
    raw(printable(text).as_bytes());
}

/// Prints bytes as they are, for a file's own content.
pub fn raw(bytes: &[u8]) {
    let mut out = stdout().lock();
    progress::aside(|| out.write_all(bytes).and_then(|()| out.flush()).ok());
}

/// Prints a line on standard error.
pub fn note(text: impl Display) {
    let text = printable(&text.to_string());
    progress::aside(|| writeln!(stderr(), "{text}").ok());
}

/// Asks the person at the terminal for a yes. `None` if there is none, or if the output is for a script.
pub fn confirm(is_for_script: bool, question: &str) -> io::Result<Option<bool>> {
    if is_for_script || !stdin().is_terminal() {
        return Ok(None);
    }
    part(&format!("{question} [y/N] "));
    let answer = stdin().lines().next().transpose()?.unwrap_or_default();
    Ok(Some(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes")))
}

/// Prints a value as one line of JSON.
pub fn json(value: &impl Serialize) {
    match serde_json::to_string(value) {
        Ok(text) => raw(format!("{text}\n").as_bytes()),
        Err(error) => note(format!("guildhall: the result can't be written as JSON: {error}")),
    }
}

/// Lays rows out in aligned columns. Wide characters count as two.
pub fn table<Row>(header: &[&str], rows: impl IntoIterator<Item = Row>) -> String
where
    Row: IntoIterator<Item: Display>,
{
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_header(header);
    for row in rows {
        table.add_row(row.into_iter().map(|cell| printable(&cell.to_string())));
    }
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt()
}

/// A stored time as RFC 3339, to the second. Empty when it is not set.
pub fn time(time: Option<Timestamp>) -> String {
    time.map_or_else(String::new, |time| instant(Some(Timestamp { nanos: 0, ..time })).to_string())
}

/// The last word of an enum value's name: `TASK_STATE_VERIFIED` is `verified`.
pub fn word(enum_name: &str) -> String {
    guildhall_store::metrics::label(enum_name)
}

pub fn dollars(micro_usd: u64) -> f64 {
    micro_usd as f64 / 1e6
}

/// The first words of a text, for a table's cell.
pub fn brief(text: &str) -> String {
    guildhall_text::excerpt(text, CELL_CHARS)
}

pub fn non_empty(text: &str) -> Option<&str> {
    (!text.is_empty()).then_some(text)
}

/// Replaces control characters, so that the text can't drive the terminal.
pub fn printable(text: &str) -> String {
    let shown = |character: char| match character {
        '\n' | '\t' => Some(character),
        '\r' => None,
        control if control.is_control() => Some(char::REPLACEMENT_CHARACTER),
        plain => Some(plain),
    };
    text.chars().filter_map(shown).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_table_aligns_korean_and_replaces_escapes() {
        let rows = [["한글", "a"], ["x\u{1b}[2J", "b"]];
        assert_eq!(table(&["NAME", "N"], rows), "NAME   N\n한글   a\nx\u{fffd}[2J  b");
    }
}
