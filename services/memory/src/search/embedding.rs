//! Embedding the passages that have no vector yet, in the background.

use std::sync::Arc;

use guildhall_store::ConfigFeed;
use tokio::sync::Semaphore;
use tokio::task::JoinHandle;
use tracing::warn;

use super::pool::{IndexPool, OpenIndex};
use crate::embed::{Model, Models};
use crate::{Error, View};

const BATCH: usize = 64;
/// When this many are running, a further index is embedded after a later search.
const MAX_TASKS: usize = 16;

/// Cheap to clone.
#[derive(Clone)]
pub struct Embedding {
    pool: Arc<IndexPool>,
    models: Models,
    config: ConfigFeed,
    tasks: Arc<Semaphore>,
}

impl Embedding {
    pub fn new(pool: Arc<IndexPool>, models: Models, config: ConfigFeed) -> Self {
        Self { pool, models, config, tasks: Arc::new(Semaphore::new(MAX_TASKS)) }
    }

    /// `None` if it is under way already, or too much else is.
    pub fn start(&self, view: &View, open: &Arc<OpenIndex>) -> Option<JoinHandle<()>> {
        let held = (open.embedding.clone().try_lock_owned().ok()?, self.tasks.clone().try_acquire_owned().ok()?);
        let (embedding, view, open) = (self.clone(), view.clone(), open.clone());
        Some(tokio::spawn(async move {
            let _held = held;
            embedding.embed_all(&view, &open).await;
        }))
    }

    /// Starts once any that is under way has ended, however much else is running.
    pub fn start_anew(&self, view: &View, open: Arc<OpenIndex>) {
        let (embedding, view) = (self.clone(), view.clone());
        tokio::spawn(async move {
            let _only = open.embedding.lock().await;
            embedding.embed_all(&view, &open).await;
        });
    }

    async fn embed_all(&self, view: &View, open: &Arc<OpenIndex>) {
        let Some(model) = self.models.embedder_when_ready(view).await else { return };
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
        let name = model.name.clone();
        let batch = self.pool.with(open, move |index| index.unembedded(&name, BATCH)).await?;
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
