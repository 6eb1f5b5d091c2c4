//! Getting the local model ready, in the background, when it is first needed.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use guildhall_config::Env;
use guildhall_proto::memory::{ModelState, ModelStatus};
use tokio::sync::watch;
use tracing::{info, warn};

use super::local::{LocalModel, MODEL};

const RETRY_AFTER: Duration = Duration::from_secs(300);

#[derive(Clone)]
pub enum Stage {
    Idle,
    Fetching { fetched: u64, total: u64 },
    Loading,
    Ready(Arc<LocalModel>),
    Failed { error: String, at: Instant },
}

impl Stage {
    pub fn status(&self) -> ModelStatus {
        let status = |state: ModelState| ModelStatus { state: state.into(), ..ModelStatus::default() };
        match self {
            Self::Idle => status(ModelState::Idle),
            &Self::Fetching { fetched, total } => {
                ModelStatus { fetched_bytes: fetched, total_bytes: total, ..status(ModelState::Fetching) }
            }
            Self::Loading => status(ModelState::Loading),
            Self::Ready(_) => status(ModelState::Ready),
            Self::Failed { error, .. } => ModelStatus { error: error.clone(), ..status(ModelState::Failed) },
        }
    }
}

/// The model in one folder. Cheap to clone.
#[derive(Clone)]
pub struct Loader {
    pub dir: PathBuf,
    stage: watch::Sender<Stage>,
}

impl Loader {
    pub fn new(dir: PathBuf) -> Self {
        Self { dir, stage: watch::Sender::new(Stage::Idle) }
    }

    pub fn stage(&self) -> Stage {
        self.stage.borrow().clone()
    }

    /// Starts to fetch and load, unless that is done, under way, or failed just now.
    pub fn start(&self, env: &Env) {
        let started = self.stage.send_if_modified(|stage| {
            let is_due =
                matches!(stage, Stage::Idle) || matches!(stage, Stage::Failed { at, .. } if at.elapsed() > RETRY_AFTER);
            if is_due {
                *stage = Stage::Loading;
            }
            is_due
        });
        if started {
            let (Self { dir, stage }, env) = (self.clone(), env.clone());
            tokio::spawn(async move {
                let end = match prepare(&dir, &env, &stage).await {
                    Ok(model) => Stage::Ready(Arc::new(model)),
                    Err(error) => {
                        warn!("memory is searched by keywords alone: {error}");
                        Stage::Failed { error, at: Instant::now() }
                    }
                };
                stage.send_replace(end);
            });
        }
    }

    /// Waits for a fetch or load that is under way.
    pub async fn settled(&self) {
        self.stage.subscribe().wait_for(|stage| !matches!(stage, Stage::Fetching { .. } | Stage::Loading)).await.ok();
    }

    pub fn forget_failure(&self) {
        self.stage.send_modify(|stage| {
            if matches!(stage, Stage::Failed { .. }) {
                *stage = Stage::Idle;
            }
        });
    }
}

async fn prepare(dir: &Path, env: &Env, stage: &watch::Sender<Stage>) -> Result<LocalModel, String> {
    let shown = dir.display().to_string();
    guildhall_rpc::install_tls();
    let hub = env.get(guildhall_hub::ENDPOINT_VARIABLE);
    MODEL
        .fetch(dir, hub.as_deref(), |fetched, total| drop(stage.send_replace(Stage::Fetching { fetched, total })))
        .await
        .map_err(|error| {
            format!(
                "the embedding model could not be downloaded ({error}). Set HF_ENDPOINT to a hub that can be reached, \
             put its files in {shown}, or set memory.embeddings to \"off\""
            )
        })?;
    stage.send_replace(Stage::Loading);
    let dir = dir.to_owned();
    let loaded = tokio::task::spawn_blocking(move || LocalModel::load(&dir)).await;
    let model = loaded.unwrap_or_else(|error| Err(error.into())).map_err(|error| {
        format!("the embedding model in {shown} can't be read ({error}). Remove that folder, and run `guildhall memory reindex`")
    })?;
    info!("the embedding model is ready");
    Ok(model)
}
