//! Block quotations in a person's message.

pub fn has_quoted_lines(text: &str) -> bool {
    runs(text).iter().any(|(_, is_quoted)| *is_quoted)
}

/// Splits a message into runs of lines, and says of each whether it is a quotation. `>>> ` quotes all that follows it.
pub fn runs(text: &str) -> Vec<(&str, bool)> {
    let (mut runs, mut start, mut at) = (Vec::new(), 0, 0);
    let (mut in_code, mut was_quoted, mut to_the_end) = (false, false, false);
    let last_fence = text.rfind("```").unwrap_or(0);
    for line in text.split_inclusive('\n') {
        to_the_end |= !in_code && line.starts_with(">>> ");
        let is_quoted = to_the_end || !in_code && (line.starts_with("> ") || line.trim_end() == ">");
        // A fence that nothing closes opens no block.
        let is_fence = !is_quoted && line.matches("```").count() % 2 == 1;
        in_code = if is_fence { !in_code && at + line.len() <= last_fence } else { in_code };
        if is_quoted != was_quoted && at > start {
            runs.push((&text[start..at], was_quoted));
            start = at;
        }
        (at, was_quoted) = (at + line.len(), is_quoted);
    }
    runs.push((&text[start..], was_quoted));
    runs
}
