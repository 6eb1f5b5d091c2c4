//! Keeping secrets out of results and the audit log.

use std::collections::VecDeque;
use std::sync::LazyLock;

use guildhall_config::{KnownSecrets, MASK, Secret};
use guildhall_store::Snapshot;
use parking_lot::RwLock;
use regex::Regex;
use secrecy::ExposeSecret;
use serde_json::Value;

use crate::output::ToolError;

/// Credentials that the config does not know: well-known prefixes, and values that are labelled as such.
static LOOKS_SECRET: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let prefixed = r"\b(?:sk-|xox[a-z]-|xapp-|gh[pousr]_|github_pat_|AKIA|AIza)[\w-]{12,}";
    let labelled =
        r#"(?i:(bearer |(?:password|passwd|secret|token|api[_-]?key)\\?"?[=:] ?\\?"?))[\w.~+/=!@#$%^*-]{6,}"#;
    Regex::new(&format!("(?-u:{prefixed}|{labelled})")).ok()
});

/// Secrets that no config holds, such as the tokens of a sign-in. They outlast config versions, as the process does.
static LEARNED: LazyLock<RwLock<Learned>> = LazyLock::new(RwLock::default);
/// A token that is in use is learned again at each use, so only those that were replaced are forgotten for good.
const MAX_LEARNED: usize = 256;

#[derive(Default)]
struct Learned {
    oldest_first: VecDeque<String>,
    known: KnownSecrets,
}

/// Has every [`Redactor`] of this process guard a value from now on.
pub fn learn(secret: &str) {
    if LEARNED.read().oldest_first.iter().any(|known| known == secret) {
        return;
    }
    let mut learned = LEARNED.write();
    learned.oldest_first.push_back(secret.to_owned());
    if learned.oldest_first.len() > MAX_LEARNED {
        learned.oldest_first.pop_front();
    }
    learned.known = Redactor::new(learned.oldest_first.clone()).0;
}

pub fn mask_learned(text: String) -> String {
    LEARNED.read().known.mask(text)
}

/// The value of a secret that the config refers to.
pub fn reveal(snapshot: &Snapshot, secret: &Secret) -> Result<String, ToolError> {
    Ok(snapshot.env.resolve(secret).map_err(ToolError::failed)?.expose_secret().to_owned())
}

/// The values of the secrets that this process can see.
#[derive(Clone, Default)]
pub struct Redactor(KnownSecrets);

impl Redactor {
    pub fn of(snapshot: &Snapshot) -> Self {
        Self(KnownSecrets::of(&snapshot.document))
    }

    pub fn new(values: impl IntoIterator<Item = String>) -> Self {
        Self(KnownSecrets::default().with(values.into_iter().map(|value| (value, String::new()))))
    }

    pub fn is_in(&self, value: &Value) -> bool {
        let json = value.to_string();
        self.0.found_in(&json).is_some() || LEARNED.read().known.found_in(&json).is_some()
    }

    /// Call it before a text is cut: a part of a secret would not be recognized.
    pub fn mask_known(&self, text: String) -> String {
        mask_learned(self.0.mask(text))
    }

    /// Also masks whatever looks like a credential. That can hit a harmless word, so it is for logs only.
    pub fn mask_likely(&self, text: String) -> String {
        let text = self.mask_known(text);
        match LOOKS_SECRET.as_ref() {
            Some(pattern) => pattern.replace_all(&text, format!("${{1}}{MASK}")).into_owned(),
            None => text,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn known_and_likely_secrets_are_masked() {
        let redactor = Redactor::new(["open-sesame".to_owned(), "the".to_owned()]);
        for (text, masked) in [
            ("the key is open-sesame.", "the key is [redacted]."),
            ("키는 sk-abcdefghijklmnop입니다", "키는 [redacted]입니다"),
            ("curl -H 'Authorization: Bearer abc.def.ghi'", "curl -H 'Authorization: Bearer [redacted]'"),
            (r#"{"password":"hunter22","a":1}"#, r#"{"password":"[redacted]","a":1}"#),
            ("https://x.test/?api_key=abcdef12&q=1", "https://x.test/?api_key=[redacted]&q=1"),
            ("a task-force-of-many-people", "a task-force-of-many-people"),
        ] {
            assert_eq!(redactor.mask_likely(text.to_owned()), masked);
        }
        assert!(redactor.is_in(&json!({"a": [{"b": "?k=open-sesame"}]})));
        assert!(!redactor.is_in(&json!({"a": "the"})));
    }
}
