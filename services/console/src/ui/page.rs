//! A whole page, in its frame.

use askama::Template;
use axum::http::StatusCode;
use axum::response::{self, IntoResponse, Response};
use guildhall_proto::common::TokenRole;
use guildhall_rpc::Caller;
use guildhall_text::{Language, say};
use tonic::{Code, Status};

use super::{Html, Tone, element, form, html, notice, tab};
use crate::reader::{Reader, t};

/// The links of the side bar that this reader may open.
fn sections(reader: &Reader, role: TokenRole) -> Html {
    let is_operator = role == TokenRole::Operator;
    let sections = [
        ("/", t!("overview"), is_operator),
        ("/chat", t!("chat"), role >= TokenRole::Chat),
        ("/inbox", t!("inbox"), is_operator),
        ("/messages", t!("messages"), is_operator),
        ("/hand-offs", t!("hand-offs"), reader.has_hand_offs && is_operator),
        ("/agents", t!("agents"), is_operator),
        ("/work", t!("work"), is_operator),
        ("/guild", t!("guild"), reader.has_guild && role >= TokenRole::Member),
        ("/settings", t!("settings"), is_operator),
        ("/routes", t!("routes"), is_operator),
        ("/audit", t!("audit-log"), is_operator),
    ];
    let here = reader.address.split(['/', '?']).nth(1).unwrap_or_default();
    let here = if here == "setup" { "settings" } else { here };
    let visible = sections.into_iter().filter(|(_, _, is_visible)| *is_visible);
    visible.map(|(path, title, _)| tab(path, title, path[1..] == *here)).collect()
}

/// Ends the address of the page that follows a change.
pub const SAVED: &str = "done=saved";

/// Marks the response of a page that is kept up to date.
#[derive(Clone)]
pub struct Live;

pub type Shown = Result<Page, Problem>;

pub struct Page {
    title: String,
    lead: String,
    body: Html,
    live: bool,
}

impl Page {
    pub fn new(title: impl Into<String>, body: impl Into<Html>) -> Self {
        Self { title: title.into(), lead: String::new(), body: body.into(), live: false }
    }

    /// A change, for a person to decide on. The script shows it over the form that it came from, which keeps its text.
    pub fn review(title: String, body: Html) -> Self {
        Self::new(title, element("section", "card review", body))
    }

    /// A line under the title.
    pub fn lead(self, lead: String) -> Self {
        Self { lead, ..self }
    }

    /// Keeps the page up to date while it is open.
    pub fn live(self) -> Self {
        Self { live: true, ..self }
    }
}

#[derive(Template)]
#[template(path = "page.html")]
struct Frame<'a> {
    page: &'a Page,
    language: &'a str,
    sections: Html,
    name: String,
    account: Html,
    saved: Html,
    close: String,
    skip: String,
    live: String,
    offline: String,
}

impl IntoResponse for Page {
    fn into_response(self) -> Response {
        let reader = Reader::current();
        let (name, role) = match &reader.caller {
            Some(Caller::Operator) => (t!("operator"), TokenRole::Operator),
            Some(Caller::Holder { name, role }) => (name.clone(), *role),
            Some(Caller::Service) | None => (String::new(), TokenRole::Unspecified),
        };
        let switch = |language: Language| {
            let choice = form("/language").hidden("language", language.tag()).hidden("next", &reader.address);
            choice.buttons([(say!(language, "language-name"), "", "quiet")])
        };
        let switches: Html = Language::ALL.into_iter().filter(|&other| other != reader.language).map(switch).collect();
        let sign_out = reader.caller.is_some().then(|| form("/sign-out").buttons([(t!("sign-out"), "", "quiet")]));
        let frame = Frame {
            page: &self,
            language: reader.language.tag(),
            sections: sections(&reader, role),
            name,
            account: html![switches, sign_out],
            saved: reader.address.ends_with(SAVED).then(|| notice(Tone::Good, t!("saved"))).into(),
            close: t!("close"),
            skip: t!("skip-to-content"),
            live: t!("live"),
            offline: t!("gateway-offline"),
        };
        let mut response = response::Html(Html::of(&frame).0).into_response();
        if self.live {
            response.extensions_mut().insert(Live);
        }
        response
    }
}

/// Why a page can't be shown, or a change was not made.
pub struct Problem(Status);

impl From<Status> for Problem {
    fn from(status: Status) -> Self {
        Self(status)
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let (status, title) = match self.0.code() {
            Code::NotFound => (StatusCode::NOT_FOUND, t!("not-found")),
            Code::Unauthenticated => (StatusCode::UNAUTHORIZED, t!("not-signed-in")),
            Code::PermissionDenied => (StatusCode::FORBIDDEN, t!("not-allowed")),
            Code::Unavailable | Code::DeadlineExceeded => (StatusCode::SERVICE_UNAVAILABLE, t!("service-down")),
            Code::Internal | Code::Unknown | Code::DataLoss => (StatusCode::BAD_GATEWAY, t!("service-failed")),
            _ => (StatusCode::UNPROCESSABLE_ENTITY, t!("refused")),
        };
        let page = Page::new(title, super::Part::Err(self.0));
        // The page reloads when the service is back.
        (status, Page { live: status == StatusCode::SERVICE_UNAVAILABLE, ..page }).into_response()
    }
}
