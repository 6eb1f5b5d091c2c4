//! Tells an address that could be a public page from one that can't.

use url::Url;

/// Endings that are on the public list, but name no site that a reader's browser can reach.
const UNREACHABLE_ENDINGS: [&str; 2] = ["arpa", "onion"];
/// Names that are written in place of a real one, under any ending.
const STAND_INS: [&str; 6] = ["example", "yourdomain", "your-domain", "yoursite", "yourwebsite", "mydomain"];

pub fn web_address(written: &str) -> Option<Url> {
    let scheme = if written.starts_with("www.") { "https://" } else { "" };
    Url::parse(&format!("{scheme}{written}")).ok().filter(|url| matches!(url.scheme(), "http" | "https"))
}

/// The Public Suffix List has neither the reserved endings, such as `.test` and `.local`, nor any that is made up.
pub fn is_public(url: &Url) -> bool {
    let Some(host) = url.domain().map(|host| host.trim_end_matches('.')) else { return false };
    let Some((_, ending)) = host.rsplit_once('.') else { return false };
    let name = psl::domain_str(host).and_then(|domain| domain.split('.').next());
    psl::suffix(host.as_bytes()).is_some_and(|suffix| suffix.is_known())
        && !UNREACHABLE_ENDINGS.contains(&ending)
        && name.is_none_or(|name| !STAND_INS.contains(&name))
}
