//! The chat-completions wire format.

use guildhall_proto::common::{PriorMessage, TurnResult};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::http_error::HttpError;
use crate::message::ApiMessage;

/// Sampling settings and tools are the agent's own, so a request's are not read.
#[derive(Deserialize)]
pub struct CompletionRequest {
    model: String,
    messages: Vec<Message>,
    user: Option<String>,
    n: Option<u32>,
    stream: Option<bool>,
    stream_options: Option<StreamOptions>,
}

#[derive(Deserialize)]
struct StreamOptions {
    include_usage: Option<bool>,
}

#[derive(Deserialize)]
struct Message {
    role: String,
    #[serde(default)]
    content: Value,
}

impl CompletionRequest {
    pub fn streams_usage(&self) -> bool {
        self.stream_options.as_ref().is_some_and(|options| options.include_usage == Some(true))
    }

    pub fn into_message(mut self, retry_key: String) -> Result<ApiMessage, HttpError> {
        if self.n.is_some_and(|choices| choices != 1) {
            return Err(HttpError::invalid("an agent gives one answer; leave `n` out"));
        }
        let last = self.messages.pop().filter(|message| message.role == "user");
        let last = last.ok_or_else(|| HttpError::invalid("`messages` must end with one whose role is `user`"))?;
        let user = self.user.unwrap_or_default();
        let history = user.is_empty().then(|| self.messages.into_iter().map(Message::into_prior).collect());
        Ok(ApiMessage {
            agent_id: self.model,
            text: text(last.content)?,
            user,
            history: history.transpose()?,
            retry_key,
            files: Vec::new(),
            conversation_id: String::new(),
            language: None,
            stream: self.stream.unwrap_or(false),
            text_only: true,
        })
    }
}

impl Message {
    fn into_prior(self) -> Result<PriorMessage, HttpError> {
        let role = match self.role.as_str() {
            "system" | "developer" => "system".to_owned(),
            "user" | "assistant" => self.role,
            _ => {
                return Err(HttpError::invalid(
                    "a message's role is `system`, `developer`, `user` or `assistant`; an agent runs its own tools",
                ));
            }
        };
        Ok(PriorMessage { role, text: text(self.content)? })
    }
}

fn text(content: Value) -> Result<String, HttpError> {
    let text = match content {
        Value::Null => Some(String::new()),
        Value::String(text) => Some(text),
        Value::Array(parts) => {
            parts.iter().map(|part| part["text"].as_str()).collect::<Option<Vec<_>>>().map(|parts| parts.join("\n"))
        }
        _ => None,
    };
    text.ok_or_else(|| {
        HttpError::invalid("`content` is a string or a list of text parts; send files with `guildhall chat --attach`")
    })
}

/// What every piece of one answer begins with.
pub struct ResponseHeader {
    pub id: String,
    pub model: String,
    pub created: i64,
}

impl ResponseHeader {
    pub fn completion(&self, result: &TurnResult) -> Value {
        let message = json!({ "role": "assistant", "content": result.text });
        let choice = json!({ "index": 0, "message": message, "finish_reason": "stop" });
        self.object("chat.completion", vec![choice], usage(result))
    }

    pub fn chunk(&self, delta: Value, finish_reason: Option<&str>) -> Value {
        let choice = json!({ "index": 0, "delta": delta, "finish_reason": finish_reason });
        self.object("chat.completion.chunk", vec![choice], Value::Null)
    }

    pub fn usage_chunk(&self, result: &TurnResult) -> Value {
        self.object("chat.completion.chunk", Vec::new(), usage(result))
    }

    fn object(&self, kind: &str, choices: Vec<Value>, usage: Value) -> Value {
        let Self { id, model, created } = self;
        json!({ "id": id, "object": kind, "created": created, "model": model, "choices": choices, "usage": usage })
    }
}

fn usage(result: &TurnResult) -> Value {
    let usage = result.usage.unwrap_or_default();
    json!({
        "prompt_tokens": usage.input_tokens,
        "completion_tokens": usage.output_tokens,
        "total_tokens": usage.input_tokens + usage.output_tokens,
        "prompt_tokens_details": { "cached_tokens": usage.cached_tokens },
    })
}
