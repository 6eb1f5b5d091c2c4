//! The running half of an application, which the workflow role hosts. Its config section declares the other half.

use std::sync::Arc;

use guildhall_domain::PersonId;
use guildhall_proto::common::{Event, Turn};
use guildhall_proto::workflow::ForgetMemberResponse;
use guildhall_store::ConfigFeed;
use guildhall_store::clock::Clock;
use tokio_util::sync::CancellationToken;
use tonic::Status;
use tonic::service::Routes;

use crate::Context;

/// Makes an application. It must start no work and read no record.
pub type Constructor = fn(&Context, ConfigFeed, Clock) -> Arc<dyn Hosted>;

#[tonic::async_trait]
pub trait Hosted: Send + Sync {
    /// The name that its config section gives.
    fn name(&self) -> &'static str;

    /// Adds its own gRPC services.
    fn add_services(&self, routes: Routes) -> Routes;

    /// Does its background work until `stop` is cancelled. It is called only while the config has its section.
    async fn run(&self, stop: CancellationToken);

    /// Whether it knows the sender of a message that it claims.
    async fn recognizes(&self, event: &Event) -> Result<bool, Status>;

    /// The facts for its agent's answer to this message.
    async fn briefing(&self, event: &Event) -> Result<String, Status>;

    /// Runs one of its tools, and returns what the model is told.
    async fn run_tool(&self, tool: &str, arguments_json: &str, turn: &Turn) -> Result<String, Status>;

    /// Removes a person, who has these ids, from its records. It is called even if the config has lost its section.
    async fn forget(&self, ids: &[PersonId], dry_run: bool) -> Result<ForgetMemberResponse, Status>;
}
