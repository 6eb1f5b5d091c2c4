//! The one meaning of "may this be tried again?".

use std::time::Duration;

/// What a failed call did, and so what its caller may do next.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FailureKind {
    /// Nothing was done, and the other side says when to come back.
    Throttled(Duration),
    /// Nothing was done, and a later try may work.
    Unavailable,
    /// It may have been done. Only a call that is safe to repeat may be tried again.
    Unconfirmed,
    /// Nothing was done, and the same call would fail again.
    Refused,
}

impl FailureKind {
    /// Whether a call that is safe to repeat is worth another try.
    pub fn is_transient(self) -> bool {
        self != Self::Refused
    }
}

/// An error that knows its [`FailureKind`].
pub trait Classified {
    fn failure_kind(&self) -> FailureKind;
}
