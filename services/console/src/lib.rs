//! The web console. It calls the gRPC APIs with the signed-in person's own token, and holds no rules of its own.

mod fields;
mod guard;
mod headers;
mod language;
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
use axum::middleware::from_fn_with_state;
use axum::routing::{get, post};
use guildhall_rpc::{Authenticator, Clients, Context, Credentials, Doctor, StartError};
use guildhall_store::{ConfigFeed, Store};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;

pub use crate::link::{LINK_MINUTES, sign_in_link};

guildhall_text::phrases!("chat", "edit", "setup");

const ASSETS: [(&str, &str, &str); 6] = [
    ("/assets/frame.css", "text/css; charset=utf-8", include_str!("../assets/frame.css")),
    ("/assets/parts.css", "text/css; charset=utf-8", include_str!("../assets/parts.css")),
    ("/assets/chat.css", "text/css; charset=utf-8", include_str!("../assets/chat.css")),
    ("/assets/console.js", "text/javascript; charset=utf-8", include_str!("../assets/console.js")),
    ("/assets/chat.js", "text/javascript; charset=utf-8", include_str!("../assets/chat.js")),
    ("/assets/icon.svg", "image/svg+xml", include_str!("../assets/icon.svg")),
];

struct Console {
    store: Store,
    clients: Clients,
    authenticator: Authenticator,
    feed: ConfigFeed,
    doctor: Arc<dyn Doctor>,
    /// One-time links are signed with this token, and a session that starts from a link uses it.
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
        doctor: context.doctor.clone(),
        operator_token: Credentials::from_env(&context.env)?.operator,
        jaeger,
        live_pages: Arc::new(Semaphore::new(live::MAX_PAGES)),
        shutdown: context.shutdown.clone(),
    });
    let mut routes = pages::routes()
        .route_layer(from_fn_with_state(console.clone(), guard::require_session))
        .route("/sign-in", get(sign_in::page).post(sign_in::sign_in))
        .route("/sign-out", post(sign_in::sign_out))
        .route("/language", post(language::choose))
        .route_layer(from_fn_with_state(console.clone(), guard::identify_reader))
        // Outside `identify_reader`, because the reader is local to the task that this layer starts.
        .route_layer(from_fn_with_state(own_thread::OwnThread::start()?, own_thread::serve))
        // Outside the session's check, so that each refresh of a live page passes it again.
        .route_layer(from_fn_with_state(console.clone(), live::follow));
    for (path, media_type, text) in ASSETS {
        routes = routes.route(path, get(move || async move { ([(CONTENT_TYPE, media_type)], text) }));
    }
    Ok(routes.route_layer(from_fn_with_state(console.clone(), guard::protect)).with_state(console))
}
