//! How a call ends: with an output or with an error, in words for the model.

use std::fmt::Display;

use guildhall_domain::{Classified, FailureKind};
use guildhall_policy::{Refusal, ToolDenied};
use guildhall_proto::common::{Receipt, ToolStatus};
use guildhall_store::StoreError;
use tonic::{Code, Status};

/// What a tool returns.
#[derive(Debug)]
pub struct Output {
    pub status: ToolStatus,
    pub content: String,
    pub receipt: Receipt,
}

impl Output {
    pub fn text(content: impl Into<String>) -> Self {
        Self { status: ToolStatus::Ok, content: content.into(), receipt: Receipt::default() }
    }

    /// The work goes on elsewhere, and its result starts a new turn.
    pub fn pending(content: impl Into<String>) -> Self {
        Self { status: ToolStatus::Pending, ..Self::text(content) }
    }
}

/// Why a call did not succeed, in words that the model can act on.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ToolError {
    /// A rule stopped it, and nothing was done.
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Failed(String),
    /// It may or may not have taken effect.
    #[error("{0}")]
    Unknown(String),
}

impl ToolError {
    pub fn refused(why: impl Display) -> Self {
        Self::Refused(why.to_string())
    }

    pub fn failed(why: impl Display) -> Self {
        Self::Failed(why.to_string())
    }

    pub fn into_output(self, is_effect: bool) -> Output {
        let (status, content) = match self {
            Self::Refused(why) => (ToolStatus::Refused, format!("Refused: {why}")),
            Self::Unknown(why) if is_effect => {
                (ToolStatus::Unknown, format!("Outcome unknown: {why}. Check what happened before trying again."))
            }
            Self::Failed(why) | Self::Unknown(why) => (ToolStatus::Failed, format!("Failed: {why}")),
        };
        Output { status, ..Output::text(content) }
    }
}

impl From<Status> for ToolError {
    fn from(status: Status) -> Self {
        let why = if status.message().is_empty() { status.code().description() } else { status.message() }.to_owned();
        match status.code() {
            Code::PermissionDenied | Code::ResourceExhausted => Self::Refused(why),
            _ if guildhall_rpc::failure_kind(&status) == FailureKind::Unconfirmed => Self::Unknown(why),
            _ => Self::Failed(why),
        }
    }
}

impl From<Refusal> for ToolError {
    fn from(refusal: Refusal) -> Self {
        Self::refused(refusal)
    }
}

impl From<ToolDenied> for ToolError {
    fn from(denial: ToolDenied) -> Self {
        Self::refused(denial)
    }
}

impl From<StoreError> for ToolError {
    fn from(error: StoreError) -> Self {
        match error.failure_kind() {
            FailureKind::Unconfirmed => Self::Unknown(error.to_string()),
            _ => Self::failed(error),
        }
    }
}
