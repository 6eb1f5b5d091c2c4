use std::{borrow::Cow, fmt};

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::variables;

const MARKER_PREFIX: &str = "<secret sha256:";

/// A credential as the config writes it: `${VAR}`, a literal, or the marker that masks a literal.
/// Only [`Env::resolve`](crate::Env::resolve) gives its value.
#[derive(Clone, Deserialize)]
#[serde(transparent)]
pub struct Secret(pub(crate) String);

impl Secret {
    /// The secret that `${name}` would be.
    pub fn variable(name: &str) -> Self {
        Self(format!("${{{name}}}"))
    }

    /// The variables that it refers to; none for a literal.
    pub fn variables(&self) -> Vec<String> {
        variables::names(&self.0)
    }
}

impl PartialEq for Secret {
    /// A literal equals its own marker.
    fn eq(&self, other: &Self) -> bool {
        mask(&self.0) == mask(&other.0)
    }
}

impl Eq for Secret {}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Secret").field(&self.variables()).finish_non_exhaustive()
    }
}

impl JsonSchema for Secret {
    fn schema_name() -> Cow<'static, str> {
        "Secret".into()
    }

    fn inline_schema() -> bool {
        true
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string", "writeOnly": true })
    }
}

/// Why a secret has no value.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum SecretError {
    #[error("{variable} is not set: add {variable}=... to {env_file}, or set it in the environment")]
    Unset { variable: String, env_file: String },
    #[error("the secret is empty: write \"${{NAME}}\" in the config and set NAME in {env_file}")]
    Empty { env_file: String },
    #[error(
        "a secret written in the config is no longer in that file: put it back, or write \
         \"${{NAME}}\" there and set NAME in {env_file}"
    )]
    Gone { env_file: String },
}

/// What may be stored or shown in place of a secret as written.
pub(crate) fn mask(written: &str) -> Cow<'_, str> {
    if written.is_empty() || is_marker(written) || !variables::names(written).is_empty() {
        return Cow::Borrowed(written);
    }
    let digest = Sha256::digest(written.as_bytes());
    Cow::Owned(format!("{MARKER_PREFIX}{}>", hex::encode(&digest[..12])))
}

pub(crate) fn is_marker(written: &str) -> bool {
    written.starts_with(MARKER_PREFIX)
}

/// Finds the string in a config's text that `marker` stands for. It scans line by line, so the last
/// good version keeps its secrets while the file holds a syntax error.
pub(crate) fn find_literal(text: &str, marker: &str) -> Option<String> {
    use jsonc_parser::{Scanner, ScannerOptions, tokens::Token};
    text.lines().find_map(|line| {
        let mut scanner = Scanner::new(line, &ScannerOptions::default());
        std::iter::from_fn(|| scanner.scan().ok().flatten()).find_map(|token| match token {
            Token::String(text) if !is_marker(&text) && mask(&text) == marker => Some(text.into_owned()),
            _ => None,
        })
    })
}
