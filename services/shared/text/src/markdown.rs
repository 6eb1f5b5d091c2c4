//! Putting someone else's text into Markdown that code wrote.

/// A quotation, so that no line of it passes for ours.
pub fn quoted(text: &str) -> String {
    text.trim().split(['\n', '\r']).map(|line| format!("> {line}")).collect::<Vec<_>>().join("\n")
}

/// A code block that nothing inside it can close.
pub fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fence_is_longer_than_any_inside_it() {
        assert_eq!(fenced("diff", "+```\n"), "````diff\n+```\n````");
    }
}
