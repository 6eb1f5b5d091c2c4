//! A search from end to end: refresh the indexes, embed what is new, rank.

use std::sync::Arc;
use std::time::Duration;

use guildhall_config::Home;
use guildhall_domain::Audience;
use guildhall_proto::memory::{GetStatusResponse, SearchRequest, SearchResponse};
use guildhall_store::ConfigFeed;
use tokio::sync::Semaphore;
use tokio::task::JoinHandle;
use tracing::warn;

use super::collection::indexes_dir;
use super::pool::{IndexPool, OpenIndex};
use super::{Collection, Query, QueryEmbedding, rank};
use crate::embed::{Embedder, Model};
use crate::text::normalize;
use crate::{Error, View};
use guildhall_workspace::Folder;

const MAX_QUERY_BYTES: usize = 4096;
const DEFAULT_RESULTS: u32 = 6;
const MAX_RESULTS: u32 = 50;
/// How long a search waits for new passages to be embedded before it answers without them.
const EMBEDDING_WAIT: Duration = Duration::from_secs(1);
/// When this many are running, a further index is embedded after a later search.
const MAX_EMBEDDING_TASKS: usize = 16;

/// Cheap to clone.
#[derive(Clone)]
pub struct Retriever {
    pool: Arc<IndexPool>,
    embedder: Embedder,
    config: ConfigFeed,
    embedding_tasks: Arc<Semaphore>,
}

impl Retriever {
    pub fn new(embedder: Embedder, config: ConfigFeed) -> Self {
        Self { pool: Arc::default(), embedder, config, embedding_tasks: Arc::new(Semaphore::new(MAX_EMBEDDING_TASKS)) }
    }

    pub async fn search(&self, view: &View, request: &SearchRequest) -> Result<SearchResponse, Error> {
        let words = normalize(&request.query).trim().to_owned();
        if words.is_empty() || words.len() > MAX_QUERY_BYTES {
            return Err(Error::Invalid(format!("a query must have 1 to {MAX_QUERY_BYTES} bytes")));
        }
        let indexes = self.refresh(view).await?;
        if self.pool.with_all(&indexes, |all| Ok(all.iter().all(|index| index.passages() == 0))).await? {
            return Ok(SearchResponse::default());
        }
        let (meaning, notice) = match self.meaning(view, &indexes, &words).await {
            Ok(meaning) => (meaning, String::new()),
            Err(why) => (None, format!("Searched by keywords alone: {why}.")),
        };
        let max_results = if request.max_results == 0 { DEFAULT_RESULTS } else { request.max_results.min(MAX_RESULTS) };
        let min_score = request.min_score;
        let ranked = self.pool.with_all(&indexes, move |indexes| {
            let meaning = meaning.as_ref();
            let hits = rank(indexes, Query { words: &words, meaning, max_results: max_results as usize, min_score })?;
            let lacking = |meaning: &QueryEmbedding| indexes.iter_mut().map(|it| it.lacking(&meaning.model)).sum();
            let notice = match meaning.map_or(0, lacking) {
                0 => notice,
                lacking => format!("{lacking} passages are not embedded yet, and were searched by keywords alone."),
            };
            Ok(SearchResponse { hits, notice })
        });
        ranked.await
    }

    pub async fn status(&self, view: &View) -> Result<GetStatusResponse, Error> {
        let (indexes, model) = (self.refresh(view).await?, self.embedder.status(view));
        let described = self.pool.with_all(&indexes, move |indexes| {
            let mut status = GetStatusResponse::default();
            let name = Some(model.name.as_str()).filter(|name| !name.is_empty());
            indexes.iter_mut().for_each(|index| index.describe(name, &mut status));
            Ok(GetStatusResponse { model: Some(model), ..status })
        });
        described.await
    }

    /// Returns once the keywords are indexed. The embedding goes on.
    pub async fn reindex(&self, view: &View, force: bool) -> Result<(), Error> {
        for collection in Collection::all(view) {
            let (open, view) = (self.pool.get(&collection.index_dir), view.clone());
            let rebuilt = self.pool.with(&open, move |index| {
                if force { index.remove() } else { index.remove_keywords() }?;
                index.refresh(&view, &collection)
            });
            rebuilt.await?;
        }
        self.embedder.forget_failures();
        for open in self.refresh(view).await? {
            if self.pool.with(&open, |index| Ok(index.passages() > 0)).await? {
                self.embedder.model(view).ok();
                let (retriever, view) = (self.clone(), view.clone());
                tokio::spawn(async move {
                    let _only = open.embedding.lock().await;
                    retriever.embed_all(&view, &open).await;
                });
            }
        }
        Ok(())
    }

    /// Removes the audience's index of every agent that has one.
    pub async fn forget(&self, home: &Home, audience: &Audience) -> Result<(), Error> {
        let root = indexes_dir(home);
        for agent in Folder::open(&root).and_then(|folder| folder.names()).unwrap_or_default() {
            let open = self.pool.get(&root.join(agent).join(audience.folder()));
            self.pool.with(&open, |index| index.remove()).await?;
        }
        Ok(())
    }

    async fn refresh(&self, view: &View) -> Result<Vec<Arc<OpenIndex>>, Error> {
        let mut indexes = Vec::new();
        for collection in Collection::all(view) {
            let (open, view) = (self.pool.get(&collection.index_dir), view.clone());
            self.pool.with(&open, move |index| index.refresh(&view, &collection)).await?;
            indexes.push(open);
        }
        Ok(indexes)
    }

    /// `None` when embeddings are off; the error says why else there is none.
    async fn meaning(
        &self,
        view: &View,
        indexes: &[Arc<OpenIndex>],
        words: &str,
    ) -> Result<Option<QueryEmbedding>, String> {
        let Some(model) = self.embedder.model(view).transpose() else { return Ok(None) };
        let tasks: Vec<_> = indexes.iter().filter_map(|open| self.start_embedding(view, open)).collect();
        let meaning = model?.embed_query(words).await?;
        let deadline = tokio::time::Instant::now() + EMBEDDING_WAIT;
        for task in tasks {
            tokio::time::timeout_at(deadline, task).await.ok();
        }
        Ok(Some(meaning))
    }

    /// `None` if it is under way already, or too much else is.
    fn start_embedding(&self, view: &View, open: &Arc<OpenIndex>) -> Option<JoinHandle<()>> {
        let held =
            (open.embedding.clone().try_lock_owned().ok()?, self.embedding_tasks.clone().try_acquire_owned().ok()?);
        let (retriever, view, open) = (self.clone(), view.clone(), open.clone());
        Some(tokio::spawn(async move {
            let _held = held;
            retriever.embed_all(&view, &open).await;
        }))
    }

    async fn embed_all(&self, view: &View, open: &Arc<OpenIndex>) {
        let Some(model) = self.embedder.when_ready(view).await else { return };
        // Each batch embeds at least one passage. The bound only matters if a model keeps changing its vectors' length.
        for _ in 0..self.pool.with(open, |index| Ok(index.passages())).await.unwrap_or(0) {
            // No more notes may go to a provider that the config has stopped naming.
            if self.config.current().config().memory.embeddings() != view.config().memory.embeddings() {
                return;
            }
            match self.embed_batch(&model, open).await {
                Ok(true) => {}
                Ok(false) => return,
                Err(error) => {
                    model.note_failure(error.to_string());
                    return warn!(agent = view.agent().id, "notes are not embedded: {error}");
                }
            }
        }
    }

    /// Says whether there was anything to embed.
    async fn embed_batch(&self, model: &Model, open: &Arc<OpenIndex>) -> Result<bool, Error> {
        let (name, size) = (model.name.clone(), model.batch_size());
        let batch = self.pool.with(open, move |index| index.unembedded(&name, size)).await?;
        if batch.is_empty() {
            return Ok(false);
        }
        let (digests, texts): (Vec<u64>, Vec<String>) = batch.into_iter().unzip();
        let vectors = model.embed_passages(texts).await.map_err(Error::Precondition)?;
        let (name, embedded) = (model.name.clone(), digests.into_iter().zip(vectors).collect::<Vec<_>>());
        self.pool.with(open, move |index| index.add_vectors(&name, &embedded)).await?;
        Ok(true)
    }
}
