//! The web console. It calls the gRPC APIs with the signed-in person's own token, and holds no rules of its own.

mod guard;
mod link;
mod live;
mod own_thread;
mod pages;
mod reader;
mod session;
mod sign_in;
mod ui;
mod visit;

use std::sync::Arc;

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::middleware::{from_fn, from_fn_with_state};
use axum::routing::{get, post};
use guildhall_rpc::{Authenticator, Clients, Context, Credentials, StartError};
use guildhall_store::{ConfigFeed, Store};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

pub use crate::link::{LINK_MINUTES, sign_in_link};

const ASSETS: [(&str, &str, &str); 5] = [
    ("/assets/frame.css", "text/css; charset=utf-8", include_str!("../assets/frame.css")),
    ("/assets/parts.css", "text/css; charset=utf-8", include_str!("../assets/parts.css")),
    ("/assets/console.js", "text/javascript; charset=utf-8", include_str!("../assets/console.js")),
    ("/assets/chat.js", "text/javascript; charset=utf-8", include_str!("../assets/chat.js")),
    ("/assets/icon.svg", "image/svg+xml", include_str!("../assets/icon.svg")),
];

struct Console {
    store: Store,
    clients: Clients,
    authenticator: Authenticator,
    feed: ConfigFeed,
    /// Checks one-time links, and is what they sign in as.
    operator_token: String,
    jaeger: String,
    live_pages: Arc<Semaphore>,
    shutdown: CancellationToken,
}

/// The console's routes, for the gateway to serve beside its API.
pub fn routes(context: &Context, feed: ConfigFeed) -> Result<Router, StartError> {
    let jaeger = guildhall_rpc::telemetry::jaeger_url(&context.env);
    let console = Arc::new(Console {
        store: context.store.clone(),
        clients: context.clients.clone(),
        authenticator: context.authenticator.clone(),
        feed,
        operator_token: Credentials::from_env(&context.env)?.operator,
        jaeger,
        live_pages: Arc::new(Semaphore::new(live::MAX_PAGES)),
        shutdown: context.shutdown.clone(),
    });
    let mut routes = pages::routes()
        .route_layer(from_fn_with_state(console.clone(), guard::require_session))
        .route("/sign-in", get(sign_in::page).post(sign_in::enter))
        .route("/sign-out", post(sign_in::leave))
        .route("/language", post(reader::choose_language))
        .route_layer(from_fn_with_state(console.clone(), reader::introduce))
        // Outside the reader, which is local to a task.
        .route_layer(from_fn_with_state(own_thread::OwnThread::start()?, own_thread::serve))
        // Outside the session's check, so that each refresh of a live page passes it again.
        .route_layer(from_fn_with_state(console.clone(), live::follow));
    for (path, media_type, text) in ASSETS {
        routes = routes.route(path, get(move || async move { ([(CONTENT_TYPE, media_type)], text) }));
    }
    Ok(routes.route_layer(from_fn(guard::protect)).with_state(console))
}
