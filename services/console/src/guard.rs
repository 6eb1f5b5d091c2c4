//! The checks before every page: where a change comes from, the session, and the role.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use guildhall_rpc::Caller;
use guildhall_text::say;
use tonic::{Code, Status};

use crate::headers::{cookie, header};
use crate::reader::{Reader, t};
use crate::ui::{Problem, href};
use crate::visit::Visit;
use crate::{Console, language, session};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
const HEADERS: [(&str, &str); 5] = [
    ("content-security-policy", POLICY),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub async fn protect(State(console): State<Arc<Console>>, request: Request, next: Next) -> Response {
    let mut response = if request.method().is_safe() || is_from_own_page(request.headers()) {
        next.run(request).await
    } else {
        let language = language::of_request(request.headers(), console.feed.current().config());
        (StatusCode::FORBIDDEN, say!(language, "foreign-origin")).into_response()
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

/// `SameSite` is not enough: it counts every port of a host as one site.
fn is_from_own_page(headers: &HeaderMap) -> bool {
    match header(headers, "sec-fetch-site") {
        Some(site) => site == "same-origin",
        // Browsers send that header only to HTTPS and loopback addresses.
        None => header(headers, "origin")
            .and_then(|origin| origin.split_once("://"))
            .is_some_and(|(_, host)| Some(host) == header(headers, "host")),
    }
}

/// Says who is reading, for the rest of the request. They count as signed out until [`require_session`] has run.
pub async fn identify_reader(State(console): State<Arc<Console>>, request: Request, next: Next) -> Response {
    let snapshot = console.feed.current();
    let config = snapshot.config();
    let reader = Reader {
        language: language::of_request(request.headers(), config),
        zone: Some(config.timezone()),
        has_guild: config.guild.is_some(),
        has_hand_offs: !config.tools.agent_to_agent.edges.is_empty()
            || config.agents.list.iter().any(|agent| !config.spawnable(agent).is_empty()),
        address: request.uri().to_string(),
        caller: None,
    };
    reader.scope(next.run(request)).await
}

/// The token is checked on every request, so a session ends as soon as it is revoked.
pub async fn require_session(State(console): State<Arc<Console>>, mut request: Request, next: Next) -> Response {
    let cookie = cookie(request.headers(), session::COOKIE).unwrap_or_default().to_owned();
    match visit(&console, &cookie).await {
        Ok(visit) => {
            let reader = Reader { caller: Some(visit.caller.clone()), ..Reader::current() };
            request.extensions_mut().insert(visit);
            reader.scope(next.run(request)).await
        }
        Err(status) if status.code() == Code::Unauthenticated && request.method().is_safe() => {
            Redirect::to(&href("/sign-in", &[("next", &request.uri().to_string())])).into_response()
        }
        Err(status) => Problem::from(status).into_response(),
    }
}

async fn visit(console: &Console, cookie: &str) -> Result<Visit, Status> {
    let token = session::token(&console.store, cookie).await?;
    let token = token.ok_or_else(|| Status::unauthenticated(t!("session-ended")))?;
    Ok(Visit {
        caller: console.authenticator.holder(&token).await?,
        clients: console.clients.with_token(&token).map_err(|error| Status::unauthenticated(error.to_string()))?,
        snapshot: console.feed.current(),
        doctor: console.doctor.clone(),
        jaeger: console.jaeger.clone(),
    })
}

/// The services check the role too, but a page also shows things that it reads straight from the config.
pub async fn require_operator(visit: Visit, request: Request, next: Next) -> Response {
    if visit.caller == Caller::Operator {
        return next.run(request).await;
    }
    Problem::from(Status::permission_denied(t!("operator-only"))).into_response()
}
