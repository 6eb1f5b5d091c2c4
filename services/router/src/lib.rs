//! Decides who answers each message, and keeps the reason.

mod applications;
mod decide;
mod error;
mod explain;
mod history;
pub mod imports;
mod inbound;
mod links;
pub mod lint;
mod notices;
mod pairing;
mod router;
mod service;
mod team;
mod upkeep;
pub mod versions;

pub use decide::{Facts, Rules, answering, decide, routes};
use guildhall_proto::router::pairing_service_server::PairingServiceServer;
use guildhall_proto::router::router_service_server::RouterServiceServer;
use guildhall_rpc::{Context, Serving, StartError};
use tonic::service::Routes;

use crate::pairing::Pairings;
use crate::router::Router;

guildhall_text::phrases!();

/// Runs the service until it is told to stop.
pub fn run(context: Context) -> Serving {
    Box::pin(serve(context))
}

async fn serve(context: Context) -> Result<(), StartError> {
    let versions = versions::start(&context).await?;
    let router = Router::new(context.store.clone(), context.clients.clone(), context.config().await?);
    imports::take_in(&context.home, &router.store, router.feed.current().config()).await;
    let routes = Routes::new(RouterServiceServer::new(router.clone()))
        .add_service(PairingServiceServer::new(Pairings::new(router.clone(), versions.clone())))
        .add_service(versions.service());
    let stop = context.shutdown.child_token();
    let serving = async {
        let _stop_the_rest = stop.clone().drop_guard();
        context.server.serve(routes).await
    };
    let (served, ..) = tokio::join!(
        serving,
        versions.run(stop.clone()),
        team::follow_ups(router.clone()).run(stop.clone()),
        notices::worker(router.clone()).run(stop.clone()),
        stop.run_until_cancelled(upkeep::watch_room(&router, &context.home)),
        stop.run_until_cancelled(upkeep::watch_redis(&router, &versions)),
        stop.run_until_cancelled(upkeep::sweep_message_lists(&router)),
    );
    served
}
