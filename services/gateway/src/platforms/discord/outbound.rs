//! Posts, threads and forum posts.

use guildhall_proto::common::{Address, Button, OutboundFile};
use reqwest::multipart::{Form, Part};
use reqwest::{Method, RequestBuilder};
use serde::Deserialize;
use serde_json::{Value, json};
use serenity::all::{
    ChannelId, ChannelType, CreateActionRow, CreateAllowedMentions, CreateButton, CreateForumPost, CreateMessage,
    CreateThread, MessageFlags, MessageId, MessageReference, Nonce,
};
use serenity::http::Route;
use tracing::warn;

use super::rest::id;
use super::{Channel, Discord, target};
use crate::channels::adapter::{Body, Post, Posted};
use crate::channels::fault::Fault;
use crate::channels::http::FILE_TIMEOUT;
use crate::channels::text::shorten;

const NAME_CHARS: usize = 100;
const LABEL_CHARS: usize = 80;
const BUTTONS_IN_A_ROW: usize = 5;
const ROWS: usize = 5;
const THREAD_EXISTS: &str = "160004";
/// For a post to a forum that names none.
const FORUM_TITLE: &str = "Update";

#[derive(Deserialize)]
struct Created {
    id: MessageId,
}

/// [`Discord::open_place`] leaves a thread's name only where the first post must open it.
pub fn starts_forum_post(address: &Address) -> bool {
    address.thread_id.is_empty() && !address.new_thread_name.is_empty()
}

impl Discord {
    pub(super) async fn open_place(&self, mut address: Address) -> Result<Address, Fault> {
        if address.conversation_id.is_empty() {
            let user_id = id(&address.user_id)?;
            let open = async {
                let body = json!({ "recipient_id": user_id });
                Ok(self.rest.send::<Channel>(Method::POST, Route::UserMeDmChannels, |it| it.json(&body)).await?.id)
            };
            address.conversation_id = self.direct_channels.or_fetch(user_id, open).await?.to_string();
        }
        let room = self.channel(id(&address.conversation_id)?).await?;
        let name = shorten(&std::mem::take(&mut address.new_thread_name), NAME_CHARS);
        if !address.thread_id.is_empty() {
            // A thread's id is a channel's id like any other, and a model may have chosen it.
            let thread = self.channel(id(&address.thread_id)?).await?;
            if thread.id != room.id && thread.thread_parent() != Some(room.id) {
                return Err(Fault::refused(format!("{} is not a thread of the room {}", thread.id, room.id)));
            }
        } else if room.is_forum() {
            address.new_thread_name = if name.is_empty() { FORUM_TITLE.to_owned() } else { name };
        } else if !name.is_empty() && room.guild_id.is_some() && room.thread_parent().is_none() {
            match self.open_thread(room.id, &address.reply_to_id, name).await {
                Ok(thread) => {
                    address.thread_id = thread.to_string();
                    address.reply_to_id.clear();
                }
                Err(fault) if fault.is_refusal() => {
                    warn!("posting in {}, as no thread can be opened: {fault}", room.id)
                }
                Err(fault) => return Err(fault),
            }
        }
        Ok(address)
    }

    async fn open_thread(&self, channel_id: ChannelId, anchor: &str, name: String) -> Result<ChannelId, Fault> {
        let thread = CreateThread::new(name);
        let (route, thread) = match anchor {
            "" => (Route::ChannelThreads { channel_id }, thread.kind(ChannelType::PublicThread)),
            _ => (Route::ChannelMessageThreads { channel_id, message_id: id(anchor)? }, thread),
        };
        match self.rest.send::<Channel>(Method::POST, route, |request| request.json(&thread)).await {
            // A message's thread has the message's id.
            Err(fault) if fault.has_code(&[THREAD_EXISTS]) => id(anchor),
            opened => opened.map(|thread| thread.id),
        }
    }

    pub(super) async fn create_message(&self, post: &Post<'_>) -> Result<Posted, Fault> {
        let channel_id = target(post.address)?;
        // Whatever the text says, it pings the people that it names and nobody else.
        let message = CreateMessage::new()
            .allowed_mentions(CreateAllowedMentions::new().all_users(true))
            .flags(MessageFlags::SUPPRESS_EMBEDS);
        let (mut message, file) = match post.body {
            Body::Text(part, buttons) => (message.content(&part.markup).components(rows(buttons)), None),
            Body::File(file) => (message, Some(file)),
        };
        let attachments: Value = file.iter().map(|file| json!({ "id": "0", "filename": file.name })).collect();
        if starts_forum_post(post.address) {
            let mut body = json!(CreateForumPost::new(&post.address.new_thread_name, message));
            body["message"]["attachments"] = attachments;
            let route = Route::ChannelForumPosts { channel_id };
            let Created { id } = self.rest.send(Method::POST, route, |request| fill(request, &body, file)).await?;
            return Ok(Posted { id: id.to_string(), opened_thread: Some(id.to_string()) });
        }
        if let (true, Ok(question)) = (post.as_reply, id::<MessageId>(&post.address.reply_to_id)) {
            let mut reference = MessageReference::from((channel_id, question));
            reference.fail_if_not_exists = Some(false);
            message = message.reference_message(reference);
        }
        let mut body = json!(message.nonce(Nonce::String(post.key.clone())).enforce_nonce(true));
        body["attachments"] = attachments;
        let route = Route::ChannelMessages { channel_id };
        let Created { id } = self.rest.send(Method::POST, route, |request| fill(request, &body, file)).await?;
        Ok(Posted::message(id))
    }
}

fn rows(buttons: &[Button]) -> Vec<CreateActionRow> {
    let button = |button: &Button| CreateButton::new(&button.command).label(shorten(&button.label, LABEL_CHARS));
    let row = |row: &[Button]| CreateActionRow::Buttons(row.iter().map(button).collect());
    buttons.chunks(BUTTONS_IN_A_ROW).take(ROWS).map(row).collect()
}

fn fill(request: RequestBuilder, body: &Value, file: Option<&OutboundFile>) -> RequestBuilder {
    let Some(file) = file else { return request.json(body) };
    let upload = Part::bytes(file.content.clone()).file_name(file.name.clone());
    let form = Form::new().percent_encode_noop().text("payload_json", body.to_string()).part("files[0]", upload);
    request.timeout(FILE_TIMEOUT).multipart(form)
}
