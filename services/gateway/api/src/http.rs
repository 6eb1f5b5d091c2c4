//! The HTTP server: its routes, its auth, and the probes.

use std::net::TcpListener;
use std::sync::Arc;

use axum::Router;
use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use axum::routing::{any, get, post};
use futures::future::try_join_all;
use guildhall_rpc::{Authenticator, Clients, Context, Role, Serving, http_server, store_status};
use guildhall_store::{ConfigFeed, Store};
use tokio_util::sync::CancellationToken;

use crate::dispatcher::Dispatcher;
use crate::hooks::{self, Hooks};
use crate::http_error::HttpError;
use crate::mcp::{self, Mcp};
use crate::openai::OpenAi;
use crate::origins;

/// What a turn can't do without.
const NEEDED: [Role; 4] = [Role::Router, Role::Runtime, Role::Tools, Role::Memory];

pub struct Http {
    openai: OpenAi,
    mcp: Mcp,
    hooks: Hooks,
    feed: ConfigFeed,
    authenticator: Authenticator,
    clients: Clients,
    store: Store,
}

impl Http {
    pub fn new(context: &Context, dispatcher: Dispatcher, feed: ConfigFeed) -> Self {
        Self {
            openai: OpenAi::new(context, dispatcher.clone(), feed.clone()),
            mcp: Mcp::new(context, dispatcher, feed.clone()),
            hooks: Hooks::new(context, feed.clone()),
            feed,
            authenticator: context.authenticator.clone(),
            clients: context.clients.clone(),
            store: context.store.clone(),
        }
    }

    /// Serves until shutdown, then gives the callers who wait [`guildhall_store::DRAIN_TIME`].
    pub fn serve(self, listener: Option<TcpListener>, other_routes: Router, shutdown: CancellationToken) -> Serving {
        Box::pin(async move {
            let Some(listener) = listener else { return Ok(()) };
            let listener = tokio::net::TcpListener::from_std(listener)?;
            http_server::serve(listener, self.routes().merge(other_routes), shutdown).await;
            Ok(())
        })
    }

    fn routes(self) -> Router {
        let Self { openai, mcp, hooks, feed, authenticator, clients, store } = self;
        // A browser's preflight has no token, so the check of origins is the outer layer.
        let api = (openai.routes())
            .route(mcp::PATH, any(mcp::serve).with_state(Arc::new(mcp)))
            .route_layer(from_fn_with_state(authenticator, authenticate))
            .route_layer(from_fn_with_state(feed, origins::check));
        api.route("/hooks/{name}", post(hooks::receive).with_state(hooks))
            .route("/healthz", get(async || "ok\n"))
            .route("/readyz", get(ready).with_state((clients, store)))
            .fallback(async || {
                let routes = "the API has /v1/chat/completions, /v1/responses, /v1/models and /mcp";
                HttpError::new(StatusCode::NOT_FOUND, "not_found", routes)
            })
    }
}

async fn authenticate(
    State(authenticator): State<Authenticator>,
    mut request: Request,
    next: Next,
) -> Result<Response, HttpError> {
    let caller = authenticator.caller(request.headers()).await?;
    request.extensions_mut().insert(caller);
    Ok(next.run(request).await)
}

async fn ready(State((clients, store)): State<(Clients, Store)>) -> Result<&'static str, HttpError> {
    store.config_number().await.map_err(store_status)?;
    try_join_all(NEEDED.map(|role| clients.check(role))).await?;
    Ok("ready\n")
}
