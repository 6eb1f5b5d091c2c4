//! Why the guild did not do something.

use guildhall_rpc::store_status;
use guildhall_store::{MayConflict, StoreError};
use tonic::Status;

use crate::context::Context;
use crate::records;
use crate::rules::Refusal;

#[derive(Debug, thiserror::Error)]
pub enum GuildError {
    /// The rules forbid it.
    #[error("refused: {}", .0.say.key())]
    Refused(Refusal),
    #[error(transparent)]
    Store(#[from] StoreError),
    /// A call to another service failed, or the config has no guild.
    #[error("{}", .0.message())]
    Status(#[from] Status),
}

impl GuildError {
    pub fn into_status(self, context: &Context) -> Status {
        match self {
            Self::Refused(refusal) => Status::failed_precondition(context.say(refusal)),
            Self::Store(error) if records::is_outdated(&error) => {
                Status::aborted("the guild's records kept changing; try again")
            }
            Self::Store(error) => store_status(error),
            Self::Status(status) => status,
        }
    }
}

impl From<Refusal> for GuildError {
    fn from(refusal: Refusal) -> Self {
        Self::Refused(refusal)
    }
}

/// A repeated request also conflicts, on its stored answer. Trying that again would not help.
impl MayConflict for GuildError {
    fn is_conflict(&self) -> bool {
        matches!(self, Self::Store(error) if records::is_outdated(error))
    }
}
