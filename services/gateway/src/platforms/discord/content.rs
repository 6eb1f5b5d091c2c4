//! What a person sees in a Discord message.

use guildhall_proto::common::QuotationKind;
use serde_json::Value;

use super::payload::{display_name, sender};
use crate::channels::adapter::{Content, Quoted, RemoteFile};
use crate::channels::json::Lenient;

const IS_VOICE_MESSAGE: u64 = 1 << 13;

/// Whether somebody sent it: a plain message, a reply, or an app's answer to a command.
pub fn is_speech(message: &Value) -> bool {
    matches!(message["type"].as_u64(), None | Some(0 | 19 | 20 | 23))
}

/// The sender's own content, and what the message forwards or previews. An app's embeds are its own words.
pub fn read(message: &Value) -> (Content, Vec<Quoted>) {
    let (mut own, mut shared) = (own(message), Vec::new());
    for embed in message["embeds"].items().iter().map(embed) {
        if message["author"]["bot"] == true { own.append(embed) } else { shared.push(Quoted::shared(embed)) }
    }
    for snapshot in message["message_snapshots"].items() {
        let mut content = self::own(&snapshot["message"]);
        snapshot["message"]["embeds"].items().iter().for_each(|it| content.append(embed(it)));
        // Discord does not say who wrote a message that is forwarded.
        shared.push(Quoted::forward("", content));
    }
    (own, shared)
}

/// An earlier message, and what it shares.
pub fn quote(message: &Value, kind: QuotationKind) -> Vec<Quoted> {
    let ((content, shared), author) = (read(message), sender(message));
    let own = Quoted {
        kind,
        author: author.name,
        author_id: author.id,
        post_id: message["id"].written(),
        content,
        is_forward: false,
    };
    [own].into_iter().chain(shared.into_iter().map(|it| it.within(kind))).collect()
}

fn own(message: &Value) -> Content {
    let named = |text: String, user: &Value| {
        let (id, name) = (user["id"].text(), format!("@{}", display_name(user)));
        text.replace(&format!("<@{id}>"), &name).replace(&format!("<@!{id}>"), &name)
    };
    let mut content = Content::of(message["mentions"].items().iter().fold(message["content"].written(), named));
    for sticker in message["sticker_items"].items() {
        content.describe("sticker", &[sticker["name"].text()]);
    }
    if let Some(question) = message["poll"]["question"]["text"].as_str() {
        content.describe("poll", &[question]);
    }
    for answer in message["poll"]["answers"].items() {
        content.add(format!("- {}", answer["poll_media"]["text"].text()));
    }
    message["components"].items().iter().for_each(|it| component(&mut content, it));
    for kind in ["activity", "shared_client_theme"].into_iter().filter(|kind| message[kind].is_object()) {
        content.cannot_read(&kind.replace('_', " "));
    }
    let is_voice = message["flags"].as_u64().unwrap_or(0) & IS_VOICE_MESSAGE != 0;
    content.files = message["attachments"].items().iter().map(|it| RemoteFile { is_voice, ..file(it) }).collect();
    content
}

fn embed(embed: &Value) -> Content {
    let mut content = Content::default();
    for line in [&embed["author"]["name"], &embed["title"], &embed["url"], &embed["description"]] {
        content.add(line.text());
    }
    for field in embed["fields"].items() {
        content.add(format!("{}: {}", field["name"].text(), field["value"].text()));
    }
    for kind in ["image", "video"] {
        embed[kind]["url"].as_str().inspect(|url| content.describe(kind, &[url]));
    }
    content.add(embed["footer"]["text"].text());
    content
}

fn component(content: &mut Content, node: &Value) {
    let children = node["components"].items().iter().chain(node.get("accessory"));
    match node["type"].as_u64().unwrap_or(0) {
        // A row, a section, a separator and a container.
        1 | 9 | 14 | 17 => children.for_each(|child| component(content, child)),
        2 => content.describe("button", &[node["label"].text(), node["url"].text()]),
        3 | 5..=8 => {
            let options = node["options"].items().iter().map(|option| option["label"].text());
            content.describe("menu", &[node["placeholder"].text()].into_iter().chain(options).collect::<Vec<_>>());
        }
        10 => content.add(node["content"].text()),
        // A thumbnail and a gallery.
        11 | 12 => {
            for item in node["items"].items().iter().chain(node.get("media").map(|_| node)) {
                content.describe("image", &[item["description"].text(), item["media"]["url"].text()]);
            }
        }
        13 => content.describe("file", &[node["name"].text(), node["file"]["url"].text()]),
        kind => {
            content.cannot_read(&format!("a component of the type {kind}"));
            children.for_each(|child| component(content, child));
        }
    }
}

pub fn file(attachment: &Value) -> RemoteFile {
    RemoteFile {
        name: name(attachment),
        media_type: attachment["content_type"].written(),
        size_bytes: attachment["size"].as_u64().unwrap_or(0),
        location: attachment["url"].written(),
        ..RemoteFile::default()
    }
}

/// Discord takes letters outside ASCII, such as Korean, out of `filename`, and keeps them in `title`.
fn name(attachment: &Value) -> String {
    match (attachment["title"].text(), attachment["filename"].text().rsplit_once('.')) {
        (title, Some((_, ending))) if !title.is_empty() => {
            format!("{}.{ending}", title.trim_end_matches(&format!(".{ending}")))
        }
        _ => attachment["filename"].written(),
    }
}
