//! Reading headers and cookies, and setting a cookie.

use axum::http::HeaderMap;
use axum::response::{IntoResponse, Redirect, Response};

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

/// The path, if it is one of the console's own. Anything else gives the overview.
pub fn own_page(path: &str) -> &str {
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
