//! A skill's keys. Its command holds a stand-in for each, which becomes the key on the way to the skill's hosts.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderMap, HeaderValue};
use regex::bytes::{Captures, Regex};
use url::Url;

/// A header or a parameter whose name ends with one of these carries a credential.
const CREDENTIAL_WORDS: [&str; 6] = ["authorization", "auth", "key", "token", "secret", "appid"];

struct Key {
    stand_in: String,
    value: String,
}

pub struct Keys {
    keys: Vec<Key>,
    /// Whether the skill's own script makes the requests. A model could put a stand-in where the host will publish it,
    /// so in a command of its own only credentials are swapped.
    pub is_for_script: bool,
}

impl Keys {
    pub fn new(is_for_script: bool) -> Self {
        Self { keys: Vec::new(), is_for_script }
    }

    /// Returns the stand-in. It is new for each command, so no model knows it beforehand.
    pub fn add(&mut self, value: String) -> String {
        let stand_in = format!("guildhall{}", uuid::Uuid::new_v4().simple());
        self.keys.push(Key { stand_in: stand_in.clone(), value });
        stand_in
    }

    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    pub fn swap(&self, text: &str) -> String {
        self.keys.iter().fold(text.to_owned(), |text, key| text.replace(&key.stand_in, &key.value))
    }

    fn may_go_in(&self, name: &str) -> bool {
        self.is_for_script || CREDENTIAL_WORDS.iter().any(|word| name.to_ascii_lowercase().ends_with(word))
    }

    /// Returns what hides the keys in the answer, in each form in which they were sent.
    pub fn put_in(&self, url: &mut Url, headers: &mut HeaderMap) -> Masker {
        let escaped = |key: &Key| url::form_urlencoded::byte_serialize(key.value.as_bytes()).collect::<String>();
        let mut forms: Vec<String> = self.keys.iter().flat_map(|key| [key.value.clone(), escaped(key)]).collect();
        for (_, value) in headers.iter_mut().filter(|(name, _)| self.may_go_in(name.as_str())) {
            let Ok(text) = value.to_str() else { continue };
            let decoded = |pair| String::from_utf8(BASE64_STANDARD.decode(pair).ok()?).ok();
            let basic =
                text.strip_prefix("Basic ").and_then(decoded).map(|pair| BASE64_STANDARD.encode(self.swap(&pair)));
            let swapped = basic.as_ref().map_or_else(|| self.swap(text), |pair| format!("Basic {pair}"));
            forms.extend(basic.filter(|_| swapped != text));
            if let Ok(swapped) = HeaderValue::try_from(swapped) {
                *value = swapped;
            }
        }
        let parameter = |pair: &str| {
            let keys = self.keys.iter().filter(|_| pair.split_once('=').is_some_and(|(name, _)| self.may_go_in(name)));
            keys.fold(pair.to_owned(), |pair, key| pair.replace(&key.stand_in, &escaped(key)))
        };
        let query = url.query().map(|query| query.split('&').map(parameter).collect::<Vec<_>>().join("&"));
        url.set_query(query.as_deref());
        if self.is_for_script {
            url.set_path(&self.swap(url.path()));
        }
        Masker::new(forms)
    }
}

/// Hides keys in a stream, and leaves its length as it was.
pub struct Masker {
    pattern: Option<Regex>,
    longest: usize,
    /// The end of the last line so far. How much is held says nothing of a key, or it could be guessed byte by byte.
    held: Vec<u8>,
}

impl Masker {
    fn new(mut keys: Vec<String>) -> Self {
        keys.retain(|key| !key.is_empty());
        keys.sort_by_key(|key| std::cmp::Reverse(key.len()));
        let pattern = keys.iter().map(|key| regex::escape(key)).collect::<Vec<_>>().join("|");
        Self { pattern: Regex::new(&pattern).ok(), longest: keys.first().map_or(0, String::len), held: Vec::new() }
    }

    pub fn whole(&self, bytes: &[u8]) -> Vec<u8> {
        let stars = |found: &Captures| vec![b'*'; found[0].len()];
        self.pattern.as_ref().map(|pattern| pattern.replace_all(bytes, stars).into_owned()).unwrap_or_default()
    }

    /// What can be passed on now. `None` is the end of the stream.
    pub fn next(&mut self, chunk: Option<&[u8]>) -> Vec<u8> {
        let held = std::mem::take(&mut self.held);
        let Some(chunk) = chunk else { return held };
        let mut masked = self.whole(&[&held, chunk].concat());
        let kept = masked.iter().rev().take(self.longest).take_while(|byte| **byte != b'\n').count();
        self.held = masked.split_off(masked.len() - kept);
        masked
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_key_is_hidden_wherever_the_stream_is_cut(size in 1_usize..30) {
            let mut masker = Masker::new(vec!["ab.abc".to_owned()]);
            let chunks = b"ab.ab.abc and ab.abc, ab.".chunks(size).map(Some).chain([None]);
            prop_assert_eq!(chunks.flat_map(|chunk| masker.next(chunk)).collect::<Vec<_>>(), b"ab.****** and ******, ab.");
        }
    }
}
