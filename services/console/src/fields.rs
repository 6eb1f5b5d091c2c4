//! What a request asked for.

use std::collections::BTreeMap;
use std::convert::Infallible;

use axum::extract::FromRequestParts;
use axum::http::request::Parts;
use serde::Deserialize;
use url::form_urlencoded;

/// The field in which a form sends what its other fields held at first, as a JSON object.
pub const SHOWN: &str = "shown";

/// A query's or a form's fields. One that is missing is empty, as in the requests that they fill.
#[derive(Default, Deserialize)]
#[serde(transparent)]
pub struct Fields(BTreeMap<String, String>);

impl Fields {
    pub fn get(&self, name: &str) -> String {
        self.exact(name).trim().to_owned()
    }

    /// With its white space, for a text whose lines are counted.
    pub fn exact(&self, name: &str) -> String {
        self.0.get(name).cloned().unwrap_or_default()
    }

    /// A textarea's text, whose lines a browser may end in its own way.
    pub fn lines(&self, name: &str) -> String {
        self.get(name).replace("\r\n", "\n")
    }

    /// A field's new value, if the person changed it. An unticked box is empty.
    pub fn changed(&self, name: &str) -> Option<String> {
        self.changes_under(name).into_iter().find(|(rest, _)| rest.is_empty()).map(|(_, value)| value)
    }

    /// The changed fields whose names begin so: each with the rest of its name, and its new value.
    pub fn changes_under(&self, start: &str) -> Vec<(String, String)> {
        let shown: BTreeMap<String, String> = serde_json::from_str(&self.exact(SHOWN)).unwrap_or_default();
        let change = |(name, before): (&String, &String)| {
            let (rest, after) = (name.strip_prefix(start)?, self.lines(name));
            (before.trim().replace("\r\n", "\n") != after).then(|| (rest.to_owned(), after))
        };
        shown.iter().filter_map(change).collect()
    }

    pub fn has(&self, name: &str) -> bool {
        !self.get(name).is_empty()
    }

    /// The query with one field changed.
    pub fn with(&self, name: &str, value: &str) -> String {
        let others = self.0.iter().filter(|(key, kept)| *key != name && !kept.is_empty());
        let mut query = form_urlencoded::Serializer::new(String::new());
        format!("?{}", query.extend_pairs(others).append_pair(name, value).finish())
    }
}

impl<S: Sync> FromRequestParts<S> for Fields {
    type Rejection = Infallible;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Infallible> {
        Ok(Self(form_urlencoded::parse(parts.uri.query().unwrap_or_default().as_bytes()).into_owned().collect()))
    }
}
