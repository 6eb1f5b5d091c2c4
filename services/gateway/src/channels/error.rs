//! A call to a platform that failed.

use std::time::Duration;

use guildhall_domain::{Classified, FailureKind};
use guildhall_store::{RetryPolicy, StoreError};

/// For a call that is safe to repeat, and that a message waits for.
pub const LOOKUP_RETRY: RetryPolicy = RetryPolicy::new(Duration::from_secs(1), Duration::from_secs(15)).attempts(3);

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
#[error("{detail}")]
pub struct PlatformError {
    pub kind: FailureKind,
    /// The platform's own code for a refusal. It is empty for any other failure.
    pub code: String,
    pub detail: String,
}

impl PlatformError {
    /// The code of a refusal because the person has not written lately. The post then waits until they do.
    pub const WINDOW_CLOSED: &str = "window-closed";

    fn new(kind: FailureKind, detail: impl Into<String>) -> Self {
        Self { kind, code: String::new(), detail: detail.into() }
    }

    pub fn throttled(wait: Duration) -> Self {
        Self::new(FailureKind::Throttled(wait), format!("rate limited for {:.1} s", wait.as_secs_f64()))
    }

    pub fn unavailable(detail: impl Into<String>) -> Self {
        Self::new(FailureKind::Unavailable, detail)
    }

    pub fn unconfirmed(detail: impl Into<String>) -> Self {
        Self::new(FailureKind::Unconfirmed, detail)
    }

    pub fn refused(detail: impl Into<String>) -> Self {
        Self::new(FailureKind::Refused, detail)
    }

    pub fn with_code(self, code: impl ToString) -> Self {
        Self { code: code.to_string(), ..self }
    }

    pub fn is_refusal(&self) -> bool {
        self.kind == FailureKind::Refused
    }

    pub fn is_unconfirmed(&self) -> bool {
        self.kind == FailureKind::Unconfirmed
    }

    /// For a step that nobody sees, such as an upload, so that its loss casts no doubt on the post that it prepares.
    pub fn safe_to_repeat(self) -> Self {
        if self.is_unconfirmed() { Self::unavailable(self.detail) } else { self }
    }
}

impl Classified for PlatformError {
    fn failure_kind(&self) -> FailureKind {
        self.kind
    }
}

/// All that receiving does in the store is safe to repeat, and no message may be dropped for a fault of the store.
impl From<StoreError> for PlatformError {
    fn from(error: StoreError) -> Self {
        Self::unavailable(error.to_string())
    }
}

/// Turns a refusal into `None`, for a call whose refusal is an answer.
pub fn unless_refused<T>(result: Result<T, PlatformError>) -> Result<Option<T>, PlatformError> {
    match result {
        Err(error) if error.is_refusal() => Ok(None),
        result => result.map(Some),
    }
}

/// Parses JSON that a platform sent. No retry would help if that fails.
pub fn parse_payload<T: serde::de::DeserializeOwned>(payload: &str) -> Result<T, PlatformError> {
    serde_json::from_str(payload).map_err(|cause| PlatformError::refused(format!("it can't be read: {cause}")))
}
