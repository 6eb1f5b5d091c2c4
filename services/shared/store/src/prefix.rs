//! The prefix that all of a team's keys share.
//!
//! The rest of this crate names keys without it. It is added here, on the way to Redis, and by the scripts, which get
//! it as their one declared key.

use std::ops::Range;
use std::sync::Arc;

use redis::{Arg, Cmd};

use crate::StoreError;

const MAX_NAMESPACE_BYTES: usize = 64;

/// `{namespace}:`. The braces make it a hash tag, so a cluster keeps all of a team's keys on one node.
#[derive(Debug, Clone)]
pub(crate) struct Prefix(Arc<str>);

impl Prefix {
    pub fn new(namespace: &str) -> Result<Self, StoreError> {
        let is_plain = namespace.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
        if !is_plain || !(1..=MAX_NAMESPACE_BYTES).contains(&namespace.len()) {
            return Err(StoreError::BadNamespace);
        }
        Ok(Self(format!("{{{namespace}}}:").into()))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Takes the prefix off a key that Redis has named.
    pub fn strip<'a>(&self, key: &'a str) -> &'a str {
        key.strip_prefix(self.as_str()).unwrap_or(key)
    }

    /// The same command, on this team's keys.
    pub fn apply(&self, command: &Cmd) -> Cmd {
        let words: Vec<&[u8]> = words(command).collect();
        let keys = key_positions(&words);
        let bytes = words.iter().map(|word| word.len()).sum::<usize>() + keys.len() * self.0.len();
        let mut prefixed = Cmd::with_capacity(words.len(), bytes);
        for (position, word) in words.into_iter().enumerate() {
            match keys.contains(&position) {
                true => prefixed.arg([self.0.as_bytes(), word].concat()),
                false => prefixed.arg(word),
            };
        }
        prefixed
    }
}

/// A command's name and arguments.
pub(crate) fn words(command: &Cmd) -> impl Iterator<Item = &[u8]> {
    command.args_iter().filter_map(|argument| match argument {
        Arg::Simple(bytes) => Some(bytes),
        _ => None,
    })
}

/// Which of a command's words are keys or channels.
fn key_positions(words: &[&[u8]]) -> Range<usize> {
    match words.first().copied().unwrap_or_default() {
        b"BGREWRITEAOF" | b"CLIENT" | b"CONFIG" | b"INFO" | b"PING" | b"SCAN" | b"TIME" => 0..0,
        b"DEL" | b"EXISTS" | b"MGET" | b"SUNION" | b"UNLINK" => 1..words.len(),
        b"MEMORY" | b"XGROUP" => 2..3,
        b"XREAD" | b"XREADGROUP" => {
            // As many ids follow the streams as there are streams.
            let first = words.iter().position(|word| *word == b"STREAMS").map_or(words.len(), |at| at + 1);
            first..first + (words.len() - first) / 2
        }
        _ => 1..2,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_get_the_prefix_and_other_words_do_not() {
        let sent = |line: &str| {
            let mut command = Cmd::new();
            command.arg(line.split(' ').collect::<Vec<_>>());
            let prefixed = Prefix::new("t").unwrap().apply(&command);
            words(&prefixed).map(String::from_utf8_lossy).collect::<Vec<_>>().join(" ")
        };
        assert_eq!(sent("HGET a b"), "HGET {t}:a b");
        assert_eq!(sent("MGET a b"), "MGET {t}:a {t}:b");
        assert_eq!(sent("XREAD COUNT 1 STREAMS a b 0 0"), "XREAD COUNT 1 STREAMS {t}:a {t}:b 0 0");
        assert_eq!(sent("INFO memory"), "INFO memory");
    }

    #[test]
    fn no_namespace_can_reach_into_another() {
        assert!(["", "a}:b", "a*", "../a", "팀"].iter().all(|namespace| Prefix::new(namespace).is_err()));
    }
}
