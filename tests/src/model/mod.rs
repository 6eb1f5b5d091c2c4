//! A scripted model that speaks the providers' real wire formats, and refuses what they would refuse.

mod anthropic;
mod gemini;
mod ollama;
mod openai;
mod reply;
mod request;
mod responses;
mod wire;

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use axum::extract::{DefaultBodyLimit, State};
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use axum::serve::ListenerExt;
use axum::{Json, Router};
use serde_json::Value;
use tokio_util::task::AbortOnDropHandle;

pub use self::reply::{Gate, Reply};
pub use self::request::{Message, ModelRequest};
use self::wire::Wire;
use crate::eventually;

const MAX_RECORDED: usize = 50_000;

type Responder = dyn Fn(&ModelRequest) -> Reply + Send + Sync;

#[derive(Default)]
struct Mind {
    script: VecDeque<Reply>,
    responder: Option<Arc<Responder>>,
    requests: Vec<ModelRequest>,
    embedded: Vec<String>,
    violations: Vec<String>,
}

/// Answers from its script while that lasts, then by its responder, else with "ok".
#[derive(Clone)]
pub struct FakeModel {
    address: SocketAddr,
    mind: Arc<Mutex<Mind>>,
    _server: Arc<AbortOnDropHandle<()>>,
}

impl FakeModel {
    pub fn start() -> Self {
        Self::start_at(([127, 0, 0, 1], 0).into())
    }

    pub fn start_at(address: SocketAddr) -> Self {
        let socket = tokio::net::TcpSocket::new_v4().unwrap();
        socket.set_reuseaddr(true).unwrap();
        socket.bind(address).unwrap();
        let address = socket.local_addr().unwrap();
        let listener = socket.listen(16_384).unwrap().tap_io(|socket| drop(socket.set_nodelay(true)));
        let mind = Arc::<Mutex<Mind>>::default();
        let routes = Router::new().fallback(answer).layer(DefaultBodyLimit::disable()).with_state(mind.clone());
        let server = tokio::spawn(async { axum::serve(listener, routes).await.unwrap() });
        Self { address, mind, _server: Arc::new(AbortOnDropHandle::new(server)) }
    }

    /// The base URL of the OpenAI wire.
    pub fn url(&self) -> String {
        format!("{}/v1", self.origin())
    }

    /// The base URL of Ollama's wire and Anthropic's. Gemini's is this and `/v1beta`.
    pub fn origin(&self) -> String {
        format!("http://{}", self.address)
    }

    /// The texts that were sent to `/v1/embeddings`, which takes nothing from the script.
    pub fn embedded(&self) -> Vec<String> {
        self.mind.lock().unwrap().embedded.clone()
    }

    /// Adds to the script.
    pub fn script(&self, replies: impl IntoIterator<Item = Reply>) {
        self.mind.lock().unwrap().script.extend(replies);
    }

    pub fn respond(&self, responder: impl Fn(&ModelRequest) -> Reply + Send + Sync + 'static) {
        self.mind.lock().unwrap().responder = Some(Arc::new(responder));
    }

    pub fn requests(&self) -> Vec<ModelRequest> {
        self.mind.lock().unwrap().requests.clone()
    }

    pub fn last_request(&self) -> ModelRequest {
        self.mind.lock().unwrap().requests.last().expect("the model was never called").clone()
    }

    /// Waits until at least this many requests have come.
    pub async fn wait_requests(&self, count: usize) -> Vec<ModelRequest> {
        eventually(&format!("{count} model requests"), async || self.mind.lock().unwrap().requests.len() >= count)
            .await;
        self.requests()
    }

    /// Why requests were refused. A stack asserts that there are none.
    pub fn violations(&self) -> Vec<String> {
        self.mind.lock().unwrap().violations.clone()
    }
}

async fn answer(
    State(mind): State<Arc<Mutex<Mind>>>,
    uri: Uri,
    headers: HeaderMap,
    Json(body): Json<Value>,
) -> Response {
    if uri.path() == "/v1/embeddings" {
        let texts = openai::texts_to_embed(&body);
        let embeddings = openai::embeddings(&body["model"], &texts);
        mind.lock().unwrap().embedded.extend(texts);
        return Json(embeddings).into_response();
    }
    let Some(wire) = Wire::of(uri.path()) else { return StatusCode::NOT_FOUND.into_response() };
    let (request, complaint) = ModelRequest::read(&wire, uri.path(), headers, body);
    let reply = decide(&mind, &request, complaint);
    reply.wait().await;
    wire.respond(&request, &reply)
}

fn decide(mind: &Mutex<Mind>, request: &ModelRequest, complaint: Option<String>) -> Reply {
    let mut mind = mind.lock().unwrap();
    if mind.requests.len() < MAX_RECORDED {
        mind.requests.push(request.clone());
    }
    if let Some(violation) = complaint.or_else(|| (!request.stream).then(|| "this model only streams".to_owned())) {
        mind.violations.push(violation.clone());
        return Reply::error(400).saying(&violation);
    }
    let (scripted, responder) = (mind.script.pop_front(), mind.responder.clone());
    drop(mind);
    scripted.or_else(|| Some(responder?(request))).unwrap_or_else(|| Reply::text("ok"))
}
