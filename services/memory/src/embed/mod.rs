//! Turning text into vectors, with the local model or a provider's.

mod bert;
pub(crate) mod loader;
pub(crate) mod local;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use guildhall_config::Embeddings;
use guildhall_proto::memory::{ModelState, ModelStatus};
use guildhall_proto::runtime::EmbedRequest;
use guildhall_rpc::Clients;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tonic::Request;

use crate::View;
use loader::{Loader, Stage};
use local::LocalModel;

/// A search must answer well inside its caller's deadline, by keywords if need be.
const QUERY_TIMEOUT: Duration = Duration::from_secs(8);
const BATCH_TIMEOUT: Duration = Duration::from_secs(120);
/// Models differ in the cosine that they give unrelated texts. A low guess hides no match.
const UNRELATED_FOR_PROVIDERS: f32 = 0.15;

/// A query as a vector.
#[derive(Debug, Clone)]
pub struct QueryEmbedding {
    pub model: String,
    pub vector: Vec<f32>,
    /// The cosine that this model gives texts which have nothing to do with each other.
    pub unrelated: f32,
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Embedder(Arc<Shared>);

struct Shared {
    clients: Clients,
    loader: Mutex<Option<Loader>>,
    /// The last failure of each agent's model. A provider's key and budget are the agent's.
    failures: Mutex<HashMap<(String, String), String>>,
    /// The local model takes every core that it finds, so it embeds one batch and one query at a time.
    batches: Semaphore,
    queries: Semaphore,
}

/// A model that is ready, for one agent.
pub struct Model {
    /// Vectors are comparable only under one name.
    pub name: String,
    agent_id: String,
    local: Option<Arc<LocalModel>>,
    shared: Arc<Shared>,
}

impl Embedder {
    pub fn new(clients: Clients) -> Self {
        let (loader, failures) = Default::default();
        Self(Arc::new(Shared { clients, loader, failures, batches: Semaphore::new(1), queries: Semaphore::new(1) }))
    }

    /// The configured model, `None` if there is none, or why it isn't ready. This starts to load the local one.
    pub fn model(&self, view: &View) -> Result<Option<Model>, String> {
        let loader = self.loader(view);
        let Some(name) = name(view) else { return Ok(None) };
        let local = match loader.inspect(|loader| loader.start(&view.snapshot.env)).map(|loader| loader.stage()) {
            None => None,
            Some(Stage::Ready(model)) => Some(model),
            Some(Stage::Failed { error, .. }) => return Err(error),
            Some(Stage::Fetching { .. }) => return Err("the embedding model is still being downloaded".to_owned()),
            Some(Stage::Idle | Stage::Loading) => return Err("the embedding model is still loading".to_owned()),
        };
        Ok(Some(Model { name, agent_id: view.agent().id.clone(), local, shared: self.0.clone() }))
    }

    pub async fn when_ready(&self, view: &View) -> Option<Model> {
        if let Some(loader) = self.loader(view) {
            loader.settled().await;
        }
        self.model(view).ok()?
    }

    pub fn status(&self, view: &View) -> ModelStatus {
        let status = |state: ModelState| ModelStatus { state: state.into(), ..ModelStatus::default() };
        let loader = self.loader(view);
        let Some(name) = name(view) else { return status(ModelState::Off) };
        let status = match self.0.failures.lock().get(&(view.agent().id.clone(), name.clone())) {
            Some(error) => ModelStatus { error: error.clone(), ..status(ModelState::Failed) },
            None => loader.map_or(status(ModelState::Ready), |loader| loader.stage().status()),
        };
        ModelStatus { name, ..status }
    }

    pub fn forget_failures(&self) {
        self.0.failures.lock().clear();
        self.0.loader.lock().iter().for_each(Loader::forget_failure);
    }

    /// The local model's loader, if the config chooses that model. If it no longer does, the model is let go.
    fn loader(&self, view: &View) -> Option<Loader> {
        let memory = &view.config().memory;
        let dir = (memory.embeddings() == Embeddings::Local).then(|| match &memory.model_dir {
            Some(dir) => view.home.root().join(dir),
            None => local::MODEL.folder_in(&view.home.data()),
        });
        let mut loader = self.0.loader.lock();
        if loader.as_ref().map(|loader| &loader.dir) != dir.as_ref() {
            *loader = dir.map(Loader::new);
        }
        loader.clone()
    }
}

fn name(view: &View) -> Option<String> {
    let memory = &view.config().memory;
    match memory.embeddings() {
        Embeddings::Off => None,
        Embeddings::Local => Some(memory.model_dir.as_deref().unwrap_or(local::NAME).to_owned()),
        Embeddings::Provider(model) => Some(model.to_owned()),
    }
}

impl Model {
    pub fn batch_size(&self) -> usize {
        if self.local.is_some() { 8 } else { 64 }
    }

    pub async fn embed_query(&self, text: &str) -> Result<QueryEmbedding, String> {
        let vector = self.embed(vec![text.to_owned()], &self.shared.queries, QUERY_TIMEOUT).await?.concat();
        let unrelated = if self.local.is_some() { local::UNRELATED } else { UNRELATED_FOR_PROVIDERS };
        Ok(QueryEmbedding { model: self.name.clone(), vector, unrelated })
    }

    pub async fn embed_passages(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>, String> {
        let vectors = self.embed(texts, &self.shared.batches, BATCH_TIMEOUT).await?;
        self.shared.failures.lock().remove(&(self.agent_id.clone(), self.name.clone()));
        Ok(vectors)
    }

    /// For the status to show until a batch succeeds.
    pub fn note_failure(&self, error: String) {
        self.shared.failures.lock().insert((self.agent_id.clone(), self.name.clone()), error);
    }

    async fn embed(&self, texts: Vec<String>, turn: &Semaphore, limit: Duration) -> Result<Vec<Vec<f32>>, String> {
        let count = texts.len();
        let vectors = match self.local.clone() {
            Some(model) => {
                let waited = tokio::time::timeout(limit, turn.acquire()).await;
                let _turn = waited.map_err(|_| "the embedding model is busy".to_owned())?;
                let embed = move || texts.iter().map(|text| model.embed(text)).collect::<Result<Vec<_>, _>>();
                let embedded = tokio::task::spawn_blocking(embed).await.unwrap_or_else(|error| Err(error.into()));
                embedded.map_err(|error| format!("the embedding model failed ({error})"))?
            }
            None => {
                let mut request =
                    Request::new(EmbedRequest { agent_id: self.agent_id.clone(), model: self.name.clone(), texts });
                request.set_timeout(limit);
                let response = self.shared.clients.runtime().embed(request).await;
                let response = response.map_err(|status| format!("{} failed ({})", self.name, status.message()))?;
                response.into_inner().embeddings.into_iter().map(|embedding| embedding.values).collect()
            }
        };
        if vectors.len() != count || vectors.iter().any(Vec::is_empty) {
            return Err(format!("{} did not give a vector for each text", self.name));
        }
        Ok(vectors)
    }
}
