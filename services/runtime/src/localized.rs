//! A message whose reader is not known yet.

use std::fmt;

use guildhall_text::Language;

/// One message in every language. A failure needs this, since it goes to the log in English and to a chat in its own
/// language.
#[derive(Debug, Clone)]
pub struct Localized([String; Language::ALL.len()]);

impl Localized {
    pub fn new(say: impl Fn(Language) -> String) -> Self {
        Self(Language::ALL.map(say))
    }

    pub fn get(&self, language: Language) -> &str {
        &self.0[language as usize]
    }

    pub fn map(&self, change: impl Fn(&str) -> String) -> Self {
        Self::new(|language| change(self.get(language)))
    }
}

/// In English.
impl fmt::Display for Localized {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.get(Language::En))
    }
}
