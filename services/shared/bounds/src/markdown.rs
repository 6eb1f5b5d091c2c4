//! Telling Markdown that would cost a parser far more than its length.

use std::borrow::Cow;

/// How far into a line a list's or a quote's mark may stand. Each line is compared with every one that is open.
const MAX_MARK_COLUMN: usize = 200;
/// A parser fills each short row of a table with empty cells, up to the width of its head.
const MAX_MISSING_CELLS: usize = 20_000;
/// At each line of a link's title, a parser goes over the title from its start.
const MAX_TITLE_STEPS: usize = 1 << 24;

#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
pub enum Tangle {
    #[error("line {0} has a list or a quotation that is nested over {MAX_MARK_COLUMN} columns deep; flatten it")]
    Nesting(usize),
    #[error("by line {0} its tables lack over {MAX_MISSING_CELLS} cells; give each row as many cells as the header")]
    Table(usize),
    #[error("line {0} is in a link's title that runs on for hundreds of lines; close its quotation mark")]
    Title(usize),
}

/// Takes one pass, and may object to a line of code that only looks like such Markdown.
pub fn check(markdown: &str) -> Result<(), Tangle> {
    let (mut columns, mut missing_cells) = (0_usize, 0);
    let mut titles = Titles::default();
    for (number, lines) in (1..).zip(markdown.lines()) {
        for line in lines.split('\r') {
            if last_mark_column(line) > MAX_MARK_COLUMN {
                return Err(Tangle::Nesting(number));
            }
            let cells = line.matches('|').count().saturating_sub(line.matches("\\|").count()) + 1;
            let is_made_of = |marks: &[u8]| line.bytes().all(|byte| marks.contains(&byte));
            if is_made_of(b" \t") {
                columns = 0;
                titles = Titles { steps: titles.steps, ..Titles::default() };
            } else if is_made_of(b"|-:> \t") {
                columns = columns.max(cells);
            }
            if titles.read(line) > MAX_TITLE_STEPS {
                return Err(Tangle::Title(number));
            }
            missing_cells += columns.saturating_sub(cells);
            if missing_cells > MAX_MISSING_CELLS {
                return Err(Tangle::Table(number));
            }
        }
    }
    Ok(())
}

/// The text itself or, if it fails the [`check`], one block of code that shows it as it was written.
pub fn untangled(markdown: &str) -> Cow<'_, str> {
    if check(markdown).is_ok() {
        return markdown.into();
    }
    let fence = "`".repeat(markdown.split(|c| c != '`').map(str::len).max().unwrap_or(0).max(2) + 1);
    format!("{fence}\n{markdown}\n{fence}").into()
}

/// Follows, through one paragraph, whatever may be the title of a link.
#[derive(Default)]
struct Titles {
    has_link: bool,
    /// For each way of quoting, the length so far of what it may have opened.
    open: [Option<usize>; 3],
    steps: usize,
}

impl Titles {
    /// Returns the steps that a parser may have taken by the end of this line.
    fn read(&mut self, line: &str) -> usize {
        // A plain `](address)` has no title.
        let is_plain = |rest: &str| rest.trim_start_matches(|c: char| c > ' ' && !"()<\\".contains(c)).starts_with(')');
        self.has_link |= line.split("](").skip(1).any(|rest| !is_plain(rest));
        if !self.has_link {
            return self.steps;
        }
        for (length, [opening, closing]) in self.open.iter_mut().zip([*b"\"\"", *b"''", *b"()"]) {
            let mut before = b' ';
            for byte in line.bytes() {
                if byte == opening && (before <= b' ' || before == b'>') {
                    length.get_or_insert(0);
                } else if byte == closing && before != b'\\' {
                    *length = None;
                }
                before = byte;
            }
            *length = length.map(|length| length + line.len() + 1);
            self.steps += length.unwrap_or(0);
        }
        self.steps
    }
}

fn last_mark_column(line: &str) -> usize {
    // A row of dashes is a rule, however long.
    if line.starts_with("- -") && line.bytes().all(|byte| matches!(byte, b'-' | b' ')) {
        return 0;
    }
    let (mut rest, mut column, mut last) = (line.as_bytes(), 0, 0);
    loop {
        let digits = rest.iter().take(9).take_while(|byte| byte.is_ascii_digit()).count();
        let (length, is_mark) = match &rest[digits..] {
            [b'.' | b')', b' ' | b'\t', ..] | [b'.' | b')'] if digits > 0 => (digits + 1, true),
            _ if digits > 0 => return last,
            [b'>', ..] | [b'-' | b'*' | b'+', b' ' | b'\t', ..] | [b'-' | b'*' | b'+'] => (1, true),
            [b' ' | b'\t', ..] => (1, false),
            _ => return last,
        };
        last = if is_mark { column } else { last };
        column += if rest[0] == b'\t' { 4 } else { length };
        rest = &rest[length..];
    }
}

#[cfg(test)]
mod tests {
    use pulldown_cmark::{Event, Options, Parser};

    use super::*;

    #[test]
    fn deep_nesting_and_hollow_tables_are_named_by_their_line() {
        for mark in ["- ", "> ", ">", "1. ", "*\t", "> 12) "] {
            assert_eq!(check(&format!("a\n{}b", mark.repeat(300))), Err(Tangle::Nesting(2)), "{mark}");
            assert_eq!(check(&format!("a\n{}b", mark.repeat(20))), Ok(()), "{mark}");
        }
        let table = format!("{}\n{}\n{}", "|a".repeat(1000), "|-".repeat(1000), "b\n".repeat(1000));
        assert_eq!(check(&table), Err(Tangle::Table(23)));
        for opening in ["b \"", "<b> '", "b(c)\n("] {
            assert!(matches!(check(&format!("[a]({opening}{}", "d\n".repeat(9000))), Err(Tangle::Title(_))));
        }
    }

    #[test]
    fn long_rules_deep_code_and_large_tables_pass() {
        let table = format!("|a|b|c|\n|-|-|-|\n{}", "|1|2|3|\n".repeat(30_000));
        let links = "- [a](https://e.example/a_(b) \"c\"), it's (d)\n".repeat(9000);
        for text in [links, "-".repeat(900), "- ".repeat(900), format!("{}code", " ".repeat(900)), table] {
            assert_eq!(check(&text), Ok(()));
        }
    }

    #[test]
    fn tangled_text_becomes_code_that_nothing_in_it_can_close() {
        let text = format!("```\n{}a", "- ".repeat(300));
        let (shown, mut code) = (untangled(&text), String::new());
        Parser::new(&shown)
            .for_each(|event| code.extend(if let Event::Text(it) = &event { Some(&**it) } else { None }));
        assert_eq!(code, format!("{text}\n"));
    }

    #[test]
    fn fuzz_markdown_that_passes_has_few_events_for_its_length() {
        guildhall_fuzz::fuzz(&[guildhall_fuzz::MARKDOWN], |text| {
            let events = Parser::new_ext(&untangled(text), Options::ENABLE_TABLES).count();
            assert!(events <= 8 * text.len() + 4 * MAX_MISSING_CELLS, "{events} events");
        });
    }
}
