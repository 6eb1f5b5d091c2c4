//! What outlives a turn: schedules, tasks, workflow runs and the guild's pipeline.

pub mod clock;
mod guild;

use guildhall_rpc::{Context, StartError};
use tonic::service::Routes;

/// Runs the service until it is told to stop.
pub async fn run(context: Context) -> Result<(), StartError> {
    context.server.serve(Routes::default()).await
}
