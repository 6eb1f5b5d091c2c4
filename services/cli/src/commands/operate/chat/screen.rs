//! A reply on standard output, as it is written.

use std::io::{IsTerminal, stdout};

use console::{Term, measure_text_width, strip_ansi_codes};

use super::markdown;
use crate::output;

/// Rendered for a terminal, and as the model wrote it for anything else. Its last line is ended however its stream is.
#[derive(Default)]
pub struct ShownReply {
    text: String,
    /// The rendered lines that are on the screen. The cursor is under the last of them.
    lines: Vec<String>,
}

impl ShownReply {
    pub fn add(&mut self, more: &str) {
        self.text.push_str(more);
        let Some((rows, columns)) = size() else { return output::part(more) };
        let lines = markdown::render(&self.text, columns);
        output::raw(redraw(&self.lines, &lines, rows, columns).as_bytes());
        self.lines = lines;
    }

    pub fn end(&mut self) {
        let text = std::mem::take(&mut self.text);
        if size().is_none() && !text.is_empty() && !text.ends_with('\n') {
            output::part("\n");
        }
        self.lines.clear();
    }
}

impl Drop for ShownReply {
    fn drop(&mut self) {
        self.end();
    }
}

/// A whole reply, safe to print, with its last line ended.
pub fn whole(text: &str) -> String {
    match size() {
        Some((_, columns)) => markdown::render(text, columns).into_iter().map(|line| line + "\n").collect(),
        None if text.is_empty() => String::new(),
        None => output::printable(text.trim_end()) + "\n",
    }
}

/// The rows and columns of standard output, if it is a terminal that can move its cursor.
fn size() -> Option<(usize, usize)> {
    let can_draw = stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|kind| kind != "dumb");
    can_draw.then(|| Term::stdout().size()).map(|(rows, columns)| (rows.into(), columns.into()))
}

/// What turns the old lines into the new. Later text can change earlier lines, as a table's next row or a closing `**` does.
/// A line that has scrolled out of the cursor's reach stays as it was.
fn redraw(old: &[String], new: &[String], rows: usize, columns: usize) -> String {
    let same = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let (mut kept, mut up) = (old.len(), 0);
    while kept > same && up + rows_of(&old[kept - 1], columns) < rows {
        kept -= 1;
        up += rows_of(&old[kept], columns);
    }
    // One line can be taller than the screen. It is then written again, rather than left unfinished.
    let from = if up == 0 && kept > same { kept - 1 } else { kept };
    let back = if up > 0 { format!("\u{1b}[{up}A") } else { String::new() };
    let lines: String = new.iter().skip(from).flat_map(|line| [line.as_str(), "\n"]).collect();
    format!("\r{back}\u{1b}[J{lines}")
}

/// A wide character that does not fit at a row's end goes whole to the next.
fn rows_of(line: &str, columns: usize) -> usize {
    if measure_text_width(line) <= columns {
        return 1;
    }
    let (mut rows, mut used) = (1, 0);
    for character in strip_ansi_codes(line).chars() {
        let width = measure_text_width(character.encode_utf8(&mut [0; 4]));
        (rows, used) = if used + width > columns { (rows + 1, width) } else { (rows, used + width) };
    }
    rows
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_changed_lines_within_reach_are_drawn_again() {
        let lines = |text: &str| text.split(' ').map(str::to_owned).collect::<Vec<_>>();
        assert_eq!(redraw(&lines("a 가나다"), &lines("a 가나다라 b"), 24, 5), "\r\u{1b}[2A\u{1b}[J가나다라\nb\n");
        assert_eq!(redraw(&lines("a b c"), &lines("A B C"), 3, 80), "\r\u{1b}[2A\u{1b}[JB\nC\n");
    }
}
