//! The response object, and the items of its output.

use guildhall_domain::MessageId;
use guildhall_proto::common::TurnResult;
use serde_json::{Value, json};

use crate::http_error::HttpError;

const ITEM_PREFIX: &str = "msg_";

/// What every state of one response has.
pub struct Head {
    /// The message's id, without its platform.
    digits: String,
    model: String,
    created: i64,
    /// The request's fields that are repeated. Those that are null are left out.
    echo: Value,
}

impl Head {
    pub fn new(message_id: &str, model: String, created: i64, echo: Value) -> Self {
        Self { digits: MessageId::from(message_id).local_id().to_owned(), model, created, echo }
    }

    pub fn id(&self) -> String {
        format!("{}{}", MessageId::RESPONSE_PREFIX, self.digits)
    }

    pub fn item_id(&self, position: usize) -> String {
        format!("{ITEM_PREFIX}{}_{position}", self.digits)
    }

    /// With no text, it is an item that has only begun.
    pub fn item(&self, position: usize, text: Option<&str>) -> Value {
        let status = if text.is_some() { "completed" } else { "in_progress" };
        let content: Vec<Value> = text.map(part).into_iter().collect();
        let id = self.item_id(position);
        json!({ "id": id, "type": "message", "role": "assistant", "status": status, "content": content })
    }

    pub fn in_progress(&self) -> Value {
        self.object("in_progress", Vec::new())
    }

    pub fn answered(&self, result: &TurnResult) -> Value {
        self.completed(result, vec![self.item(0, Some(&result.text))])
    }

    pub fn completed(&self, result: &TurnResult, output: Vec<Value>) -> Value {
        let (mut response, usage) = (self.object("completed", output), result.usage.unwrap_or_default());
        // Clients require both details. A turn counts neither cache writes nor reasoning apart.
        response["usage"] = json!({
            "input_tokens": usage.input_tokens,
            "input_tokens_details": { "cached_tokens": usage.cached_tokens, "cache_write_tokens": 0 },
            "output_tokens": usage.output_tokens,
            "output_tokens_details": { "reasoning_tokens": 0 },
            "total_tokens": usage.input_tokens + usage.output_tokens,
        });
        response
    }

    pub fn failed(&self, error: &HttpError, output: Vec<Value>) -> Value {
        let mut response = self.object("failed", output);
        // This field has a closed list of codes, and clients retry some of the others by themselves.
        response["error"] = json!({ "code": "server_error", "message": error.body()["error"]["message"] });
        response
    }

    fn object(&self, status: &str, output: Vec<Value>) -> Value {
        let mut response = json!({
            "id": self.id(), "object": "response", "created_at": self.created, "status": status, "model": self.model,
            "output": output, "error": null, "incomplete_details": null, "usage": null,
            "instructions": null, "previous_response_id": null, "metadata": {},
            "text": { "format": { "type": "text" } },
            "tools": [], "tool_choice": "none", "parallel_tool_calls": false, "store": true,
        });
        for (name, value) in self.echo.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
            response[name] = value.clone();
        }
        response
    }
}

pub fn part(text: &str) -> Value {
    json!({ "type": "output_text", "text": text, "annotations": [], "logprobs": [] })
}

/// The id of the response that an item is part of.
pub fn response_of_item(item_id: &str) -> Option<String> {
    let (digits, _) = item_id.strip_prefix(ITEM_PREFIX)?.split_once('_')?;
    Some(format!("{}{digits}", MessageId::RESPONSE_PREFIX))
}
