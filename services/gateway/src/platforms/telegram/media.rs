//! What a message or a rich block holds beside its text.

use serde_json::Value;

use crate::channels::adapter::{Content, RemoteFile};
use crate::channels::json::Lenient;

/// Each field that holds a file, with the name and the media type of one that has none.
pub const FILES: [(&str, &str, &str); 7] = [
    ("document", "file", ""),
    ("animation", "animation.mp4", "video/mp4"),
    ("audio", "audio.mp3", "audio/mpeg"),
    ("video", "video.mp4", "video/mp4"),
    ("voice", "voice.ogg", "audio/ogg"),
    ("voice_note", "voice.ogg", "audio/ogg"),
    ("video_note", "video.mp4", "video/mp4"),
];

/// The files and the other things, such as a poll, of a message or a rich block.
pub fn media(holder: &Value) -> Content {
    let mut content = Content { files: files(holder), ..Content::default() };
    let field = |name| holder.get(name).filter(|field| field.is_object());
    for (kind, facts) in [
        ("sticker", &["emoji"][..]),
        ("venue", &["title", "address"]),
        ("location", &["latitude", "longitude"]),
        ("contact", &["first_name", "last_name", "phone_number"]),
        ("dice", &["emoji", "value"]),
        ("game", &["title", "description", "text"]),
        ("invoice", &["title", "description"]),
        ("poll", &["question", "description", "explanation"]),
        ("checklist", &["title"]),
    ] {
        if let Some(thing) = field(kind) {
            let facts: Vec<String> = facts.iter().map(|fact| thing[fact].written()).collect();
            content.describe(kind, &facts.iter().map(String::as_str).collect::<Vec<_>>());
        }
    }
    for option in holder["poll"]["options"].items() {
        content.add(format!("- {} ({} votes)", option["text"].text(), option["voter_count"].as_u64().unwrap_or(0)));
    }
    for task in holder["checklist"]["tasks"].items() {
        let is_done = task["completion_date"].as_i64().is_some_and(|date| date > 0);
        content.add(format!("- [{}] {}", if is_done { 'x' } else { ' ' }, task["text"].text()));
    }
    for button in holder["reply_markup"]["inline_keyboard"].items().iter().flat_map(Value::items) {
        content.describe("button", &[button["text"].text(), button["url"].text()]);
    }
    content
}

fn files(holder: &Value) -> Vec<RemoteFile> {
    let photos = [&holder["photo"], &holder["live_photo"]["photo"]].into_iter().flat_map(Value::items);
    let photo =
        photos.max_by_key(|size| size["width"].as_u64()).map(|size| (size, ("photo", "photo.jpg", "image/jpeg")));
    let mut files: Vec<RemoteFile> = Vec::new();
    for (file, (field, name, media_type)) in FILES.into_iter().map(|kind| (&holder[kind.0], kind)).chain(photo) {
        // An animation is also given as a document.
        if let Some(id) = file["file_id"].as_str().filter(|id| files.iter().all(|known| known.location != *id)) {
            files.push(RemoteFile {
                name: file["file_name"].as_str().unwrap_or(name).to_owned(),
                media_type: file["mime_type"].as_str().unwrap_or(media_type).to_owned(),
                size_bytes: file["file_size"].as_u64().unwrap_or(0),
                location: id.to_owned(),
                is_voice: ["voice", "voice_note", "video_note"].contains(&field),
                is_quoted: false,
            });
        }
    }
    files
}

/// The id that every bot knows a message's file by. Empty if it has none.
pub fn shared_file_id(message: &Value) -> &str {
    let mut files = FILES.iter().map(|file| &message[file.0]).chain(message["photo"].items().last());
    files.find_map(|file| file["file_unique_id"].as_str()).unwrap_or_default()
}
