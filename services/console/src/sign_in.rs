//! Signing in, by token or one-time link, and out.

use std::sync::Arc;
use std::time::Duration;

use axum::Form;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;
use guildhall_rpc::{Caller, store_status};
use guildhall_store::console::links;
use jiff::Timestamp;
use tonic::Status;

use crate::fields::Fields;
use crate::headers::{cookie, redirect_with_cookie};
use crate::reader::t;
use crate::ui::{Page, Problem, form, hint, html, panel};
use crate::{Console, link, pages, session};

const REMEMBER_USED_LINK: Duration = Duration::from_mins(4 * link::LINK_MINUTES.unsigned_abs());

pub async fn page(query: Fields) -> Page {
    let token = form("/sign-in").hidden("next", &query.get("next")).hidden("code", "").secret("token", t!("token"));
    let help = hint(t!("sign-in-hint"));
    Page::new(t!("sign-in"), panel(html![token.submit(t!("sign-in")), help]))
}

pub async fn sign_in(
    State(console): State<Arc<Console>>,
    headers: HeaderMap,
    Form(fields): Form<Fields>,
) -> Result<Response, Problem> {
    let token = match fields.get("code").as_str() {
        "" => fields.get("token"),
        code => redeem(&console, code).await?,
    };
    let caller = console.authenticator.holder(&token).await?;
    if caller == Caller::Service {
        return Err(Status::permission_denied(t!("service-token")).into());
    }
    let pair = format!("{}={}", session::COOKIE, session::begin(&console.store, &token).await?);
    let mut next = fields.get("next");
    if caller == Caller::Operator && matches!(next.as_str(), "" | "/") && pages::setup::is_due(&console, &token).await {
        "/setup".clone_into(&mut next);
    }
    Ok(redirect_with_cookie(&headers, &next, &pair, session::LIFETIME.as_secs()))
}

async fn redeem(console: &Console, code: &str) -> Result<String, Status> {
    let expired = || Status::unauthenticated(t!("link-expired"));
    let claim = link::verify(code, &console.operator_token, Timestamp::now()).ok_or_else(expired)?;
    let is_first_use = links::mark_used(&console.store, claim, REMEMBER_USED_LINK).await.map_err(store_status)?;
    is_first_use.then(|| console.operator_token.clone()).ok_or_else(expired)
}

pub async fn sign_out(State(console): State<Arc<Console>>, headers: HeaderMap) -> Result<Response, Problem> {
    session::end(&console.store, cookie(&headers, session::COOKIE).unwrap_or_default()).await?;
    Ok(redirect_with_cookie(&headers, "/sign-in", &format!("{}=", session::COOKIE), 0))
}
