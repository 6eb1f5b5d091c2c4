//! Pure judgement on what it is handed.

mod checks;
pub mod geo;
mod opinion;
mod service;

use guildhall_proto::scorer::scorer_service_server::ScorerServiceServer;
use guildhall_rpc::{Context, StartError};
use tonic::service::Routes;

pub use crate::checks::OUTPUT_CHECKER;

/// Runs the service until it is told to stop.
pub async fn run(context: Context) -> Result<(), StartError> {
    let scorer = service::Scorer::new(context.home.clone(), context.config().await?, context.clients.clone());
    context.server.serve(Routes::new(ScorerServiceServer::new(scorer)).add_service(checks::service())).await
}
