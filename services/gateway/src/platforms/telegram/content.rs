//! What a person sees in a Telegram message, and in the messages that it quotes.

use guildhall_proto::common::QuotationKind;
use serde_json::Value;

use super::entities::Formatted;
use super::media::{FILES, media};
use super::rich;
use crate::channels::adapter::{Content, Quoted};
use crate::channels::json::Lenient;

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
