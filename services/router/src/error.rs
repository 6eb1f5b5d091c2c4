//! The error of a call that reads, decides and commits, and starts again after a conflict.

use guildhall_rpc::store_status;
use guildhall_store::{MayConflict, StoreError};
use tonic::Status;

#[derive(Debug, thiserror::Error)]
pub(crate) enum CallError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Status(#[from] Status),
}

impl MayConflict for CallError {
    fn is_conflict(&self) -> bool {
        matches!(self, Self::Store(error) if error.is_conflict())
    }
}

impl From<CallError> for Status {
    fn from(error: CallError) -> Self {
        match error {
            // A conflict gets here only when every attempt has met one.
            _ if error.is_conflict() => Self::unavailable("too many other writes conflicted with this one; try again"),
            CallError::Store(error) => store_status(error),
            CallError::Status(status) => status,
        }
    }
}
