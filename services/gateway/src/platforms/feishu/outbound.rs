//! Cards, topics and files.

use std::sync::Arc;

use guildhall_config::BotAccount;
use guildhall_config::platforms::feishu::{OPEN_ID, UNION_ID, is_id_of};
use guildhall_domain::PersonId;
use guildhall_proto::common::{Address, Button, OutboundFile};
use guildhall_proto::gateway::{PostPart, ProbeCheck};
use guildhall_text::truncate;
use moka::sync::Cache;
use reqwest::Method;
use reqwest::multipart::{Form, Part};
use serde_json::{Value, json};

use super::api::{Api, segment};
use super::markup::{self, CARD_MARKDOWN};
use super::{MAX_LENGTH, NAME, cards, content, scopes};
use crate::channels::adapter::{Body, Bot, Found, MessageSender, Post, Posted, check};
use crate::channels::error::{PlatformError, unless_refused};
use crate::channels::http::parse;
use crate::channels::json::Lenient;
use crate::channels::text;

const TITLE_CHARS: usize = 100;
const MAX_IMAGE_BYTES: usize = 10 << 20;
const ACTIVE: u64 = 2;
const GRANTED: u64 = 1;
/// The card is malformed, or too long.
const CARD_IS_REFUSED: [&str; 2] = ["230099", "230025"];
/// The message is recalled, hidden or of a kind that takes no reply, or the group has no such topic.
const TAKES_NO_REPLY: [&str; 9] =
    ["230011", "230019", "230050", "230054", "230071", "230072", "230110", "230111", "231003"];
/// Feishu has emoji of its own. These are the nearest to the ones that people ask for.
const EMOJI: [(&str, &str); 20] = [
    ("👀", "GLANCE"),
    ("👍", "THUMBSUP"),
    ("👎", "ThumbsDown"),
    ("👌", "OK"),
    ("✅", "DONE"),
    ("✔", "CheckMark"),
    ("❌", "CrossMark"),
    ("❤", "HEART"),
    ("🎉", "PARTY"),
    ("🔥", "Fire"),
    ("💯", "Hundred"),
    ("🙏", "THANKS"),
    ("👏", "APPLAUSE"),
    ("💪", "MUSCLE"),
    ("👋", "WAVE"),
    ("🤔", "THINKING"),
    ("😊", "SMILE"),
    ("😂", "LOL"),
    ("😢", "CRY"),
    ("⏳", "OneSecond"),
];

pub struct FeishuSender {
    pub api: Arc<Api>,
    /// This app's open ids for the people whom it has heard from, by their union ids.
    pub open_ids: Cache<String, String>,
}

#[tonic::async_trait]
impl MessageSender for FeishuSender {
    async fn identify(&self) -> Result<Bot, PlatformError> {
        let bot = self.api.bot_info().await?;
        Ok(Bot {
            user: PersonId::new(NAME, self.api.app_id()),
            name: parse(bot["app_name"].clone())?,
            chat_url: self.api.chat_url(),
            invite_url: String::new(),
        })
    }

    async fn is_in_room(&self, room: &str) -> Result<bool, PlatformError> {
        match self.api.get(&format!("im/v1/chats/{}/members/is_in_chat", segment(room)), &[]).await {
            // The id is no chat's, or the group is dissolved, another company's, or closed to the bot.
            Err(error) if ["232006", "232009", "232010", "232011", "99992356"].contains(&error.code.as_str()) => {
                Ok(false)
            }
            answer => Ok(answer?["is_in_chat"] == true),
        }
    }

    async fn open(&self, mut address: Address) -> Result<Address, PlatformError> {
        if address.conversation_id.is_empty() {
            address.conversation_id.clone_from(&address.user_id);
        }
        let name = truncate(std::mem::take(&mut address.new_thread_name).trim(), TITLE_CHARS);
        if address.thread_id.is_empty() && !name.is_empty() {
            address.thread_id = match text::parts(&name, None, &CARD_MARKDOWN, MAX_LENGTH, |_| false).first() {
                // A topic hangs on a message, so its name becomes one.
                Some(title) if address.reply_to_id.is_empty() => {
                    self.send_card(&Target { address: &address, key: None, as_reply: false }, title, &[]).await?
                }
                _ => address.reply_to_id.clone(),
            };
        }
        Ok(address)
    }

    async fn post(&self, post: &Post<'_>) -> Result<Posted, PlatformError> {
        let target = Target { address: post.address, key: Some(&post.key), as_reply: post.as_reply };
        Ok(Posted::message(match post.body {
            Body::Text(part, buttons) => self.send_card(&target, part, buttons).await?,
            Body::File(file) => {
                let (kind, content) = self.upload(file).await?;
                self.send(&target, kind, &content.to_string()).await?
            }
        }))
    }

    /// For an hour, Feishu makes one message of all requests that have the same key.
    async fn find(&self, _: &Post<'_>) -> Result<Found, PlatformError> {
        Ok(Found::SafeToRepeat)
    }

    async fn edit(
        &self,
        address: &Address,
        id: &str,
        part: &PostPart,
        buttons: &[Button],
    ) -> Result<(), PlatformError> {
        let path = &format!("im/v1/messages/{}", segment(id));
        let patch =
            |card: String| async move { self.api.write(Method::PATCH, path, &json!({ "content": card })).await };
        first_taken(self.forms(address, part, buttons), patch).await.map(drop)
    }

    async fn delete(&self, _: &Address, id: &str) -> Result<(), PlatformError> {
        self.api.delete(&format!("im/v1/messages/{}", segment(id))).await
    }

    async fn react(&self, address: &Address, emoji: &str) -> Result<(), PlatformError> {
        // A skin tone or a variation selector may follow the emoji itself.
        let name = match EMOJI.iter().find(|(known, _)| emoji.starts_with(known)) {
            Some((_, name)) => *name,
            None if emoji.is_ascii() => emoji.trim_matches(':'),
            None => {
                let known = EMOJI.map(|(known, _)| known).concat();
                let detail =
                    format!("Feishu and Lark have no {emoji}: use one of {known}, or their name for one, such as OnIt");
                return Err(PlatformError::refused(detail));
            }
        };
        let path = format!("im/v1/messages/{}/reactions", segment(&address.reply_to_id));
        self.api.write(Method::POST, &path, &json!({ "reaction_type": { "emoji_type": name } })).await.map(drop)
    }

    async fn probe(&self, account: &BotAccount) -> Result<Vec<ProbeCheck>, PlatformError> {
        let is_active = self.api.bot_info().await?["activate_status"] == ACTIVE;
        let inactive = "publish a version of the app, and have your company's admin approve and enable it";
        let socket = self.api.endpoint().await.err().map(|error| error.to_string());
        Ok(vec![
            check("app", is_active, "it is published and enabled", inactive),
            self.check_scopes(account).await?,
            check("domain", socket.is_none(), "it can open the long connection", socket.unwrap_or_default()),
        ])
    }
}

/// Where one message goes.
struct Target<'a> {
    address: &'a Address,
    key: Option<&'a str>,
    as_reply: bool,
}

impl FeishuSender {
    async fn check_scopes(&self, account: &BotAccount) -> Result<ProbeCheck, PlatformError> {
        let Some(listed) = unless_refused(self.api.get("application/v6/scopes", &[]).await)? else {
            return Ok(check("scopes", true, "the platform would not list them, so they are not checked", ""));
        };
        let granted =
            listed["scopes"].items().iter().filter(|it| it["grant_status"] == GRANTED && it["scope_type"] != "user");
        let missing = scopes::missing(account, &granted.map(|it| it["scope_name"].text()).collect::<Vec<_>>());
        let lacking = format!("add {} under Permissions & Scopes, and publish a version", missing.join(", "));
        Ok(check("scopes", missing.is_empty(), "the app has every scope that it needs", lacking))
    }

    fn forms(&self, address: &Address, part: &PostPart, buttons: &[Button]) -> Vec<String> {
        cards::forms(address, part, &markup::with_pings(&part.markup, |id| self.open_ids.get(id)), buttons)
    }

    async fn send_card(
        &self,
        target: &Target<'_>,
        part: &PostPart,
        buttons: &[Button],
    ) -> Result<String, PlatformError> {
        let send = |card: String| async move { self.send(target, "interactive", &card).await };
        first_taken(self.forms(target.address, part, buttons), send).await
    }

    /// A post goes into a topic as a reply to its first message. If what it would reply to is gone, it is still posted.
    async fn send(&self, target: &Target<'_>, kind: &str, content: &str) -> Result<String, PlatformError> {
        let Address { conversation_id: chat, thread_id: root, reply_to_id: question, .. } = target.address;
        let mut message = json!({ "msg_type": kind, "content": content });
        if let Some(key) = target.key {
            message["uuid"] = key.into();
        }
        let replies = [(root, true), (question, false)].into_iter();
        for (id, in_thread) in replies.filter(|(id, _)| !id.is_empty() && (target.as_reply || !root.is_empty())) {
            let mut reply = message.clone();
            reply["reply_in_thread"] = in_thread.into();
            match self.api.write(Method::POST, &format!("im/v1/messages/{}/reply", segment(id)), &reply).await {
                Err(error) if TAKES_NO_REPLY.contains(&error.code.as_str()) => {}
                sent => return parse(sent?["message_id"].take()),
            }
        }
        let kinds = [(UNION_ID, "union_id"), (OPEN_ID, "open_id")];
        let kind = kinds.iter().find(|(start, _)| is_id_of(start, chat)).map_or("chat_id", |(_, kind)| kind);
        message["receive_id"] = chat.as_str().into();
        let path = format!("im/v1/messages?receive_id_type={kind}");
        parse(self.api.write(Method::POST, &path, &message).await?["message_id"].take())
    }

    /// Returns the kind and the content of the message that shows the file.
    async fn upload(&self, file: &OutboundFile) -> Result<(&'static str, Value), PlatformError> {
        let part = || Part::bytes(file.content.clone()).file_name(file.name.clone());
        if content::media_type(&file.name).starts_with("image/") && file.content.len() <= MAX_IMAGE_BYTES {
            let form = || Form::new().text("image_type", "message").part("image", part());
            // One that Feishu can't show, or that has too many pixels, still goes as a file.
            if let Some(image) = unless_refused(self.api.upload("im/v1/images", form).await)? {
                return Ok(("image", json!({ "image_key": image["image_key"] })));
            }
        }
        // A voice message must be Opus.
        let is_opus = file.content.starts_with(b"OggS") && file.content.get(28..36) == Some(b"OpusHead".as_slice());
        let (kind, file_type) = if file.is_voice && is_opus { ("audio", "opus") } else { ("file", "stream") };
        let form =
            || Form::new().text("file_type", file_type).text("file_name", file.name.clone()).part("file", part());
        Ok((kind, json!({ "file_key": self.api.upload("im/v1/files", form).await?["file_key"] })))
    }
}

/// Tries each form of a card until one is not refused for its form.
async fn first_taken<T, Attempt>(forms: Vec<String>, attempt: impl Fn(String) -> Attempt) -> Result<T, PlatformError>
where
    Attempt: Future<Output = Result<T, PlatformError>>,
{
    let mut outcome = Err(PlatformError::refused("there is nothing to post"));
    for form in forms {
        outcome = attempt(form).await;
        if !outcome.as_ref().is_err_and(|error| CARD_IS_REFUSED.contains(&error.code.as_str())) {
            break;
        }
    }
    outcome
}
