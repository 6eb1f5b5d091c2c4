//! What a person sees in a Slack message. The texts here are still in Slack's markup.

use guildhall_text::markdown::{fenced, quoted};
use serde_json::Value;

use crate::channels::adapter::{Content, Quoted, RemoteFile};
use crate::channels::json::Lenient;
use crate::channels::text::escape_html;

/// The fields of a block or an element that hold what it shows, in the order in which it shows them.
const SHOWN: [&str; 12] = [
    "title",
    "subtitle",
    "label",
    "text",
    "body",
    "description",
    "fields",
    "elements",
    "element",
    "accessory",
    "actions",
    "blocks",
];

/// The sender's own content, and what the message shares. An app's cards are its own words.
pub fn read(message: &Value) -> (Content, Vec<Quoted>) {
    let (mut own, mut shared) = (Content::default(), Vec::new());
    let (text, layout) = (message["text"].text(), message["blocks"].items());
    // What a person types is in `text`, and again as rich text. Beside other blocks, `text` may be only a summary.
    let further = blocks(layout.iter().filter(|block| text.is_empty() || block["type"] != "rich_text"));
    if !further.lines.iter().any(|line| line.contains(text)) {
        own.add(text);
    }
    own.append(further);
    own.files = files(message);
    for attachment in message["attachments"].items() {
        let content = card(attachment);
        if attachment["is_share"] == true || attachment["is_msg_unfurl"] == true {
            shared.push(Quoted::forward(attachment.first_text(&["author_name", "author_subname"]), content));
        } else if attachment.first_text(&["from_url", "original_url", "app_unfurl_url"]).is_empty() {
            own.append(content);
        } else {
            shared.push(Quoted::shared(content));
        }
    }
    (own, shared)
}

fn card(attachment: &Value) -> Content {
    let mut content = Content::of(attachment["pretext"].text());
    content.add(link(attachment["title_link"].text(), attachment["title"].text()));
    content.add(attachment["text"].text());
    for field in attachment["fields"].items() {
        content.add(format!("{}: {}", field["title"].text(), field["value"].written()));
    }
    content.append(blocks(attachment["blocks"].items()));
    if content.is_empty() {
        content.add(attachment["fallback"].text());
    }
    if let Some(url) = attachment["image_url"].as_str() {
        content.describe("image", &[&escape_html(url)]);
    }
    content.add(attachment["footer"].text());
    content.files = files(attachment);
    content
}

fn blocks<'a>(blocks: impl IntoIterator<Item = &'a Value>) -> Content {
    let mut content = Content::default();
    for block in blocks {
        match (words(block), block["type"].text()) {
            (words, kind) if words.trim().is_empty() && !["divider", "rich_text"].contains(&kind) => {
                content.cannot_read(&format!("a block of the kind {kind}"))
            }
            (words, _) => content.add(words),
        }
    }
    content
}

/// A kind that is not named here still gives the text in its usual fields.
fn words(node: &Value) -> String {
    let joined = |nodes: &Value, between: &str| {
        nodes.items().iter().map(words).filter(|it| !it.is_empty()).collect::<Vec<_>>().join(between)
    };
    match node["type"].text() {
        _ if node.is_array() => joined(node, "\n"),
        _ if !node.is_object() => escape_html(&node.written()),
        "mrkdwn" => node["text"].written(),
        "link" => link(node["url"].text(), &escape_html(node["text"].text())),
        "user" => format!("<@{}>", node["user_id"].text()),
        "channel" => format!("<#{}>", node["channel_id"].text()),
        "usergroup" => format!("@{}", node["usergroup_id"].text()),
        "broadcast" => format!("@{}", node["range"].text()),
        "emoji" => format!(":{}:", node["name"].text()),
        "date" => escape_html(node["fallback"].text()),
        "image" => {
            format!("(image: {})", escape_html(&format!("{} {}", node["alt_text"].text(), node["image_url"].text())))
        }
        "button" => format!("(button: {})", link(node["url"].text(), &words(&node["text"]))),
        "rich_text_section" => joined(&node["elements"], ""),
        "rich_text_quote" => quoted(&joined(&node["elements"], "")),
        "rich_text_preformatted" => fenced("", &joined(&node["elements"], "")),
        "rich_text_list" => format!("- {}", joined(&node["elements"], "\n- ")),
        "table" => {
            let row = |row: &Value| format!("| {} |", row.items().iter().map(words).collect::<Vec<_>>().join(" | "));
            node["rows"].items().iter().map(row).collect::<Vec<_>>().join("\n")
        }
        _ => SHOWN.iter().map(|name| words(&node[name])).filter(|it| !it.is_empty()).collect::<Vec<_>>().join("\n"),
    }
}

fn link(url: &str, label: &str) -> String {
    if url.is_empty() { label.to_owned() } else { format!("<{}|{label}>", escape_html(url)) }
}

fn files(holder: &Value) -> Vec<RemoteFile> {
    holder["files"].items().iter().map(file).collect()
}

/// A file from another organisation comes as a bare id, which is then its location.
pub fn file(file: &Value) -> RemoteFile {
    RemoteFile {
        name: file.first_text(&["name", "title", "id"]).to_owned(),
        media_type: file["mimetype"].written(),
        size_bytes: file["size"].as_u64().unwrap_or(0),
        location: file.first_text(&["url_private_download", "url_private", "id"]).to_owned(),
        is_voice: ["slack_audio", "slack_video"].contains(&file["subtype"].text()),
        is_quoted: false,
    }
}
