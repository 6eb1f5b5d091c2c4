//! The HTTP server: its routes, its auth, and the probes.

use std::net::TcpListener;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::middleware::{Next, from_fn_with_state};
use axum::response::Response;
use axum::routing::{get, post};
use axum::{Json, Router};
use futures::future::try_join_all;
use guildhall_rpc::{Authenticator, Clients, Context, Role, Serving, http_server, store_status};
use guildhall_store::{ConfigFeed, Store};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;

use crate::completions::{self, Completions};
use crate::dispatcher::Dispatcher;
use crate::http_error::HttpError;

/// What a turn can't do without.
const NEEDED: [Role; 4] = [Role::Router, Role::Runtime, Role::Tools, Role::Memory];

pub struct Http {
    completions: Completions,
    feed: ConfigFeed,
    authenticator: Authenticator,
    clients: Clients,
    store: Store,
}

impl Http {
    pub fn new(context: &Context, dispatcher: Dispatcher, feed: ConfigFeed) -> Self {
        Self {
            completions: Completions::new(dispatcher),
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
        let http = Arc::new(self);
        Router::new()
            .route("/v1/models", get(models))
            .route("/v1/chat/completions", post(completions::create).with_state(http.completions.clone()))
            .route_layer(from_fn_with_state(http.clone(), authenticate))
            .route("/hooks/{name}", post(crate::hooks::receive).with_state(http.clients.clone()))
            .route("/healthz", get(async || "ok\n"))
            .route("/readyz", get(ready))
            .fallback(async || {
                HttpError::new(StatusCode::NOT_FOUND, "not_found", "the API has /v1/chat/completions and /v1/models")
            })
            .with_state(http)
    }
}

async fn authenticate(State(http): State<Arc<Http>>, mut request: Request, next: Next) -> Result<Response, HttpError> {
    let caller = http.authenticator.caller(request.headers()).await?;
    request.extensions_mut().insert(caller);
    Ok(next.run(request).await)
}

async fn ready(State(http): State<Arc<Http>>) -> Result<&'static str, HttpError> {
    http.store.config_number().await.map_err(store_status)?;
    try_join_all(NEEDED.map(|role| http.clients.check(role))).await?;
    Ok("ready\n")
}

async fn models(State(http): State<Arc<Http>>) -> Json<Value> {
    let snapshot = http.feed.current();
    let agents = snapshot.config().agents.list.iter();
    let models =
        agents.map(|agent| json!({ "id": agent.id, "object": "model", "created": 0, "owned_by": "guildhall" }));
    Json(json!({ "object": "list", "data": models.collect::<Value>() }))
}
