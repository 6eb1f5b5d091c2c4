//! OpenAI's HTTP protocols: chat completions, responses and models.

mod body;
mod completions;
mod content;
mod format;
mod front_ends;
mod lasting;
mod messages;
mod models;
mod responses;

use std::convert::Infallible;
use std::sync::Arc;

use axum::Router;
use axum::http::HeaderMap;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use futures::{Stream, StreamExt};
use guildhall_rpc::{Caller, Context};
use guildhall_store::{ConfigFeed, Store, trace};
use tonic::Status;
use tracing::{Instrument, info_span};

use self::body::{Intake, Waiting};
use crate::answer::Answer;
use crate::conversations::Conversations;
use crate::dispatcher::Dispatcher;
use crate::message::ApiMessage;
use crate::speaker::{Speaker, user_in};

/// What the routes share.
pub struct OpenAi {
    dispatcher: Dispatcher,
    conversations: Conversations,
    intake: Intake,
    store: Store,
    feed: ConfigFeed,
}

impl OpenAi {
    pub fn new(context: &Context, dispatcher: Dispatcher, feed: ConfigFeed) -> Self {
        let conversations = Conversations::new(context, feed.clone());
        Self { dispatcher, conversations, intake: Intake::new(), store: context.store.clone(), feed }
    }

    pub fn routes(self) -> Router {
        Router::new()
            .route("/v1/models", get(models::list))
            .route("/v1/models/{id}", get(models::get))
            .route("/v1/chat/completions", post(completions::create))
            .route("/v1/responses", post(responses::create))
            .route("/v1/responses/{id}", get(responses::get))
            .with_state(Arc::new(self))
    }

    /// The header wins, because a front end's administrator sets it, and its users may be able to set `user`.
    fn speaker(&self, caller: &Caller, headers: &HeaderMap, user: &str) -> Result<Speaker, Status> {
        Speaker::or_guest(caller, user_in(headers).as_deref().unwrap_or(user), self.feed.current().config())
    }

    /// Returns once the message is stored. `route` names the span.
    async fn submit(
        &self,
        route: &str,
        headers: &HeaderMap,
        mut message: ApiMessage,
        speaker: &Speaker,
    ) -> Result<Answer, Status> {
        let is_parsed = message.options.is_parsed;
        // A preview would show what stands around the JSON, so such a reply comes in one piece.
        message.stream &= !is_parsed;
        message.options.text_only = true;
        message.retry_key = header(headers, "idempotency-key");
        let span = info_span!("http", otel.name = route, otel.kind = "server");
        trace::continue_from(&span, &header(headers, trace::TRACEPARENT));
        let mut answer = self.dispatcher.submit(message, speaker).instrument(span).await?;
        answer.is_parsed = is_parsed;
        Ok(answer)
    }
}

/// Empty if the request lacks it.
fn header(headers: &HeaderMap, name: &str) -> String {
    headers.get(name).map(|value| String::from_utf8_lossy(value.as_bytes()).into_owned()).unwrap_or_default()
}

/// The caller counts as waiting until the stream has ended.
fn event_stream(events: impl Stream<Item = Event> + Send + 'static, waiting: Waiting) -> Response {
    let events = events.map(move |event| {
        let _counted = &waiting;
        Ok::<_, Infallible>(event)
    });
    Sse::new(events).keep_alive(KeepAlive::default()).into_response()
}
