/// Longer than any key, tool or model name; bounds the quadratic comparison.
const MAX_NAME_BYTES: usize = 128;

/// The candidate that `name` is most likely a slip for, if any is close.
pub fn nearest<S: AsRef<str>>(name: &str, candidates: impl IntoIterator<Item = S>) -> Option<S> {
    if name.is_empty() || name.len() > MAX_NAME_BYTES {
        return None;
    }
    let name = name.to_lowercase();
    candidates
        .into_iter()
        .filter(|candidate| candidate.as_ref().len() <= MAX_NAME_BYTES)
        .map(|candidate| (likeness(&name, &candidate.as_ref().to_lowercase()), candidate))
        .filter(|(likeness, _)| *likeness >= 0.5)
        .min_by(|a, b| b.0.total_cmp(&a.0))
        .map(|(_, candidate)| candidate)
}

fn likeness(name: &str, candidate: &str) -> f64 {
    let spelling = strsim::normalized_damerau_levenshtein(name, candidate);
    let contains = |whole: &str, part: &str| part.len() > 2 && whole.contains(part);
    if contains(name, candidate) || contains(candidate, name) { spelling.max(0.5 + spelling / 4.0) } else { spelling }
}
