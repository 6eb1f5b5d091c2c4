//! Why a call failed.

use std::path::{Path, PathBuf};

use guildhall_domain::InvalidAudience;
use guildhall_policy::Refusal;
use guildhall_store::StoreError;
use tantivy::TantivyError;
use tonic::Status;

use guildhall_workspace::FileError;

/// Why a call failed, in words for the model or person that made it.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Audience(#[from] InvalidAudience),
    #[error(transparent)]
    Refused(#[from] Refusal),
    #[error("{} {why}", path.display())]
    File { path: PathBuf, why: FileError },
    /// The request itself is wrong.
    #[error("{0}")]
    Invalid(String),
    #[error("{0}")]
    NotFound(String),
    /// The request is valid, but the present state does not allow it.
    #[error("{0}")]
    Precondition(String),
    #[error("those lines of {0} have changed since; undo the later change first, or edit the file")]
    ChangedSince(&'static str),
    #[error("{0} has changed since it was read; read it again, and make the edit there")]
    Stale(String),
    #[error("the search index can't be used: {0}. Make sure that data/memory in the home can be written.")]
    Index(#[from] TantivyError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("the work was interrupted: {0}")]
    Interrupted(#[from] tokio::task::JoinError),
}

impl Error {
    /// For `map_err`: names the file that is unusable.
    pub(crate) fn at<E: Into<FileError>>(path: impl AsRef<Path>) -> impl FnOnce(E) -> Self {
        move |why| Self::File { path: path.as_ref().to_owned(), why: why.into() }
    }

    pub(crate) fn is_missing(&self) -> bool {
        matches!(self, Self::File { why: FileError::Missing, .. })
    }

    /// The message, for a list that names the file itself.
    pub(crate) fn reason(&self) -> String {
        match self {
            Self::File { why, .. } => why.to_string(),
            other => other.to_string(),
        }
    }
}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        match error {
            Error::Audience(_) | Error::Invalid(_) => Self::invalid_argument(message),
            Error::Refused(_) => Self::permission_denied(message),
            Error::NotFound(_) | Error::File { why: FileError::Missing, .. } => Self::not_found(message),
            Error::Precondition(_) | Error::File { .. } => Self::failed_precondition(message),
            Error::ChangedSince(_) | Error::Stale(_) => Self::aborted(message),
            Error::Index(TantivyError::LockFailure(..)) => Self::unavailable(message),
            Error::Index(_) | Error::Interrupted(_) => Self::internal(message),
            Error::Store(error) => guildhall_rpc::store_status(error),
        }
    }
}
