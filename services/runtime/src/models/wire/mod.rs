//! The providers' protocols. Each turns a request into JSON, and its stream of events into a [`Received`].

mod anthropic;
mod completions;
mod completions_stream;
mod events;
#[cfg(test)]
mod fuzz;
mod gemini;
pub mod http;
mod json;
mod ollama;
mod responses;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use guildhall_config::{Api, Effort, ResolvedModel};
use guildhall_proto::common::ToolCall;
use guildhall_proto::runtime::Image;
use guildhall_text::{Language, say};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

pub use self::events::Events;
use super::failure::Failure;
use crate::budget::Tokens;
use crate::prompt::messages::{Assistant, Call, Message};
use crate::prompt::system::SystemPrompt;
use crate::prompt::tools::Tool;

const MAX_CALLS: usize = 64;
const MAX_TEXT_BYTES: usize = 1024 * 1024;
/// For a reply's text, arguments and reasoning together.
const MAX_REPLY_BYTES: usize = 3 * MAX_TEXT_BYTES;
/// The most blocks, items or parts that a reply may be made of.
const MAX_PARTS: usize = 1024;

/// A chat request, in no provider's terms.
pub struct Request<'a> {
    pub model: &'a ResolvedModel,
    pub system: &'a SystemPrompt,
    pub tools: &'a [Tool],
    pub messages: &'a [Message<'a>],
    /// Each with the position of its message.
    pub images: &'a [(usize, &'a Image)],
    pub max_tokens: u32,
    pub effort: Option<Effort>,
}

/// A reply, as far as it has come.
#[derive(Default)]
pub struct Received {
    pub text: String,
    pub calls: Vec<ToolCall>,
    /// What the provider wants back, in its own form.
    pub state: Option<Value>,
    pub stop: Option<Stop>,
    /// What the provider has counted. Zero means that it gave no count.
    pub tokens: Tokens,
    pub reported_usd: Option<f64>,
    /// The size of all that the model has written, its reasoning included.
    pub written_bytes: usize,
    /// Whether the protocol's last event has come.
    pub is_complete: bool,
}

/// Why a model stopped. The words are the provider's own.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Stop {
    Finished,
    /// It reached the limit of its length.
    Length,
    /// The conversation and the reply filled its window.
    Overflow,
    /// It, or the provider's filter, declined.
    Refused(String),
    /// It wrote a tool call that the provider could not read.
    BadCall(String),
    Abnormal(String),
}

impl Stop {
    /// As spans name it.
    pub fn word(&self) -> &'static str {
        match self {
            Self::Finished => "stop",
            Self::Length | Self::Overflow => "length",
            Self::Refused(_) => "content_filter",
            Self::BadCall(_) | Self::Abnormal(_) => "error",
        }
    }
}

/// Follows one protocol's stream.
pub trait Decoder: Send {
    fn event(&mut self, data: &str, received: &mut Received) -> Result<(), Failure>;

    /// Adds what can only be put together once the stream has ended.
    fn finish(self: Box<Self>, received: &mut Received);
}

/// The path under the provider's address, the body, and the reader of the answer.
pub fn encode(request: &Request) -> (String, Value, Box<dyn Decoder>) {
    match request.model.api {
        Api::OpenaiCompletions => {
            ("chat/completions".to_owned(), completions::body(request), Box::<completions_stream::Stream>::default())
        }
        Api::OpenaiResponses => ("responses".to_owned(), responses::body(request), Box::<responses::Stream>::default()),
        Api::AnthropicMessages => {
            ("messages".to_owned(), anthropic::body(request), Box::<anthropic::Stream>::default())
        }
        Api::GoogleGenerativeAi => {
            let path = format!("models/{}:streamGenerateContent?alt=sse", request.model.id);
            (path, gemini::body(request), Box::<gemini::Stream>::default())
        }
        Api::Ollama => ("api/chat".to_owned(), ollama::body(request), Box::<ollama::Stream>::default()),
    }
}

impl Received {
    fn write(&mut self, text: &str) {
        self.text.push_str(text);
        self.written_bytes += text.len();
    }

    fn add_call(&mut self, id: &str, name: &str, arguments_json: String) {
        self.written_bytes += id.len() + name.len() + arguments_json.len();
        self.calls.push(ToolCall { id: id.to_owned(), name: name.to_owned(), arguments_json, ..ToolCall::default() });
    }

    pub fn check_bounds(&self) -> Result<(), Failure> {
        let arguments: usize = self.calls.iter().map(|call| call.arguments_json.len()).sum();
        let excess: fn(Language) -> String = match () {
            () if self.calls.len() > MAX_CALLS => |language| say!(language, "model-too-many-calls"),
            () if self.text.len() > MAX_TEXT_BYTES => |language| say!(language, "model-reply-too-long"),
            () if arguments > MAX_TEXT_BYTES => |language| say!(language, "model-calls-too-long"),
            () if self.written_bytes > MAX_REPLY_BYTES => |language| say!(language, "model-reasoning-too-long"),
            () => return Ok(()),
        };
        Err(Failure::unusable_reply(excess))
    }
}

impl Request<'_> {
    /// Steers the requests of one agent to the server that has its prompt cached. It gives away nothing of the prompt.
    fn cache_key(&self) -> String {
        let opening = self.system.steady.first().and_then(|part| part.text.lines().next());
        hex::encode(&Sha256::digest(opening.unwrap_or_default())[..8])
    }

    /// The images that go with the message at this position.
    fn images_at(&self, position: usize) -> std::vec::IntoIter<&Image> {
        self.images.iter().filter(|(at, _)| *at == position).map(|(_, image)| *image).collect::<Vec<_>>().into_iter()
    }
}

fn parse(data: &str) -> Result<Value, Failure> {
    serde_json::from_str(data).map_err(|_| Failure::unreadable(data))
}

fn is_json(text: &str) -> bool {
    serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok()
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// No real count is near this bound, which keeps sums and prices from overflowing.
fn count(value: &Value) -> u64 {
    value.as_u64().unwrap_or_default().min(u32::MAX.into())
}

/// Adds to a string field of an object.
fn append(object: &mut Value, field: &str, more: &str) {
    match object.as_object_mut().map(|object| object.entry(field).or_insert(Value::Null)) {
        Some(Value::String(text)) => text.push_str(more),
        Some(other) => *other = more.into(),
        None => {}
    }
}

/// Keeps a part of a reply, within the bound on their number. Anything but an object is dropped.
fn keep_part(parts: &mut Vec<Value>, part: Value) -> Result<(), Failure> {
    if parts.len() == MAX_PARTS {
        return Err(Failure::unusable_reply(|language| say!(language, "model-too-many-parts")));
    }
    parts.extend(Some(part).filter(Value::is_object));
    Ok(())
}

/// The state of a reply, for a model that wrote it.
fn state_of(reply: &Assistant) -> Value {
    reply.state.and_then(|state| serde_json::from_str(&state.json).ok()).unwrap_or_default()
}

/// A reply's own parts with each call put back in its place, or `None` if they are not the parts of these calls.
///
/// A state keeps the order of a reply's parts, and leaves the calls' arguments to the journal.
fn replay(reply: &Assistant, is_call: fn(&Value) -> bool, fill: fn(&mut Value, &Call)) -> Option<Vec<Value>> {
    let Value::Array(mut parts) = state_of(reply) else { return None };
    if parts.iter().filter(|part| is_call(part)).count() != reply.calls.len() {
        return None;
    }
    parts.iter_mut().filter(|part| is_call(part)).zip(&reply.calls).for_each(|(part, call)| fill(part, call));
    Some(parts)
}

/// Malformed arguments become `{}`, since a provider would refuse them. The call's result has told the model of them.
fn arguments_object(call: &Call) -> Value {
    Value::Object(serde_json::from_str(&call.arguments).unwrap_or_default())
}

/// The same as text. Sound arguments go back byte for byte, so that a cache still matches.
fn arguments_text<'a>(call: &'a Call) -> &'a str {
    let is_sound = call.arguments.trim_start().starts_with('{') && is_json(&call.arguments);
    if is_sound { &call.arguments } else { "{}" }
}

/// A tool as chat completions and Ollama take it.
fn function_tool(tool: &Tool) -> Value {
    json!({ "type": "function", "function": { "name": tool.name, "description": tool.description, "parameters": tool.schema } })
}

fn base64(image: &Image) -> String {
    STANDARD.encode(&image.content)
}

fn data_url(image: &Image) -> String {
    format!("data:{};base64,{}", image.media_type, base64(image))
}

/// Sets a list, unless it is empty: providers refuse an empty list of tools or calls.
fn put_list(object: &mut Value, field: &str, items: impl Iterator<Item = Value>) {
    let items: Vec<Value> = items.collect();
    if !items.is_empty() {
        object[field] = items.into();
    }
}

/// Adds a message of parts, or its parts to the last message if that has the same role.
fn push_parts(messages: &mut Vec<Value>, role: &str, field: &str, mut parts: Vec<Value>) {
    match messages.last_mut().filter(|last| last["role"] == role).and_then(|last| last[field].as_array_mut()) {
        Some(earlier) => earlier.append(&mut parts),
        None if parts.is_empty() => {}
        None => {
            let mut message = json!({ "role": role });
            message[field] = parts.into();
            messages.push(message);
        }
    }
}

/// The tokens of reasoning that stand for an effort, for models that take a budget.
fn thinking_budget(effort: Effort) -> u32 {
    match effort {
        Effort::Off => 0,
        Effort::Minimal => 1_024,
        Effort::Low => 2_048,
        Effort::Medium => 8_192,
        Effort::High => 16_384,
        Effort::Xhigh | Effort::Max => 24_576,
    }
}

/// What a provider says that a call cost: OpenRouter in dollars, and xAI in ten-billionths of one.
fn reported_usd(usage: &Value) -> Option<f64> {
    // With the user's own upstream key, OpenRouter's figure is only its fee.
    let upstream = usage["cost_details"]["upstream_inference_cost"].as_f64().filter(|_| usage["is_byok"] == true);
    let in_dollars = usage["cost"].as_f64().map(|cost| cost + upstream.unwrap_or_default());
    in_dollars.or_else(|| Some(usage["cost_in_usd_ticks"].as_f64()? / 1e10)).filter(|usd| (0.0..1e4).contains(usd))
}
