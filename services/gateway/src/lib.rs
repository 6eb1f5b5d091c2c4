//! The way in and out: chat platform connections, delivery, and the gRPC and HTTP APIs.

mod api;

use guildhall_rpc::{Context, StartError};
use guildhall_store::TurnWatch;
use tonic::service::Routes;

use crate::api::{Admin, Desk, Http};

/// Runs the service until it is told to stop.
pub async fn run(mut context: Context) -> Result<(), StartError> {
    let feed = context.config().await?;
    let desk = Desk::new(context.clients.clone(), TurnWatch::start(context.store.clone()).await?);
    let http = Http::new(&context, desk.clone(), feed);
    let listener = context.http_listener.take();
    let routes = Routes::new(desk.service()).add_service(Admin::service(context.store.clone()));
    tokio::try_join!(context.server.serve(routes), http.serve(listener, context.shutdown.clone()))?;
    Ok(())
}
