//! YAML, without the two ways in which a small text can cost its parser gigabytes or minutes.

use std::cell::Cell;
use std::fmt;

use serde::de::{DeserializeOwned, DeserializeSeed, EnumAccess, Error, MapAccess, SeqAccess, VariantAccess, Visitor};

/// The parser looks at every open bracket for each token. This is what 4,000 brackets in a row cost.
const MAX_BRACKET_STEPS: usize = 1 << 23;
/// Any length of text may be this deep throughout.
const FREE_DEPTH: usize = 64;
/// What a value takes in memory, besides its text.
const VALUE_BYTES: usize = 64;
/// How much aliases may add to what a text could hold without them.
const MAX_EXPANSION_BYTES: usize = 4 << 20;

/// As `yaml_serde::from_str`.
pub fn from_str<T: DeserializeOwned>(text: &str) -> Result<T, yaml_serde::Error> {
    if bracket_steps(text) > MAX_BRACKET_STEPS + FREE_DEPTH * text.len() {
        return Err(Error::custom("its brackets are nested too deep; write its lists and maps on indented lines"));
    }
    if text.contains('&') && text.contains('*') {
        let left = Cell::new(MAX_EXPANSION_BYTES + VALUE_BYTES * text.len());
        let longest_number = text.split(|c: char| !c.is_ascii_hexdigit()).map(str::len).max().unwrap_or(0);
        Budget { left: &left, longest_number }.deserialize(yaml_serde::Deserializer::from_str(text))?;
    }
    yaml_serde::from_str(text)
}

/// An upper bound. A closing bracket after a quote, a comment or a tag has begun may be part of that, and close nothing.
fn bracket_steps(text: &str) -> usize {
    let (mut open, mut surely_closable, mut steps) = (0, 0, 0_usize);
    for byte in text.bytes() {
        match byte {
            b'[' | b'{' => (open, surely_closable) = (open + 1, surely_closable + 1),
            b']' | b'}' if surely_closable > 0 => (open, surely_closable) = (open - 1, surely_closable - 1),
            b'"' | b'\'' | b'#' | b'!' => surely_closable = 0,
            _ => {}
        }
        // Within brackets, each of these ends at most a few tokens, and nothing else can end many.
        if matches!(byte, b'[' | b'{' | b']' | b'}' | b',' | b':' | b'?' | b'"' | b'\'' | b'&' | b'*' | b'!' | b'#') {
            steps = steps.saturating_add(open);
        }
    }
    steps
}

/// Walks a document with its aliases expanded, keeping nothing, until what it would have kept is too much.
#[derive(Clone, Copy)]
struct Budget<'a> {
    left: &'a Cell<usize>,
    /// A number is parsed again at each alias, and a visitor is not told how long it was.
    longest_number: usize,
}

impl Budget<'_> {
    fn spend<E: Error>(self, bytes: usize) -> Result<(), E> {
        let left = self.left.get().checked_sub(VALUE_BYTES + bytes);
        self.left.set(left.ok_or_else(|| E::custom("its aliases expand it too far; use fewer of them"))?);
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for Budget<'_> {
    type Value = ();

    fn deserialize<D: serde::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

macro_rules! visit_numbers {
    ($($method:ident($kind:ty)),*) => {$(
        fn $method<E: Error>(self, _: $kind) -> Result<(), E> {
            self.spend(self.longest_number)
        }
    )*};
}

impl<'de> Visitor<'de> for Budget<'_> {
    type Value = ();

    visit_numbers!(visit_i64(i64), visit_u64(u64), visit_i128(i128), visit_u128(u128), visit_f64(f64));

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("any value")
    }

    fn visit_bool<E: Error>(self, _: bool) -> Result<(), E> {
        self.spend(0)
    }

    fn visit_unit<E: Error>(self) -> Result<(), E> {
        self.spend(0)
    }

    fn visit_none<E: Error>(self) -> Result<(), E> {
        self.spend(0)
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<(), E> {
        self.spend(text.len())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while items.next_element_seed(self)?.is_some() {}
        self.spend(0)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<(), A::Error> {
        while entries.next_entry_seed(self, self)?.is_some() {}
        self.spend(0)
    }

    fn visit_enum<A: EnumAccess<'de>>(self, tagged: A) -> Result<(), A::Error> {
        tagged.variant_seed(self)?.1.newtype_variant_seed(self)
    }
}

#[cfg(test)]
mod tests {
    use yaml_serde::Value;

    use super::*;

    const SAMPLE: &str =
        "base: &base {a: [1, 2.5, ~], b: !kind 'x]'}\ncopy: *base\nlist:\n  - *base # twice\n  - \"한\"\n";

    fn refusal(text: &str) -> String {
        from_str::<Value>(text).map(drop).unwrap_err().to_string()
    }

    #[test]
    fn ordinary_aliases_and_many_brackets_are_read() {
        let rows = format!("rows:\n{}{}", "  - [1, {a: 2}]\n".repeat(20_000), "  - ['a', \"b\"]\n".repeat(1000));
        for text in [SAMPLE, &rows, "# only & a * comment"] {
            assert_eq!(from_str::<Value>(text).unwrap(), yaml_serde::from_str::<Value>(text).unwrap());
        }
    }

    #[test]
    fn aliases_that_multiply_are_refused() {
        for long in ["x".repeat(4000), format!("0.{}", "1".repeat(4000)), format!("[{}]", "1,".repeat(2000))] {
            let text = format!("a: &a {long}\nb: &b [{}]\nc: [{}]", "*a,".repeat(300), "*b,".repeat(300));
            assert!(refusal(&text).contains("aliases expand"));
        }
    }

    #[test]
    fn deep_brackets_are_refused_whatever_seems_to_close_them() {
        for opening in ["[", "{a: ", "[']',", "[ #]\n"] {
            assert!(refusal(&opening.repeat(30_000)).contains("nested too deep"), "{opening}");
        }
    }

    #[test]
    fn fuzz_yaml() {
        guildhall_fuzz::fuzz(&[SAMPLE], |text| drop(from_str::<Value>(text)));
    }
}
