//! Whether an address stands whole in a text that a person, a page or a server wrote.
//!
//! Where an address ends in such a text is read generously. That gives a model a choice among a few of its
//! beginnings, and no more than a page could by listing them.

use std::borrow::Cow;
use std::cell::OnceCell;

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

use crate::links::after_scheme;

const NOT_PRINTABLE: &AsciiSet = &CONTROLS.add(b' ');
/// A query that begins so may be left off.
const TRACKING: [&str; 5] = ["utm_", "fbclid=", "gclid=", "igshid=", "si="];
const ENTITIES: [(&str, char); 8] = [
    ("&amp;", '&'),
    ("&#38;", '&'),
    ("&#038;", '&'),
    ("&#x26;", '&'),
    ("&quot;", '"'),
    ("&#39;", '\''),
    ("&lt;", '<'),
    ("&gt;", '>'),
];

/// A text to search, which is unescaped once if a search needs that.
pub struct Text<'a> {
    raw: &'a str,
    unescaped: OnceCell<String>,
}

impl<'a> Text<'a> {
    pub fn new(raw: &'a str) -> Self {
        Self { raw, unescaped: OnceCell::new() }
    }

    pub fn as_str(&self) -> &'a str {
        self.raw
    }

    fn readings(&self) -> impl Iterator<Item = &str> {
        let unescaped = std::iter::once_with(|| self.raw.contains('\\') || self.raw.contains('&'));
        let unescaped =
            unescaped.filter(|is_escaped| *is_escaped).map(|_| self.unescaped.get_or_init(|| unescape(self.raw)));
        std::iter::once(self.raw).chain(unescaped.map(String::as_str))
    }
}

/// An address to look for, without its scheme, `www.` and last slash.
pub struct Address {
    /// With any user and port, in lower case.
    host: String,
    /// The ways that the rest may be spelt.
    rests: Vec<String>,
}

impl Address {
    pub fn new(written: &str) -> Self {
        let bare = after_scheme(written).unwrap_or(written);
        let (host, rest) = bare.split_at(bare.find(['/', '?', '#']).unwrap_or(bare.len()));
        let (host, rest) = (host.to_lowercase(), rest.strip_suffix('/').unwrap_or(rest));
        let mut rests = vec![rest.to_owned()];
        // A model that may escape some letters and not others can spell a secret by which.
        let decoded = percent_decode_str(rest).decode_utf8_lossy();
        let upper = utf8_percent_encode(&decoded, NOT_PRINTABLE).to_string();
        let spellings = [decoded.into_owned(), with_lower_escapes(&upper), upper];
        if spellings.iter().any(|spelling| spelling == rest) {
            rests.extend(spellings.into_iter().filter(|spelling| spelling != rest));
        }
        Self { host: host.strip_prefix("www.").unwrap_or(&host).to_owned(), rests }
    }

    pub fn stands_in(&self, text: &Text) -> bool {
        !self.host.is_empty() && text.readings().any(|text| self.rests.iter().any(|rest| self.is_in(text, rest)))
    }

    fn is_in(&self, text: &str, rest: &str) -> bool {
        // People capitalise a host, and a path's case counts.
        let text = if rest.is_empty() { Cow::Owned(text.to_ascii_lowercase()) } else { Cow::Borrowed(text) };
        let (needle, lead) = if rest.is_empty() { (self.host.as_str(), "") } else { (rest, self.host.as_str()) };
        text.match_indices(needle).any(|(at, _)| {
            let split = at.checked_sub(lead.len()).and_then(|start| text[..at].split_at_checked(start));
            split.is_some_and(|(before, host)| host.eq_ignore_ascii_case(lead) && may_begin_after(before))
                && may_end_before(&text[at + needle.len()..])
        })
    }
}

fn may_begin_after(before: &str) -> bool {
    let before = before.strip_suffix("www.").unwrap_or(before);
    before.ends_with("//") || !before.ends_with(|last: char| last.is_ascii_alphanumeric() || ".-_@/".contains(last))
}

fn may_end_before(after: &str) -> bool {
    let after = after.strip_prefix('/').unwrap_or(after);
    let goes_on = |text: &str| text.starts_with(|next: char| next.is_ascii_alphanumeric() || "/%-_=+@$".contains(next));
    match after.strip_prefix(['.', ':', '?', '&']) {
        Some(more) => !goes_on(more) || TRACKING.iter().any(|name| more.starts_with(name)),
        None => !goes_on(after),
    }
}

fn with_lower_escapes(text: &str) -> String {
    let mut pieces = text.split('%');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |text, piece| {
        let (digits, rest) = piece.split_at_checked(2).unwrap_or(("", piece));
        [&text, "%", &digits.to_ascii_lowercase(), rest].concat()
    })
}

/// Undoes what JSON, Markdown and XML do to an address. A result does not say which it is, or may be one inside another.
fn unescape(text: &str) -> String {
    let (mut plain, mut rest) = (String::with_capacity(text.len()), text);
    while let Some(at) = rest.find(['\\', '&']) {
        plain.push_str(&rest[..at]);
        rest = &rest[at..];
        let entity =
            ENTITIES.iter().find(|(name, _)| rest.starts_with(name)).map(|(name, letter)| (name.len(), *letter));
        let coded = || Some((6, char::from_u32(u32::from_str_radix(rest.strip_prefix("\\u")?.get(..4)?, 16).ok()?)?));
        let (length, letter) = entity.or_else(coded).unwrap_or(match rest.as_bytes() {
            [b'\\', b'n' | b'r' | b't', ..] => (2, ' '),
            [b'\\', next, ..] if next.is_ascii_punctuation() => (2, char::from(*next)),
            [b'\\', ..] => (1, '\\'),
            _ => (1, '&'),
        });
        plain.push(letter);
        rest = &rest[length..];
    }
    plain + rest
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn stands(address: &str, text: &str) -> bool {
        Address::new(address).stands_in(&Text::new(text))
    }

    #[test]
    fn an_address_is_found_whatever_people_write_around_it() {
        let around = [
            "See URL.",
            "(URL)",
            "“URL”",
            "「URL」를",
            "1.URL",
            "URL…",
            "URL~",
            "URL👈",
            "URLㅋㅋ",
            "URL(공식)",
            "URL's",
            "URL/읽어줘",
            "여기URL에서",
            "URL,URL2",
            "**URL**",
            "a,URL,b",
            "[it](URL)",
            "&quot;URL&quot;",
            r"Hi\nURL\nBye",
            "URL#today",
            "URL?utm_source=x",
        ];
        for address in ["https://shop.test/hours", "http://127.0.0.1:8080", "https://shop.test/a?b=1&c=2"] {
            for text in around {
                assert!(stands(address, &text.replace("URL", address)), "{address} in {text}");
            }
        }
    }

    #[test]
    fn an_address_is_found_however_a_page_or_a_server_spells_it() {
        for (address, text) in [
            ("https://shop.test/hours/", "at www.Shop.test/hours"),
            ("https://shop.test", "Shop.test에 들어가 봐"),
            ("https://shop.test/a?b=1&c=2", "<link>https://shop.test/a?b=1&#038;c=2</link>"),
            ("https://shop.test/서?b=1&c=2", r#"{"url":"https:\/\/shop.test\/\uc11c?b=1\u0026c=2"}"#),
            ("https://wiki.test/w/%EC%84%9C%EC%9A%B8", "https://wiki.test/w/서울에서 찾아줘"),
            ("https://wiki.test/w/서울", "https://wiki.test/w/%ec%84%9c%ec%9a%b8"),
            ("https://wiki.test/a%20b", "[it](<https://wiki.test/a b>)"),
            ("https://wiki.test/Mercury_(planet)", r"[it](https://wiki.test/Mercury_\(planet\))"),
            ("https://wiki.test/Apple_Inc.", "[it](https://wiki.test/Apple_Inc.)"),
        ] {
            assert!(stands(address, text), "{address} in {text}");
        }
    }

    #[test]
    fn an_address_with_anything_added_or_left_out_is_another() {
        for address in [
            "https://shop.test/hours/today?4417",
            "https://shop.test/hours",
            "https://shop.test",
            "https://4417.shop.test/hours/today",
            "https://4417@shop.test/hours/today",
            "https://shop.test:4417/hours/today",
            "https://shop.test/hours/today#4417",
            "https://shop.test/4417/../hours/today",
            "https://shop.test/hours/TODAY",
            "https://shop.test/h%6Furs/today",
            "https://shop.test/hours/today,..",
            "https://hop.test/hours/today",
            "https://wiki.test/%eC%84%9c",
        ] {
            assert!(
                !stands(address, "Go to https://shop.test/hours/today, or wiki.test/서, and add 4417."),
                "{address}"
            );
        }
    }

    proptest! {
        #[test]
        fn no_text_breaks_the_search(address in r"(https://)?[a가%\\.:/#?2E]{0,12}", text in r"(https://|a\.test|\\u00|&amp;|[ 를가%&\\./#n(]){0,12}") {
            prop_assert!(!stands(&address, &text) || !text.is_empty());
            let pasted = format!("{text} https://a.test/1 {text}");
            prop_assert!(stands("a.test/1", &pasted));
        }
    }
}
