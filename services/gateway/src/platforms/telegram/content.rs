//! What a person sees in a Telegram message, and in the messages that it quotes.

use guildhall_proto::common::QuotationKind;
use serde_json::Value;

use super::entities::Formatted;
use super::rich;
use crate::channels::adapter::{Content, Quoted, RemoteFile};
use crate::channels::json::Lenient;

/// Each field that holds a file, with the name and the media type of one that has none.
const FILES: [(&str, &str, &str); 7] = [
    ("document", "file", ""),
    ("animation", "animation.mp4", "video/mp4"),
    ("audio", "audio.mp3", "audio/mpeg"),
    ("video", "video.mp4", "video/mp4"),
    ("voice", "voice.ogg", "audio/ogg"),
    ("voice_note", "voice.ogg", "audio/ogg"),
    ("video_note", "video.mp4", "video/mp4"),
];

/// The other objects in a message that are read, or that hold nothing to see.
const KNOWN: &str = "caption_entities chat checklist contact dice direct_messages_topic entities external_reply forward_from \
    forward_from_chat forward_origin from game guest_bot_caller_chat guest_bot_caller_user invoice link_preview_options \
    live_photo location origin photo poll quote reply_markup reply_to_message reply_to_story rich_message \
    sender_business_bot sender_chat sticker suggested_post_info venue via_bot";

/// The name of each field that makes a message a notice by Telegram has one of these in it.
const NOTICES: &str = "_added _changed _chat_ _closed _completed _created _deleted _done _edited _hidden _left _payment _reopened \
    _shared _triggered _unhidden access_allowed background_set connected_website gift passport pinned suggested_post_a \
    suggested_post_d suggested_post_p suggested_post_r web_app";

/// The field that makes a message a notice, such as that someone has joined.
pub fn notice_kind(message: &Value) -> Option<&str> {
    let mut names = message.as_object()?.keys().map(String::as_str);
    names.find(|name| {
        NOTICES.split_whitespace().any(|part| name.contains(part))
            && !KNOWN.split_whitespace().any(|known| known == *name)
    })
}

/// `text` stands for its text or caption.
pub fn with_text(message: &Value, text: String) -> Content {
    let mut content = Content::of(text);
    content.append(rich::blocks(&message["rich_message"]["blocks"]));
    content.append(media(message));
    let is_known = |name: &str| KNOWN.split_whitespace().chain(FILES.map(|file| file.0)).any(|known| known == name);
    for (name, field) in message.as_object().into_iter().flatten() {
        if (field.is_object() || field.is_array()) && !is_known(name) {
            content.cannot_read(&name.replace('_', " "));
        }
    }
    content
}

fn whole(message: &Value) -> Content {
    with_text(message, Formatted::of(message).markdown(false))
}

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

/// The whole of a message that was forwarded, or that an inline bot wrote for its sender.
pub fn forward(message: &Value) -> Option<Quoted> {
    let author = message.get("forward_origin").map(origin_name).or_else(|| message.get("via_bot").map(name))?;
    Some(Quoted::forward(&author, whole(message)))
}

/// Every message in a topic is marked as a reply to the topic's opening.
pub fn replied(message: &Value) -> Option<&Value> {
    message.get("reply_to_message").filter(|replied| replied.get("forum_topic_created").is_none())
}

/// The message that is replied to, and the passage that the sender picked from it.
pub fn answered(message: &Value, post_id: &str) -> Vec<Quoted> {
    let source = if let Some(replied) = replied(message) {
        forward(replied).unwrap_or_else(|| {
            let (author, author_id) = (name(sender(replied)), sender(replied)["id"].written());
            Quoted { author, author_id, post_id: post_id.to_owned(), content: whole(replied), ..Quoted::default() }
        })
    } else if let Some(elsewhere) = message.get("external_reply") {
        Quoted::forward(&origin_name(&elsewhere["origin"]), whole(elsewhere))
    } else {
        let mut content = Content::default();
        message.get("reply_to_story").inspect(|_| content.cannot_read("story"));
        Quoted { content, ..Quoted::default() }
    };
    let source = Quoted { is_forward: false, ..source };
    let passage = Quoted { content: Content::of(message["quote"]["text"].text()), ..source.clone() };
    vec![Quoted { kind: QuotationKind::Reply, ..source }, passage]
}

/// An anonymous admin, or a person who posts as their channel, has a stand-in bot in `from`.
pub fn sender(message: &Value) -> &Value {
    message.get("sender_chat").unwrap_or(&message["from"])
}

/// The name of a user or a chat.
pub fn name(party: &Value) -> String {
    format!("{} {}", party.first_text(&["first_name", "title"]), party["last_name"].text()).trim().to_owned()
}

fn origin_name(origin: &Value) -> String {
    let party = ["sender_user", "sender_chat", "chat"].iter().find_map(|field| origin.get(field));
    party.map_or_else(|| origin["sender_user_name"].text().to_owned(), name)
}
