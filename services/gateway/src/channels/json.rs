//! Reading a platform's JSON field by field, so that a field which is new, null or missing costs nothing but itself.

use serde_json::Value;

pub trait Lenient {
    /// Empty unless it is a string.
    fn text(&self) -> &str;
    /// Empty unless it is an array.
    fn items(&self) -> &[Value];
    /// A string or a number as text. Empty for anything else.
    fn written(&self) -> String;
    /// The first of these fields that holds some text.
    fn first_text(&self, names: &[&str]) -> &str;
}

impl Lenient for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn written(&self) -> String {
        if self.is_number() { self.to_string() } else { self.text().to_owned() }
    }

    fn first_text(&self, names: &[&str]) -> &str {
        names.iter().map(|name| self[name].text()).find(|text| !text.is_empty()).unwrap_or_default()
    }
}
