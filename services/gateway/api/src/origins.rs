//! Which web pages may call the API from a browser. No cookie is read here, so a page that may still needs a token.

use axum::extract::{Request, State};
use axum::http::header::{
    ACCESS_CONTROL_ALLOW_HEADERS, ACCESS_CONTROL_ALLOW_METHODS, ACCESS_CONTROL_ALLOW_ORIGIN,
    ACCESS_CONTROL_EXPOSE_HEADERS, ACCESS_CONTROL_MAX_AGE, ACCESS_CONTROL_REQUEST_HEADERS,
    ACCESS_CONTROL_REQUEST_METHOD, ORIGIN, VARY,
};
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use guildhall_store::ConfigFeed;
use guildhall_text::truncate_bytes;

use crate::http_error::HttpError;
use crate::mcp;

const MAX_ORIGIN_BYTES: usize = 300;
/// How long a browser may keep the answer to a preflight, in seconds.
const MAX_AGE: &str = "600";
/// Chrome asks this before a public page may call a private address.
const ASKS_FOR_PRIVATE_NETWORK: &str = "access-control-request-private-network";
const ALLOWS_PRIVATE_NETWORK: &str = "access-control-allow-private-network";

pub async fn check(State(feed): State<ConfigFeed>, request: Request, next: Next) -> Response {
    let Some(origin) = request.headers().get(ORIGIN).cloned() else { return next.run(request).await };
    let name = String::from_utf8_lossy(origin.as_bytes()).into_owned();
    let is_allowed = feed.current().config().api.allows_origin(&name);
    let is_preflight =
        request.method() == Method::OPTIONS && request.headers().contains_key(ACCESS_CONTROL_REQUEST_METHOD);
    let mut response = match (is_allowed, is_preflight) {
        (true, true) => preflight(request.headers()),
        (false, true) => refusal(&name),
        // MCP requires this refusal. Elsewhere the token decides, since desktop apps and extensions send an origin too.
        (false, false) if request.uri().path() == mcp::PATH => refusal(&name),
        (_, false) => next.run(request).await,
    };
    let headers = response.headers_mut();
    headers.append(VARY, HeaderValue::from_static("origin"));
    if is_allowed {
        headers.insert(ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        headers.insert(ACCESS_CONTROL_EXPOSE_HEADERS, HeaderValue::from_static("x-should-retry, www-authenticate"));
    }
    response
}

fn preflight(asked: &HeaderMap) -> Response {
    // Each client adds headers of its own, and `*` would not cover `authorization`.
    let headers =
        asked.get(ACCESS_CONTROL_REQUEST_HEADERS).map(|names| [(ACCESS_CONTROL_ALLOW_HEADERS, names.clone())]);
    let network = asked.contains_key(ASKS_FOR_PRIVATE_NETWORK).then_some([(ALLOWS_PRIVATE_NETWORK, "true")]);
    let always = [(ACCESS_CONTROL_ALLOW_METHODS, "GET, POST"), (ACCESS_CONTROL_MAX_AGE, MAX_AGE)];
    (StatusCode::NO_CONTENT, always, headers, network, ()).into_response()
}

fn refusal(origin: &str) -> Response {
    let origin = truncate_bytes(origin, MAX_ORIGIN_BYTES);
    let message = format!("pages of {origin:?} may not call this API; add it to api.allowedOrigins in guildhall.json5");
    HttpError::new(StatusCode::FORBIDDEN, "origin_not_allowed", message).into_response()
}
