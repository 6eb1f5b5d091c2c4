//! `POST /v1/chat/completions`.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::State;
use axum::http::HeaderMap;
use axum::response::sse::Event;
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use futures::{StreamExt, stream};
use guildhall_proto::common::{TurnEvent, TurnResult, turn_event::News};
use guildhall_rpc::Caller;
use serde::Deserialize;
use serde_json::{Value, json};
use tonic::Status;

use super::messages::{Messages, check_text_size};
use super::{OpenAi, event_stream, format, front_ends, lasting};
use crate::http_error::HttpError;
use crate::message::{ApiMessage, Earlier};
use crate::speaker::user_in;

/// Sampling settings and tools are the agent's own, so a request's are not read.
#[derive(Deserialize)]
struct Request {
    model: String,
    messages: Vec<Message>,
    user: Option<String>,
    n: Option<u32>,
    stream: Option<bool>,
    stream_options: Option<StreamOptions>,
    #[serde(default)]
    response_format: Value,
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

struct Call {
    message: ApiMessage,
    user: String,
    streams_usage: bool,
}

fn parse(body: &[u8]) -> Result<Call, HttpError> {
    let request: Request = serde_json::from_slice(body)
        .map_err(|error| HttpError::invalid(format!("the body is not a chat-completions request: {error}")))?;
    if request.n.is_some_and(|choices| choices != 1) {
        return Err(HttpError::invalid("an agent gives one answer; leave `n` out"));
    }
    let mut messages = Messages::default();
    for Message { role, content } in request.messages {
        messages.add(&role, &content)?;
    }
    let mut message = messages.into_message("messages")?;
    (message.agent_id, message.stream) = (request.model, request.stream.unwrap_or(false));
    if let Some(instruction) = format::instruction(&request.response_format) {
        message.history.push(Earlier::new(Earlier::SYSTEM, instruction));
        message.options.is_parsed = true;
    }
    check_text_size(&message)?;
    let streams_usage = request.stream_options.is_some_and(|options| options.include_usage == Some(true));
    Ok(Call { message, user: request.user.unwrap_or_default(), streams_usage })
}

pub async fn create(
    State(api): State<Arc<OpenAi>>,
    Extension(caller): Extension<Caller>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, HttpError> {
    let (Call { mut message, user, streams_usage }, mut waiting) = api.intake.read(body, parse).await?;
    let speaker = api.speaker(&caller, &headers, &user)?;
    front_ends::mark_side_request(&headers, &mut message);
    // A guest's name differs from `user`, and so does the holder's when there is none.
    let may_have_session = speaker.name == user
        && user_in(&headers).is_none()
        && !message.options.is_side_request
        && !front_ends::is_librechat(&headers, &user);
    if may_have_session && lasting::continues_session(&api, &speaker, &message).await? {
        message.options.came_alone = !message.history.iter().any(Earlier::is_users);
        message.history.retain(Earlier::is_instruction);
    } else {
        message.options.stateless = true;
    }

    let (model, streams) = (message.agent_id.clone(), message.stream);
    let answer = api.submit("POST /v1/chat/completions", &headers, message, &speaker).await?;
    waiting.release_body();
    let head = Head { id: answer.message_id.clone(), model, created: guildhall_proto::now().seconds };
    if !streams {
        let result = answer.whole().await.map_err(HttpError::from).and_then(HttpError::check);
        return Ok(Json(head.completion(&result.map_err(|error| error.about(&head.id))?)).into_response());
    }
    let opening = head.chunk(json!({ "role": "assistant", "content": "" }), None).to_string();
    let mut chunks = Chunks { head, streams_usage, mid_text: false };
    let data = stream::iter([opening]).chain(answer.pieces().flat_map(move |piece| stream::iter(chunks.of(piece))));
    Ok(event_stream(data.map(|data| Event::default().data(data)), waiting))
}

/// What every piece of one answer begins with.
struct Head {
    id: String,
    model: String,
    created: i64,
}

impl Head {
    fn completion(&self, result: &TurnResult) -> Value {
        let message = json!({ "role": "assistant", "content": result.text });
        let choice = json!({ "index": 0, "message": message, "finish_reason": "stop" });
        self.object("chat.completion", vec![choice], usage(result))
    }

    fn chunk(&self, delta: Value, finish_reason: Option<&str>) -> Value {
        let choice = json!({ "index": 0, "delta": delta, "finish_reason": finish_reason });
        self.object("chat.completion.chunk", vec![choice], Value::Null)
    }

    fn usage_chunk(&self, result: &TurnResult) -> Value {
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

/// Turns a turn's news into the `data` of server-sent events.
struct Chunks {
    head: Head,
    streams_usage: bool,
    mid_text: bool,
}

impl Chunks {
    fn of(&mut self, piece: Result<TurnEvent, Status>) -> Vec<String> {
        let content = |text: &str| vec![self.head.chunk(json!({ "content": text }), None).to_string()];
        let ended = match piece.map(|event| event.news) {
            Ok(Some(News::TextDelta(text))) => {
                self.mid_text = true;
                return content(&text);
            }
            // This format can't take text back, so what the model said before a tool call stands as a paragraph.
            Ok(Some(News::PreviewVoid(_))) if std::mem::take(&mut self.mid_text) => return content("\n\n"),
            Ok(Some(News::Result(result))) => HttpError::check(result),
            Ok(_) => return Vec::new(),
            Err(status) => Err(status.into()),
        };
        let last = match ended {
            Ok(result) => {
                let usage = self.streams_usage.then(|| self.head.usage_chunk(&result));
                [self.head.chunk(json!({}), Some("stop"))].into_iter().chain(usage).collect()
            }
            Err(error) => vec![error.about(&self.head.id).body()],
        };
        last.iter().map(ToString::to_string).chain(["[DONE]".to_owned()]).collect()
    }
}
