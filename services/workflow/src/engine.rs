//! What every part of the service works with.

use std::sync::Arc;

use guildhall_config::Home;
use guildhall_domain::InvalidAudience;
use guildhall_proto::scorer::CheckOutputRequest;
use guildhall_proto::scorer::check_service_client::CheckServiceClient;
use guildhall_proto::tools::baseline_service_client::BaselineServiceClient;
use guildhall_proto::tools::step_service_client::StepServiceClient;
use guildhall_rpc::{Channel, Clients, MAX_FILE_MESSAGE_BYTES, Role, failure_kind, store_status};
use guildhall_store::clock::Clock;
use guildhall_store::{Commit, ConfigFeed, Job, MayConflict, Snapshot, Store, StoreError};
use guildhall_text::Language;
use serde_json::Value;
use tonic::{Code, Status};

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

    /// The language of notices to the owners, and of posts that answer nobody.
    pub fn team_language(&self) -> Language {
        self.snapshot().config().language_for(None)
    }

    /// Ends a queue's job without doing it, because what it is about has ended or is gone.
    pub async fn discard(&self, job: &Job) -> Result<()> {
        Ok(Commit::new().finish(job).run(&self.store).await?)
    }

    pub fn checks(&self) -> CheckServiceClient<Channel> {
        CheckServiceClient::new(self.clients.channel(Role::Scorer))
    }

    /// How a value differs from a JSON Schema, if there is one.
    pub async fn schema_errors(&self, schema: Option<&Value>, value: &Value) -> Result<Vec<String>> {
        let Some(schema) = schema else { return Ok(Vec::new()) };
        let request =
            CheckOutputRequest { output_json: value.to_string(), schema_json: schema.to_string(), rules: Vec::new() };
        let verdict = self.checks().check_output(request).await?.into_inner();
        Ok(verdict.differences.into_iter().map(|difference| difference.message).collect())
    }

    pub fn steps(&self) -> StepServiceClient<Channel> {
        StepServiceClient::new(self.clients.channel(Role::Tools)).max_decoding_message_size(MAX_FILE_MESSAGE_BYTES)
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

    pub fn precondition(message: impl Into<String>) -> Self {
        Status::failed_precondition(message).into()
    }

    /// Whether the same request would get the same answer later.
    pub fn is_permanent(&self) -> bool {
        let Self::Call(status) = self else { return false };
        match status.code() {
            // A task or a run lasts long enough to wait for a busy service, a new token or an upgrade.
            Code::ResourceExhausted | Code::Unauthenticated | Code::Unimplemented => false,
            // The answer was too large, and the next one would be too.
            Code::OutOfRange => true,
            _ => !failure_kind(status).is_transient(),
        }
    }
}

impl MayConflict for Error {
    fn is_conflict(&self) -> bool {
        matches!(self, Self::Store(error) if error.is_conflict())
    }
}

impl From<InvalidAudience> for Error {
    fn from(error: InvalidAudience) -> Self {
        Self::invalid(error.to_string())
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
