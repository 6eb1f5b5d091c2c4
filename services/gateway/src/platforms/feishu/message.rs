//! A message in one shape, whether it came as an event or was fetched.

use serde_json::Value;

use super::api::{Api, segment};
use crate::channels::error::{LOOKUP_RETRY, PlatformError};
use crate::channels::json::Lenient;

/// Without these, a fetched message has no sender's name, and a card says only that the client is too old to show it.
const IN_FULL: [(&str, &str); 2] = [("with_sender_name", "true"), ("card_msg_content_type", "user_card_content")];

#[derive(Clone, Default)]
pub struct Message {
    pub id: String,
    pub chat: String,
    pub is_private: bool,
    /// The first message of its topic, or of its chain of replies.
    root: String,
    /// What it replies to. In a topic, that is the first message unless it quotes another.
    pub parent: String,
    /// Feishu's own id for its topic, which is needed only to list the topic.
    pub topic: String,
    pub kind: String,
    pub content: Value,
    pub author: Party,
    pub mentions: Vec<Party>,
    /// Whether it is the copy that "Also send to the group" makes of a reply in a topic.
    pub is_copy: bool,
    /// The messages in a merged forward.
    pub forwarded: Vec<Self>,
}

/// Somebody who wrote a message, or is mentioned in it.
#[derive(Clone, Default)]
pub struct Party {
    /// A person's id of the configured kind, or a bot's App ID. An event gives no App ID.
    pub id: String,
    /// The id that only the receiving app knows them by. A fetched message has none.
    pub open_id: String,
    pub name: String,
    pub is_bot: bool,
    /// What stands for a mention in the text, such as `@_user_1`.
    pub key: String,
}

impl Message {
    pub fn of_event(event: &Value, user_id_type: &str) -> Self {
        let (message, sender) = (&event["message"], &event["sender"]);
        let party = |ids: &Value, is_bot| Party {
            id: ids.first_text(&[user_id_type, "open_id"]).to_owned(),
            open_id: ids["open_id"].written(),
            is_bot,
            ..Party::default()
        };
        let mention = |it: &Value| Party {
            name: it["name"].written(),
            key: it["key"].written(),
            // Where the kind is not given, fetching the message will tell.
            ..party(&it["id"], it["mentioned_type"] != "user")
        };
        Self {
            is_private: message["chat_type"] == "p2p",
            author: party(&sender["sender_id"], sender["sender_type"] != "user"),
            mentions: message["mentions"].items().iter().map(mention).collect(),
            ..Self::placed(message, &message["message_type"], &message["content"])
        }
    }

    fn of_item(item: &Value) -> Self {
        let party = |it: &Value| Party {
            id: it["id"].written(),
            open_id: String::new(),
            name: it.first_text(&["name", "sender_name"]).to_owned(),
            is_bot: it["id_type"] == "app_id",
            key: it["key"].written(),
        };
        Self {
            author: party(&item["sender"]),
            mentions: item["mentions"].items().iter().map(party).collect(),
            ..Self::placed(item, &item["msg_type"], &item["body"]["content"])
        }
    }

    fn placed(message: &Value, kind: &Value, content: &Value) -> Self {
        Self {
            id: message["message_id"].written(),
            chat: message["chat_id"].written(),
            root: message["root_id"].written(),
            parent: message["parent_id"].written(),
            topic: message["thread_id"].written(),
            kind: kind.written(),
            content: serde_json::from_str(content.text()).unwrap_or_default(),
            is_copy: message["sync_to_chat_info"]["type"] == 1,
            ..Self::default()
        }
    }

    /// The id of the message that its topic hangs on, which names the topic everywhere in Guildhall.
    pub fn topic_root(&self) -> Option<&str> {
        (!self.topic.is_empty()).then_some(if self.root.is_empty() { &self.id } else { &self.root })
    }

    /// It tries a few times only, since a conversation waits for it.
    pub async fn fetch(api: &Api, id: &str) -> Result<Self, PlatformError> {
        let path = format!("im/v1/messages/{}", segment(id));
        let query = [IN_FULL[0], IN_FULL[1], ("user_id_type", api.user_id_type)];
        let found = LOOKUP_RETRY.run(|| api.get(&path, &query)).await?;
        let (inner, own): (Vec<&Value>, Vec<&Value>) =
            found["items"].items().iter().partition(|item| !item["upper_message_id"].text().is_empty());
        let own = own.first().filter(|item| item["deleted"] != true);
        let own = own.ok_or_else(|| PlatformError::refused("it has been recalled"))?;
        Ok(Self { forwarded: inner.into_iter().map(Self::of_item).collect(), ..Self::of_item(own) })
    }

    /// The first messages of a topic. People have open ids here, whatever the config says.
    pub async fn first_in_topic(api: &Api, topic: &str, count: usize) -> Result<Vec<Self>, PlatformError> {
        let count = count.to_string();
        let query =
            [("container_id_type", "thread"), ("container_id", topic), ("page_size", &count), IN_FULL[0], IN_FULL[1]];
        let page = api.get("im/v1/messages", &query).await?;
        Ok(page["items"].items().iter().filter(|item| item["deleted"] != true).map(Self::of_item).collect())
    }
}
