//! What the model was sent, in the same shape for every wire format.

use axum::http::HeaderMap;
use serde_json::Value;

use super::provider;
use super::wire::{Wire, string};

#[derive(Debug, Clone, Default)]
pub struct ModelRequest {
    /// The provider whose address was called. It is empty on the generic paths.
    pub provider: String,
    pub path: String,
    pub headers: HeaderMap,
    pub body: Value,
    pub model: String,
    /// The system prompt.
    pub system: String,
    /// The other messages, without the line that gives the time of day. That is only in `body`.
    pub messages: Vec<Message>,
    /// The names of the tools on offer.
    pub tools: Vec<String>,
    pub stream: bool,
    pub max_tokens: Option<u64>,
}

#[derive(Debug, Clone, Default)]
pub struct Message {
    /// `user`, `assistant` or `tool`.
    pub role: String,
    pub text: String,
    /// The ids of the calls that an assistant's message makes, or that of the call a tool's message answers.
    pub call_ids: Vec<String>,
    /// The reasoning and signatures that came back with an assistant's message, each from its documented place.
    pub(super) state: Vec<String>,
}

impl Message {
    pub(super) fn new(role: &str, text: String, call_ids: Vec<String>) -> Self {
        Self { role: role.to_owned(), text, call_ids, state: Vec::new() }
    }
}

impl ModelRequest {
    /// The request, and what the provider would refuse it for.
    pub(super) fn read(
        wire: Wire,
        provider: &str,
        path: &str,
        headers: HeaderMap,
        body: Value,
    ) -> (Self, Option<String>) {
        let (model, stream) = (string(&body["model"]), body["stream"] == true);
        let (provider, path) = (provider.to_owned(), path.to_owned());
        let mut request = Self { provider, path, headers, body, model, stream, ..Self::default() };
        let complaint = wire.read(&mut request).err();
        let system = request.messages.extract_if(.., |message| matches!(&*message.role, "system" | "developer"));
        request.system = system.map(|message| message.text).collect::<Vec<_>>().join("\n");
        for Message { text, .. } in &mut request.messages {
            while let Some(start) = text.find("⟦It is 2") {
                let end = text[start..].find('\n').map_or(text.len(), |length| start + length + 1);
                text.replace_range(start..end, "");
            }
        }
        let complaint = complaint.or_else(|| request.unpaired());
        (request, complaint)
    }

    /// The key that it was sent, from whichever header. It is empty if there was none.
    pub fn key(&self) -> &str {
        provider::KEY_HEADERS.iter().find_map(|name| provider::key_in(&self.headers, name)).unwrap_or_default()
    }

    /// The texts of the messages, in order.
    pub fn texts(&self) -> Vec<&str> {
        self.messages.iter().map(|message| message.text.as_str()).collect()
    }

    pub fn last_user_text(&self) -> &str {
        self.messages.iter().rfind(|message| message.role == "user").map_or("", |message| &message.text)
    }

    /// The pictures that it was sent on the OpenAI wire, each as a data URL.
    pub fn pictures(&self) -> Vec<&str> {
        let parts =
            self.body["messages"].as_array().into_iter().flatten().filter_map(|it| it["content"].as_array()).flatten();
        parts.filter_map(|part| part["image_url"]["url"].as_str()).collect()
    }

    /// The results of the tools called since the last user's message.
    pub fn tool_results(&self) -> Vec<&str> {
        let start = self.messages.iter().rposition(|message| message.role == "user").unwrap_or(0);
        let results = self.messages[start..].iter().filter(|message| message.role == "tool");
        results.map(|message| message.text.as_str()).collect()
    }

    /// Whether the text is anywhere in the prompt or the messages.
    pub fn contains(&self, text: &str) -> bool {
        self.system.contains(text) || self.messages.iter().any(|message| message.text.contains(text))
    }

    /// Every call must be followed at once by its one result.
    fn unpaired(&self) -> Option<String> {
        let mut open: Vec<&String> = Vec::new();
        for message in &self.messages {
            if message.role == "tool" {
                match open.iter().position(|id| message.call_ids.contains(id)) {
                    Some(position) => open.remove(position),
                    None => return Some(format!("the result for {:?} answers no call", message.call_ids)),
                };
            } else if open.is_empty() {
                open.extend(&message.call_ids);
            } else {
                break;
            }
        }
        (!open.is_empty()).then(|| format!("the calls {open:?} have no result"))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn unpaired(messages: &[&Value]) -> Option<String> {
        ModelRequest::read(Wire::Chat, "", "", HeaderMap::new(), json!({ "messages": messages })).1
    }

    #[test]
    fn a_call_and_its_result_must_stand_together() {
        let user = json!({ "role": "user", "content": "hi" });
        let call = json!({ "role": "assistant", "tool_calls": [{ "id": "a" }] });
        let result = json!({ "role": "tool", "tool_call_id": "a", "content": "done" });
        assert_eq!(unpaired(&[&user, &call, &result]), None);
        for broken in [&[&user, &call][..], &[&user, &result], &[&call, &user, &result], &[&call, &result, &result]] {
            assert!(unpaired(broken).is_some(), "{broken:?}");
        }
    }
}
