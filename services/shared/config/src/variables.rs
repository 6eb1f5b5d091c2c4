//! `${NAME}` inside a string. `$${NAME}` is the literal text, and `$NAME` is left alone.

/// Replaces each reference that `lookup` knows, and returns the names of the others, which stay as
/// written.
pub(crate) fn expand(text: &str, lookup: impl Fn(&str) -> Option<String>) -> (String, Vec<String>) {
    let (mut expanded, mut unset) = (String::new(), Vec::new());
    let mut rest = text;
    while let Some((before, after)) = rest.split_once("${") {
        let length = after.bytes().take_while(|&b| b.is_ascii_alphanumeric() || b == b'_').count();
        let (name, tail) = after.split_at(length);
        let is_name = name.starts_with(|first: char| !first.is_ascii_digit());
        let Some(tail) = tail.strip_prefix('}').filter(|_| is_name) else {
            expanded.extend([before, "${"]);
            rest = after;
            continue;
        };
        if let Some(before) = before.strip_suffix('$') {
            expanded.extend([before, "${", name, "}"]);
        } else if let Some(value) = lookup(name) {
            expanded.extend([before, &value]);
        } else {
            expanded.extend([before, "${", name, "}"]);
            unset.push(name.to_owned());
        }
        rest = tail;
    }
    expanded.push_str(rest);
    (expanded, unset)
}

/// The names that `text` refers to.
pub(crate) fn names(text: &str) -> Vec<String> {
    expand(text, |_| None).1
}

/// A shorter value is no secret, and turns up by chance in ordinary words.
const MIN_CONCEALED_BYTES: usize = 6;

/// The values that variables gave to a config, each with its reference, so that no message about it shows one.
#[derive(Clone, Default)]
pub(crate) struct Expansions(std::collections::BTreeMap<String, String>);

impl Expansions {
    pub(crate) fn note(&mut self, written: &str, lookup: impl Fn(&str) -> Option<String>) {
        for name in names(written) {
            if let Some(value) = lookup(&name).filter(|value| value.len() >= MIN_CONCEALED_BYTES) {
                let quoted = format!("{value:?}");
                self.0.insert(quoted[1..quoted.len() - 1].to_owned(), format!("${{{name}}}"));
                self.0.insert(value, format!("${{{name}}}"));
            }
        }
    }

    pub(crate) fn conceal(&self, text: &str) -> String {
        // Backwards, so that a value goes before any other that it begins with.
        self.0.iter().rev().fold(text.to_owned(), |text, (value, reference)| text.replace(value, reference))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn only_references_change_and_a_value_is_not_expanded_again(
            pieces in prop::collection::vec(prop::sample::select(&[
                ("${A}", "${B}"), ("$${A}", "${A}"), ("${UNSET}", "${UNSET}"), ("$A", "$A"), ("${1}", "${1}"),
                ("${ ", "${ "), ("${}", "${}"), ("}", "}"), ("한", "한"),
            ]), 0..8),
        ) {
            let (written, meant): (String, String) = pieces.into_iter().unzip();
            let (expanded, unset) = expand(&written, |name| (name != "UNSET").then(|| "${B}".to_owned()));
            prop_assert_eq!((expanded, unset.len()), (meant, written.matches("UNSET").count()));
        }
    }
}
