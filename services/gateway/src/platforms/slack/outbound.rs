//! Messages, threads and files.

use std::collections::HashMap;

use guildhall_proto::common::{Address, Button, OutboundFile};
use guildhall_proto::gateway::PostPart;
use serde_json::{Value, json};
use slack_morphism::api::SlackApiChatPostMessageRequest;
use slack_morphism::blocks::{
    SlackActionsBlock, SlackBlock, SlackBlockButtonElement, SlackBlockMarkDownText, SlackBlockText, SlackSectionBlock,
};
use slack_morphism::{SlackMessageContent, SlackMessageMetadata};

use super::Slack;
use crate::channels::adapter::{Body, Found, Platform, Post, Posted};
use crate::channels::fault::Fault;
use crate::channels::http::parse;
use crate::channels::text::{self, shorten};

const LABEL_CHARS: usize = 75;
const MAX_BUTTONS: usize = 25;
const TITLE_CHARS: usize = 100;
const MAX_HISTORY_PAGES: usize = 10;

impl Slack {
    pub(super) async fn open_place(&self, mut address: Address) -> Result<Address, Fault> {
        if address.conversation_id.is_empty() {
            let opened = self.api.write("conversations.open", &json!({ "users": address.user_id })).await?;
            address.conversation_id = parse(opened["channel"]["id"].clone())?;
        }
        let name = shorten(&std::mem::take(&mut address.new_thread_name), TITLE_CHARS);
        if address.thread_id.is_empty() && !name.is_empty() {
            address.thread_id = match text::parts(&name, None, Platform::Slack, 4000).first() {
                // A thread hangs on a message, so its name becomes one.
                Some(title) if address.reply_to_id.is_empty() => self.send_text(&address, "", title, &[]).await?,
                _ => address.reply_to_id.clone(),
            };
        }
        Ok(address)
    }

    pub(super) async fn send(&self, post: &Post<'_>) -> Result<Posted, Fault> {
        Ok(Posted::message(match post.body {
            Body::Text(part, buttons) => self.send_text(post.address, &post.key, part, buttons).await?,
            Body::File(file) => self.send_file(post.address, file).await?,
        }))
    }

    async fn send_text(
        &self,
        address: &Address,
        key: &str,
        part: &PostPart,
        buttons: &[Button],
    ) -> Result<String, Fault> {
        let event_payload = Some(HashMap::from([("key".to_owned(), key.to_owned())]));
        let content = SlackMessageContent::new()
            .with_text(part.markup.clone())
            .opt_blocks((!buttons.is_empty()).then(|| blocks(part, buttons)))
            .with_metadata(SlackMessageMetadata { event_type: "guildhall_post".to_owned(), event_payload });
        let message = SlackApiChatPostMessageRequest::new(address.conversation_id.clone().into(), content)
            .opt_thread_ts((!address.thread_id.is_empty()).then(|| address.thread_id.clone().into()))
            .with_link_names(false)
            .with_unfurl_links(false)
            .with_unfurl_media(false);
        parse(self.api.write("chat.postMessage", &json!(message)).await?["ts"].clone())
    }

    async fn send_file(&self, address: &Address, file: &OutboundFile) -> Result<String, Fault> {
        let stage = async {
            let length = file.content.len().to_string();
            let slot =
                self.api.read("files.getUploadURLExternal", &[("filename", &file.name), ("length", &length)]).await?;
            self.api.upload(&parse::<String>(slot.body["upload_url"].clone())?, file.content.clone()).await?;
            parse::<String>(slot.body["file_id"].clone())
        };
        // Nothing is seen until the last call, so the ones before it are safe to repeat.
        let file_id = stage.await.map_err(|fault| match fault {
            Fault::Unconfirmed(cause) => Fault::Unavailable(cause),
            fault => fault,
        })?;
        let mut params =
            json!({ "files": [{ "id": file_id, "title": file.name }], "channel_id": address.conversation_id });
        if !address.thread_id.is_empty() {
            params["thread_ts"] = json!(address.thread_id);
        }
        self.api.write("files.completeUploadExternal", &params).await?;
        Ok(file_id)
    }

    /// Looks for a post by the key in its metadata.
    pub(super) async fn search_history(&self, post: &Post<'_>) -> Result<Found, Fault> {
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
}

fn blocks(part: &PostPart, buttons: &[Button]) -> Vec<SlackBlock> {
    // Unless it is verbatim, Slack makes a ping of a bare `@here` in a block.
    let text = SlackBlockText::MarkDown(SlackBlockMarkDownText::new(part.markup.clone()).with_verbatim(true));
    let button = |(position, button): (usize, &Button)| {
        SlackBlockButtonElement::new(shorten(&button.label, LABEL_CHARS).into())
            .with_action_id(format!("button-{position}").into())
            .with_value(button.command.clone())
            .into()
    };
    let buttons = buttons.iter().take(MAX_BUTTONS).enumerate().map(button).collect();
    vec![SlackSectionBlock::new().with_text(text).into(), SlackActionsBlock::new(buttons).into()]
}
