//! The way in and out: chat platform connections, delivery, the gRPC and HTTP APIs, and the console.

mod api;
mod channels;
mod platforms;

use guildhall_rpc::{Context, StartError};
use guildhall_store::TurnWatch;
use tonic::service::Routes;

use crate::api::{Admin, Desk, Http};
use crate::channels::Channels;

guildhall_text::phrases!();

/// Runs the service until it is told to stop.
pub async fn run(mut context: Context) -> Result<(), StartError> {
    let feed = context.config().await?;
    let desk = Desk::new(context.clients.clone(), TurnWatch::start(context.store.clone()).await?);
    let channels = Channels::new(&context, feed.clone());
    let console = guildhall_console::routes(&context, feed.clone())?;
    let http = Http::new(&context, desk.clone(), feed);
    let listener = context.http_listener.take();
    let routes =
        Routes::new(desk.service()).add_service(Admin::service(context.store.clone())).add_service(channels.service());
    let shutdown = context.shutdown.clone();
    let chat = async {
        channels.run(shutdown).await;
        Ok(())
    };
    tokio::try_join!(context.server.serve(routes), http.serve(listener, console, context.shutdown.clone()), chat)?;
    Ok(())
}
