//! A scripted model that speaks the providers' real wire formats, and refuses what they would refuse.
//!
//! The generic paths are as lenient as a plain compatible server. Under [`FakeModel::url_of`] it is one provider,
//! with that provider's rules, stream and errors.

mod anthropic;
mod audio;
mod dialect;
mod embeddings;
mod errors;
mod family;
mod gemini;
mod ledger;
mod listing;
mod ollama;
mod openai;
mod provider;
mod reply;
mod request;
mod responses;
mod rules;
mod seal;
mod server;
#[cfg(test)]
mod tests;
mod wire;

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};

use axum::Router;
use axum::extract::DefaultBodyLimit;
use axum::serve::ListenerExt;
use tokio_util::task::AbortOnDropHandle;

pub use self::audio::recording;
use self::ledger::Ledger;
pub use self::reply::{Gate, Reply};
pub use self::request::{Message, ModelRequest};
use self::server::answer;
use crate::eventually;

type Responder = dyn Fn(&ModelRequest) -> Reply + Send + Sync;

#[derive(Default)]
struct Mind {
    script: VecDeque<Reply>,
    responder: Option<Arc<Responder>>,
    requests: Vec<ModelRequest>,
    upkeep_responder: Option<Arc<Responder>>,
    upkeep_requests: Vec<ModelRequest>,
    embedded: Vec<String>,
    violations: Vec<String>,
    served: Option<Vec<String>>,
    ledger: Ledger,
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

    /// The base URL under which it behaves as this provider.
    pub fn url_of(&self, provider: &str) -> String {
        assert!(provider::exists(provider), "there is no fake of {provider}");
        let version = match provider {
            "google" => "/v1beta",
            "ollama" => "",
            _ => "/v1",
        };
        format!("{}/{provider}{version}", self.origin())
    }

    /// Sets what the listings of models show. Until then the list is empty, and any model asked for by id exists.
    pub fn serve_only(&self, ids: &[&str]) {
        self.mind.lock().unwrap().served = Some(ids.iter().map(|id| (*id).to_owned()).collect());
    }

    /// The texts that were sent to be embedded, which takes nothing from the script.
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

    /// Answers what no message waits for: the saving of notes after a reset, and consolidation. Those requests come at
    /// any time, so they take nothing from the script. By default nothing is saved.
    pub fn respond_to_upkeep(&self, responder: impl Fn(&ModelRequest) -> Reply + Send + Sync + 'static) {
        self.mind.lock().unwrap().upkeep_responder = Some(Arc::new(responder));
    }

    pub fn upkeep_requests(&self) -> Vec<ModelRequest> {
        self.mind.lock().unwrap().upkeep_requests.clone()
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

    /// Why requests were refused, or would have gone wrong in silence. A stack asserts that there are none.
    pub fn violations(&self) -> Vec<String> {
        self.mind.lock().unwrap().violations.clone()
    }
}
