//! Cutting and naming text.

use sha2::{Digest, Sha256};

/// At most this many characters from the start, and a mark if there were more.
pub fn head(text: &str, chars: usize) -> String {
    match text.char_indices().nth(chars) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// At most this many characters from the end, where a command says what went wrong.
pub fn tail(text: &str, chars: usize) -> String {
    match text.char_indices().nth_back(chars) {
        Some((at, last_dropped)) => format!("…{}", &text[at + last_dropped.len_utf8()..]),
        None => text.to_owned(),
    }
}

/// The same words on one line.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Someone else's words as a Markdown quotation, so that no line of them passes for ours.
pub fn quoted(text: &str) -> String {
    text.trim().split(['\n', '\r']).map(|line| format!("> {line}")).collect::<Vec<_>>().join("\n")
}

/// A code block that nothing inside it can close.
pub fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

/// Sixteen hex digits that stand for these parts.
pub fn digest<T: AsRef<[u8]>>(parts: impl IntoIterator<Item = T>) -> String {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.as_ref().len() as u64).to_be_bytes());
        hash.update(part);
    }
    hex::encode(&hash.finalize()[..8])
}

/// Whether this can be the name of a job, a workflow or a step, and so a part of a key.
pub fn is_name(name: &str) -> bool {
    (1..=64).contains(&name.chars().count()) && name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c))
}

pub const NAME_RULE: &str = "write up to 64 letters, digits, -, _ and .";

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_cut_between_characters() {
        assert_eq!([head("회의록", 2), head("회의록", 3)], ["회의…", "회의록"]);
        assert_eq!([tail("회의록", 2), tail("회의록", 3)], ["…의록", "회의록"]);
    }

    #[test]
    fn a_fence_outlasts_those_inside_it() {
        assert_eq!(fenced("diff", "+```\n"), "````diff\n+```\n````");
    }
}
