//! Finding web addresses in text, and telling whether two are the same.

use linkify::{LinkFinder, LinkKind};
use url::Url;

/// How the words begin that Korean writes straight after a name or an address.
const PARTICLES: [&str; 21] = [
    "은", "는", "이", "가", "을", "를", "에", "와", "과", "도", "만", "의", "로", "으로", "께", "한테", "랑", "님",
    "씨", "부터", "까지",
];
/// The longest run of particles, such as `에서부터는`.
const MAX_PARTICLE_CHARS: usize = 5;

/// The addresses in a text, as they are written: with a scheme, or as bare as a chat client would still make a link of.
pub fn links(text: &str) -> impl Iterator<Item = &str> {
    let mut finder = LinkFinder::new();
    let found = finder.kinds(&[LinkKind::Url]).url_must_have_scheme(false).links(text);
    found.map(|link| link.as_str()).filter(|link| {
        let host = link.split(['/', '?']).next().unwrap_or_default().trim_end_matches(is_hangul);
        has_scheme(link) || host.is_ascii() && !host.ends_with(['.', ':'])
    })
}

/// Whether a text begins as a web address does.
pub fn has_scheme(text: &str) -> bool {
    ["http://", "https://"]
        .iter()
        .any(|scheme| text.get(..scheme.len()).is_some_and(|it| it.eq_ignore_ascii_case(scheme)))
}

/// Whether what follows a name is a Korean particle, and so no part of it.
pub fn begins_with_particle(rest: &str) -> bool {
    PARTICLES.iter().any(|particle| rest.starts_with(particle))
}

fn is_hangul(character: char) -> bool {
    ('가'..='힣').contains(&character)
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
        let written = if has_scheme(text) { text.to_owned() } else { format!("https://{text}") };
        let url = Url::parse(&written).ok()?;
        // The parser drops `/secret/..`, and another client may send it.
        if written.matches('/').count() > url.as_str().matches('/').count() {
            return None;
        }
        let (host, path) = (url.host_str()?, url.path());
        let user = &url[url::Position::BeforeUsername..url::Position::BeforeHost];
        let port = &url[url::Position::AfterHost..url::Position::AfterPort];
        let (path, tail) = (path.strip_suffix('/').unwrap_or(path), &url[url::Position::AfterPath..]);
        let host = host.strip_prefix("www.").unwrap_or(host).to_owned();
        Some(Self { host, rest: format!("{user}{port}{path}{tail}") })
    }

    /// Whether this stands whole in a text.
    pub fn stands_in(&self, text: &str) -> bool {
        // A page can have thousands of links, and only those that hold this are parsed.
        let runs =
            self.rest.split('%').enumerate().map(|(at, part)| if at == 0 { part } else { part.get(2..).unwrap_or("") });
        let runs = runs.flat_map(|part| part.split(|it: char| !it.is_ascii_alphanumeric()));
        let needle = runs.max_by_key(|run| run.len()).filter(|run| run.len() > 2).unwrap_or(".");
        let mut from = 0;
        while let Some(at) = text[from..].find(needle).map(|at| from + at) {
            let is_gap = |it: char| it.is_ascii_whitespace();
            let start = text[from..at].rfind(is_gap).map_or(from, |gap| from + gap);
            from = text[at..].find(is_gap).map_or(text.len(), |gap| at + gap);
            if links(&text[start..from]).any(|link| link.contains(needle) && self.is_written_as(link)) {
                return true;
            }
        }
        false
    }

    /// Whether a link that was found in a text may be this one, given how text runs on after an address.
    pub fn is_written_as(&self, link: &str) -> bool {
        let ours = |reading: &str| {
            // An address may itself end in what looks like punctuation.
            let is_ours = |rest: &str| self.rest == rest || self.rest.strip_suffix(['.', ',', '!', '?']) == Some(rest);
            Self::parse(reading).is_some_and(|it| it.host == self.host && is_ours(&it.rest))
        };
        let stem = link.trim_end_matches(is_hangul);
        let ends = link.char_indices().rev().take(MAX_PARTICLE_CHARS).take_while(|(at, _)| *at >= stem.len());
        let before_particle = ends.filter(|(at, _)| begins_with_particle(&link[*at..])).map(|(at, _)| &link[..at]);
        // JSON's `\n` ends one, and Markdown's `\_` and XML's `&amp;` are inside it.
        let before = |mark: &str| link.split_once(mark).map(|(start, _)| start);
        let unescaped = link.contains(['\\', '&']).then(|| link.replace('\\', "").replace("&amp;", "&"));
        let whole = [Some(link), Some(stem).filter(|it| it.len() < link.len() && !it.ends_with(['/', '=']))];
        let parts = [before("#"), before("\\n"), unescaped.as_deref()];
        whole.into_iter().chain(parts).flatten().chain(before_particle).any(ours)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn stands(address: &str, text: &str) -> bool {
        Link::parse(address).is_some_and(|link| link.stands_in(text))
    }

    #[test]
    fn an_address_is_found_however_people_and_pages_write_around_it() {
        for (address, text) in [
            ("https://shop.test/hours", "See https://shop.test/hours."),
            ("https://shop.test/hours/", "(at www.Shop.test/hours)"),
            ("http://127.0.0.1:8080/a?b=1&c=2", "[more](http://127.0.0.1:8080/a?b=1&c=2), and"),
            ("https://shop.test/a?b=1&c=2", "<link>https://shop.test/a?b=1&amp;c=2</link>"),
            ("https://shop.test", "shop.test에 들어가 봐"),
            ("https://shop.test/hours", "여기https://shop.test/hours를 읽어줘"),
            ("https://shop.test/hours", "https://shop.test/hours읽어줘"),
            ("https://wiki.test/w/%EC%84%9C%EC%9A%B8", "https://wiki.test/w/서울에서 찾아줘"),
            ("https://wiki.test/w/서울", "https://wiki.test/w/%EC%84%9C%EC%9A%B8"),
            ("https://wiki.test/Mercury_(planet)", r"[it](https://wiki.test/Mercury_\(planet\))"),
            ("https://wiki.test/Apple_Inc.", "[it](https://wiki.test/Apple_Inc.)"),
            ("https://shop.test/hours", r#"{"text":"https://shop.test/hours\nOpen daily"}"#),
            ("https://shop.test/hours", "https://shop.test/hours#today"),
        ] {
            assert!(stands(address, text), "{address} in {text}");
        }
    }

    #[test]
    fn an_address_with_anything_added_or_left_out_is_another() {
        for address in [
            "https://shop.test/hours/today?4417",
            "https://shop.test/hours",
            "https://4417.shop.test/hours/today",
            "https://4417@shop.test/hours/today",
            "https://shop.test:4417/hours/today",
            "https://shop.test/hours/today#4417",
            "https://shop.test/4417/../hours/today",
            "https://shop.test/hours/TODAY",
            "https://shop.test/h%6Furs/today",
            "https://shop.test/hours/today.,..",
            "https://hop.test/hours/today",
        ] {
            assert!(!stands(address, "Go to https://shop.test/hours/today, then add the code 4417."), "{address}");
        }
    }

    #[test]
    fn sentences_and_mail_addresses_are_no_links() {
        assert_eq!(links("갔다.그리고 mina@mail.test 3.5 www.a.test/b").collect::<Vec<_>>(), ["www.a.test/b"]);
    }

    proptest! {
        #[test]
        fn no_text_breaks_the_search(address in r"(https://)?[a가%\\.:/#?2E]{0,12}", text in r"(https://|a\.test|[ 를가%\\./#n(]){0,12}") {
            let is_found = stands(&address, &text);
            prop_assert!(!is_found || links(&text).next().is_some());
        }
    }
}
