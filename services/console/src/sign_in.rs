//! Signing in, by token or one-time link, and out.

use std::sync::Arc;

use axum::Form;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::Response;
use guildhall_rpc::{Caller, store_status};
use guildhall_store::redis::cmd;
use jiff::Timestamp;
use tonic::Status;

use crate::guard::{cookie, redirect_with_cookie};
use crate::reader::t;
use crate::ui::{Page, Problem, form, hint, html, panel};
use crate::visit::Fields;
use crate::{Console, link, session};

const USED_LINK_SECONDS: i64 = 4 * link::LINK_MINUTES * 60;

pub async fn page(query: Fields) -> Page {
    let token = form("/sign-in").hidden("next", &query.get("next")).hidden("code", "").secret("token", "Token");
    let help = hint("Run `guildhall console` for a one-time link, or paste what `guildhall token` prints.");
    Page::new("Sign in", panel(html![token.submit("Sign in"), help]))
}

pub async fn enter(
    State(console): State<Arc<Console>>,
    headers: HeaderMap,
    Form(fields): Form<Fields>,
) -> Result<Response, Problem> {
    let token = match fields.get("code").as_str() {
        "" => fields.get("token"),
        code => redeem(&console, code).await?,
    };
    if console.authenticator.holder(&token).await? == Caller::Service {
        return Err(Status::permission_denied(t("That is the services' token. Use a person's.")).into());
    }
    let pair = format!("{}={}", session::COOKIE, session::begin(&console.store, &token).await?);
    Ok(redirect_with_cookie(&headers, &fields.get("next"), &pair, session::LIFETIME_SECONDS))
}

async fn redeem(console: &Console, code: &str) -> Result<String, Status> {
    let spent =
        || Status::unauthenticated(t("This link has been used or has expired. `guildhall console` prints a new one."));
    let claim = link::verify(code, &console.operator_token, Timestamp::now()).ok_or_else(spent)?;
    let mut burn = cmd("SET");
    burn.arg(format!("console:link:{claim}")).arg(1).arg("NX").arg("EX").arg(USED_LINK_SECONDS);
    let first_use: Option<String> = console.store.query(&burn).await.map_err(store_status)?;
    first_use.map(|_| console.operator_token.clone()).ok_or_else(spent)
}

pub async fn leave(State(console): State<Arc<Console>>, headers: HeaderMap) -> Result<Response, Problem> {
    session::end(&console.store, cookie(&headers, session::COOKIE).unwrap_or_default()).await?;
    Ok(redirect_with_cookie(&headers, "/sign-in", &format!("{}=", session::COOKIE), 0))
}
