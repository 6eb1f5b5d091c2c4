//! `POST /v1/chat/completions`.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, to_bytes};
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use axum::{Extension, Json};
use futures::{StreamExt, stream};
use guildhall_proto::common::{TurnEvent, turn_event::News};
use guildhall_rpc::Caller;
use guildhall_store::trace;
use serde_json::json;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tonic::Status;
use tracing::{Instrument, info_span};

use crate::dispatcher::Dispatcher;
use crate::http_error::HttpError;
use crate::openai::{CompletionRequest, ResponseHeader};

const MAX_BODY_BYTES: usize = 2 * 1024 * 1024;
const BODY_WAIT: Duration = Duration::from_secs(30);
/// Callers who may wait for an answer at once.
const MAX_WAITING: usize = 20_000;

#[derive(Clone)]
pub struct Completions {
    dispatcher: Dispatcher,
    waiting: Arc<Semaphore>,
}

impl Completions {
    pub fn new(dispatcher: Dispatcher) -> Self {
        Self { dispatcher, waiting: Arc::new(Semaphore::new(MAX_WAITING)) }
    }
}

pub async fn create(
    State(Completions { dispatcher, waiting }): State<Completions>,
    Extension(caller): Extension<Caller>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, HttpError> {
    let busy = |_| Status::resource_exhausted("too many callers wait for answers; retry, or add a gateway");
    let slot = waiting.try_acquire_owned().map_err(busy)?;
    let request: CompletionRequest = serde_json::from_slice(&read(body).await?)
        .map_err(|error| HttpError::invalid(format!("the body is not a chat-completions request: {error}")))?;
    let header = |name| headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes())).unwrap_or_default();
    let streams_usage = request.streams_usage();
    let message = request.into_message(header("idempotency-key").into_owned())?;
    let (model, streams) = (message.agent_id.clone(), message.stream);

    let span = info_span!("http", otel.name = "POST /v1/chat/completions", otel.kind = "server");
    trace::continue_from(&span, &header(trace::TRACEPARENT));
    let answer = dispatcher.submit(message, &caller).instrument(span.clone()).await?;
    let response = ResponseHeader { id: answer.message_id.clone(), model, created: guildhall_proto::now().seconds };
    if !streams {
        let result = answer.whole().await.map_err(HttpError::from).and_then(HttpError::check);
        return Ok(Json(response.completion(&result.map_err(|error| error.about(&response.id))?)).into_response());
    }
    let opening = response.chunk(json!({ "role": "assistant", "content": "" }), None).to_string();
    let mut chunks = Chunks { response, streams_usage, mid_text: false, _slot: slot };
    let data = stream::iter([opening]).chain(answer.pieces().flat_map(move |piece| stream::iter(chunks.of(piece))));
    let events = data.map(|data| Ok::<_, Infallible>(Event::default().data(data)));
    Ok(Sse::new(events).keep_alive(KeepAlive::default()).into_response())
}

async fn read(body: Body) -> Result<Bytes, HttpError> {
    match tokio::time::timeout(BODY_WAIT, to_bytes(body, MAX_BODY_BYTES)).await {
        Ok(Ok(bytes)) => Ok(bytes),
        Ok(Err(_)) => Err(HttpError::new(
            StatusCode::PAYLOAD_TOO_LARGE,
            "too_large",
            "the body is over the limit of 2 MiB; set `user`, and send only the new message",
        )),
        Err(_) => Err(HttpError::new(StatusCode::REQUEST_TIMEOUT, "timeout", "the body did not arrive in 30 seconds")),
    }
}

/// Turns a turn's news into the `data` of server-sent events.
struct Chunks {
    response: ResponseHeader,
    streams_usage: bool,
    mid_text: bool,
    _slot: OwnedSemaphorePermit,
}

impl Chunks {
    fn of(&mut self, piece: Result<TurnEvent, Status>) -> Vec<String> {
        let content = |text: &str| vec![self.response.chunk(json!({ "content": text }), None).to_string()];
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
                let usage = self.streams_usage.then(|| self.response.usage_chunk(&result));
                [self.response.chunk(json!({}), Some("stop"))].into_iter().chain(usage).collect()
            }
            Err(error) => vec![error.about(&self.response.id).body()],
        };
        last.iter().map(ToString::to_string).chain(["[DONE]".to_owned()]).collect()
    }
}
