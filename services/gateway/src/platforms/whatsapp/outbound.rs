//! Messages, buttons, templates and reactions.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use guildhall_config::BotAccount;
use guildhall_config::platforms::whatsapp::{DESCRIPTOR, WhatsAppOptions, WhatsAppTemplate, is_phone_number};
use guildhall_domain::PersonId;
use guildhall_proto::common::{Address, Button};
use guildhall_proto::gateway::ProbeCheck;
use guildhall_text::{Language, excerpt, say, truncate};
use jiff::SignedDuration;
use serde_json::{Value, json};

use super::api::{self, Api};
use super::{NAME, media, probe};
use crate::channels::adapter::{Body, Bot, MessageSender, Post, Posted, Window};
use crate::channels::error::PlatformError;
use crate::channels::json::Lenient;

/// WhatsApp shows the sign for 25 seconds, or until the reply.
const TYPING_INTERVAL: Duration = Duration::from_secs(20);
/// A minute short of Meta's 24 hours, so that a post is not under way as they end.
const WINDOW: SignedDuration = SignedDuration::from_mins(24 * 60 - 1);
/// A template's body has at most 1,024 characters, with its own words.
const TEMPLATE_TEXT_CHARS: usize = 700;
const MAX_TRACKER_CHARS: usize = 512;
const MAX_BUTTONS: usize = 3;
const BUTTON_CHARS: usize = 20;
const MAX_ROWS: usize = 10;
const ROW_CHARS: usize = 24;
const ROW_DESCRIPTION_CHARS: usize = 72;

pub struct WhatsAppSender {
    api: Arc<Api>,
    options: WhatsAppOptions,
    window: Window,
    language: Language,
}

impl WhatsAppSender {
    pub fn new(api: Arc<Api>, options: WhatsAppOptions, language: Language) -> Self {
        let room = |template: &WhatsAppTemplate| if template.variable.is_some() { TEMPLATE_TEXT_CHARS } else { 0 };
        let window = Window { length: WINDOW, template_room: options.template.as_ref().map(room) };
        Self { api, options, window, language }
    }

    async fn send(&self, message: &Value) -> Result<Value, PlatformError> {
        api::send(self.api.post("messages").json(message)).await
    }
}

#[tonic::async_trait]
impl MessageSender for WhatsAppSender {
    async fn identify(&self) -> Result<Bot, PlatformError> {
        let number = self.api.number("display_phone_number,verified_name").await?;
        let shown = number["display_phone_number"].text();
        let digits: String = shown.chars().filter(char::is_ascii_digit).collect();
        if digits.is_empty() {
            return Err(PlatformError::refused("Meta names no number for phoneNumberId; check it, and apiUrl"));
        }
        Ok(Bot {
            user: PersonId::new(NAME, &digits),
            // The numbers of one business may all have the same name.
            name: format!("{} {shown}", number["verified_name"].text()).trim().to_owned(),
            chat_url: format!("https://wa.me/{digits}"),
            invite_url: String::new(),
        })
    }

    async fn is_in_room(&self, _room: &str) -> Result<bool, PlatformError> {
        Ok(false)
    }

    async fn open(&self, mut address: Address) -> Result<Address, PlatformError> {
        if address.conversation_id.is_empty() {
            address.conversation_id.clone_from(&address.user_id);
        }
        // Rules and audiences know a person by one id, so no other way of writing it may reach them.
        if !(DESCRIPTOR.is_id)(&address.conversation_id) {
            let written = excerpt(&address.conversation_id, 80);
            let remedy = "write the digits of their number from its country code on, as in user:821012345678";
            return Err(PlatformError::refused(format!("{written:?} is nobody on WhatsApp: {remedy}")));
        }
        Ok(address)
    }

    async fn post(&self, post: &Post<'_>) -> Result<Posted, PlatformError> {
        let (kind, body) = match (post.body, self.options.template.as_ref().filter(|_| post.as_template)) {
            (Body::Text(part, _), Some(template)) => ("template", filled(template, &part.plain)),
            (Body::Text(part, []), None) => ("text", json!({ "body": part.markup, "preview_url": false })),
            (Body::Text(part, buttons), None) => {
                let language = Language::of_message(&part.plain).filter(|it| *it == Language::Ko);
                ("interactive", with_buttons(&part.markup, buttons, language.unwrap_or(self.language)))
            }
            (Body::File(file), _) => media::upload(&self.api, file).await?,
        };
        let (address, tracker) = (post.address, post.tracker.to_string());
        let mut message = message(address, kind, body);
        if tracker.chars().count() <= MAX_TRACKER_CHARS {
            message["biz_opaque_callback_data"] = tracker.into();
        }
        let is_reply = (post.as_reply || !address.new_thread_name.is_empty()) && !address.reply_to_id.is_empty();
        let mut reply = message.clone();
        reply["context"] = json!({ "message_id": address.reply_to_id });
        let sent = match self.send(if is_reply { &reply } else { &message }).await {
            // The message that is replied to may be unknown, or too old.
            Err(error) if is_reply && matches!(error.code.as_str(), "100" | "131009") => self.send(&message).await,
            sent => sent,
        }?;
        let unreadable = || PlatformError::unconfirmed("Meta's answer names no message; check apiUrl");
        sent["messages"][0]["id"].as_str().map(Posted::message).ok_or_else(unreadable)
    }

    async fn react(&self, address: &Address, emoji: &str) -> Result<(), PlatformError> {
        let reaction = json!({ "message_id": address.reply_to_id, "emoji": emoji });
        self.send(&message(&self.open(address.clone()).await?, "reaction", reaction)).await.map(drop)
    }

    /// The sign can't be shown without marking the message as read.
    async fn show_typing(&self, address: &Address) -> Result<Option<Duration>, PlatformError> {
        if self.options.send_read_receipts == Some(false) {
            return Ok(None);
        }
        let read = json!({
            "messaging_product": NAME,
            "status": "read",
            "message_id": address.reply_to_id,
            "typing_indicator": { "type": "text" },
        });
        self.send(&read).await.map(|_| Some(TYPING_INTERVAL))
    }

    async fn probe(&self, _account: &BotAccount) -> Result<Vec<ProbeCheck>, PlatformError> {
        probe::of_number(&self.api).await
    }

    fn window(&self) -> Option<&Window> {
        Some(&self.window)
    }

    fn has_receipts(&self) -> bool {
        true
    }

    fn quotes_by_id(&self) -> bool {
        true
    }
}

fn message(address: &Address, kind: &str, body: Value) -> Value {
    // Without the plus, Meta may put the business's own country code in front.
    let (key, person) = match &address.conversation_id {
        number if is_phone_number(number) => ("to", format!("+{number}")),
        scoped_id => ("recipient", scoped_id.clone()),
    };
    json!({ "messaging_product": NAME, "recipient_type": "individual", key: person, "type": kind, kind: body })
}

fn filled(template: &WhatsAppTemplate, text: &str) -> Value {
    let mut body = json!({ "name": template.name, "language": { "code": template.language } });
    if let Some(variable) = &template.variable {
        let mut parameter = json!({ "type": "text", "text": text });
        if variable.parse::<u32>().is_err() {
            parameter["parameter_name"] = variable.as_str().into();
        }
        body["components"] = json!([{ "type": "body", "parameters": [parameter] }]);
    }
    body
}

/// A few short buttons stand under the text. Any others are the rows of a list, which one button opens.
fn with_buttons(text: &str, buttons: &[Button], language: Language) -> Value {
    let labels: HashSet<&str> = buttons.iter().map(|button| button.label.as_str()).collect();
    let are_short = labels.iter().all(|label| label.chars().count() <= BUTTON_CHARS);
    let (kind, action) = if buttons.len() <= MAX_BUTTONS && labels.len() == buttons.len() && are_short {
        let button = |it: &Button| json!({ "type": "reply", "reply": { "id": it.command, "title": it.label } });
        ("button", json!({ "buttons": buttons.iter().map(button).collect::<Value>() }))
    } else {
        let row = |Button { label, command }: &Button| {
            let title = truncate(label, ROW_CHARS);
            let description = truncate(if title == *label { command } else { label }, ROW_DESCRIPTION_CHARS);
            json!({ "id": command, "title": title, "description": description })
        };
        let rows: Value = buttons.iter().take(MAX_ROWS).map(row).collect();
        let choose = say!(language, "choose-from-list");
        ("list", json!({ "button": choose, "sections": [{ "title": choose, "rows": rows }] }))
    };
    json!({ "type": kind, "body": { "text": text }, "action": action })
}
