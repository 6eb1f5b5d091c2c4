//! Meta's requests: the handshake, and signed batches of messages and receipts for all the numbers of one app.

use std::sync::Arc;

use axum::http::{Method, Request};
use guildhall_config::MenuCommand;
use guildhall_config::platforms::whatsapp::WhatsAppOptions;
use guildhall_proto::common::{PostReceipt, PostState};
use guildhall_proto::gateway::ProbeCheck;
use hmac::Mac;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tracing::warn;

use super::api::{self, Api};
use super::{content, errors, probe};
use crate::channels::adapter::{Arrival, News, Tracker, Webhook, WebhookContent};
use crate::channels::error::PlatformError;
use crate::channels::json::Lenient;

const MAX_COMMANDS: usize = 30;

pub struct MetaWebhook {
    pub api: Arc<Api>,
    pub options: WhatsAppOptions,
    pub menu: Vec<MenuCommand>,
}

#[tonic::async_trait]
impl Webhook for MetaWebhook {
    fn verify(&self, request: &Request<&[u8]>) -> Result<(), &'static str> {
        if request.method() != Method::POST {
            let wanted = self.options.verify_token.as_deref().unwrap_or(self.api.number_id());
            // Digests are compared, so that the time it takes says nothing of the token.
            let is_right = Sha256::digest(parameter(request, "hub.verify_token")) == Sha256::digest(wanted);
            return is_right
                .then_some(())
                .ok_or("its verify token is not verifyToken, or with none set, phoneNumberId");
        }
        let header = request.headers().get("x-hub-signature-256").ok_or("it has no X-Hub-Signature-256")?;
        let signature = header.as_bytes().strip_prefix(b"sha256=").and_then(|digits| hex::decode(digits).ok());
        let checked = signature.and_then(|signature| self.api.signer(request.body())?.verify_slice(&signature).ok());
        checked.ok_or("its signature was not made with appSecret")
    }

    fn unpack(&self, request: &Request<&[u8]>) -> Result<WebhookContent, &'static str> {
        if request.method() != Method::POST {
            return Ok(WebhookContent { news: Vec::new(), response: parameter(request, "hub.challenge") });
        }
        let batch: Value = serde_json::from_slice(request.body()).map_err(|_| "its body is not JSON")?;
        if batch["object"] != "whatsapp_business_account" {
            return Err("it is not about a WhatsApp Business Account");
        }
        Ok(WebhookContent { news: news_in(&batch), response: String::new() })
    }

    fn is_for(&self, recipient: &str) -> bool {
        recipient == self.api.number_id()
    }

    async fn offer_menu(&self) -> Result<(), PlatformError> {
        let command = |it: &MenuCommand| json!({ "command_name": it.name, "command_description": it.description });
        let commands: Value = self.menu.iter().take(MAX_COMMANDS).map(command).collect();
        api::send(self.api.post("conversational_automation").json(&json!({ "commands": commands }))).await.map(drop)
    }

    async fn probe(&self) -> Vec<ProbeCheck> {
        probe::of_app(&self.api, &self.options).await
    }
}

fn parameter(request: &Request<&[u8]>, name: &str) -> String {
    let mut pairs = url::form_urlencoded::parse(request.uri().query().unwrap_or_default().as_bytes());
    pairs.find(|(key, _)| key == name).map(|(_, value)| value.into_owned()).unwrap_or_default()
}

fn news_in(batch: &Value) -> Vec<(String, News)> {
    let changes = batch["entry"].items().iter().flat_map(|entry| entry["changes"].items());
    let mut news = Vec::new();
    for value in changes.filter(|change| change["field"] == "messages").map(|change| &change["value"]) {
        let number = value["metadata"]["phone_number_id"].written();
        let messages = value["messages"].items().iter().map(|it| message(it, value["contacts"].items()));
        let receipts = value["statuses"].items().iter().filter_map(receipt);
        news.extend(messages.chain(receipts).map(|it| (number.clone(), it)));
        for error in value["errors"].items() {
            warn!("Meta reports a fault of its own: {}", errors::read(error));
        }
    }
    // Meta does not promise any order.
    news.sort_by_key(|(_, it)| if let News::Message { time, .. } = it { Some(*time) } else { None });
    news
}

/// The payload is Meta's message, with its writer's name as `profile`.
fn message(message: &Value, contacts: &[Value]) -> News {
    let (writer, mut payload) = (content::writer(message), message.clone());
    let scoped_id = message["from_user_id"].text();
    let contact = contacts.iter().find(|it| it["wa_id"] == writer || it["user_id"] == scoped_id);
    if let (Some(fields), Some(contact)) = (payload.as_object_mut(), contact) {
        fields.insert("profile".to_owned(), contact["profile"].clone());
    }
    News::Message {
        id: message["id"].written(),
        time: content::time(message),
        opens_window: message["type"] != "system" && message["group_id"].is_null(),
        arrival: Arrival::new(writer, &payload),
    }
}

fn receipt(status: &Value) -> Option<News> {
    let Tracker { conversation, delivery_id, position } = Tracker::parse(status["biz_opaque_callback_data"].text())?;
    let state = match status["status"].text() {
        "sent" => PostState::Sent,
        "delivered" => PostState::Delivered,
        "read" | "played" => PostState::Read,
        "failed" => PostState::Failed,
        _ => return None,
    };
    let error = (state == PostState::Failed).then(|| errors::read(&status["errors"][0]));
    let receipt = PostReceipt {
        delivery_id,
        position,
        post_id: status["id"].written(),
        state: state.into(),
        time: Some(guildhall_proto::stamp(content::time(status))),
        is_window_closed: error.as_ref().is_some_and(|error| error.code == PlatformError::WINDOW_CLOSED),
        cause: error.map(|error| error.detail).unwrap_or_default(),
    };
    Some(News::Receipt { conversation, receipt })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fuzz_whatsapp_batches() {
        let batch = r#"{"entry":[{"changes":[{"field":"messages","value":{"contacts":[{"wa_id":"1","profile":{}}],
            "messages":[{"from":"1","id":"w","timestamp":"1","type":"location","location":{"latitude":1}}],
            "statuses":[{"status":"failed","biz_opaque_callback_data":"guildhall 0 1 d","errors":[{"code":1}]}]}}]}]}"#;
        assert_eq!(news_in(&serde_json::from_str(batch).unwrap()).len(), 2);
        guildhall_fuzz::fuzz(&[batch], |text| {
            for (_, news) in news_in(&serde_json::from_str(text).unwrap_or_default()) {
                if let News::Message { arrival, .. } = news {
                    content::of(&serde_json::from_str(&arrival.payload).unwrap());
                }
            }
        });
    }
}
