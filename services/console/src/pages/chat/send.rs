//! Sending a message, and streaming its answer to the page's script.

use std::convert::Infallible;

use axum::Json;
use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Response, Sse};
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures::{StreamExt, future};
use guildhall_proto::common::turn_event::News;
use guildhall_proto::gateway::{ChatRequest, ChatResponse, File, SendRequest};
use serde::Deserialize;
use serde_json::{Value, json};
use tonic::metadata::MetadataValue;
use tonic::{Request, Status};

use super::{gateway, or_main};
use crate::reader::{Reader, t};
use crate::ui::{Problem, markdown};
use crate::visit::Visit;

/// Each showing renders and sends the whole text, so it waits until that has grown by one part in this many.
const SHOW_AGAIN_AFTER: usize = 100;

#[derive(Deserialize)]
pub struct Message {
    agent: String,
    #[serde(default)]
    conversation: String,
    /// Makes a second try of a message the same message.
    #[serde(default)]
    key: String,
    text: String,
    files: Vec<Attached>,
}

#[derive(Deserialize)]
struct Attached {
    name: String,
    media_type: String,
    base64: String,
}

pub async fn send(visit: Visit, Json(message): Json<Message>) -> Result<Response, Problem> {
    let message = SendRequest {
        agent_id: message.agent,
        conversation_id: or_main(message.conversation),
        request_id: message.key,
        text: message.text,
        files: message.files.into_iter().map(decode).collect::<Result<_, _>>()?,
        user: String::new(),
    };
    let mut request = Request::new(ChatRequest { message: Some(message) });
    request.metadata_mut().insert("accept-language", MetadataValue::from_static(Reader::language().tag()));
    let pieces = gateway(&visit).chat(request).await?.into_inner();
    let mut preview = Preview::default();
    // A stream that breaks only ends: the page reads the stored answer in any case.
    let news = pieces.filter_map(move |piece| future::ready(piece.ok().and_then(|piece| preview.news(piece))));
    let events = news.map(|news| Ok::<_, Infallible>(Event::default().data(news.to_string())));
    Ok(Sse::new(events).keep_alive(KeepAlive::default()).into_response())
}

fn decode(Attached { name, media_type, base64 }: Attached) -> Result<File, Status> {
    let content =
        BASE64_STANDARD.decode(base64).map_err(|_| Status::invalid_argument(t!("file-unreadable", name = name)))?;
    Ok(File { name, media_type, content })
}

/// The reply so far.
#[derive(Default)]
struct Preview {
    text: String,
    shown_bytes: usize,
}

impl Preview {
    fn news(&mut self, ChatResponse { message_id, event }: ChatResponse) -> Option<Value> {
        let shown = match event.and_then(|event| event.news) {
            None => return Some(json!({ "stored": message_id })),
            Some(News::TextDelta(more)) => {
                self.text.push_str(&more);
                if self.text.len() - self.shown_bytes <= self.text.len() / SHOW_AGAIN_AFTER {
                    return None;
                }
                self.shown_bytes = self.text.len();
                markdown(&self.text)
            }
            Some(News::PreviewVoid(_)) => {
                *self = Self::default();
                markdown("")
            }
            Some(News::Notice(text)) => markdown(&text),
            Some(News::ToolStarted(_) | News::Result(_)) => return None,
        };
        Some(json!({ "preview": shown.to_string() }))
    }
}
