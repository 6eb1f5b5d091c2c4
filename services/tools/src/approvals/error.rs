//! Why an owner's decision was not stored.

use guildhall_proto::tools::Approval;
use guildhall_rpc::store_status;
use guildhall_store::{MayConflict, StoreError};
use guildhall_text::{Language, say};
use tonic::Status;

use super::{describe, wording};

#[derive(Debug)]
pub enum DecisionError {
    Refused(Refusal),
    Store(StoreError),
}

/// Each holds the approval, or its id.
#[derive(Debug)]
pub enum Refusal {
    NotFound(String),
    AlreadyDecided(Box<Approval>),
    AskedEachTime(String),
    NotInATask(String),
    TooManyGrants { id: String, limit: usize },
    PatternTooLong { id: String, limit: usize },
}

impl Refusal {
    pub fn say(&self, language: Language) -> String {
        match self {
            Self::NotFound(id) => say!(language, "no-such-approval", id = describe::span(id)),
            Self::AlreadyDecided(approval) => wording::already_decided(language, approval),
            Self::AskedEachTime(id) => say!(language, "asked-each-time", id = id),
            Self::NotInATask(id) => say!(language, "not-in-a-task", id = id),
            Self::TooManyGrants { id, limit } => say!(language, "too-many-grants", id = id, limit = limit),
            Self::PatternTooLong { id, limit } => say!(language, "pattern-too-long", id = id, limit = limit),
        }
    }
}

impl From<Refusal> for DecisionError {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

impl From<StoreError> for DecisionError {
    fn from(error: StoreError) -> Self {
        Self::Store(error)
    }
}

impl MayConflict for DecisionError {
    fn is_conflict(&self) -> bool {
        matches!(self, Self::Store(error) if error.is_conflict())
    }
}

impl From<DecisionError> for Status {
    fn from(error: DecisionError) -> Self {
        match error {
            DecisionError::Refused(refusal @ Refusal::NotFound(_)) => Self::not_found(refusal.say(Language::En)),
            DecisionError::Refused(refusal) => Self::failed_precondition(refusal.say(Language::En)),
            DecisionError::Store(error) => store_status(error),
        }
    }
}
