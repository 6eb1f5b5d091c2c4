//! Which language a reader gets.

use axum::Form;
use axum::http::HeaderMap;
use axum::response::Response;
use guildhall_config::Config;
use guildhall_text::Language;

use crate::fields::Fields;
use crate::headers::{cookie, header, redirect_with_cookie};

const COOKIE: &str = "guildhall_language";
const COOKIE_SECONDS: u64 = 365 * 24 * 60 * 60;

/// The reader's choice, or else the first of the browser's languages that the console has, or else the team's.
pub fn of_request(headers: &HeaderMap, config: &Config) -> Language {
    let chosen = cookie(headers, COOKIE).and_then(Language::of_tag);
    let of_browser = || header(headers, "accept-language")?.split(',').find_map(Language::of_tag);
    chosen.or_else(of_browser).unwrap_or_else(|| config.language_for(None))
}

pub async fn choose(headers: HeaderMap, Form(fields): Form<Fields>) -> Response {
    let tag = Language::of_tag(&fields.get("language")).unwrap_or_default().tag();
    redirect_with_cookie(&headers, &fields.get("next"), &format!("{COOKIE}={tag}"), COOKIE_SECONDS)
}
