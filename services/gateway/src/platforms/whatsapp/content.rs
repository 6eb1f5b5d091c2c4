//! What a person sees in a WhatsApp message.

use jiff::Timestamp;
use serde_json::Value;

use super::media;
use crate::channels::adapter::{Content, Quoted};
use crate::channels::json::Lenient;

/// Their number, or for a person who hides it, the id that they have for this business.
pub fn writer(message: &Value) -> &str {
    message.first_text(&["from", "from_user_id"])
}

/// When a message was written, or a receipt was made.
pub fn time(object: &Value) -> Timestamp {
    let second = object["timestamp"].written().parse().ok();
    second.and_then(|second| Timestamp::from_second(second).ok()).unwrap_or(Timestamp::UNIX_EPOCH)
}

/// WhatsApp does not say who wrote it first.
pub fn is_forward(message: &Value) -> bool {
    message["context"]["forwarded"] == true || message["context"]["frequently_forwarded"] == true
}

/// Why a message is said to nobody, if it is.
pub fn not_speech(message: &Value) -> Option<&'static str> {
    match message["type"].text() {
        _ if !message["group_id"].is_null() => Some("it was written in a group, and only private chats are heard"),
        "reaction" => Some("it is a reaction"),
        "revoke" => Some("it says that a message was deleted"),
        "system" | "request_welcome" => Some("it is a notice by WhatsApp"),
        _ => None,
    }
}

/// The command that a pressed button of ours stands for. Another program's buttons are read by their labels.
pub fn command(message: &Value) -> Option<&str> {
    Some(choice(message)["id"].text()).filter(|id| id.starts_with('/'))
}

fn choice(message: &Value) -> &Value {
    let pressed = &message["interactive"];
    &pressed[pressed["type"].text()]
}

pub fn of(message: &Value) -> Content {
    let (kind, mut content) = (message["type"].text(), Content::default());
    let body = &message[kind];
    match kind {
        "text" => content.add(body["body"].text()),
        "image" | "video" | "audio" | "document" => {
            content.add(body["caption"].text());
            content.files.push(media::received(kind, body));
        }
        "sticker" => content.describe("sticker", &[]),
        "location" => {
            let facts = ["name", "address", "latitude", "longitude", "url"].map(|fact| body[fact].written());
            content.describe("location", &facts.each_ref().map(String::as_str));
        }
        "contacts" => body.items().iter().for_each(|card| content.describe("contact", &contact_facts(card))),
        "button" => content.add(body["text"].text()),
        "interactive" if choice(message)["title"].is_string() => content.add(choice(message)["title"].text()),
        "unsupported" => content.cannot_read(body["type"].as_str().unwrap_or("a kind of message")),
        "" => content.cannot_read("a kind of message"),
        other => content.cannot_read(other),
    }
    content
}

fn contact_facts(card: &Value) -> Vec<&str> {
    let phones = card["phones"].items().iter().map(|it| it["phone"].text());
    let emails = card["emails"].items().iter().map(|it| it["email"].text());
    [card["name"]["formatted_name"].text(), card["org"]["company"].text()]
        .into_iter()
        .chain(phones)
        .chain(emails)
        .collect()
}

/// The advertisement or the post from which the person came to the chat.
pub fn referral(message: &Value) -> Quoted {
    let mut content = Content::default();
    ["headline", "body", "source_url"].into_iter().for_each(|field| content.add(message["referral"][field].text()));
    Quoted::shared(content)
}
