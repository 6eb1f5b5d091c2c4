//! What a model's name says about it. The rules go by generation, so that they hold for a name that they never saw.

pub type Version = (u32, u32);

/// The version that follows this word: `gpt-` gives (5, 6) in `gpt-5.6-sol`, and (4, 0) in `gpt-4o`.
pub fn version(model: &str, word: &str) -> Option<Version> {
    let number = |text: &str| text.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok();
    let numbers = model.split_once(word)?.1.split('-').next()?;
    Some((number(numbers)?, numbers.split_once('.').and_then(|(_, minor)| number(minor)).unwrap_or(0)))
}

/// Claude's version is written with a dash or a dot, and a date may follow it.
pub fn claude(model: &str) -> Option<Version> {
    let words = model.split_once("claude-")?.1.split(['-', '.', '@', ':']);
    let mut numbers = words.filter_map(|word| word.parse().ok()).filter(|number| *number < 100);
    Some((numbers.next()?, numbers.next().unwrap_or(0)))
}

/// Thinking is bound to its prefix from Fable 5.1 on (platform.claude.com, "Prefix checks on thinking blocks").
pub fn binds_thinking(model: &str) -> bool {
    claude(model) >= Some((5, 1))
}

/// An alias such as `gemini-flash-latest` has no version, and stands for a recent model.
pub fn gemini(model: &str) -> Option<Version> {
    model.contains("gemini-").then(|| version(model, "gemini-").unwrap_or((3, 5)))
}

/// Gemini signs its calls, and wants the signature back, from version 3 on (ai.google.dev, "Thought Signatures").
pub fn signs_calls(model: &str) -> bool {
    gemini(model) >= Some((3, 0))
}
