//! Scores articles, checks outputs against their contracts and reports against the facts. It stores nothing.

mod checks;
pub mod geo;
mod opinion;
mod service;

use guildhall_proto::scorer::scorer_service_server::ScorerServiceServer;
use guildhall_rpc::{Context, Serving, StartError};
use tonic::service::Routes;

pub use crate::checks::OUTPUT_CHECKER;

guildhall_text::phrases!();

/// Runs the service until it is told to stop.
pub fn run(context: Context) -> Serving {
    Box::pin(serve(context))
}

async fn serve(context: Context) -> Result<(), StartError> {
    let scorer = service::Scorer::new(context.home.clone(), context.config().await?, context.clients.clone());
    context.server.serve(Routes::new(ScorerServiceServer::new(scorer)).add_service(checks::service())).await
}
