//! Slack's markup: how to write it, and how to read it as plain text.

use crate::channels::text::{Dialect, Length, Style, break_fences, escape_html};

pub const MRKDWN: Dialect = Dialect {
    code: |text, _| format!("```\n{}\n```", break_fences(&escape_html(text))),
    escape: escape_html,
    mention: |id| id.bytes().all(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit()).then(|| format!("<@{id}>")),
    style: |style, text| {
        let mark = match style {
            Style::Bold => '*',
            Style::Italic => '_',
            Style::Strikethrough => '~',
            Style::Code => '`',
        };
        format!("{mark}{text}{mark}")
    },
    marks_need_word_edges: true,
    link: |target, label| (!label.contains('<')).then(|| format!("<{}|{label}>", target.replace('|', "%7C"))),
    length: Length::Utf16,
    ..Dialect::PLAIN
};

/// The ids of the users that a text mentions, in order.
pub fn mentioned(text: &str) -> impl Iterator<Item = &str> {
    text.split("<@").skip(1).filter_map(|rest| rest.split_once('>')?.0.split('|').next())
}

/// The text as a reader saw it. A user whom `name_of` does not name stays `<@id>`.
pub fn readable(text: &str, name_of: impl Fn(&str) -> Option<String>) -> String {
    let mut pieces = text.split('<');
    let mut out = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let Some((inside, after)) = piece.split_once('>') else {
            out.extend(["<", piece]);
            continue;
        };
        let (target, label) = inside.split_once('|').unwrap_or((inside, ""));
        let shown = match target.split_at_checked(1) {
            Some(("@", id)) => name_of(id).map_or_else(|| format!("<@{id}>"), |name| format!("@{name}")),
            Some(("#", id)) => format!("#{}", if label.is_empty() { id } else { label }),
            Some(("!", word)) if label.is_empty() => format!("@{word}"),
            Some(("!", _)) => label.to_owned(),
            _ if label.is_empty() => target.to_owned(),
            // Slack makes a link of anything that looks like a host or an address.
            _ if target.ends_with(label) => label.to_owned(),
            _ => format!("[{label}]({target})"),
        };
        out.extend([&shown, after]);
    }
    out.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn links_mentions_and_escapes_read_as_they_were_written() {
        let text = "<@U1> <@U2|bo> <#C1|dev> <!here> <https://e.com/?a&amp;b> <http://a.md|a.md> <https://e.com|문서> &amp;lt; 1&lt;2";
        let read = readable(text, |id| (id == "U1").then(|| "ada".to_owned()));
        assert_eq!(read, "@ada <@U2> #dev @here https://e.com/?a&b a.md [문서](https://e.com) &lt; 1<2");
        assert_eq!(mentioned(text).collect::<Vec<_>>(), ["U1", "U2"]);
    }

    proptest! {
        #[test]
        fn what_a_person_types_reads_back_and_mentions_nobody(typed in "(<@U1>|&lt;|&amp;|[<>&|@#!;가 ]){0,10}") {
            let sent = typed.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
            prop_assert_eq!((readable(&sent, |_| Some("ada".to_owned())), mentioned(&sent).count()), (typed, 0));
        }
    }

    #[test]
    fn fuzz_slack_markup() {
        guildhall_fuzz::fuzz(&["<@U1> <#C1|dev> <!here> <https://e.com/?a&amp;b|문서> 1&lt;2"], |text| {
            assert!(readable(text, |_| None).len() <= 2 * text.len() && mentioned(text).count() <= text.len());
        });
    }
}
