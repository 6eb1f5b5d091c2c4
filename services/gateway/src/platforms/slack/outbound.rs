//! Messages, threads and files.

use std::sync::Arc;

use guildhall_config::BotAccount;
use guildhall_domain::PersonId;
use guildhall_proto::common::{Address, Button, OutboundFile};
use guildhall_proto::gateway::{PostPart, ProbeCheck, TableRow};
use guildhall_text::truncate;
use serde_json::{Value, json};

use super::api::Api;
use super::markup::MRKDWN;
use super::{MAX_LENGTH, NAME, POST_EVENT};
use crate::channels::adapter::{Body, Bot, Found, MessageSender, Post, Posted, check};
use crate::channels::error::PlatformError;
use crate::channels::http::parse;
use crate::channels::json::Lenient;
use crate::channels::text;

const LABEL_CHARS: usize = 75;
const MAX_BUTTONS: usize = 25;
const TITLE_CHARS: usize = 100;
const MAX_HISTORY_PAGES: usize = 10;
const SCOPES: &[&str] = &[
    "app_mentions:read",
    "channels:history",
    "channels:read",
    "chat:write",
    "files:read",
    "files:write",
    "groups:history",
    "groups:read",
    "im:history",
    "im:write",
    "mpim:history",
    "mpim:read",
    "reactions:write",
    "users:read",
];

pub struct SlackSender {
    pub api: Arc<Api>,
}

#[tonic::async_trait]
impl MessageSender for SlackSender {
    async fn identify(&self) -> Result<Bot, PlatformError> {
        let me = self.api.read("auth.test", &[]).await?.body;
        Ok(Bot {
            chat_url: format!(
                "https://slack.com/app_redirect?team={}&channel={}",
                me["team_id"].text(),
                me["user_id"].text()
            ),
            invite_url: String::new(),
            name: me.first_text(&["user", "user_id"]).to_owned(),
            user: PersonId::new(NAME, &parse::<String>(me["user_id"].clone())?),
        })
    }

    async fn is_in_room(&self, room: &str) -> Result<bool, PlatformError> {
        match self.api.read("conversations.info", &[("channel", room)]).await {
            Err(error) if error.code == "channel_not_found" => Ok(false),
            info => Ok(info?.body["channel"]["is_member"] != false),
        }
    }

    async fn open(&self, mut address: Address) -> Result<Address, PlatformError> {
        if address.conversation_id.is_empty() {
            let opened = self.api.write("conversations.open", &json!({ "users": address.user_id })).await?;
            address.conversation_id = parse(opened["channel"]["id"].clone())?;
        }
        let name = truncate(std::mem::take(&mut address.new_thread_name).trim(), TITLE_CHARS);
        if address.thread_id.is_empty() && !name.is_empty() {
            address.thread_id = match text::parts(&name, None, &MRKDWN, MAX_LENGTH, |_| false).first() {
                // A thread hangs on a message, so its name becomes one.
                Some(title) if address.reply_to_id.is_empty() => self.send_text(&address, "", title, &[]).await?,
                _ => address.reply_to_id.clone(),
            };
        }
        Ok(address)
    }

    async fn post(&self, post: &Post<'_>) -> Result<Posted, PlatformError> {
        Ok(Posted::message(match post.body {
            Body::Text(part, buttons) => self.send_text(post.address, &post.key, part, buttons).await?,
            Body::File(file) => self.send_file(post.address, file).await?,
        }))
    }

    async fn edit(
        &self,
        address: &Address,
        id: &str,
        part: &PostPart,
        buttons: &[Button],
    ) -> Result<(), PlatformError> {
        // Unless `parse` is `none`, an edit makes a link of whatever looks like one.
        let params = json!({ "channel": address.conversation_id, "ts": id, "text": part.markup, "blocks": blocks(part, buttons), "parse": "none", "link_names": false });
        self.api.write("chat.update", &params).await.map(drop)
    }

    async fn delete(&self, address: &Address, id: &str) -> Result<(), PlatformError> {
        self.api.write("chat.delete", &json!({ "channel": address.conversation_id, "ts": id })).await.map(drop)
    }

    /// Looks for a post by the key in its metadata.
    async fn find(&self, post: &Post<'_>) -> Result<Found, PlatformError> {
        let (Body::Text(..), address) = (post.body, post.address) else { return Ok(Found::CannotTell) };
        let in_thread = !address.thread_id.is_empty();
        let mut cursor = String::new();
        for _ in 0..MAX_HISTORY_PAGES {
            let mut query =
                vec![("channel", address.conversation_id.as_str()), ("include_all_metadata", "true"), ("limit", "200")];
            query.extend(
                [("ts", address.thread_id.as_str()), ("cursor", &cursor)].into_iter().filter(|it| !it.1.is_empty()),
            );
            let method = if in_thread { "conversations.replies" } else { "conversations.history" };
            let page = self.api.read(method, &query).await?.body;
            let mut messages = page["messages"].as_array().into_iter().flatten();
            if let Some(found) = messages.find(|it: &&Value| it["metadata"]["event_payload"]["key"] == post.key) {
                return Ok(Found::Posted(Posted::message(parse::<String>(found["ts"].clone())?)));
            }
            cursor = page["response_metadata"]["next_cursor"].as_str().unwrap_or_default().to_owned();
            // A channel is listed newest first, and a thread oldest first.
            if cursor.is_empty() || !in_thread {
                return Ok(Found::SafeToRepeat);
            }
        }
        Ok(Found::CannotTell)
    }

    async fn react(&self, address: &Address, emoji: &str) -> Result<(), PlatformError> {
        let mut outcome = Ok(());
        for name in emoji_names(emoji) {
            let params = json!({ "channel": address.conversation_id, "timestamp": address.reply_to_id, "name": name });
            match self.api.write("reactions.add", &params).await {
                Err(error) if error.code == "already_reacted" => return Ok(()),
                Err(error) if error.code == "invalid_name" => outcome = Err(error),
                added => return added.map(drop),
            }
        }
        outcome
    }

    async fn probe(&self, _: &BotAccount) -> Result<Vec<ProbeCheck>, PlatformError> {
        let headers = self.api.read("auth.test", &[]).await?.headers;
        let granted = headers.get("x-oauth-scopes").and_then(|scopes| scopes.to_str().ok()).unwrap_or_default();
        let is_missing = |scope: &&str| !granted.split(',').any(|granted| granted.trim() == *scope);
        let missing: Vec<&str> = SCOPES.iter().copied().filter(is_missing).collect();
        let lacking = format!("add {} under OAuth & Permissions, and reinstall the app", missing.join(", "));
        let socket = self.api.socket_url().await.err().map(|error| error.to_string());
        Ok(vec![
            check("scopes", missing.is_empty(), "the bot token has every scope that it needs", lacking),
            check("appToken", socket.is_none(), "it can open Socket Mode", socket.unwrap_or_default()),
        ])
    }
}

impl SlackSender {
    async fn send_text(
        &self,
        address: &Address,
        key: &str,
        part: &PostPart,
        buttons: &[Button],
    ) -> Result<String, PlatformError> {
        let mut message = json!({
"channel": address.conversation_id, "text": part.markup, "metadata": { "event_type": POST_EVENT, "event_payload": { "key": key } },
"link_names": false, "unfurl_links": false, "unfurl_media": false });
        if !address.thread_id.is_empty() {
            message["thread_ts"] = json!(address.thread_id);
        }
        if !buttons.is_empty() || !part.table.is_empty() {
            message["blocks"] = blocks(part, buttons).into();
        }
        match self.api.write("chat.postMessage", &message).await {
            Err(error) if error.code.starts_with("invalid_blocks") && !part.table.is_empty() => {
                Box::pin(self.send_text(address, key, &PostPart { table: Vec::new(), ..part.clone() }, buttons)).await
            }
            Err(error)
                if ["not_in_channel", "channel_not_found"].contains(&error.code.as_str())
                    && !address.response_url.is_empty() =>
            {
                self.api.respond(&address.response_url, message).await.map(|()| key.to_owned())
            }
            posted => parse(posted?["ts"].clone()),
        }
    }

    async fn send_file(&self, address: &Address, file: &OutboundFile) -> Result<String, PlatformError> {
        let stage = async {
            let length = file.content.len().to_string();
            let slot =
                self.api.read("files.getUploadURLExternal", &[("filename", &file.name), ("length", &length)]).await?;
            self.api.upload(&parse::<String>(slot.body["upload_url"].clone())?, file.content.clone()).await?;
            parse::<String>(slot.body["file_id"].clone())
        };
        // Nothing is seen until the last call, so the ones before it are safe to repeat.
        let file_id = stage.await.map_err(PlatformError::safe_to_repeat)?;
        let mut params =
            json!({ "files": [{ "id": file_id, "title": file.name }], "channel_id": address.conversation_id });
        if !address.thread_id.is_empty() {
            params["thread_ts"] = json!(address.thread_id);
        }
        self.api.write("files.completeUploadExternal", &params).await?;
        Ok(file_id)
    }
}

/// Empty for a message that needs only its text.
fn blocks(part: &PostPart, buttons: &[Button]) -> Vec<Value> {
    if !part.table.is_empty() {
        // Slack refuses an empty cell.
        let cell = |text: &String| json!({ "type": "raw_text", "text": if text.is_empty() { "\u{a0}" } else { text } });
        let row = |row: &TableRow| row.cells.iter().map(cell).collect::<Value>();
        return vec![json!({ "type": "table", "rows": part.table.iter().map(row).collect::<Value>() })];
    } else if buttons.is_empty() {
        return Vec::new();
    }
    let button = |(position, button): (usize, &Button)| {
        let label = json!({ "type": "plain_text", "text": truncate(button.label.trim(), LABEL_CHARS) });
        json!({ "type": "button", "text": label, "action_id": format!("button-{position}"), "value": button.command })
    };
    let buttons: Value = buttons.iter().take(MAX_BUTTONS).enumerate().map(button).collect();
    // Unless it is verbatim, Slack makes a ping of a bare `@here` in a block.
    let text = json!({ "type": "mrkdwn", "text": part.markup, "verbatim": true });
    vec![json!({ "type": "section", "text": text }), json!({ "type": "actions", "elements": buttons })]
}

/// The names that Slack may know an emoji by. Most are GitHub's short names, and the rest follow Unicode's.
fn emoji_names(emoji: &str) -> Vec<String> {
    let Some(known) = emojis::get(emoji) else { return vec![emoji.trim_matches(':').to_owned()] };
    let known = known.with_skin_tone(emojis::SkinTone::Default).unwrap_or(known);
    let country: String = emoji
        .chars()
        .filter_map(|it| char::from_u32(u32::from(it).checked_sub(0x1f1e6).filter(|it| *it < 26)? + 97))
        .collect();
    let unicode = known.name().to_lowercase();
    let derived = [
        unicode.replace(' ', "_"),
        unicode.replace(' ', "-"),
        format!("{}_face", known.shortcode().unwrap_or_default()),
    ];
    let flag = (country.len() == 2).then(|| format!("flag-{country}"));
    flag.into_iter().chain(known.shortcodes().map(str::to_owned)).chain(derived).collect()
}
