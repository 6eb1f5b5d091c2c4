//! Chat platform connections, delivery and the HTTP API.

use guildhall_rpc::{Context, StartError};
use tonic::service::Routes;

/// Runs the service until it is told to stop.
pub async fn run(context: Context) -> Result<(), StartError> {
    context.server.serve(Routes::default()).await
}
