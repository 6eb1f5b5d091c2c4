//! What stands before every page: the browser's defences, the session, and the role.

use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode};
use axum::middleware::Next;
use axum::response::{IntoResponse, Redirect, Response};
use guildhall_rpc::Caller;
use tonic::{Code, Status};

use crate::reader::{Reader, t};
use crate::ui::{Problem, href};
use crate::visit::Visit;
use crate::{Console, session};

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; \
    form-action 'self'; base-uri 'none'; frame-ancestors 'none'";
const HEADERS: [(&str, &str); 5] = [
    ("content-security-policy", POLICY),
    ("x-content-type-options", "nosniff"),
    ("referrer-policy", "same-origin"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub async fn protect(request: Request, next: Next) -> Response {
    let mut response = if request.method().is_safe() || is_from_own_page(request.headers()) {
        next.run(request).await
    } else {
        (StatusCode::FORBIDDEN, "only the console's own pages may change something; open it and try there\n")
            .into_response()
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
    let token = token.ok_or_else(|| Status::unauthenticated(t("Your session has ended. Sign in again.")))?;
    Ok(Visit {
        caller: console.authenticator.holder(&token).await?,
        clients: console.clients.with_token(&token).map_err(|error| Status::unauthenticated(error.to_string()))?,
        snapshot: console.feed.current(),
        jaeger: console.jaeger.clone(),
    })
}

/// The services would refuse each call. This also keeps back what a page reads from the config.
pub async fn require_operator(visit: Visit, request: Request, next: Next) -> Response {
    if visit.caller == Caller::Operator {
        return next.run(request).await;
    }
    Problem::from(Status::permission_denied(t("This page needs an operator's token."))).into_response()
}

pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

pub fn cookie<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    // Another program on this host may have set a cookie that is not ASCII.
    let lines = headers.get_all("cookie").iter().filter_map(|line| str::from_utf8(line.as_bytes()).ok());
    lines.flat_map(|line| line.split(';')).find_map(|pair| pair.trim().strip_prefix(name)?.strip_prefix('='))
}

/// Sets a cookie, and goes on to one of the console's own pages.
pub fn redirect_with_cookie(headers: &HeaderMap, to: &str, pair: &str, seconds: u64) -> Response {
    let is_secure = header(headers, "origin").is_some_and(|origin| origin.starts_with("https:"));
    let secure = if is_secure { "; Secure" } else { "" };
    let cookie = format!("{pair}; Path=/; Max-Age={seconds}; HttpOnly; SameSite=Lax{secure}");
    ([("set-cookie", cookie)], Redirect::to(own_page(to))).into_response()
}

fn own_page(path: &str) -> &str {
    let plain = path.bytes().all(|byte| byte.is_ascii_graphic() && byte != b'\\');
    if plain && path.starts_with('/') && !path.starts_with("//") { path } else { "/" }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_redirect_never_leaves_the_console() {
        for path in ["", "https://a.example", "//a.example", "/\\a.example", "/\t/a.example"] {
            assert_eq!(own_page(path), "/");
        }
        assert_eq!(own_page("/messages?room=a%3Ab"), "/messages?room=a%3Ab");
    }
}
