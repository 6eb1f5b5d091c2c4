//! A whole page, in its frame.

use askama::Template;
use axum::http::StatusCode;
use axum::response::{self, IntoResponse, Response};
use guildhall_proto::common::TokenRole;
use guildhall_rpc::Caller;
use tonic::{Code, Status};

use super::{Html, Phrase, form, html, tab};
use crate::live::Live;
use crate::reader::{Reader, t};

/// Each with the least role that sees it.
const SECTIONS: [(&str, Phrase, TokenRole); 9] = [
    ("/", "Overview", TokenRole::Operator),
    ("/inbox", "Inbox", TokenRole::Operator),
    ("/messages", "Messages", TokenRole::Operator),
    ("/chat", "Chat", TokenRole::Chat),
    ("/routes", "Routes", TokenRole::Operator),
    ("/agents", "Agents", TokenRole::Operator),
    ("/work", "Work", TokenRole::Operator),
    ("/guild", "Guild", TokenRole::Member),
    ("/audit", "Audit log", TokenRole::Operator),
];

pub type Shown = Result<Page, Problem>;

pub struct Page {
    title: String,
    lead: &'static str,
    body: Html,
    /// What follows the body, and is never refreshed.
    foot: Html,
    live: bool,
}

impl Page {
    pub fn new(title: Phrase, body: impl Into<Html>) -> Self {
        Self::named(t(title), body)
    }

    pub fn named(title: &str, body: impl Into<Html>) -> Self {
        Self { title: title.to_owned(), lead: "", body: body.into(), foot: Html::default(), live: false }
    }

    /// A line under the title.
    pub fn lead(self, lead: Phrase) -> Self {
        Self { lead: t(lead), ..self }
    }

    pub fn foot(self, foot: Html) -> Self {
        Self { foot, ..self }
    }

    /// Keeps it fresh while it is looked at.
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
    name: &'a str,
    account: Html,
    skip: &'a str,
    live: &'a str,
    offline: &'a str,
}

impl IntoResponse for Page {
    fn into_response(self) -> Response {
        let Reader { korean, address, caller, .. } = Reader::current();
        let (name, role) = match &caller {
            Some(Caller::Operator) => (t("Operator"), TokenRole::Operator),
            Some(Caller::Holder { name, role }) => (name.as_str(), *role),
            Some(Caller::Service) | None => ("", TokenRole::Unspecified),
        };
        let here = address.split(['/', '?']).nth(1).unwrap_or_default();
        let sections = SECTIONS.iter().filter(|(_, _, least)| role >= *least);
        let (language, other, other_name) = if korean { ("ko", "en", "English") } else { ("en", "ko", "한국어") };
        let switch = form("/language").hidden("language", other).hidden("next", &address);
        let leave = caller.is_some().then(|| form("/sign-out").buttons(&[("Sign out", "", "quiet")]));
        let frame = Frame {
            page: &self,
            language,
            sections: sections.map(|(path, title, _)| tab(path, t(title), path[1..] == *here)).collect(),
            name,
            account: html![switch.buttons(&[(other_name, "", "quiet")]), leave],
            skip: t("Skip to the content"),
            live: t("Live"),
            offline: t("The gateway does not answer."),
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
            Code::NotFound => (StatusCode::NOT_FOUND, "Not found"),
            Code::Unauthenticated => (StatusCode::UNAUTHORIZED, "Not signed in"),
            Code::PermissionDenied => (StatusCode::FORBIDDEN, "Not allowed"),
            Code::Unavailable | Code::DeadlineExceeded => (StatusCode::SERVICE_UNAVAILABLE, "A service is down"),
            Code::Internal | Code::Unknown | Code::DataLoss => (StatusCode::BAD_GATEWAY, "A service failed"),
            _ => (StatusCode::UNPROCESSABLE_ENTITY, "Refused"),
        };
        let page = Page::new(title, super::Part::Err(self.0));
        // It mends itself when the service is back.
        (status, Page { live: status == StatusCode::SERVICE_UNAVAILABLE, ..page }).into_response()
    }
}
