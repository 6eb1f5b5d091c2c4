//! A model that reads pages and then streams a long reply. It is quick itself, and checks nothing of the request.

use std::convert::Infallible;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use axum::extract::{DefaultBodyLimit, State};
use axum::serve::ListenerExt;
use futures::{StreamExt, stream};
use guildhall_tests::{Stack, StackBuilder, TOKEN, Value, http, json, project, stream_events, streamed_text};

use super::config;

pub const PAGES: usize = 36;
const PAGE_BYTES: usize = 20_000;
const PIECE: &str = " word";

/// What a turn does.
#[derive(Clone, Copy, Default)]
pub struct Shape {
    pub reads: usize,
    pub pieces: usize,
    /// Between two pieces.
    pub pause: Duration,
}

#[derive(Clone)]
pub struct Writer {
    shape: Arc<Mutex<Shape>>,
    client: reqwest::Client,
}

impl Writer {
    /// With its base URL.
    pub async fn listen() -> (Self, String) {
        let writer = Self { shape: Arc::default(), client: http() };
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let routes = Router::new().fallback(answer).layer(DefaultBodyLimit::disable()).with_state(writer.shape.clone());
        tokio::spawn(axum::serve(listener.tap_io(|socket| socket.set_nodelay(true).unwrap()), routes).into_future());
        (writer, url)
    }

    /// With a team whose agent has this model, and the pages to read.
    pub async fn start(window_tokens: u32) -> (Self, StackBuilder) {
        let (writer, url) = Self::listen().await;
        let model =
            json!({ "id": "scripted", "contextWindow": window_tokens, "cost": { "input": 0.001, "output": 0.001 } });
        let mut team = config(json!({ "models": { "providers": { "fake": { "baseUrl": url, "models": [model] } } } }));
        let manual: String = ["sessions", "routing", "tools", "models", "memory", "workflows", "approvals"]
            .map(|page| std::fs::read_to_string(project(&format!("docs/{page}.md"))).unwrap())
            .concat();
        for number in 0..PAGES {
            let page = &manual[manual.floor_char_boundary(number * 1000)..];
            team =
                team.file(&format!("workspaces/ada/public/{number}.md"), &page[..page.floor_char_boundary(PAGE_BYTES)]);
        }
        (writer, team)
    }

    pub fn set(&self, shape: Shape) {
        *self.shape.lock().unwrap() = shape;
    }

    /// One streamed turn of this person's. The reply is checked.
    pub async fn turn(&self, stack: &Stack, user: &str) {
        self.turn_of(stack, "ada", user).await;
    }

    pub async fn turn_of(&self, stack: &Stack, agent: &str, user: &str) {
        let body =
            json!({ "model": agent, "user": user, "stream": true, "messages": [{ "role": "user", "content": "Go." }] });
        let response = self.client.post(stack.url("/v1/chat/completions")).bearer_auth(TOKEN).json(&body).send().await;
        let reply = streamed_text(&stream_events(&response.unwrap().text().await.unwrap()));
        assert_eq!(reply, PIECE.repeat(self.shape.lock().unwrap().pieces).trim());
    }
}

async fn answer(State(shape): State<Arc<Mutex<Shape>>>, request: String) -> Body {
    let Shape { reads, pieces, pause } = *shape.lock().unwrap();
    let done = request.rsplit(r#""role":"user""#).next().unwrap().matches(r#""role":"tool""#).count();
    let frame = |delta: Value, end: Option<&str>| {
        format!("data: {}\n\n", json!({ "choices": [{ "delta": delta, "finish_reason": end }] }))
    };
    // A request for a summary offers no tools.
    let mut frames = if done < reads && request.contains(r#""tools":["#) {
        let function =
            json!({ "name": "read", "arguments": json!({ "path": format!("public/{done}.md") }).to_string() });
        vec![frame(
            json!({ "tool_calls": [{ "index": 0, "id": format!("call{done}"), "function": function }] }),
            Some("tool_calls"),
        )]
    } else {
        [vec![frame(json!({ "content": PIECE }), None); pieces], vec![frame(json!({}), Some("stop"))]].concat()
    };
    frames.push("data: [DONE]\n\n".to_owned());
    Body::from_stream(stream::iter(frames).then(move |frame| async move {
        if !pause.is_zero() {
            tokio::time::sleep(pause).await;
        }
        Ok::<_, Infallible>(frame)
    }))
}
