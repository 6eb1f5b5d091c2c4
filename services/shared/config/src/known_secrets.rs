//! The one list of secret values, which every guard looks for: in replies, tool calls, results and logs.

use secrecy::ExposeSecret;
use url::Url;
use url::form_urlencoded::{byte_serialize, parse};

use crate::Document;
use crate::catalogue::key_variables;

/// What is shown in place of a secret.
pub const MASK: &str = "[redacted]";
/// A shorter value, such as a local server's `none`, would be found in innocent text.
const MIN_SECRET_BYTES: usize = 8;
/// The secrets that the services read without the config naming them.
const OWN_VARIABLES: [&str; 4] =
    ["GUILDHALL_TOKEN", "GUILDHALL_SERVICE_TOKEN", "GUILDHALL_REDIS_PASSWORD", "BRAVE_API_KEY"];
/// Any other variable holds a credential if its name ends like this.
const CREDENTIAL_ENDINGS: [&str; 8] =
    ["API_KEY", "APIKEY", "ACCESS_KEY", "SECRET_KEY", "PRIVATE_KEY", "TOKEN", "SECRET", "PASSWORD"];
/// Letters alone are taken for an ordinary word, such as a test database's `postgres`, up to this length.
const LONGEST_WORD_BYTES: usize = 15;

/// Values that must not be shown, each with words for what it is. The longest comes first.
#[derive(Clone, Default)]
pub struct KnownSecrets(Vec<(String, String)>);

impl KnownSecrets {
    /// Every secret that this process can see.
    pub fn of(document: &Document) -> Self {
        let (env, secrets) = (document.env(), document.secrets());
        let named = |name: &str| Some((env.get(name)?, format!("the secret {name}")));
        // In `Bearer ${KEY}` the key alone is a secret too.
        let parts = secrets.iter().flat_map(|secret| secret.variables());
        let names = parts.chain(key_variables()).chain(OWN_VARIABLES.map(String::from));
        let mut known: Vec<_> = names.filter_map(|name| named(&name)).collect();
        let whole = secrets.iter().filter_map(|secret| env.resolve(secret).ok());
        known.extend(whole.map(|value| (value.expose_secret().to_owned(), "a secret of the config".to_owned())));
        known.extend(env.redis_url().iter().flat_map(|url| passwords(url)).map(|it| (it, "Redis's password".into())));
        for (value, name) in env.names().into_iter().filter_map(|name| Some((env.get(&name)?, name))) {
            let in_address = passwords(&value).into_iter().map(|it| (it, format!("the password in {name}")));
            let is_credential = CREDENTIAL_ENDINGS.iter().any(|ending| name.ends_with(ending));
            let guessed = in_address.chain(is_credential.then(|| named(&name)).flatten());
            known.extend(guessed.filter(|(value, _)| !is_word(value)));
        }
        Self::default().with(known)
    }

    /// These values too, each also as it is written inside JSON and inside an address.
    pub fn with(mut self, values: impl IntoIterator<Item = (String, String)>) -> Self {
        for (value, what) in values {
            let value = value.trim();
            if value.len() >= MIN_SECRET_BYTES {
                let (json, in_query) = (serde_json::json!(value).to_string(), byte_serialize(value.as_bytes()));
                let forms = [value.to_owned(), json[1..json.len() - 1].to_owned(), in_query.collect()];
                self.0.extend(forms.map(|form| (form, what.clone())));
            }
        }
        // A value goes before any that it holds, so that masking leaves no part of it. Of equals, the first stays.
        self.0.sort_by(|(a, _), (b, _)| b.len().cmp(&a.len()).then_with(|| a.cmp(b)));
        self.0.dedup_by(|(a, _), (b, _)| a == b);
        self
    }

    /// Words for a secret that the text holds.
    pub fn found_in(&self, text: &str) -> Option<&str> {
        self.0.iter().find(|(value, _)| text.contains(value.as_str())).map(|(_, what)| what.as_str())
    }

    /// Like [`Self::found_in`], for every key and value of some JSON.
    pub fn found_in_json(&self, value: &serde_json::Value) -> Option<&str> {
        self.found_in(&value.to_string())
    }

    /// Call it before a text is cut: a part of a secret is not known for one.
    pub fn mask(&self, text: String) -> String {
        let mask = |text: String, (value, _): &(String, String)| match text.contains(value.as_str()) {
            true => text.replace(value.as_str(), MASK),
            false => text,
        };
        self.0.iter().fold(text, mask)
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
}

fn is_word(value: &str) -> bool {
    value.len() <= LONGEST_WORD_BYTES && value.bytes().all(|byte| byte.is_ascii_alphabetic())
}

/// The password in an address, as it is written there and as it is meant.
fn passwords(address: &str) -> Vec<String> {
    let Ok(url) = Url::parse(address) else { return Vec::new() };
    let written = url.password().into_iter();
    let as_query = written.clone().map(|it| it.replace('+', "%2B").replace('&', "%26").replace('=', "%3D"));
    let meant = as_query.filter_map(|it| Some(parse(it.as_bytes()).next()?.0.into_owned().into()));
    let in_query = url.query_pairs().filter(|(key, _)| key == "pass" || key == "password").map(|(_, value)| value);
    written.map(str::to_owned).chain(meant.chain(in_query).map(String::from)).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::Env;

    fn known(variables: &[(&str, &str)]) -> KnownSecrets {
        KnownSecrets::of(&Document::parse("{}", &Env::from_pairs(variables.iter().copied())).unwrap())
    }

    #[test]
    fn a_password_is_known_however_its_address_writes_it() {
        for (name, address) in [
            ("GUILDHALL_REDIS_URL", "redis://:${FROM_VAULT}@redis:6379"),
            ("GUILDHALL_REDIS_URL", "rediss://app:pass%40word1@redis"),
            ("GUILDHALL_REDIS_URL", "redis+unix:///run/redis.sock?pass=pass%40word1"),
            ("HTTPS_PROXY", "http://me:pass%40word1@proxy:3128"),
        ] {
            let masked = known(&[(name, address), ("FROM_VAULT", "pass@word1")]).mask("pass@word1 pass%40word1".into());
            assert_eq!(masked, "[redacted] [redacted]", "{address}");
        }
    }

    #[test]
    fn a_credential_that_the_config_does_not_name_is_known_unless_it_is_a_word() {
        let known = known(&[("CI_TOKEN", "a\"b-12345"), ("DB_PASSWORD", "postgres"), ("PROJECT_KEY", "marketing-1")]);
        assert_eq!(known.found_in_json(&json!({"a\"b-12345": 1})), Some("the secret CI_TOKEN"));
        assert_eq!(known.found_in("postgres, for marketing-1"), None);
    }

    #[test]
    fn no_character_of_a_secret_is_previewed_however_it_is_split() {
        let (known, text) = (known(&[("GUILDHALL_TOKEN", "sk-비밀-12345")]), "키는 sk-비밀-12345 입니다");
        for end in ("키는 ".len()..=text.len()).filter(|&end| text.is_char_boundary(end)) {
            assert_eq!(known.safe_start(&text[..end]), "키는 ");
        }
        assert_eq!(known.safe_start("키는 sk-other"), "키는 sk-other");
    }
}
