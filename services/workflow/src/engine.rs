//! What every part of the service works with.

use std::sync::Arc;

use guildhall_config::Home;
use guildhall_proto::scorer::check_service_client::CheckServiceClient;
use guildhall_proto::tools::baseline_service_client::BaselineServiceClient;
use guildhall_rpc::{Channel, Clients, Role, store_status};
use guildhall_store::{ConfigFeed, Snapshot, Store, StoreError};
use tonic::{Code, Status};

use guildhall_store::clock::Clock;

const CONFLICT_TRIES: usize = 20;

/// The store, the other services, the config and the time. Cheap to clone.
#[derive(Clone)]
pub struct Engine {
    pub home: Home,
    pub store: Store,
    pub clients: Clients,
    pub feed: ConfigFeed,
    pub clock: Clock,
}

impl Engine {
    pub fn snapshot(&self) -> Arc<Snapshot> {
        self.feed.current()
    }

    pub fn checks(&self) -> CheckServiceClient<Channel> {
        CheckServiceClient::new(self.clients.channel(Role::Scorer))
    }

    pub fn baselines(&self) -> BaselineServiceClient<Channel> {
        BaselineServiceClient::new(self.clients.channel(Role::Tools))
    }
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why something was not done.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Store(#[from] StoreError),
    /// This service's refusal, or another's answer.
    #[error("{}", .0.message())]
    Call(#[from] Status),
}

impl Error {
    pub fn invalid(message: impl Into<String>) -> Self {
        Status::invalid_argument(message).into()
    }

    pub fn not_found(message: impl Into<String>) -> Self {
        Status::not_found(message).into()
    }

    pub fn not_now(message: impl Into<String>) -> Self {
        Status::failed_precondition(message).into()
    }

    pub fn is_conflict(&self) -> bool {
        matches!(self, Self::Store(StoreError::Conflict { .. }))
    }

    /// Whether the same request would get the same answer later.
    pub fn is_lasting(&self) -> bool {
        use Code::{FailedPrecondition, InvalidArgument, NotFound, OutOfRange, PermissionDenied};
        let lasting = [FailedPrecondition, InvalidArgument, NotFound, OutOfRange, PermissionDenied];
        matches!(self, Self::Call(status) if lasting.contains(&status.code()))
    }
}

impl From<Error> for Status {
    fn from(error: Error) -> Self {
        match error {
            Error::Store(error) => store_status(error),
            Error::Call(status) => status,
        }
    }
}

/// Does a read and its conditional write again while another writer gets in between.
pub async fn until_settled<T, Attempt>(attempt: impl Fn() -> Attempt) -> Result<T>
where
    Attempt: Future<Output = Result<T>>,
{
    for _ in 1..CONFLICT_TRIES {
        match attempt().await {
            Err(error) if error.is_conflict() => {}
            settled => return settled,
        }
    }
    attempt().await
}
