//! Mathematics, in the ways that KaTeX and MathJax find it. Its commands are not words, and it is no long sentence.
//!
//! The Markdown parser's own option knows only dollar signs, and takes `$5-$10` for a formula.

use std::borrow::Cow;

use crate::geo::notice::is_instruction;

/// Stands for each line of a formula: it takes a place in its sentence but is not a word.
pub const FORMULA_SYMBOL: char = '∑';
/// Where one opening begins with another, the longer comes first.
const DELIMITERS: [(&str, &str); 14] = [
    ("$$", "$$"),
    ("$", "$"),
    ("\\\\(", "\\\\)"),
    ("\\\\[", "\\\\]"),
    ("\\(", "\\)"),
    ("\\[", "\\]"),
    ("\\begin{equation}", "\\end{equation}"),
    ("\\begin{equation*}", "\\end{equation*}"),
    ("\\begin{align}", "\\end{align}"),
    ("\\begin{align*}", "\\end{align*}"),
    ("\\begin{aligned}", "\\end{aligned}"),
    ("\\begin{gather}", "\\end{gather}"),
    ("\\begin{gather*}", "\\end{gather*}"),
    ("\\begin{multline}", "\\end{multline}"),
];
/// With one of these between them, two delimiters belong to different parts of the page.
const BREAKS: [&str; 7] = ["`", "~~~", "://", "</", "<!--", "-->", "\n#"];
const SIGNS: [char; 8] = ['\\', '=', '^', '_', '{', '+', '<', '>'];

/// The Markdown with a symbol for each formula and the same lines, and how many terms the formulas had.
pub fn replace(markdown: &str) -> (Cow<'_, str>, usize) {
    let (mut replaced, mut copied, mut next, mut terms) = (String::new(), 0, 0, 0);
    while let Some(offset) = markdown.as_bytes()[next..].iter().position(|byte| matches!(byte, b'$' | b'\\')) {
        let start = next + offset;
        let rest = &markdown[start..];
        let Some(formula) = formula(rest) else {
            next = start + if rest.starts_with("\\$") || rest.starts_with("$$") { 2 } else { 1 };
            continue;
        };
        replaced.push_str(&markdown[copied..start]);
        for line in formula.split_inclusive('\n') {
            // The marks of a list or a quotation around it stay.
            let content = line.trim_start_matches([' ', '\t', '>']);
            replaced.push_str(&line[..line.len() - content.len()]);
            replaced.extend((content != "\n").then_some(FORMULA_SYMBOL));
            replaced.extend(content.ends_with('\n').then_some('\n'));
        }
        terms += formula.split_whitespace().filter(|term| term.contains(char::is_alphanumeric)).count();
        next = start + formula.len();
        copied = next;
    }
    (if copied == 0 { markdown.into() } else { (replaced + &markdown[copied..]).into() }, terms)
}

/// The formula that a text begins with, delimiters included.
fn formula(text: &str) -> Option<&str> {
    let (open, close) = DELIMITERS.into_iter().find(|(open, _)| text.starts_with(open))?;
    let rest = &text[open.len()..];
    // Looking no further than the next opening keeps a text of openings linear.
    let reach = rest.find(open).map_or(rest.len(), |at| at + open.len());
    let inside = &rest[..rest[..reach].find(close)?];
    let after = &rest[inside.len() + close.len()..];
    let has_signs = inside.contains(SIGNS);
    let is_formula = match open {
        // Pandoc's rule tells a formula from two prices.
        "$" => {
            let is_price = inside.starts_with(|c: char| c.is_ascii_digit()) && !has_signs;
            let is_tight = inside.trim() == inside && !inside.ends_with(['\\', '(']);
            (is_tight && !is_price || inside.contains('\\') && !inside.starts_with(|c: char| c.is_ascii_digit()))
                && !after.starts_with(|c: char| c.is_ascii_alphanumeric())
                && !inside.contains("\n\n")
        }
        // `\[1\]` is how converters write a citation, and `$$` alone can be a restaurant's price.
        _ => has_signs,
    };
    let is_whole = !BREAKS.iter().any(|mark| inside.contains(mark)) && !is_instruction(inside);
    (is_formula && is_whole).then(|| &text[..text.len() - after.len()])
}
