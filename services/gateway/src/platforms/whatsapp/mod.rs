//! WhatsApp, by Meta's Cloud API and its signed webhook.

mod api;
mod content;
mod errors;
mod inbound;
mod media;
mod outbound;
mod probe;
mod webhook;

use std::sync::Arc;

use guildhall_config::platforms::whatsapp::{WhatsAppOptions, is_phone_number};

use self::api::Api;
use crate::channels::adapter::{Adapter, ChatPlatform, Transport};
use crate::channels::text::{Dialect, Length, Style, break_fences};

const NAME: &str = "whatsapp";

pub static PLATFORM: ChatPlatform = ChatPlatform {
    name: NAME,
    dialect: MARKUP,
    max_length: 4096,
    max_length_with_buttons: 1024,
    replies_in_threads: false,
    follows_threads: false,
    shows_table: |_| false,
    edits: None,
    connect: |client, connection| {
        let api = Arc::new(Api::new(client, connection));
        // The descriptor wrote these from the same type.
        let options: WhatsAppOptions = serde_json::from_value(connection.options.clone()).unwrap_or_default();
        Adapter {
            sender: Arc::new(outbound::WhatsAppSender::new(api.clone(), options.clone(), connection.language)),
            receiver: Arc::new(inbound::WhatsAppReceiver { api: api.clone() }),
            transport: Transport::Webhook(Arc::new(webhook::MetaWebhook {
                api,
                options,
                menu: connection.menu.clone(),
            })),
        }
    },
};

/// It has no way to escape a mark, and no link with a label.
const MARKUP: Dialect = Dialect {
    code: |text, _| format!("```\n{}\n```", break_fences(text)),
    mention: |id| is_phone_number(id).then(|| format!("+{id}")),
    style: |style, text| {
        let mark = match style {
            Style::Bold => '*',
            Style::Italic => '_',
            Style::Strikethrough => '~',
            Style::Code => '`',
        };
        // A mark reaches only to the end of its line.
        text.split('\n').map(|line| format!("{mark}{line}{mark}")).collect::<Vec<_>>().join("\n")
    },
    marks_need_word_edges: true,
    length: Length::Utf16,
    ..Dialect::PLAIN
};
