//! Takes a person's words out of what OpenClaw wrapped them in, and finds who wrote them.
//!
//! Only what stands before the words is believed, since a person can type anything after that.

use guildhall_proto::common::{Quotation, QuotationKind, RoomMessage, Sender};
use serde_json::Value;

use super::log::text_of;
use crate::commands::config::import::convert::as_text;

/// Stands for the id of a person whom the file does not name.
pub const UNKNOWN: &str = "unknown";
const BLOCK_TITLES: [&str; 6] =
    ["Conversation info", "Sender", "Thread starter", "Replied message", "Forwarded message", "Chat history"];
const ENVELOPES: [&str; 10] =
    ["telegram", "discord", "slack", "webchat", "whatsapp", "signal", "imessage", "matrix", "teams", "feishu"];
const EARLIER_MESSAGES: &str = "[Chat messages since your last reply - for context]";
const CURRENT_MESSAGE: &str = "[Current message - respond to this]";
const CHANNEL_TOPIC: &str = "\nUntrusted context (metadata";
/// Signs that one entry holds several people's words.
const OTHERS_WORDS: [&str; 7] = [
    "[Queued messages while",
    " (untrusted",
    "[Replying to ",
    "[Forwarded from ",
    "[Thread starter",
    "<file name=",
    "<<<EXTERNAL_UNTRUSTED",
];
/// How OpenClaw's own prompts begin, whose answers it passed on to the conversation.
const REPORTS: [&str; 3] = ["[System Message]", "[Queued announce messages", "A scheduled reminder has been triggered"];
/// How those begin whose answers nobody may have seen.
const CHORES: [&str; 6] = [
    "Read HEARTBEAT.md",
    "[OpenClaw heartbeat poll]",
    "Pre-compaction memory flush",
    "A new session was started",
    "[cron:",
    "[Inter-session message]",
];

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Kind {
    #[default]
    Said,
    /// OpenClaw asked the agent to pass on the result of a job or a sub-agent.
    Report,
    /// A heartbeat, another agent's message, or upkeep.
    Chore,
}

#[derive(Debug, Default)]
pub struct Message {
    pub kind: Kind,
    pub text: String,
    /// Only the oldest and the latest versions name it.
    pub channel: Option<String>,
    pub sender_id: Option<String>,
    pub sender_name: String,
    pub is_from_room: bool,
    /// Whether `text` still holds other people's words.
    pub is_mixed: bool,
    pub quotations: Vec<Quotation>,
    pub earlier: Vec<RoomMessage>,
    forwarded_from: Option<String>,
}

impl Message {
    pub fn parse(entry: &Value, context: &str, is_room: bool) -> Self {
        let (whole, mut message) = (text_of(entry), Self::recorded(&entry["__openclaw"]));
        let instructions = message.take_wrapping(context, is_room);
        let mut rest = message.take_wrapping(&whole, is_room);
        if let Some((earlier, current)) =
            rest.strip_prefix(EARLIER_MESSAGES).and_then(|it| it.rsplit_once(CURRENT_MESSAGE))
        {
            message.earlier.push(earlier_message("", earlier.trim()));
            rest = current.trim_start();
        }
        rest = message.take_envelope(rest, is_room).unwrap_or(rest);
        rest =
            rest.rsplit_once("\n[message_id: ").filter(|(_, id)| !id.contains('\n')).map_or(rest, |(words, _)| words);
        rest = rest.split_once(CHANNEL_TOPIC).map_or(rest, |(words, _)| words.trim_end());

        let origin = &entry["provenance"];
        let begins = |starts: &[&str]| starts.iter().any(|it| rest.starts_with(it) || instructions.starts_with(it));
        message.kind = match origin["kind"].as_str() {
            Some("inter_session") if origin["sourceTool"] == "subagent_announce" => Kind::Report,
            Some("inter_session" | "internal_system") => Kind::Chore,
            _ if begins(&REPORTS) || (rest.is_empty() && whole.starts_with("System")) => Kind::Report,
            _ if begins(&CHORES) || (message.sender_id.is_none() && rest.contains("\nCurrent time: ")) => Kind::Chore,
            _ => Kind::Said,
        };
        message.is_mixed |= OTHERS_WORDS.iter().any(|sign| rest.contains(sign));
        match message.forwarded_from.take() {
            Some(author) => {
                message.quotations.push(Quotation {
                    is_forward: true,
                    author,
                    text: rest.into(),
                    ..Quotation::default()
                });
            }
            None => rest.clone_into(&mut message.text),
        }
        message
    }

    /// What the latest versions keep beside the words, where nobody can type.
    fn recorded(facts: &Value) -> Self {
        let channel = facts["senderIdentity"]["pluginId"].as_str().or(facts["transport"]["channel"].as_str());
        let replied = facts["replyToPreview"]["text"].as_str().map(|text| Quotation {
            kind: QuotationKind::Reply.into(),
            author: as_text(&facts["replyToPreview"]["senderLabel"]).unwrap_or_default(),
            text: text.to_owned(),
            ..Quotation::default()
        });
        Self {
            channel: channel.map(str::to_lowercase),
            sender_id: as_text(&facts["senderId"]),
            sender_name: as_text(&facts["senderName"]).unwrap_or_default(),
            quotations: replied.into_iter().collect(),
            forwarded_from: (facts["forwarded"] == true).then(String::new),
            ..Self::default()
        }
    }

    fn take_wrapping<'a>(&mut self, text: &'a str, is_room: bool) -> &'a str {
        let mut rest = without_notices(text.trim());
        rest = self.take_envelope(rest, is_room).unwrap_or(rest);
        // A plugin may have put the owner's notes first, which this conversation's people never saw.
        let is_wrapped = BLOCK_TITLES.iter().any(|title| rest.starts_with(title));
        if let Some(at) = rest.find("\nConversation info (untrusted").filter(|_| !is_wrapped) {
            (rest, self.is_mixed) = (rest[at..].trim_start(), true);
        }
        while let Some(after) = self.take_block(rest) {
            rest = without_notices(after);
        }
        rest
    }

    /// Takes `[Telegram Jay id:42 2026-02-01 09:00 UTC] `, or the time alone: `[Sun 2026-02-01 09:00 UTC] `.
    fn take_envelope<'a>(&mut self, text: &'a str, is_room: bool) -> Option<&'a str> {
        let (header, rest) = text.strip_prefix('[')?.split_once("] ").filter(|(header, _)| !header.contains('\n'))?;
        let (first, others) = header.split_once(' ')?;
        if first.len() == 3 && others.split(' ').next().is_some_and(|day| day.parse::<jiff::civil::Date>().is_ok()) {
            return Some(rest);
        }
        let channel = first.to_lowercase();
        if !ENVELOPES.contains(&channel.as_str()) || self.channel.is_some() || self.sender_id.is_some() {
            return None;
        }
        self.channel = Some(channel);
        // In a room the id is the room's, and the sender is only named in the text. A name can hold "id:", but the real
        // one comes after it.
        if let Some((name, after)) = others.rsplit_once(" id:").filter(|_| !is_room) {
            self.sender_name = name.to_owned();
            self.sender_id = after.split(' ').next().map(str::to_owned);
        }
        Some(rest)
    }

    /// Takes a title and the fenced JSON under it.
    fn take_block<'a>(&mut self, text: &'a str) -> Option<&'a str> {
        let (title, rest) = text.split_once('\n')?;
        let title = BLOCK_TITLES.into_iter().find(|known| title.starts_with(known))?;
        let (json, rest) = rest.strip_prefix("```json\n")?.split_once("\n```")?;
        let block: Value = serde_json::from_str(json).ok()?;
        let field = |key: &str| as_text(&block[key]);
        let quoted = |kind: QuotationKind| Quotation {
            kind: kind.into(),
            author: field("sender_label").unwrap_or_default(),
            text: field("body").unwrap_or_default(),
            ..Quotation::default()
        };
        match title {
            "Conversation info" | "Sender" => {
                let id = field("sender_id").or_else(|| field("id")).or_else(|| as_text(&block["sender"]["id"]));
                let name = field("name").or_else(|| field("sender")).or_else(|| as_text(&block["sender"]["name"]));
                self.sender_id = self.sender_id.take().or(id);
                self.is_from_room |= block["is_group_chat"] == true || !block["group_subject"].is_null();
                if self.sender_name.is_empty() {
                    self.sender_name = name.unwrap_or_default();
                }
            }
            "Thread starter" => self.quotations.push(quoted(QuotationKind::Thread)),
            "Replied message" => self.quotations.push(quoted(QuotationKind::Reply)),
            "Forwarded message" => self.forwarded_from = Some(field("from").unwrap_or_default()),
            _ => self.earlier.extend(block.as_array().into_iter().flatten().map(|said| {
                earlier_message(said["sender"].as_str().unwrap_or_default(), said["body"].as_str().unwrap_or_default())
            })),
        }
        Some(rest.trim_start())
    }
}

fn earlier_message(name: &str, text: &str) -> RoomMessage {
    let sender = Sender { id: UNKNOWN.to_owned(), name: name.to_owned(), ..Sender::default() };
    RoomMessage { sender: Some(sender), text: text.to_owned(), ..RoomMessage::default() }
}

/// OpenClaw's notices come first, up to a blank line. They can quote a command's output, or another person's message.
fn without_notices(mut text: &str) -> &str {
    while ["System: [", "System (untrusted): [", "[media attached"].iter().any(|start| text.starts_with(start)) {
        let end = if text.starts_with('[') { "\n" } else { "\n\n" };
        text = text.split_once(end).unwrap_or_default().1.trim_start();
        if text.starts_with("To send an image back") {
            text = text.split_once('\n').unwrap_or_default().1.trim_start();
        }
    }
    text
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn parsed(text: &str) -> Message {
        Message::parse(&json!({ "content": text }), "", false)
    }

    #[test]
    fn the_sender_is_whoever_the_first_wrapping_names() {
        let block =
            |id| format!("Conversation info (untrusted metadata):\n```json\n{{\"sender_id\": \"{id}\"}}\n```\n\n");
        for text in [
            format!("System: [09:00] Slack DM from Bo: a secret\n\n{}hello", block(7)),
            format!("{}{}[Sun 2026-02-01 09:00 UTC] hello", block(7), block(8)),
            "[Telegram Eve id:8 (@eve) id:7 +2m 2026-02-01 09:00 UTC] hello\n[message_id: 5]".to_owned(),
        ] {
            let message = parsed(&text);
            assert_eq!((message.sender_id.as_deref(), message.text.as_str()), (Some("7"), "hello"), "{text}");
        }
        assert!(parsed(&format!("{}hello\n{}", block(7), block(8))).is_mixed);
        assert_eq!(parsed(&format!("<notes>a secret</notes>\n\n{}hello", block(7))).text, "hello");
        assert_eq!(Message::parse(&json!({"content": block(8)}), &block(7), false).sender_id.as_deref(), Some("7"));
        assert_eq!(parsed("[draft one] hello").text, "[draft one] hello");
    }
}
