//! Live pages. A page that is requested as an event stream is sent again whenever it changes.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, Bytes, to_bytes};
use axum::extract::{Request, State};
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::middleware::Next;
use axum::response::sse::{Event, KeepAlive};
use axum::response::{IntoResponse, Response, Sse};
use serde_json::Value;
use tokio::sync::mpsc;
use tokio_stream::wrappers::ReceiverStream;

use crate::Console;
use crate::headers::header;
use crate::ui::Live;

/// How many live pages one gateway keeps fresh.
pub const MAX_PAGES: usize = 200;
const INTERVAL: Duration = Duration::from_secs(2);
/// After this the stream ends, and a browser that is still there asks again.
const STREAM_TIME: Duration = Duration::from_secs(600);
const MAX_PAGE_BYTES: usize = 16 << 20;

type Events = mpsc::Sender<Result<Event, Infallible>>;

pub async fn follow(State(console): State<Arc<Console>>, request: Request, next: Next) -> Response {
    if request.method() != Method::GET || header(request.headers(), "accept") != Some("text/event-stream") {
        return next.run(request).await;
    }
    let Ok(permit) = console.live_pages.clone().try_acquire_owned() else {
        return (StatusCode::SERVICE_UNAVAILABLE, "too many live pages are open; close some\n").into_response();
    };
    let (parts, _) = request.into_parts();
    let (events, stream) = mpsc::channel(1);
    tokio::spawn(async move {
        tokio::select! {
            _ = tokio::time::timeout(STREAM_TIME, refresh(parts, next, &events)) => {}
            () = events.closed() => {}
            () = console.shutdown.cancelled() => {}
        }
        drop(permit);
    });
    Sse::new(ReceiverStream::new(stream)).keep_alive(KeepAlive::default()).into_response()
}

async fn refresh(parts: Parts, next: Next, events: &Events) -> Option<()> {
    let mut sent = Bytes::new();
    loop {
        let response = next.clone().run(Request::from_parts(parts.clone(), Body::empty())).await;
        if response.extensions().get::<Live>().is_none() {
            return events.send(Ok(Event::default().event("ended").data("reload"))).await.ok();
        }
        let page = to_bytes(response.into_body(), MAX_PAGE_BYTES).await.ok()?;
        if page != sent {
            let data = Value::from(String::from_utf8_lossy(&page)).to_string();
            events.send(Ok(Event::default().data(data))).await.ok()?;
            sent = page;
        }
        tokio::time::sleep(INTERVAL).await;
    }
}
