//! A rich message's blocks, as Markdown.

use guildhall_text::markdown::{fenced, quoted};
use serde_json::Value;

use super::entities::marks;
use super::media::media;
use crate::channels::adapter::Content;
use crate::channels::json::Lenient;

pub fn blocks(blocks: &Value) -> Content {
    let mut content = Content::default();
    blocks.items().iter().for_each(|block| add(&mut content, block));
    content
}

fn add(content: &mut Content, block: &Value) {
    let (words, mut inner) = (text(&block["text"]), blocks(&block["blocks"]));
    match block["type"].text() {
        "anchor" => {}
        "heading" => content.add(format!("# {words}")),
        "pre" => content.add(fenced(block["language"].text(), &words)),
        "divider" => content.add("---"),
        "mathematical_expression" => content.add(text(block)),
        "list" => {
            for item in block["items"].items() {
                let mut inner = blocks(&item["blocks"]);
                let label = Some(item["label"].text()).filter(|label| !label.is_empty()).unwrap_or("-");
                let tick = if item["has_checkbox"] != true {
                    ""
                } else if item["is_checked"] == true {
                    "[x] "
                } else {
                    "[ ] "
                };
                inner.lines = vec![format!("{label} {tick}{}", inner.lines.join("\n").replace('\n', "\n  "))];
                content.append(inner);
            }
        }
        "blockquote" | "pullquote" => {
            inner.add(words);
            inner.add(text(&block["credit"]));
            inner.lines = vec![quoted(&inner.lines.join("\n"))];
            content.append(inner);
        }
        "table" => {
            for row in block["cells"].items() {
                content.add(format!(
                    "| {} |",
                    row.items().iter().map(|cell| text(&cell["text"])).collect::<Vec<_>>().join(" | ")
                ));
            }
        }
        kind => {
            let mut whole = Content::of(text(&block["summary"]) + &words);
            whole.append(inner);
            whole.append(media(block));
            if whole.is_empty() && !["paragraph", "footer"].contains(&kind) {
                whole.cannot_read(&format!("a block of the kind {kind}"));
            }
            content.append(whole);
        }
    }
    content.add(text(&block["caption"]));
}

fn text(rich: &Value) -> String {
    match rich {
        Value::Array(pieces) => pieces.iter().map(text).collect(),
        Value::Object(_) => {
            let (opening, closing) = marks(rich["type"].text(), rich);
            format!("{opening}{}{}{closing}", text(&rich["text"]), rich.first_text(&["alternative_text", "expression"]))
        }
        plain => plain.written(),
    }
}

/// The usernames that it mentions outside its quotations.
pub fn mentions(node: &Value) -> Vec<&str> {
    match node {
        Value::Array(items) => items.iter().flat_map(mentions).collect(),
        Value::Object(_) if node["type"] == "mention" => vec![node["username"].text().trim_start_matches('@')],
        Value::Object(fields) if !node["type"].text().ends_with("quote") => {
            fields.values().flat_map(mentions).collect()
        }
        _ => Vec::new(),
    }
}
