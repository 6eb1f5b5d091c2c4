//! Long polling. Telegram keeps the cursor: a poll confirms every update before its offset.
//!
//! No offset is stored here. It could outlive its token, or the quiet week after which ids start again anywhere.

use std::sync::Arc;
use std::time::Duration;

use guildhall_config::MenuCommand;
use serde_json::{Value, json};
use tracing::warn;

use super::api::{self, Api};
use super::pieces;
use crate::channels::adapter::{Arrival, Inbox, Listener};
use crate::channels::error::PlatformError;

const POLL_SECONDS: u64 = 20;
/// A poll that is this late is on a dead connection.
const POLL_GRACE_SECONDS: u64 = 10;

pub struct Poller {
    pub api: Arc<Api>,
    pub menu: Vec<MenuCommand>,
}

#[tonic::async_trait]
impl Listener for Poller {
    async fn listen(&self, inbox: &dyn Inbox) -> Result<(), PlatformError> {
        self.register_commands().await;
        // The first poll returns at once, and so tells whether the bot can poll at all.
        let mut wait = 0;
        let mut last_id = None;
        loop {
            let mut params =
                json!({ "timeout": wait, "allowed_updates": ["message", "edited_message", "callback_query"] });
            if let Some(update_id) = last_id.take() {
                params["offset"] = json!(update_id + 1_i64);
            }
            let request = self.api.request("getUpdates").timeout(Duration::from_secs(wait + POLL_GRACE_SECONDS));
            let mut updates: Vec<Value> = api::send(request.json(&params)).await?;
            pieces::mark_followed(&mut updates);
            inbox.report_connected();
            wait = POLL_SECONDS;
            let mut receipts = Vec::new();
            for update in &updates {
                last_id = update["update_id"].as_i64();
                receipts.push(inbox.accept(Arrival::new(conversation(update), update)).await);
            }
            // The next poll confirms the whole batch. A slow update does not hold it up, since it goes to the backlog.
            for receipt in receipts {
                receipt.stored().await?;
            }
        }
    }
}

impl Poller {
    async fn register_commands(&self) {
        let menu: Vec<Value> =
            self.menu.iter().map(|it| json!({ "command": it.name, "description": it.description })).collect();
        if let Err(error) = self.api.call::<Value>("setMyCommands", &json!({ "commands": menu })).await {
            warn!("the command menu was not set: {error}");
        }
    }
}

/// The chat, and the topic if there is one.
fn conversation(update: &Value) -> String {
    let message =
        update.get("message").or(update.get("edited_message")).unwrap_or(&update["callback_query"]["message"]);
    match &message["chat"]["id"] {
        chat if message["is_topic_message"] == true => format!("{chat}/{}", message["message_thread_id"]),
        chat => chat.to_string(),
    }
}
