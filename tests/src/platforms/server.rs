//! The HTTP side of the fakes: reads a call in any of its encodings, applies a fault, and keeps a record.

use std::time::{Duration, Instant};

use axum::body::{Body, Bytes};
use axum::extract::{DefaultBodyLimit, Query, State, WebSocketUpgrade};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde_json::{Map, Value};
use tokio::net::TcpListener;

use super::previews::is_preview;
use super::world::{Shared, World};
use super::{Fault, Platform, discord, feishu, slack, telegram, whatsapp};

pub const THROTTLE_SECONDS: u64 = 2;

/// One call and its answer, or with the method `EVENT`, an event in `response`.
#[derive(Debug, Clone, Default)]
pub struct Exchange {
    pub method: String,
    pub path: String,
    pub request: Value,
    pub status: u16,
    pub response: Value,
}

pub struct Call {
    pub method: Method,
    pub path: String,
    pub authorization: String,
    /// From the JSON body, the form or the query.
    pub params: Value,
    /// The query, even beside a body.
    pub query: Value,
    pub files: Vec<(String, Vec<u8>)>,
    pub body: Bytes,
}

impl Call {
    /// A parameter as text. Empty when it is not there.
    pub fn text(&self, name: &str) -> String {
        match &self.params[name] {
            Value::String(text) => text.clone(),
            Value::Null => String::new(),
            other => other.to_string(),
        }
    }
}

#[derive(Default)]
pub struct Answer {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: Value,
    pub file: Option<Vec<u8>>,
}

impl Answer {
    pub fn json(status: u16, body: Value) -> Self {
        Self { status, body, ..Self::default() }
    }

    pub fn file(world: &World, number: &str) -> Self {
        Self { status: 200, file: Some(world.files[number.parse::<usize>().unwrap()].1.clone()), ..Self::default() }
    }

    pub fn header(mut self, name: &'static str, value: impl ToString) -> Self {
        self.headers.push((name, value.to_string()));
        self
    }
}

/// One platform's half of the protocol.
pub struct Protocol {
    /// The bot whose attempt to post this is, if it is one.
    pub poster: fn(&World, &Call) -> Option<usize>,
    pub answer: fn(&mut World, &Call) -> Answer,
    /// For [`Fault::RateLimit`], [`Fault::Refuse`] and [`Fault::BadMarkup`].
    pub refusal: fn(Fault) -> Answer,
}

pub async fn serve(listener: TcpListener, world: Shared) {
    let routes = Router::new()
        .route("/socket", get(socket))
        .route("/resume", get(socket))
        .fallback(handle)
        .layer(DefaultBodyLimit::max(32 << 20));
    let api = async { axum::serve(listener, routes.with_state(world.clone())).await.unwrap() };
    tokio::join!(api, whatsapp::call_back(world.clone()));
}

async fn socket(
    State(world): State<Shared>,
    Query(query): Query<Value>,
    uri: Uri,
    upgrade: WebSocketUpgrade,
) -> Response {
    match query["ticket"].as_str().map(|bot| bot.parse().unwrap()) {
        Some(bot) if query["service_id"].is_string() => {
            upgrade.on_upgrade(move |socket| feishu::socket(world, bot, socket))
        }
        Some(bot) => upgrade.on_upgrade(move |socket| slack::socket(world, bot, socket)),
        None => upgrade.on_upgrade(move |socket| discord::socket(world, socket, uri.path() == "/resume")),
    }
}

async fn handle(
    State(world): State<Shared>,
    Query(query): Query<Map<String, Value>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) -> Response {
    let header = |name: &str| headers.get(name).map_or("", |value| value.to_str().unwrap()).to_owned();
    let (params, files) = match header("content-type") {
        kind if kind.starts_with("application/json") && !body.is_empty() => {
            (serde_json::from_slice(&body).unwrap(), Vec::new())
        }
        kind if kind.starts_with("multipart/") => multipart(&body, kind.split_once("boundary=").unwrap().1),
        _ => (query.clone().into(), Vec::new()),
    };
    let (path, authorization) = (uri.path().to_owned(), header("authorization"));
    let call = Call { method, path, authorization, params, query: query.into(), files, body };
    let (answer, fault) = if call.path.ends_with("/getUpdates") {
        let answer = telegram::poll(&world, &call).await;
        (answer, None)
    } else {
        world.change(|world| respond(world, &call))
    };
    if answer.file.is_some() {
        let mut changes = world.changes();
        world.lock().mishaps.downloads += 1;
        while world.lock().mishaps.holds_downloads {
            changes.changed().await.ok();
        }
    }
    let (method, response) = (call.method.to_string(), answer.body.clone());
    world.lock().traffic.push(Exchange {
        method,
        path: call.path,
        request: call.params,
        status: answer.status,
        response,
    });
    match fault {
        Some(Fault::Hang) => std::future::pending().await,
        _ if answer.status == 0 || fault == Some(Fault::LoseAnswer) => {
            Body::from_stream(futures::stream::iter([Err::<Bytes, _>(std::io::Error::other("cut"))])).into_response()
        }
        _ => write(answer),
    }
}

fn respond(world: &mut World, call: &Call) -> (Answer, Option<Fault>) {
    let protocol = match world.platform {
        Platform::Discord => discord::PROTOCOL,
        Platform::Telegram => telegram::PROTOCOL,
        Platform::Slack => slack::PROTOCOL,
        Platform::WhatsApp => whatsapp::PROTOCOL,
        Platform::Feishu => feishu::PROTOCOL,
    };
    // A fault is meant for a post, and whether a preview comes before it depends on the model's speed.
    let is_post = |_: &usize| !is_preview(&(call.text("text") + &call.text("content")));
    let Some(bot) = (protocol.poster)(world, call).filter(is_post) else {
        return ((protocol.answer)(world, call), None);
    };
    if world.mishaps.throttled.is_some_and(|(told, until)| told == bot && Instant::now() < until) {
        world.violations.push("it posted again before the time that a 429 named".to_owned());
    }
    world.mishaps.attempts += 1;
    let fault = world.mishaps.faults.remove(&world.mishaps.attempts);
    if fault == Some(Fault::RateLimit) {
        world.mishaps.throttled = Some((bot, Instant::now() + Duration::from_secs(THROTTLE_SECONDS)));
    }
    let answer = match fault {
        None | Some(Fault::LoseAnswer | Fault::Hang) => (protocol.answer)(world, call),
        Some(Fault::LoseRequest) => Answer::default(),
        Some(Fault::Outage) => Answer::json(503, Value::Null),
        Some(fault @ (Fault::RateLimit | Fault::Refuse | Fault::BadMarkup)) => (protocol.refusal)(fault),
    };
    (answer, fault)
}

fn write(Answer { status, headers, body, file }: Answer) -> Response {
    let mut response = match file {
        Some(bytes) => bytes.into_response(),
        None if body.is_null() => ().into_response(),
        None => Json(body).into_response(),
    };
    *response.status_mut() = StatusCode::from_u16(status).unwrap();
    response.headers_mut().extend(
        headers
            .into_iter()
            .map(|(name, value)| (name.parse::<axum::http::HeaderName>().unwrap(), value.parse().unwrap())),
    );
    response
}

/// A form's fields and its files. Discord's `payload_json` holds all of the fields.
pub fn multipart(mut body: &[u8], boundary: &str) -> (Value, Vec<(String, Vec<u8>)>) {
    let find = |bytes: &[u8], mark: &str| bytes.windows(mark.len()).position(|window| window == mark.as_bytes());
    let (mut fields, mut files) = (Map::new(), Vec::new());
    while let Some(head_end) = find(body, "\r\n\r\n") {
        let (head, rest) = (std::str::from_utf8(&body[..head_end]).unwrap(), &body[head_end + 4..]);
        let (content, rest) = rest.split_at(find(rest, &format!("\r\n--{boundary}")).unwrap());
        let attribute = |name: &str| Some(head.split_once(&format!(" {name}=\""))?.1.split('"').next()?.to_owned());
        let name = attribute("name").unwrap();
        let text = || String::from_utf8(content.to_vec()).unwrap();
        match attribute("filename") {
            Some(file_name) => {
                fields.extend(Some((name, "(a file)".into())).filter(|(name, _)| !name.starts_with("files[")));
                files.push((file_name, content.to_vec()));
            }
            None if name == "payload_json" => fields = serde_json::from_slice(content).unwrap(),
            None => drop(fields.insert(name, serde_json::from_slice(content).unwrap_or_else(|_| text().into()))),
        }
        body = rest;
    }
    (fields.into(), files)
}
