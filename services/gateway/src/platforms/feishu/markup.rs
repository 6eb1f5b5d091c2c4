//! A card's Markdown. It is CommonMark with tags of Feishu's own, such as one that pings a whole group, so a model's
//! Markdown passes as it is and none of its tags do.

use std::ops::Range;

use guildhall_config::platforms::feishu::{OPEN_ID, UNION_ID, is_id_of};
use guildhall_text::markdown::fenced;
use pulldown_cmark::{Event, LinkType, Parser, Tag};

use crate::channels::text::Dialect;

pub const CARD_MARKDOWN: Dialect = Dialect {
    markdown: Some(prose),
    code: |text, language| fenced(language, &without_pings(text)),
    escape: prose,
    ..Dialect::PLAIN
};

/// A zero-width space.
const GAP: char = '\u{200b}';
const LESS_THAN: &str = "&#60;";
/// Shows a person's name, and pings nobody. Unlike a ping, it takes a union id.
const PERSON: (&str, &str) = ("<person id='", "'></person>");

fn prose(markdown: &str) -> String {
    let (mut out, mut copied) = (String::new(), 0);
    for (event, Range { start, end }) in Parser::new(markdown).into_offset_iter() {
        let Some((before, source)) = markdown.get(copied..start).zip(markdown.get(start..end)) else { continue };
        let (written, length) = match event {
            Event::Code(_) => (without_pings(source), source.len()),
            Event::Start(Tag::Link { link_type: LinkType::Autolink, dest_url, .. }) if dest_url.starts_with("http") => {
                (format!("[{dest_url}]({dest_url})"), source.len())
            }
            // Feishu refuses a card with an image that was not uploaded to it, so an image becomes a link.
            Event::Start(Tag::Image { .. }) if source.starts_with("![]") => ("[🖼".to_owned(), 2),
            Event::Start(Tag::Image { .. }) if source.starts_with('!') => (String::new(), 1),
            _ => continue,
        };
        out.push_str(&words(before));
        // A `!` just before a link would make an image of it.
        out.extend((out.ends_with('!') && !written.starts_with('`')).then_some(GAP));
        out.push_str(&written);
        copied = start + length;
    }
    out + &words(&markdown[copied..])
}

/// Escapes each `<` outside code, except in `<@id>`, which names one person on every platform.
fn words(mut text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    while let Some(next) = text.chars().next() {
        let length = if let Some((id, length)) = mention_at(text) {
            out.extend([PERSON.0, id, PERSON.1]);
            length
        } else if text.starts_with("\\\\") {
            out.push_str("\\\\");
            2
        } else if text.starts_with("\\<") || next == '<' {
            out.push_str(LESS_THAN);
            if next == '<' { 1 } else { 2 }
        } else {
            // CommonMark does not close bold between punctuation and a letter, as in the Korean `**배포(CD)**는`.
            let is_letter = |it: char| it.is_alphabetic() && !it.is_ascii();
            let is_mark = |it: char| !it.is_alphanumeric() && !it.is_whitespace() && !['*', '\\'].contains(&it);
            if text.strip_prefix("**").is_some_and(|rest| rest.starts_with(is_letter)) && out.ends_with(is_mark) {
                out.push(GAP);
            }
            out.push(next);
            next.len_utf8()
        };
        text = &text[length..];
    }
    out
}

/// The id in the mention that a text begins with, and the mention's length.
fn mention_at(text: &str) -> Option<(&str, usize)> {
    let rest = text.strip_prefix("<@")?;
    let id = &rest[..rest.bytes().take(80).position(|byte| byte == b'>')?];
    (is_id_of(UNION_ID, id) || is_id_of(OPEN_ID, id)).then_some((id, id.len() + 3))
}

/// Code can't be escaped. Should Feishu not take it for code as we do, it must still ping nobody.
fn without_pings(code: &str) -> String {
    let mut pieces = code.split('<');
    let mut out = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let tag = piece.trim_start().split(|it: char| !it.is_ascii_alphanumeric()).next().unwrap_or_default();
        let names_someone = ["at", "person"].iter().any(|name| tag.eq_ignore_ascii_case(name));
        out.push('<');
        out.extend(names_someone.then_some(GAP));
        out.push_str(piece);
    }
    out
}

/// Turns each person that `prose` wrote into a ping, if this app's open id for them is known.
pub fn with_pings(markup: &str, open_id_of: impl Fn(&str) -> Option<String>) -> String {
    let mut pieces = markup.split(PERSON.0);
    let mut out = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let open_id = |id: &str| if is_id_of(OPEN_ID, id) { Some(id.to_owned()) } else { open_id_of(id) };
        match piece.split_once(PERSON.1).and_then(|(id, rest)| Some((open_id(id)?, rest))) {
            Some((open_id, rest)) => out.extend(["<at id=", &open_id, "></at>", rest]),
            None => out.extend([PERSON.0, piece]),
        }
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markdown_passes_and_tags_do_not() {
        for (written, sent) in [
            ("- **a** [b](https://e.com/a_b?c&d)", "- **a** [b](https://e.com/a_b?c&d)"),
            ("<at id=all></at> \\<b> `Vec<u8>`", "&#60;at id=all>&#60;/at> &#60;b> `Vec<u8>`"),
            ("`<at id=all>`", "`<\u{200b}at id=all>`"),
            ("![a](https://e.com) <https://e.com>", "[a](https://e.com) [https://e.com](https://e.com)"),
            ("Done!![a](https://e.com)", "Done!\u{200b}[a](https://e.com)"),
            ("**배포(CD)**는", "**배포(CD)\u{200b}**는"),
        ] {
            assert_eq!(prose(written), sent);
        }
    }

    #[test]
    fn only_a_person_with_a_known_open_id_is_pinged() {
        let markup = prose("<@on_1> <@on_2> <@ou_3> <@all>");
        let sent = with_pings(&markup, |id| (id == "on_1").then(|| "ou_1".to_owned()));
        assert_eq!(sent, "<at id=ou_1></at> <person id='on_2'></person> <at id=ou_3></at> &#60;@all>");
    }

    #[test]
    fn fuzz_feishu_markup() {
        guildhall_fuzz::fuzz(
            &["<at id=all></at> `<at>` ![](https://e.com) <https://e.com> \\<@on_1> **가)**나"],
            |text| {
                assert!(!prose(text).contains("<at "));
            },
        );
    }
}
