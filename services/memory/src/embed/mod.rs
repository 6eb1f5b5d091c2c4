//! The models that search uses: the local embedding model or a provider's, and the reranker.

mod loader;
pub(crate) mod local;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use guildhall_config::Embeddings;
use guildhall_encoder::{Embedder, Priority, Reranker};
use guildhall_proto::memory::{ModelState, ModelStatus};
use guildhall_proto::runtime::EmbedRequest;
use guildhall_rpc::Clients;
use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tonic::Request;

use crate::View;
use loader::Loader;
use local::{EMBEDDER, RERANKER};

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
    /// That of the query without its speakers' names, if it has any.
    pub nameless: Option<Vec<f32>>,
    /// The cosine that this model gives texts which have nothing to do with each other.
    pub unrelated: f32,
}

/// Cheap to clone.
#[derive(Clone)]
pub struct Models(Arc<Shared>);

struct Shared {
    clients: Clients,
    local: Mutex<Option<Local>>,
    /// The last failure of each agent's model. A provider's key and budget are the agent's.
    failures: Mutex<HashMap<(String, String), String>>,
    /// The local model takes every core that it finds, so it embeds one batch and one query at a time.
    batches: Semaphore,
    queries: Semaphore,
}

#[derive(Clone)]
struct Local {
    embedder: Arc<Loader<Embedder>>,
    reranker: Option<Arc<Loader<Reranker>>>,
}

/// An embedding model that is ready, for one agent.
pub struct Model {
    /// Vectors are comparable only under one name.
    pub name: String,
    agent_id: String,
    local: Option<Arc<Embedder>>,
    shared: Arc<Shared>,
}

impl Models {
    pub fn new(clients: Clients) -> Self {
        let (local, failures) = Default::default();
        Self(Arc::new(Shared { clients, local, failures, batches: Semaphore::new(1), queries: Semaphore::new(1) }))
    }

    /// Starts to fetch and load the local models, if the config chooses them.
    pub fn start(&self, view: &View) {
        let Some(Local { embedder, reranker }) = self.local(view) else { return };
        embedder.start(&view.snapshot.env, Embedder::load);
        if let (Ok(embedder), Some(reranker)) = (embedder.ready(), reranker) {
            reranker.start(&view.snapshot.env, move |dir| Reranker::load(dir, &embedder));
        }
    }

    /// Loads the local models if that needs no download, so that the first search after a start has them.
    pub async fn load_if_downloaded(&self, view: &View) {
        let Some(Local { embedder, reranker }) = self.local(view).filter(|it| it.embedder.is_downloaded()) else {
            return;
        };
        embedder.start(&view.snapshot.env, Embedder::load);
        embedder.settled().await;
        if reranker.is_some_and(|reranker| reranker.is_downloaded()) {
            self.start(view);
        }
    }

    /// The configured model, `None` if there is none, or why it isn't ready.
    pub fn embedder(&self, view: &View) -> Result<Option<Model>, String> {
        let local = self.local(view).map(|local| local.embedder.ready()).transpose()?;
        Ok(name(view).map(|name| Model { name, agent_id: view.agent().id.clone(), local, shared: self.0.clone() }))
    }

    pub fn reranker(&self, view: &View) -> Option<Arc<Reranker>> {
        self.local(view)?.reranker?.ready().ok()
    }

    /// Waits for a local model that is being loaded.
    pub async fn embedder_when_ready(&self, view: &View) -> Option<Model> {
        if let Some(local) = self.local(view) {
            local.embedder.settled().await;
            // The reranker needs the embedder's tokenizer, so it follows that.
            local.embedder.ready().ok().inspect(|_| self.start(view))?;
        }
        self.embedder(view).ok()?
    }

    /// That of the embedding model, and that of the reranker.
    pub fn status(&self, view: &View) -> [ModelStatus; 2] {
        let status = |state: ModelState| ModelStatus { state: state.into(), ..ModelStatus::default() };
        let local = self.local(view);
        let reranker = local.clone().and_then(|it| it.reranker).map_or(status(ModelState::Off), |it| it.status());
        let Some(name) = name(view) else { return [status(ModelState::Off), reranker] };
        let embedder = match self.0.failures.lock().get(&(view.agent().id.clone(), name.clone())) {
            Some(error) => ModelStatus { error: error.clone(), ..status(ModelState::Failed) },
            None => local.map_or(status(ModelState::Ready), |local| local.embedder.status()),
        };
        [ModelStatus { name, ..embedder }, reranker]
    }

    pub fn forget_failures(&self) {
        self.0.failures.lock().clear();
        if let Some(Local { embedder, reranker }) = &*self.0.local.lock() {
            embedder.forget_failure();
            reranker.iter().for_each(|reranker| reranker.forget_failure());
        }
    }

    /// The loaders of the local models that the config chooses. One that it no longer chooses is let go.
    fn local(&self, view: &View) -> Option<Local> {
        let (memory, data) = (&view.config().memory, view.home.data());
        let chosen = memory.model_dir.as_ref().map(|dir| view.home.root().join(dir));
        let mut local = self.0.local.lock();
        let old = local.take();
        if memory.embeddings() == Embeddings::Local {
            let dir = chosen.clone().unwrap_or_else(|| EMBEDDER.folder_in(&data));
            let Local { embedder, reranker } = old.filter(|old| old.embedder.dir == dir).unwrap_or_else(|| Local {
                embedder: Loader::new(&EMBEDDER, "memory.embeddings to \"off\"", dir),
                reranker: None,
            });
            let new_reranker = || {
                let dir = chosen.map(|dir| dir.join("reranker")).filter(|dir| dir.exists());
                Loader::new(&RERANKER, "memory.rerank to false", dir.unwrap_or_else(|| RERANKER.folder_in(&data)))
            };
            let reranker = memory.rerank.unwrap_or(true).then(|| reranker.unwrap_or_else(new_reranker));
            *local = Some(Local { embedder, reranker });
        }
        local.clone()
    }
}

fn name(view: &View) -> Option<String> {
    let memory = &view.config().memory;
    match memory.embeddings() {
        Embeddings::Off => None,
        Embeddings::Local => Some(memory.model_dir.as_deref().unwrap_or(EMBEDDER.name).to_owned()),
        Embeddings::Provider(model) => Some(model.to_owned()),
    }
}

impl Model {
    pub async fn embed_query(&self, text: &str, nameless: Option<String>) -> Result<QueryEmbedding, String> {
        let texts = std::iter::once(text.to_owned()).chain(nameless).collect();
        let mut vectors = self.embed(texts, Priority::Usual).await?.into_iter();
        let (vector, nameless) = (vectors.next().unwrap_or_default(), vectors.next());
        let unrelated = if self.local.is_some() { local::UNRELATED } else { UNRELATED_FOR_PROVIDERS };
        Ok(QueryEmbedding { model: self.name.clone(), vector, nameless, unrelated })
    }

    pub async fn embed_passages(&self, texts: Vec<String>) -> Result<Vec<Vec<f32>>, String> {
        let vectors = self.embed(texts, Priority::Background).await?;
        self.shared.failures.lock().remove(&(self.agent_id.clone(), self.name.clone()));
        Ok(vectors)
    }

    /// For the status to show until a batch succeeds.
    pub fn note_failure(&self, error: String) {
        self.shared.failures.lock().insert((self.agent_id.clone(), self.name.clone()), error);
    }

    async fn embed(&self, texts: Vec<String>, priority: Priority) -> Result<Vec<Vec<f32>>, String> {
        let (turn, limit) = match priority {
            Priority::Usual => (&self.shared.queries, QUERY_TIMEOUT),
            Priority::Background => (&self.shared.batches, BATCH_TIMEOUT),
        };
        let count = texts.len();
        let vectors = match self.local.clone() {
            Some(model) => {
                let waited = tokio::time::timeout(limit, turn.acquire()).await;
                let _turn = waited.map_err(|_| "the embedding model is busy".to_owned())?;
                let embed = move || model.embed(&texts, priority);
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
