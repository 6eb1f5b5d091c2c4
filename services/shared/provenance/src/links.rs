//! The web addresses in what a model wrote, and whether two are the same.

use linkify::{LinkFinder, LinkKind};
use url::{Position, Url};

use crate::korean::without_particles;

/// The addresses in a text, as they are written: with a scheme, or as bare as a chat client would still make a link of.
pub fn links(text: &str) -> impl Iterator<Item = &str> {
    let mut finder = LinkFinder::new();
    let found = finder.kinds(&[LinkKind::Url]).url_must_have_scheme(false).links(text);
    found.map(|link| without_particles(link.as_str())).filter(|link| {
        let host = link.split(['/', '?']).next().unwrap_or_default();
        has_scheme(link) || host.is_ascii() && !host.ends_with(['.', ':'])
    })
}

/// Whether a text begins as a web address does.
pub fn has_scheme(text: &str) -> bool {
    after_scheme(text).is_some()
}

pub(crate) fn after_scheme(text: &str) -> Option<&str> {
    let after =
        |scheme: &&str| text.split_at_checked(scheme.len()).filter(|(start, _)| start.eq_ignore_ascii_case(scheme));
    ["http://", "https://"].iter().find_map(after).map(|(_, rest)| rest)
}

/// An address as its server would see it, but for the scheme, `www.` and a last slash.
///
/// Nothing else is let differ, since every spelling that a model may choose between can carry a secret.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Link {
    pub host: String,
    /// Any user and port, then the path, the query and the fragment.
    pub rest: String,
}

impl Link {
    pub fn parse(text: &str) -> Option<Self> {
        let written = format!("https://{}", after_scheme(text).unwrap_or(text));
        let url = Url::parse(&written).ok()?;
        // The parser drops `/secret/..`, and another client may send it.
        if written.matches(['/', '\\']).count() > url.as_str().matches(['/', '\\']).count() {
            return None;
        }
        let (host, path) = (url.host_str()?, url.path());
        let (user, port) =
            (&url[Position::BeforeUsername..Position::BeforeHost], &url[Position::AfterHost..Position::AfterPort]);
        let (path, tail) = (path.strip_suffix('/').unwrap_or(path), &url[Position::AfterPath..]);
        let host = host.strip_prefix("www.").unwrap_or(host).to_owned();
        Some(Self { host, rest: format!("{user}{port}{path}{tail}") })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_link_ends_before_its_particle_and_sentences_and_mail_addresses_are_none() {
        let text = "갔다.그리고 mina@mail.test 3.5 www.a.test/b에서는 https://a.test/나이 https://a.test/b이사일칠";
        assert_eq!(
            links(text).collect::<Vec<_>>(),
            ["www.a.test/b", "https://a.test/나이", "https://a.test/b이사일칠"]
        );
    }

    #[test]
    fn two_spellings_are_one_link_only_if_the_server_would_get_the_same() {
        let is_same = |other| Link::parse(other) == Link::parse("https://a.test/서울");
        assert!(is_same("http://www.A.test/%EC%84%9C%EC%9A%B8/"));
        assert!(
            !["a.test/4417/../서울", r"a.test/4417\..\서울", "4417@a.test/서울", "a.test/서울#4417"]
                .into_iter()
                .any(is_same)
        );
    }
}
