//! The way in and out: chat platform connections, delivery, the gRPC and HTTP APIs, and the console.

mod channels;
mod platforms;

use guildhall_api::{Dispatcher, Http};
use guildhall_rpc::{Context, Serving, StartError};
use guildhall_store::TurnWatch;

use crate::channels::Channels;

guildhall_text::phrases!();

/// Runs the service until it is told to stop.
pub fn run(context: Context) -> Serving {
    Box::pin(serve(context))
}

async fn serve(mut context: Context) -> Result<(), StartError> {
    let feed = context.config().await?;
    let dispatcher = Dispatcher::new(context.clients.clone(), TurnWatch::start(context.store.clone()).await?);
    let channels =
        Channels::new(context.store.clone(), context.clients.clone(), feed.clone(), context.shutdown.clone());
    let console = guildhall_console::routes(&context, feed.clone())?;
    let http = Http::new(&context, dispatcher.clone(), feed.clone());
    let listener = context.http_listener.take();
    let routes = guildhall_api::grpc_routes(dispatcher, &context, feed)
        .add_service(channels.service(platforms::ALL))
        .add_service(channels.bridge_service(context.authenticator.clone()));
    let other_routes = console.merge(channels.webhook_routes());
    let chat = async {
        channels.run(&[platforms::ALL, &[&platforms::bridge::PLATFORM]].concat()).await;
        Ok(())
    };
    tokio::try_join!(context.server.serve(routes), http.serve(listener, other_routes, context.shutdown.clone()), chat)?;
    Ok(())
}
