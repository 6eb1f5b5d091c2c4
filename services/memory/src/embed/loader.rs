//! Getting a local model ready, in the background, when it is first needed.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use guildhall_config::Env;
use guildhall_hub::Model;
use guildhall_proto::memory::{ModelState, ModelStatus};
use tokio::sync::watch;
use tracing::{info, warn};

const RETRY_AFTER: Duration = Duration::from_secs(300);

pub enum Stage<T> {
    Idle,
    Fetching { fetched: u64, total: u64 },
    Loading,
    Ready(Arc<T>),
    Failed { error: String, at: Instant },
}

/// A model in one folder.
pub struct Loader<T> {
    model: &'static Model,
    /// The setting with which search does without it.
    off_switch: &'static str,
    pub dir: PathBuf,
    stage: watch::Sender<Stage<T>>,
}

impl<T: Send + Sync + 'static> Loader<T> {
    pub fn new(model: &'static Model, off_switch: &'static str, dir: PathBuf) -> Arc<Self> {
        Arc::new(Self { model, off_switch, dir, stage: watch::Sender::new(Stage::Idle) })
    }

    /// The model, or why it isn't ready.
    pub fn ready(&self) -> Result<Arc<T>, String> {
        match &*self.stage.borrow() {
            Stage::Ready(model) => Ok(model.clone()),
            Stage::Failed { error, .. } => Err(error.clone()),
            Stage::Fetching { .. } => Err("the model is still being downloaded".to_owned()),
            Stage::Idle | Stage::Loading => Err("the model is still loading".to_owned()),
        }
    }

    pub fn status(&self) -> ModelStatus {
        let name = self.model.name.to_owned();
        let status = |state: ModelState| ModelStatus { name, state: state.into(), ..ModelStatus::default() };
        match &*self.stage.borrow() {
            Stage::Idle => status(ModelState::Idle),
            &Stage::Fetching { fetched, total } => {
                ModelStatus { fetched_bytes: fetched, total_bytes: total, ..status(ModelState::Fetching) }
            }
            Stage::Loading => status(ModelState::Loading),
            Stage::Ready(_) => status(ModelState::Ready),
            Stage::Failed { error, .. } => ModelStatus { error: error.clone(), ..status(ModelState::Failed) },
        }
    }

    pub fn is_downloaded(&self) -> bool {
        self.model.files.iter().all(|name| self.dir.join(name).exists())
    }

    /// Starts to fetch and load, unless that is done, under way, or failed just now.
    pub fn start(
        self: &Arc<Self>,
        env: &Env,
        load: impl FnOnce(&Path) -> guildhall_encoder::Result<T> + Send + 'static,
    ) {
        let started = self.stage.send_if_modified(|stage| {
            let is_due =
                matches!(stage, Stage::Idle) || matches!(stage, Stage::Failed { at, .. } if at.elapsed() > RETRY_AFTER);
            if is_due {
                *stage = Stage::Loading;
            }
            is_due
        });
        if started {
            let (loader, hub) = (self.clone(), env.get(guildhall_hub::ENDPOINT_VARIABLE));
            tokio::spawn(async move {
                let end = match loader.prepare(hub, load).await {
                    Ok(model) => Stage::Ready(Arc::new(model)),
                    Err(error) => {
                        warn!("memory search finds less: {error}");
                        Stage::Failed { error, at: Instant::now() }
                    }
                };
                loader.stage.send_replace(end);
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

    async fn prepare(
        &self,
        hub: Option<String>,
        load: impl FnOnce(&Path) -> guildhall_encoder::Result<T> + Send + 'static,
    ) -> Result<T, String> {
        let (name, shown, off_switch) = (self.model.name, self.dir.display(), self.off_switch);
        guildhall_rpc::install_tls();
        let progress = |fetched, total| drop(self.stage.send_replace(Stage::Fetching { fetched, total }));
        self.model.fetch(&self.dir, hub.as_deref(), progress).await.map_err(|error| {
            format!(
                "{name} could not be downloaded ({error}). Set HF_ENDPOINT to a hub that can be reached, put its files \
                 in {shown}, or set {off_switch}"
            )
        })?;
        self.stage.send_replace(Stage::Loading);
        let dir = self.dir.clone();
        let loaded = tokio::task::spawn_blocking(move || load(&dir)).await;
        let model = loaded.unwrap_or_else(|error| Err(error.into())).map_err(|error| {
            format!(
                "the model in {shown} can't be read ({error}). Remove that folder, and run `guildhall memory reindex`"
            )
        })?;
        info!("{name} is ready");
        Ok(model)
    }
}
