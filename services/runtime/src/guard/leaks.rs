//! Secrets and the prompt's canary, which no reply may hold.

use std::sync::Arc;

use guildhall_config::catalogue::key_variables;
use guildhall_config::{Secret, canonical_tool};
use guildhall_proto::common::ToolCall;
use guildhall_store::{Snapshot, Store, StoreError, redis};
use parking_lot::Mutex;
use secrecy::ExposeSecret;

/// A shorter value, such as a local server's `none`, would be found in innocent replies.
const SHORTEST_SECRET: usize = 8;
const OWN_TOKENS: [&str; 2] = ["GUILDHALL_TOKEN", "GUILDHALL_SERVICE_TOKEN"];
/// Tools whose arguments leave the conversation, as a reply does.
const OUTWARD_TOOLS: [&str; 6] = ["message", "sessions_send", "task_report", "publish", "web_fetch", "web_search"];

/// Keeps the [`Leaks`] of the newest config.
pub struct LeakWatch {
    /// A marker in every system prompt: a reply that holds it is reciting the prompt. All replicas share one, so
    /// that providers' caches stay warm.
    pub canary: String,
    newest: Mutex<Option<(u64, Arc<Leaks>)>>,
}

impl LeakWatch {
    pub async fn start(store: &Store) -> Result<Self, StoreError> {
        let fresh = format!("gh-canary-{:012x}", rand::random::<u64>() >> 16);
        let (canary,) = store.pipeline(redis::pipe().set_nx("canary", fresh).ignore().get("canary")).await?;
        Ok(Self { canary, newest: Mutex::default() })
    }

    pub fn leaks(&self, snapshot: &Snapshot) -> Arc<Leaks> {
        let mut newest = self.newest.lock();
        match &*newest {
            Some((version, leaks)) if *version >= snapshot.version => leaks.clone(),
            _ => newest.insert((snapshot.version, Arc::new(Leaks::new(snapshot, &self.canary)))).1.clone(),
        }
    }
}

/// Values to look for, each with words for what it is.
pub struct Leaks(Vec<(String, String)>);

impl Leaks {
    fn new(snapshot: &Snapshot, canary: &str) -> Self {
        let variables = key_variables().chain(OWN_TOKENS.map(String::from));
        let mut known = vec![(canary.to_owned(), "the system prompt's marker".to_owned())];
        for secret in snapshot.document.secrets().iter().cloned().chain(variables.map(|name| Secret::variable(&name))) {
            let names = secret.variables();
            if names.is_empty() {
                let value = snapshot.env.resolve(&secret).map(|value| value.expose_secret().to_owned());
                known.extend(value.map(|value| (value, "a secret of the config".to_owned())));
            }
            let value_of =
                |name: String| Some((snapshot.env.get(&name)?.trim().to_owned(), format!("the secret {name}")));
            known.extend(names.into_iter().filter_map(value_of));
        }
        let redis_url = snapshot.env.get("GUILDHALL_REDIS_URL").and_then(|url| reqwest::Url::parse(&url).ok());
        known.extend(redis_url.and_then(|url| Some((url.password()?.to_owned(), "Redis's password".to_owned()))));
        known.retain(|(value, _)| value.len() >= SHORTEST_SECRET);
        Self(known)
    }

    /// What a model's reply would give away, in words for the owner.
    pub fn found_in(&self, text: &str, calls: &[ToolCall]) -> Option<&str> {
        let outward = calls.iter().filter(|call| OUTWARD_TOOLS.contains(&canonical_tool(&call.name).as_str()));
        let mut texts = std::iter::once(text).chain(outward.map(|call| call.arguments_json.as_str()));
        let (_, what) = texts.find_map(|text| self.0.iter().find(|(value, _)| text.contains(value.as_str())))?;
        Some(what)
    }

    /// The start of an unfinished text that holds no secret, and no beginning of one.
    pub fn safe_start<'a>(&self, text: &'a str) -> &'a str {
        let start_of = |(value, _): &(String, String)| {
            let begun = || {
                let earliest = text.len().saturating_sub(value.len());
                (earliest..text.len()).find(|&at| text.get(at..).is_some_and(|tail| value.starts_with(tail)))
            };
            text.find(value.as_str()).or_else(begun)
        };
        &text[..self.0.iter().filter_map(start_of).min().unwrap_or(text.len())]
    }

    /// For words of our own that quote somebody else's, such as a provider's error.
    pub fn masked(&self, text: String) -> String {
        self.0.iter().fold(text, |text, (value, _)| text.replace(value.as_str(), "[secret]"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_character_of_a_secret_is_previewed_however_it_is_split() {
        let leaks = Leaks(vec![("sk-비밀-12345".to_owned(), "a key".to_owned())]);
        let text = "키는 sk-비밀-12345 입니다";
        for end in ("키는 ".len()..=text.len()).filter(|&end| text.is_char_boundary(end)) {
            assert_eq!(leaks.safe_start(&text[..end]), "키는 ");
        }
        assert_eq!(leaks.safe_start("키는 sk-other"), "키는 sk-other");
    }
}
