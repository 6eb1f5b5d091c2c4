//! Pure judgement on what it is handed.

mod checks;

use guildhall_rpc::{Context, StartError};
use tonic::service::Routes;

/// Runs the service until it is told to stop.
pub async fn run(context: Context) -> Result<(), StartError> {
    context.server.serve(Routes::new(checks::service())).await
}
