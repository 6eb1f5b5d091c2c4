//! A skill's keys. Its command holds a stand-in for each, which becomes the key on the way to the skill's hosts.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderMap, HeaderValue};
use regex::bytes::{NoExpand, Regex};
use url::Url;

/// A header or a parameter with one of these in its name carries a credential.
const CREDENTIAL_WORDS: [&str; 5] = ["auth", "key", "token", "secret", "appid"];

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
        self.is_for_script || CREDENTIAL_WORDS.iter().any(|word| name.to_ascii_lowercase().contains(word))
    }

    pub fn put_in(&self, url: &mut Url, headers: &mut HeaderMap) {
        for (_, value) in headers.iter_mut().filter(|(name, _)| self.may_go_in(name.as_str())) {
            let Ok(text) = value.to_str() else { continue };
            let basic =
                text.strip_prefix("Basic ").and_then(|pair| String::from_utf8(BASE64_STANDARD.decode(pair).ok()?).ok());
            let swapped = basic.map(|pair| format!("Basic {}", BASE64_STANDARD.encode(self.swap(&pair))));
            if let Ok(swapped) = HeaderValue::try_from(swapped.unwrap_or_else(|| self.swap(text))) {
                *value = swapped;
            }
        }
        let parameter = |pair: &str| match pair.split_once('=') {
            Some((name, value)) if self.may_go_in(name) => {
                self.keys.iter().fold(format!("{name}={value}"), |pair, key| {
                    pair.replace(
                        &key.stand_in,
                        &url::form_urlencoded::byte_serialize(key.value.as_bytes()).collect::<String>(),
                    )
                })
            }
            _ => pair.to_owned(),
        };
        let query = url.query().map(|query| query.split('&').map(parameter).collect::<Vec<_>>().join("&"));
        url.set_query(query.as_deref());
        if self.is_for_script {
            url.set_path(&self.swap(url.path()));
        }
    }

    /// For an answer, which may repeat a key.
    pub fn masker(&self) -> Masker {
        let keys = self.keys.iter().filter(|key| !key.value.is_empty());
        let each = keys.filter_map(|key| Some((Regex::new(&regex::escape(&key.value)).ok()?, key.value.clone())));
        Masker { keys: each.collect(), held: Vec::new() }
    }
}

/// Hides keys in a stream, and leaves its length as it was.
pub struct Masker {
    keys: Vec<(Regex, String)>,
    /// The end of what has come so far, if a key begins like it.
    held: Vec<u8>,
}

impl Masker {
    pub fn whole(&self, bytes: &[u8]) -> Vec<u8> {
        self.keys.iter().fold(bytes.to_vec(), |bytes, (pattern, key)| {
            pattern.replace_all(&bytes, NoExpand(&vec![b'*'; key.len()])).into_owned()
        })
    }

    /// What can be passed on now. `None` is the end of the stream.
    pub fn next(&mut self, chunk: Option<&[u8]>) -> Vec<u8> {
        let held = std::mem::take(&mut self.held);
        let Some(chunk) = chunk else { return held };
        let mut masked = self.whole(&[&held, chunk].concat());
        let begun = |(_, key): &(Regex, String)| (1..key.len()).rfind(|end| masked.ends_with(&key.as_bytes()[..*end]));
        let kept = self.keys.iter().filter_map(begun).max().unwrap_or(0);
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
            let mut keys = Keys::new(true);
            keys.add("ab.abc".to_owned());
            let mut masker = keys.masker();
            let chunks = b"ab.ab.abc and ab.abc, ab.".chunks(size).map(Some).chain([None]);
            prop_assert_eq!(chunks.flat_map(|chunk| masker.next(chunk)).collect::<Vec<_>>(), b"ab.****** and ******, ab.");
        }
    }
}
