//! What a person sees in a Feishu message.

use guildhall_text::markdown::fenced;
use serde_json::Value;

use super::api::segment;
use super::message::{Message, Party};
use crate::channels::adapter::{Content, Quoted, RemoteFile};
use crate::channels::json::Lenient;

/// The fields of a card's parts that hold what they show, in the order in which they show it.
const SHOWN: [&str; 11] =
    ["header", "title", "subtitle", "text", "content", "body", "fields", "elements", "columns", "actions", "extra"];
const STYLES: [(&str, &str); 4] = [("codeInline", "`"), ("bold", "**"), ("italic", "*"), ("lineThrough", "~~")];

/// The sender's own content, and what the message shares. A bot's cards are its own words.
pub fn read(message: &Message) -> (Content, Vec<Quoted>) {
    let mut content = seen(message);
    match message.kind.as_str() {
        "merge_forward" if message.forwarded.is_empty() => content.cannot_read("forwarded messages"),
        "merge_forward" => {
            // A forward inside this one is listed too, and so are its messages.
            let inner = message.forwarded.iter().filter(|it| it.kind != "merge_forward");
            return (content, inner.map(|it| Quoted::forward(&it.author.name, without_files(seen(it)))).collect());
        }
        // People can't write a card, so this one is passed on.
        "interactive" if !message.author.is_bot => return (Content::default(), vec![Quoted::shared(content)]),
        _ => {}
    }
    (content, Vec::new())
}

/// Feishu gives a bot no file from inside a merged forward.
fn without_files(mut content: Content) -> Content {
    for file in std::mem::take(&mut content.files) {
        content.cannot_read(&format!("the forwarded file {}", file.name));
    }
    content
}

fn seen(message: &Message) -> Content {
    let (mut content, body) = (Content::default(), &message.content);
    match message.kind.as_str() {
        "text" => content.add(body["text"].text()),
        "post" => rich_text(message, body, &mut content),
        "image" | "file" | "audio" | "media" => content.files.push(file(message, &message.kind, body)),
        "interactive" => match card(body) {
            words if words.trim().is_empty() => content.cannot_read("a card"),
            words => content.add(words),
        },
        "sticker" => content.describe("sticker", &[]),
        "location" => content.describe("location", &["name", "latitude", "longitude"].map(|name| body[name].text())),
        "share_chat" => content.describe("a group's card", &[body["chat_id"].text()]),
        "share_user" => content.describe("a person's card", &[body["user_id"].text()]),
        "calendar" | "general_calendar" | "share_calendar_event" => {
            content.describe("event", &[body["summary"].text(), &time(&body["start_time"]), &time(&body["end_time"])]);
        }
        "video_chat" => content.describe("video call", &[body["topic"].text(), &time(&body["start_time"])]),
        "vote" => {
            let options = body["options"].items().iter().map(Value::text);
            content.describe("poll", &[body["topic"].text()].into_iter().chain(options).collect::<Vec<_>>());
        }
        "todo" => {
            content.describe("task", &[&time(&body["due_time"])]);
            rich_text(message, &body["summary"], &mut content);
        }
        "folder" => content.cannot_read(&format!("the folder {}", body["file_name"].text())),
        "merge_forward" | "system" => {}
        other => content.cannot_read(&format!("a message of the kind {other}")),
    }
    content.lines.iter_mut().for_each(|line| *line = with_names(line, &message.mentions));
    content
}

/// Puts each name in place of what stands for it. A name is never itself searched.
fn with_names(text: &str, mentions: &[Party]) -> String {
    let mut pieces = text.split("@_");
    let mut out = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        // `@_user_1` is also how `@_user_12` begins.
        let named =
            mentions.iter().filter_map(|it| Some((it.name.as_str(), piece.strip_prefix(it.key.strip_prefix("@_")?)?)));
        match named.min_by_key(|(_, rest)| rest.len()) {
            Some((name, rest)) => out.extend(["@", name, rest]),
            None => out.extend([if piece.starts_with("all") { "@" } else { "@_" }, piece]),
        }
    }
    out
}

fn rich_text(message: &Message, post: &Value, content: &mut Content) {
    // A bot's post holds one version for each language.
    let versions = post.as_object().into_iter().flat_map(|versions| versions.values());
    let post = [post].into_iter().chain(versions).find(|it| it["content"].is_array()).unwrap_or(post);
    let mut lines: Vec<String> =
        post["title"].as_str().filter(|it| !it.is_empty()).map(str::to_owned).into_iter().collect();
    for paragraph in post["content"].items() {
        lines.push(paragraph.items().iter().map(|run| run_of_text(message, run, content)).collect());
    }
    content.add(lines.join("\n").trim());
    content.files.extend(post["files"].items().iter().map(|attached| file(message, "file", attached)));
}

/// The Markdown for one run. A file goes into `content` instead.
fn run_of_text(message: &Message, run: &Value, content: &mut Content) -> String {
    let text = run["text"].text();
    match run["tag"].text() {
        "a" if text.is_empty() || run["href"] == text => run["href"].written(),
        "a" => format!("[{text}]({})", run["href"].text()),
        "at" if run["user_id"].text().starts_with("@_") => run["user_id"].written(),
        "at" => format!("@{}", run.first_text(&["user_name", "user_id"])),
        "emotion" => format!(":{}:", run["emoji_type"].text()),
        "code_block" => fenced(&run["language"].text().to_lowercase(), text),
        "hr" => "---".to_owned(),
        kind @ ("img" | "media" | "file" | "audio") => {
            content.files.push(file(message, kind, run));
            String::new()
        }
        other if run["text"].is_null() => {
            content.cannot_read(&format!("rich text of the kind {other}"));
            String::new()
        }
        _ => {
            let styles = STYLES.iter().filter(|(name, _)| run["style"].items().iter().any(|it| it == name));
            styles
                .filter(|_| !text.trim().is_empty())
                .fold(text.to_owned(), |text, (_, mark)| format!("{mark}{text}{mark}"))
        }
    }
}

/// A part that is not named here still gives the text in its usual fields.
fn card(node: &Value) -> String {
    let lines = |parts: Vec<String>| parts.into_iter().filter(|it| !it.is_empty()).collect::<Vec<_>>().join("\n");
    match node["tag"].text() {
        _ if node.is_array() => lines(node.items().iter().map(card).collect()),
        _ if !node.is_object() => node.written().replace("&#60;", "<"),
        "button" => format!("(button: {})", card(&node["text"])),
        "a" => format!("[{}]({})", node["text"].text(), node["href"].text()),
        "img" => "(image)".to_owned(),
        "table" => {
            let columns = node["columns"].items();
            let line = |cells: Vec<String>| format!("| {} |", cells.join(" | "));
            let head = line(columns.iter().map(|it| it.first_text(&["display_name", "name"]).to_owned()).collect());
            let row = |row: &Value| line(columns.iter().map(|it| card(&row[it["name"].text()])).collect());
            lines([head].into_iter().chain(node["rows"].items().iter().map(row)).collect())
        }
        _ => {
            let translated = node["i18n_elements"].as_object().and_then(|versions| versions.values().next());
            lines(SHOWN.iter().map(|name| &node[name]).chain(translated).map(card).collect())
        }
    }
}

/// Its location is the path to fetch. Feishu gives neither a size nor a media type, and an image has no name.
fn file(message: &Message, kind: &str, holder: &Value) -> RemoteFile {
    let (resource, key, unnamed) = match kind {
        "image" | "img" => ("image", "image_key", "image.jpg"),
        "audio" => ("file", "file_key", "voice.ogg"),
        "media" => ("file", "file_key", "video.mp4"),
        _ => ("file", "file_key", "file"),
    };
    let name = holder["file_name"].as_str().filter(|name| !name.is_empty()).unwrap_or(unnamed);
    let (message_id, key) = (segment(&message.id), segment(holder[key].text()));
    RemoteFile {
        name: name.to_owned(),
        media_type: media_type(name).to_owned(),
        location: format!("im/v1/messages/{message_id}/resources/{key}?type={resource}"),
        is_voice: kind == "audio",
        ..RemoteFile::default()
    }
}

pub fn media_type(file_name: &str) -> &'static str {
    match file_name.rsplit_once('.').map(|(_, ending)| ending.to_lowercase()).unwrap_or_default().as_str() {
        "jpg" | "jpeg" => "image/jpeg",
        "png" => "image/png",
        "gif" => "image/gif",
        "webp" => "image/webp",
        "ogg" | "opus" => "audio/ogg",
        "mp3" => "audio/mpeg",
        "mp4" => "video/mp4",
        "pdf" => "application/pdf",
        "txt" | "md" | "csv" => "text/plain",
        _ => "application/octet-stream",
    }
}

/// Empty unless it is a time in milliseconds.
fn time(milliseconds: &Value) -> String {
    let known = milliseconds.written().parse().ok().filter(|milliseconds| *milliseconds > 0);
    known.and_then(|it| jiff::Timestamp::from_millisecond(it).ok()).map(|it| it.to_string()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_key_becomes_its_own_name_once() {
        let party = |key: &str, name: &str| Party { key: key.to_owned(), name: name.to_owned(), ..Party::default() };
        let mentions = [party("@_user_1", "@_user_12"), party("@_user_12", "미나")];
        assert_eq!(with_names("@_user_1 @_user_12님 @_all @_x", &mentions), "@@_user_12 @미나님 @all @_x");
    }
}
