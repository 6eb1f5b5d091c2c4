//! Looking after the team's space: what is finished leaves Redis, and what is past its retention is deleted.

use std::sync::Arc;
use std::time::Duration;

use guildhall_config::Home;
use guildhall_proto::memory::{GetStorageResponse, PruneStorageResponse, StoragePlace, StorageShare};
use guildhall_report::shortages;
use guildhall_rpc::Context;
use guildhall_store::keeper::{Keeper, Urgency};
use guildhall_store::objects::Objects;
use guildhall_store::room::{Disk, Room};
use guildhall_store::router::messages;
use guildhall_store::{ConfigFeed, Store, StoreError, space};
use guildhall_text::Language;
use jiff::Timestamp;
use tokio::task::spawn_blocking;
use tokio::time::{Instant, sleep, timeout};
use tracing::{info, warn};

use crate::Error;
use crate::notes::{attachments, audiences};
use crate::replica_lock::{Held, ReplicaLock};

const MOVE_INTERVAL: Duration = Duration::from_secs(1);
/// After a failure. It is shorter than the time for which the store shows a fault.
const RETRY_INTERVAL: Duration = Duration::from_secs(10);
/// Moving everything again and again would make many small objects, and free nothing.
const CROWDED_INTERVAL: Duration = Duration::from_secs(10);
const RETENTION_INTERVAL: Duration = Duration::from_secs(3600);

/// Cheap to clone.
#[derive(Clone)]
pub struct Storage {
    home: Home,
    config: ConfigFeed,
    store: Store,
    keeper: Keeper,
    /// A move that ran beside `memory forget` could write an object of the person's after their folder has gone.
    writing: Arc<ReplicaLock>,
}

impl Storage {
    pub fn new(context: &Context, config: ConfigFeed) -> Result<Self, StoreError> {
        let objects = Objects::open(&context.home, &context.env)?;
        let store = context.store.clone().reading_from(Arc::new(objects.clone()));
        let (keeper, writing) =
            (Keeper::new(store.clone(), objects), Arc::new(ReplicaLock::new(&context.home, "objects")));
        Ok(Self { home: context.home.clone(), config, store, keeper, writing })
    }

    pub fn objects(&self) -> &Objects {
        self.keeper.objects()
    }

    /// It can read what has left Redis.
    pub fn store(&self) -> &Store {
        &self.store
    }

    /// No replica moves or deletes anything else while the lock is held.
    pub async fn keeper(&self) -> Result<(&Keeper, Held<'_>), Error> {
        Ok((&self.keeper, self.writing.take().await?))
    }

    async fn move_out(&self, urgency: Urgency) -> Result<(), Error> {
        let (keeper, _held) = self.keeper().await?;
        Ok(keeper.move_out(urgency, Timestamp::now()).await?)
    }

    pub async fn run(self) {
        tokio::join!(self.keep_moving(), self.keep_to_retentions());
    }

    async fn keep_moving(&self) {
        let (mut next_crowded_round, mut was_failing) = (Instant::now(), false);
        loop {
            let is_crowded =
                Instant::now() >= next_crowded_round && self.room().await.is_ok_and(|it| it.redis_is_crowded());
            let urgency = if is_crowded { Urgency::Crowded } else { Urgency::Usual };
            let moved = self.move_out(urgency).await;
            if is_crowded {
                next_crowded_round = Instant::now() + CROWDED_INTERVAL;
            }
            match &moved {
                // A Redis that is away says so everywhere else.
                Err(Error::Store(StoreError::Redis(_))) => {}
                Err(error) => {
                    if !std::mem::replace(&mut was_failing, true) {
                        warn!("finished records stay in Redis for now: {error}");
                    }
                    self.store.set_objects_fault(Some(&error.to_string())).await.ok();
                    sleep(RETRY_INTERVAL).await;
                }
                Ok(()) if was_failing => {
                    info!("finished records leave Redis again");
                    was_failing = self.store.set_objects_fault(None).await.is_err();
                }
                Ok(()) => {}
            }
            sleep(MOVE_INTERVAL).await;
        }
    }

    /// It also runs at each new config, so that a lowered retention frees its space at once.
    async fn keep_to_retentions(&self) {
        let mut changes = self.config.changes();
        loop {
            if let Err(error) = async { self.delete_old().await.and(self.sizes().await) }.await {
                warn!("what is past its retention stays for another hour: {error}");
            }
            if let Ok(Err(_closed)) = timeout(RETENTION_INTERVAL, changes.changed()).await {
                return;
            }
        }
    }

    /// Returns the sizes of the objects and of the attachments that it deleted.
    async fn delete_old(&self) -> Result<(u64, u64), Error> {
        let (snapshot, now) = (self.config.current(), Timestamp::now());
        let defaults = &snapshot.config().agents.defaults;
        let oldest = self.keeper.time_before(defaults.attachment_retention(), now).await?;
        // Format 1 kept attachments for good. Unless the owners have set a retention, it counts from the upgrade.
        let is_spared = defaults.attachment_days.is_none() && self.keeper.upgrade_time().await? > Some(oldest);
        let workspaces = audiences::workspaces(&self.home, &snapshot).into_keys().filter(move |_| !is_spared);
        let attachments =
            spawn_blocking(move || workspaces.map(|it| attachments::remove_older(&it, oldest)).sum()).await?;
        let (keeper, _held) = self.keeper().await?;
        Ok((keeper.delete_old(defaults.transcript_retention(), now).await?, attachments))
    }

    pub async fn prune(&self) -> Result<PruneStorageResponse, Error> {
        let before = self.room().await?.redis_used_bytes;
        // Deleting comes first, since a full disk takes no object.
        let (object_bytes, attachment_bytes) = self.delete_old().await?;
        messages::sweep(&self.store).await?;
        self.move_out(Urgency::Everything).await?;
        self.store.set_objects_fault(None).await?;
        let redis_bytes = before.saturating_sub(self.room().await?.redis_used_bytes);
        self.store.begin_rewrite().await;
        Ok(PruneStorageResponse { redis_bytes, object_bytes, attachment_bytes })
    }

    async fn room(&self) -> Result<Room, StoreError> {
        self.store.room(self.home.root()).await
    }

    pub async fn problems(&self) -> Result<Vec<String>, StoreError> {
        Ok(shortages(&self.room().await?, Language::En).into_iter().map(|shortage| shortage.text).collect())
    }

    pub async fn status(&self) -> Result<GetStorageResponse, Error> {
        let (places, shares) = tokio::join!(self.sizes(), self.keeper.redis_shares());
        let mut places = places?;
        places[0].shares = shares?;
        Ok(GetStorageResponse { places: places.into(), problems: self.problems().await? })
    }

    /// Measures each place, which also keeps the record of its growth. Redis's shares take long, and are left out.
    async fn sizes(&self) -> Result<[StoragePlace; 3], Error> {
        let (room, objects) = (self.room().await?, self.objects());
        let workspaces = audiences::workspaces(&self.home, &self.config.current());
        let by_agent = spawn_blocking(move || {
            let sizes = workspaces.iter().map(|(folder, agent)| (agent.as_str(), attachments::size(folder)));
            space::shares(sizes.map(|(agent, (count, bytes))| (agent, count, bytes)).filter(|(_, count, _)| *count > 0))
        });
        let place = |name: &str, location: String, free_bytes, shares: Vec<StorageShare>| StoragePlace {
            name: name.to_owned(),
            location,
            used_bytes: shares.iter().map(|share| share.bytes).sum(),
            free_bytes,
            bytes_per_day: None,
            shares,
        };
        let object_room = objects.folder().and_then(Disk::of).map(Disk::usable_bytes);
        let workspaces = self.home.root().join("workspaces").display().to_string();
        let mut places = [
            StoragePlace {
                used_bytes: room.redis_used_bytes,
                ..place("redis", String::new(), room.redis_usable_bytes(), Vec::new())
            },
            place("objects", objects.location().to_owned(), object_room, self.keeper.object_shares().await?),
            place("attachments", workspaces, room.disk.map(Disk::usable_bytes), by_agent.await?),
        ];
        for place in &mut places {
            place.bytes_per_day = self.keeper.growth(&place.name, place.used_bytes, Timestamp::now()).await?;
        }
        Ok(places)
    }
}
