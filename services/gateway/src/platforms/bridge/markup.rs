//! A post's text, in the forms that a bridge chooses from.

use guildhall_config::platforms::bridge::is_id;
use guildhall_proto::common::Button;
use guildhall_proto::gateway::{BridgeButton, BridgeText, PostPart};

use crate::channels::text::{self, Dialect, escape_html};

const MENTION: &str = "<a href=\"user:";
/// More than the HTML of any one part.
const UNCUT: usize = 1 << 20;

/// Posts are cut as Markdown, and each part's HTML is made from that.
pub const MARKDOWN: Dialect = Dialect {
    markdown: Some(str::to_owned),
    code: |text, language| {
        let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
        let fence = "`".repeat(longest_run.max(2) + 1);
        // The line ends here, so that a preview's cursor can't join the closing fence.
        format!("{fence}{language}\n{text}\n{fence}\n")
    },
    ..Dialect::PLAIN
};

const HTML: Dialect = Dialect {
    // Every bare line end becomes a `<br>` afterwards, which code must not get.
    code: |text, language| {
        let class = if language.is_empty() { String::new() } else { format!(" class=\"language-{language}\"") };
        format!("<pre><code{class}>{}</code></pre>", escape_html(text).replace('\n', "&#10;"))
    },
    mention: |id| is_id(id).then(|| format!("{MENTION}{0}\">{0}</a>", escape_html(id))),
    ..Dialect::HTML
};

pub fn text_of(part: &PostPart, buttons: &[Button]) -> BridgeText {
    let whole = text::parts(&part.markup, None, &HTML, UNCUT, |_| false);
    let html = whole.into_iter().map(|part| part.markup).collect::<Vec<_>>().join("\n").replace('\n', "<br>");
    // Text is escaped, so only a mention has this tag. One that stands in code has none, and notifies nobody.
    let mentioned = html.split(MENTION).skip(1).filter_map(|rest| rest.split('"').next());
    let mut mentioned_user_ids: Vec<String> = mentioned.map(|id| id.replace("&amp;", "&")).collect();
    mentioned_user_ids.sort();
    mentioned_user_ids.dedup();
    let buttons = buttons.iter().map(|it| BridgeButton { label: it.label.clone(), command: it.command.clone() });
    BridgeText {
        markdown: part.markup.trim_end().to_owned(),
        html,
        plain: part.plain.clone(),
        mentioned_user_ids,
        buttons: buttons.collect(),
    }
}
