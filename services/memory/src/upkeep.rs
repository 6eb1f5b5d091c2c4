//! What is done at the start, at each new config and every hour.

use std::time::Duration;

use guildhall_proto::memory::SkillState;
use jiff::Timestamp;
use tracing::warn;

use crate::notes::archive;
use crate::service::Service;
use crate::skills::{self, trust, workshop};
use crate::{Error, View};

const INTERVAL: Duration = Duration::from_secs(3600);

pub async fn run(service: Service) {
    let mut changes = service.config.changes();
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
        let looked = tokio::task::spawn_blocking(move || {
            archive::sweep(&owned_view, Timestamp::now());
            skills::all(&owned_view)
        });
        for found in looked.await? {
            // This also records the version of a skill that is new.
            let skill = trust::describe(&service.store, &view, found).await?;
            if skill.state() == SkillState::Broken {
                warn!(agent = view.agent().id, "the skill in {} is not loaded: {}", skill.path, skill.problem);
            }
        }
    }
    service.workshop.remove(workshop::is_expired).await.map(drop)
}
