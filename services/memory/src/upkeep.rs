//! What is done at the start, at each new config and every hour.

use std::time::Duration;

use guildhall_domain::Audience;
use guildhall_policy::AUDIENCES;
use guildhall_proto::memory::SkillState;
use jiff::Timestamp;
use tokio::task::spawn_blocking;
use tracing::warn;

use crate::notes::{archive, audiences};
use crate::search::caches;
use crate::service::Service;
use crate::skills::{self, trust, workshop};
use crate::{Error, View};

const INTERVAL: Duration = Duration::from_secs(3600);

pub async fn run(service: Service) {
    let mut changes = service.config.changes();
    if let Some(view) = View::of_each_agent(&service.home, &service.config.current()).pop() {
        let models = service.retriever.models.clone();
        tokio::spawn(async move { models.load_if_downloaded(&view).await });
    }
    loop {
        if let Err(error) = round(&service).await {
            warn!("upkeep failed, and will be tried again in an hour: {error}");
        }
        if let Ok(Err(_closed)) = tokio::time::timeout(INTERVAL, changes.changed()).await {
            return;
        }
    }
}

async fn round(service: &Service) -> Result<(), Error> {
    for view in View::of_each_agent(&service.home, &service.config.current()) {
        let owned_view = view.clone();
        let looked = spawn_blocking(move || {
            archive::sweep(&owned_view, Timestamp::now());
            skills::all(&owned_view)
        });
        for found in looked.await? {
            // This also records the version of a skill that is new.
            let skill = trust::describe(&service.store, &service.skill_versions, &view, &found).await?;
            if skill.state() == SkillState::Broken {
                warn!(agent = view.agent().id, "the skill in {} is not loaded: {}", skill.path, skill.problem);
            }
        }
    }
    service.workshop.remove(workshop::is_expired).await?;
    tend_audiences(service).await
}

/// Finds the logs that people have written themselves, and the indexes that hold what has gone.
async fn tend_audiences(service: &Service) -> Result<(), Error> {
    let (home, snapshot) = (&service.home, service.config.current());
    for owners in View::of_each_agent(home, &snapshot) {
        let owned = owners.clone();
        let folders = spawn_blocking(move || audiences::list(&owned)).await?.unwrap_or_default();
        let others = folders.into_iter().filter_map(|folder| folder.audience.parse().ok());
        for audience in others.chain([Audience::Owner]) {
            let view = View::new(home, snapshot.clone(), &owners.agent_id(), audience)?;
            if let Err(error @ Error::File { .. }) = service.consolidator.queue_if_new(&view).await {
                warn!(agent = view.agent().id, "new notes stay out of MEMORY.md: {error}");
            }
        }
    }
    let workspaces = audiences::workspaces(home, &snapshot);
    let has_folder = |name: &str| workspaces.keys().any(|workspace| workspace.join(AUDIENCES).join(name).exists());
    caches::sweep(home, &service.store, has_folder).await
}
