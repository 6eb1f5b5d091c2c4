//! How a platform writes what Markdown can say.

/// A zero-width space.
pub const GAP: char = '\u{200b}';

/// One platform's markup. A platform starts from [`Dialect::PLAIN`], and replaces what it does differently.
pub struct Dialect {
    /// Set where the platform reads Markdown itself. It then writes all prose, and only `code` and `length` are also used.
    pub markdown: Option<fn(&str) -> String>,
    /// Writes a block of code, from its unescaped text and its language.
    pub code: fn(&str, &str) -> String,
    pub escape: fn(&str) -> String,
    /// Writes the mention of a user id, if it is one.
    pub mention: fn(&str) -> Option<String>,
    /// Styles text that is already escaped.
    pub style: fn(Style, &str) -> String,
    /// Whether a style's marks are seen only at the edge of a word.
    pub marks_need_word_edges: bool,
    pub quote: fn(&str) -> String,
    /// Writes a link to the web from its escaped target and label. With `None`, the target follows the label.
    pub link: fn(&str, &str) -> Option<String>,
    pub length: Length,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Bold,
    Italic,
    Strikethrough,
    Code,
}

/// What a platform's limit on a message counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Length {
    Characters,
    Utf16,
    Utf16WithoutMarkup,
}

impl Dialect {
    /// No markup at all.
    pub const PLAIN: Self = Self {
        markdown: None,
        code: |text, _| text.to_owned(),
        escape: str::to_owned,
        mention: |_| None,
        style: |_, text| text.to_owned(),
        marks_need_word_edges: false,
        quote: |text| format!("> {}", text.replace('\n', "\n> ")),
        link: |_, _| None,
        length: Length::Characters,
    };

    /// The tags that platforms which take HTML have in common. Each adds its own code blocks and mentions.
    pub const HTML: Self = Self {
        code: |text, _| escape_html(text),
        escape: escape_html,
        style: |style, text| {
            let tag = match style {
                Style::Bold => "b",
                Style::Italic => "i",
                Style::Strikethrough => "s",
                Style::Code => "code",
            };
            format!("<{tag}>{text}</{tag}>")
        },
        quote: |text| format!("<blockquote>{text}</blockquote>"),
        link: |target, label| Some(format!("<a href=\"{}\">{label}</a>", target.replace('"', "&quot;"))),
        ..Self::PLAIN
    };
}

pub fn escape_html(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}

/// Breaks up runs of three backticks, for a platform that ends a code block at any such run.
pub fn break_fences(text: &str) -> String {
    let mut run = 0;
    let mut out = String::with_capacity(text.len());
    for c in text.chars() {
        run = if c == '`' { run + 1 } else { 0 };
        if run == 3 {
            out.push(GAP);
            run = 1;
        }
        out.push(c);
    }
    out
}
