//! Markdown as the lines of a terminal. The only escape codes in them are those that are written here.

use console::{Style, measure_text_width};
use guildhall_bounds::markdown::untangled;
use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd};

use crate::output;

const OPTIONS: Options = Options::ENABLE_TABLES.union(Options::ENABLE_STRIKETHROUGH);
/// However deep a list goes, its words get this many columns.
const NARROWEST: usize = 20;
const RULE_COLUMNS: usize = 40;

/// Prose is wrapped at `columns`. Code and long addresses are not, so that they can be copied.
pub fn render(text: &str, columns: usize) -> Vec<String> {
    let mut page = Page { columns, ..Page::default() };
    Parser::new_ext(&untangled(text), OPTIONS).for_each(|event| page.take(event));
    page.end_line();
    page.lines
}

/// What stands before the lines of a list's item or of a quotation.
struct Margin {
    /// Before the first line alone.
    mark: Option<String>,
    rest: String,
}

#[derive(Default)]
struct Page {
    columns: usize,
    lines: Vec<String>,
    /// The words of the line that is being gathered, each with its styles.
    words: Vec<String>,
    is_in_word: bool,
    styles: Vec<Style>,
    margins: Vec<Margin>,
    /// Each open list's next number.
    lists: Vec<Option<u64>>,
    /// Each open link's address and its text so far.
    links: Vec<(String, String)>,
    code: Option<String>,
    table: Option<Vec<Vec<String>>>,
    wants_gap: bool,
}

impl Page {
    fn take(&mut self, event: Event) {
        match event {
            Event::Start(tag) => self.start(tag),
            Event::End(tag) => self.end(tag),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => self.write(&text),
            Event::Code(text) if console::colors_enabled() => self.write_as(Style::cyan, &text),
            Event::Code(text) => self.write(&format!("`{text}`")),
            Event::SoftBreak | Event::HardBreak => self.end_line(),
            Event::Rule => {
                self.end_line();
                self.push(&Style::new().dim().apply_to("─".repeat(RULE_COLUMNS.min(self.columns))).to_string());
                self.wants_gap = true;
            }
            _ => {}
        }
    }

    fn start(&mut self, tag: Tag) {
        if !matches!(tag, Tag::Emphasis | Tag::Strong | Tag::Strikethrough | Tag::Link { .. } | Tag::Image { .. }) {
            self.end_line();
        }
        match tag {
            Tag::Heading { .. } => self.add_style(|style| style.bold().underlined()),
            Tag::Strong => self.add_style(Style::bold),
            Tag::Emphasis => self.add_style(Style::italic),
            Tag::Strikethrough => self.add_style(Style::strikethrough),
            Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. } => {
                self.links.push((dest_url.into_string(), String::new()))
            }
            Tag::CodeBlock(_) | Tag::HtmlBlock => self.code = Some(String::new()),
            Tag::BlockQuote(_) => {
                self.leave_gap();
                self.margins.push(Margin { mark: None, rest: "│ ".to_owned() });
            }
            Tag::List(first) => self.lists.push(first),
            Tag::Item => {
                let mark = match self.lists.last_mut() {
                    Some(Some(number)) => format!("{}. ", std::mem::replace(number, *number + 1)),
                    _ => "• ".to_owned(),
                };
                self.margins.push(Margin { rest: " ".repeat(mark.chars().count()), mark: Some(mark) });
            }
            Tag::Table(_) => self.table = Some(Vec::new()),
            Tag::TableHead | Tag::TableRow => self.table.iter_mut().for_each(|rows| rows.push(Vec::new())),
            Tag::TableCell => {
                self.table.iter_mut().flat_map(|rows| rows.last_mut()).for_each(|row| row.push(String::new()))
            }
            _ => {}
        }
    }

    fn end(&mut self, tag: TagEnd) {
        if matches!(tag, TagEnd::Heading(_) | TagEnd::Strong | TagEnd::Emphasis | TagEnd::Strikethrough) {
            self.styles.pop();
        }
        match tag {
            TagEnd::Link | TagEnd::Image => {
                // The address is always in sight, so that a link's words can't hide where it leads.
                if let Some((address, _)) = self.links.pop().filter(|(address, text)| address != text) {
                    self.write_as(Style::dim, &format!(" ({address})"));
                }
            }
            TagEnd::Item => {
                self.end_line();
                if self.margins.last().is_some_and(|margin| margin.mark.is_some()) {
                    self.push("");
                }
                self.margins.pop();
            }
            TagEnd::BlockQuote(_) => _ = self.margins.pop(),
            TagEnd::List(_) => {
                self.lists.pop();
                self.wants_gap |= self.lists.is_empty();
            }
            TagEnd::CodeBlock | TagEnd::HtmlBlock => {
                let code = self.code.take().unwrap_or_default();
                self.block(code.lines().map(|line| Style::new().cyan().apply_to(line).to_string()));
            }
            TagEnd::Table => {
                let mut rows = self.table.take().unwrap_or_default().into_iter();
                let head = rows.next().unwrap_or_default();
                let table = output::table(&head.iter().map(String::as_str).collect::<Vec<_>>(), rows);
                let style = |place| if place == 0 { Style::new().bold() } else { Style::new() };
                self.block(table.lines().enumerate().map(|(place, line)| style(place).apply_to(line).to_string()));
            }
            TagEnd::Paragraph | TagEnd::Heading(_) => {
                self.end_line();
                self.wants_gap = true;
            }
            _ => {}
        }
    }

    fn add_style(&mut self, change: impl FnOnce(Style) -> Style) {
        self.styles.push(change(self.styles.last().cloned().unwrap_or_default()));
    }

    fn write_as(&mut self, change: impl FnOnce(Style) -> Style, text: &str) {
        self.add_style(change);
        self.write(text);
        self.styles.pop();
    }

    /// The text is made harmless only now, since the parser turns `&#27;` into an escape.
    fn write(&mut self, text: &str) {
        let text = output::printable(text).replace('\t', "    ");
        self.links.iter_mut().for_each(|(_, so_far)| so_far.push_str(&text));
        if let Some(code) = &mut self.code {
            return code.push_str(&text);
        }
        if let Some(cell) = self.table.as_mut().and_then(|rows| rows.last_mut()?.last_mut()) {
            return cell.push_str(&text);
        }
        let style = self.styles.last().cloned().unwrap_or_default();
        for (place, word) in text.split([' ', '\n']).enumerate() {
            self.is_in_word &= place == 0;
            if !word.is_empty() {
                let styled = style.apply_to(word).to_string();
                match self.words.last_mut().filter(|_| self.is_in_word) {
                    Some(last) => last.push_str(&styled),
                    None => self.words.push(styled),
                }
                self.is_in_word = true;
            }
        }
    }

    fn end_line(&mut self) {
        let margin: usize = self.margins.iter().map(|margin| margin.rest.chars().count()).sum();
        let (room, mut line, mut used) = (self.columns.saturating_sub(margin).max(NARROWEST), String::new(), 0);
        for word in std::mem::take(&mut self.words) {
            let width = measure_text_width(&word);
            if used > 0 && used + 1 + width > room {
                self.push(&std::mem::take(&mut line));
                used = 0;
            }
            let space = if used > 0 { " " } else { "" };
            line.extend([space, &word]);
            used += space.len() + width;
        }
        if !line.is_empty() {
            self.push(&line);
        }
    }

    fn block(&mut self, lines: impl Iterator<Item = String>) {
        lines.for_each(|line| self.push(&line));
        self.wants_gap = true;
    }

    fn leave_gap(&mut self) {
        if std::mem::take(&mut self.wants_gap) && !self.lines.is_empty() {
            let margin: String = self.margins.iter().map(|margin| margin.rest.as_str()).collect();
            self.lines.push(margin.trim_end().to_owned());
        }
    }

    fn push(&mut self, line: &str) {
        self.leave_gap();
        let margin: String =
            self.margins.iter_mut().map(|it| it.mark.take().unwrap_or_else(|| it.rest.clone())).collect();
        self.lines.push(margin + line);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn plain(text: &str, columns: usize) -> String {
        console::strip_ansi_codes(&render(text, columns).join("\n")).into_owned()
    }

    #[test]
    fn blocks_lose_their_marks_and_keep_their_shape() {
        let text =
            "# Plan\n**Do** *it*!\n\n1. one\n   - [a](https://a.example)\n2. two\n\n> said\n\n```sh\nls  -l\n```";
        assert_eq!(plain(text, 80), "Plan\n\nDo it!\n\n1. one\n   • a (https://a.example)\n2. two\n\n│ said\n\nls  -l");
    }

    #[test]
    fn korean_is_wrapped_by_its_width_under_its_mark() {
        assert_eq!(plain("- 가나다라마 바사아자차 카타파하", 24), "• 가나다라마 바사아자차\n  카타파하");
    }

    #[test]
    fn no_spelling_of_an_escape_gets_through() {
        for text in ["\u{1b}[2J", "&#27;[2J", "`\u{1b}[2J`", "[a](&#x1b;[2J)", "|&#27;[2J|\n|-|\n|b|", "    \u{1b}[2J"]
        {
            assert!(render(text, 80).concat().contains("\u{fffd}[2J"), "{text:?}");
        }
    }
}
