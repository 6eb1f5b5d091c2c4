//! Who reads the page that is being made, and in which language. Phrases are written in English, and looked up.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use axum::Form;
use axum::extract::{Request, State};
use axum::http::HeaderMap;
use axum::middleware::Next;
use axum::response::Response;
use guildhall_rpc::Caller;
use jiff::tz::TimeZone;

use crate::Console;
use crate::guard::{cookie, header, redirect_with_cookie};
use crate::visit::Fields;

const COOKIE: &str = "guildhall_language";
const COOKIE_SECONDS: u64 = 365 * 24 * 60 * 60;

static KOREAN: LazyLock<HashMap<String, String>> =
    LazyLock::new(|| serde_json::from_str(include_str!("../assets/ko.json")).unwrap_or_default());

tokio::task_local! {
    static READER: Reader;
}

#[derive(Clone, Default)]
pub struct Reader {
    pub korean: bool,
    /// The team's.
    pub zone: Option<TimeZone>,
    /// The path and query that were asked for.
    pub address: String,
    /// Unset until they have signed in.
    pub caller: Option<Caller>,
}

impl Reader {
    pub fn current() -> Self {
        READER.try_with(Self::clone).unwrap_or_default()
    }

    pub fn zone() -> TimeZone {
        READER.try_with(|reader| reader.zone.clone()).ok().flatten().unwrap_or(TimeZone::UTC)
    }

    pub async fn scope<T>(self, work: impl Future<Output = T>) -> T {
        READER.scope(self, work).await
    }

    /// For what is made after the handler has returned, as a stream's events are.
    pub fn render<T>(self, work: impl FnOnce() -> T) -> T {
        READER.sync_scope(self, work)
    }
}

/// A phrase in the reader's language.
pub fn t(english: &str) -> &str {
    let korean = READER.try_with(|reader| reader.korean).unwrap_or_default();
    if korean { KOREAN.get(english).map_or(english, String::as_str) } else { english }
}

pub async fn introduce(State(console): State<Arc<Console>>, request: Request, next: Next) -> Response {
    let language = cookie(request.headers(), COOKIE).or(header(request.headers(), "accept-language"));
    let reader = Reader {
        korean: language.is_some_and(|language| language.starts_with("ko")),
        zone: Some(console.feed.current().config().timezone()),
        address: request.uri().to_string(),
        caller: None,
    };
    reader.scope(next.run(request)).await
}

pub async fn choose_language(headers: HeaderMap, Form(fields): Form<Fields>) -> Response {
    let language = if fields.get("language") == "ko" { "ko" } else { "en" };
    redirect_with_cookie(&headers, &fields.get("next"), &format!("{COOKIE}={language}"), COOKIE_SECONDS)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::path::Path;

    use super::*;

    /// A phrase is a string literal that begins like a sentence.
    #[test]
    fn every_phrase_has_its_korean() {
        let root = Path::new(env!("CARGO_MANIFEST_DIR"));
        let folders = ["src", "src/pages", "src/ui"].map(|folder| fs::read_dir(root.join(folder)).unwrap());
        let mut phrases = Vec::new();
        for file in folders.into_iter().flatten().map(|entry| entry.unwrap().path()).filter(|path| path.is_file()) {
            let source = fs::read_to_string(file).unwrap().replace("\\\"", "");
            let literals = source.split("#[cfg(test)]").next().unwrap().split('"').skip(1).step_by(2);
            let is_phrase = |text: &&str| matches!(text.as_bytes(), [b'A'..=b'Z', b'a'..=b'z' | b' ', ..]);
            phrases.extend(literals.filter(is_phrase).map(str::to_owned));
        }
        assert!(phrases.len() > 200);
        phrases.retain(|phrase| !KOREAN.contains_key(phrase));
        assert_eq!(phrases, [""; 0]);
    }
}
