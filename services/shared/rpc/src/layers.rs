//! The tower layers around every service's calls. Each has one concern.

use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::{Request, State};
use axum::middleware::{Next, from_fn, from_fn_with_state};
use axum::response::Response;
use guildhall_store::{metrics, trace};
use tokio::sync::Semaphore;
use tonic::{Code, Status};
use tower::ServiceBuilder;
use tracing::Instrument;

use crate::Authenticator;
use crate::telemetry::{record_status, rpc_span};

/// Calls in hand at once, past which a new one is refused at once rather than queued.
const MAX_CALLS: usize = 20_000;
/// The longest that any call may take. tonic enforces a caller's own shorter deadline.
pub(crate) const MAX_CALL_TIME: Duration = Duration::from_secs(15 * 60);

pub(crate) fn wrap(routes: Router, authenticator: Authenticator) -> Router {
    // Outermost first. Shedding comes before auth, which may read Redis; auth before tracing, so that a stranger
    // can't write to our traces.
    routes.layer(
        ServiceBuilder::new()
            .layer(from_fn_with_state(Arc::new(Semaphore::new(MAX_CALLS)), shed_load))
            .layer(from_fn_with_state(authenticator, authenticate))
            .layer(from_fn(trace_call))
            .layer(from_fn(measure))
            .layer(from_fn(limit_time)),
    )
}

async fn shed_load(State(slots): State<Arc<Semaphore>>, request: Request, next: Next) -> Response {
    match slots.try_acquire() {
        Ok(_slot) => next.run(request).await,
        Err(_) => {
            Status::resource_exhausted("the service is at its limit of calls; retry, or add a replica").into_http()
        }
    }
}

async fn authenticate(State(authenticator): State<Authenticator>, mut request: Request, next: Next) -> Response {
    match authenticator.grpc_caller(request.headers()).await {
        Ok(caller) if caller.may_call(request.uri().path()) => {
            request.extensions_mut().insert(caller);
            next.run(request).await
        }
        Ok(_) => {
            Status::permission_denied("this token's role does not allow that call; use the operator's").into_http()
        }
        Err(status) => status.into_http(),
    }
}

async fn trace_call(request: Request, next: Next) -> Response {
    let span = rpc_span("server", request.uri().path());
    if let Some(parent) = request.headers().get(trace::TRACEPARENT).and_then(|value| value.to_str().ok()) {
        trace::continue_from(&span, parent);
    }
    let response = next.run(request).instrument(span.clone()).await;
    record_status(&span, response.headers());
    response
}

async fn measure(request: Request, next: Next) -> Response {
    let (uri, start) = (request.uri().clone(), Instant::now());
    let response = next.run(request).await;
    let code = Status::from_header_map(response.headers()).map_or(Code::Ok, |status| status.code());
    // A caller must not be able to make up label values.
    let method = if code == Code::Unimplemented { "unknown" } else { uri.path().trim_start_matches('/') };
    metrics::RPC_SECONDS.with([method, &format!("{code:?}")]).observe(start.elapsed().as_secs_f64());
    response
}

async fn limit_time(request: Request, next: Next) -> Response {
    let late = |_| Status::deadline_exceeded("the call ran past the limit of 15 minutes").into_http();
    tokio::time::timeout(MAX_CALL_TIME, next.run(request)).await.unwrap_or_else(late)
}

#[cfg(test)]
mod tests {
    use axum::body::Body;
    use axum::routing::any;
    use tower::ServiceExt;

    use super::*;

    async fn code_with_free_slots(slots: usize) -> Option<Code> {
        let shedding = from_fn_with_state(Arc::new(Semaphore::new(slots)), shed_load);
        let service = Router::new().route("/", any(async || ())).layer(shedding);
        let response = service.oneshot(Request::new(Body::empty())).await.unwrap();
        Status::from_header_map(response.headers()).map(|status| status.code())
    }

    #[tokio::test]
    async fn a_call_past_the_limit_is_refused_and_not_queued() {
        assert_eq!(code_with_free_slots(1).await, None);
        assert_eq!(code_with_free_slots(0).await, Some(Code::ResourceExhausted));
    }
}
