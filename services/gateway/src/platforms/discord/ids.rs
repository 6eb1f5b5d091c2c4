//! Discord's ids.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::channels::error::PlatformError;

/// A snowflake. Only a number may become part of a route.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Id(pub u64);

impl fmt::Display for Id {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl From<Id> for String {
    fn from(id: Id) -> Self {
        id.to_string()
    }
}

impl TryFrom<String> for Id {
    type Error = PlatformError;
    fn try_from(text: String) -> Result<Self, PlatformError> {
        id(&text)
    }
}

pub fn id(text: &str) -> Result<Id, PlatformError> {
    text.parse().map(Id).map_err(|_| PlatformError::refused(format!("`{text}` is not a Discord id")))
}
