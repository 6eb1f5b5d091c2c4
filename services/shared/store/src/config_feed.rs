//! Numbered config versions: the router stores them, and every service follows the newest.

use std::sync::{Arc, Weak};
use std::time::Duration;

use guildhall_config::{Config, Document, Env, RoomTools};
use guildhall_proto::common::{ConfigVersion, FormerRoom};
use prost::Message;
use redis::Cmd;
use tokio::sync::watch;
use tokio::time::{Instant, sleep};
use tracing::warn;

use crate::{Commit, Store, StoreError};

const CURRENT: &str = "config:current";
const VERSIONS: &str = "config:versions";
/// When the newest version was made. It tells two versions of the same number apart.
const STAMP: &str = "config:stamp";
/// Scored by the highest number that a service has seen and Redis no longer has. The next version must be above it.
const FLOOR: &str = "config:floor";
const VERSIONS_KEPT: u64 = 500;
const POLL: Duration = Duration::from_millis(250);
const FIRST_POLL: Duration = Duration::from_millis(20);
const FIRST_WAIT: Duration = Duration::from_secs(60);

impl Store {
    /// The newest version's number: zero before the first.
    pub async fn config_number(&self) -> Result<u64, StoreError> {
        Ok(self.query::<Option<u64>>(&Cmd::get(CURRENT)).await?.unwrap_or(0))
    }

    /// The number that the next version must be above, if Redis has lost a version that a service still follows.
    pub async fn config_floor(&self) -> Result<Option<u64>, StoreError> {
        self.query(&Cmd::zscore(FLOOR, FLOOR)).await
    }

    pub async fn config_version(&self, number: u64) -> Result<Option<ConfigVersion>, StoreError> {
        self.message(&Cmd::hget(VERSIONS, number)).await
    }

    /// The latest version below this number. The numbers of versions that Redis has lost are skipped.
    pub async fn config_version_before(&self, number: u64) -> Result<Option<ConfigVersion>, StoreError> {
        if let Some(version) = self.config_version(number.saturating_sub(1)).await? {
            return Ok(Some(version));
        }
        let numbers: Vec<u64> = self.query(&Cmd::hkeys(VERSIONS)).await?;
        self.config_version(numbers.into_iter().filter(|earlier| *earlier < number).max().unwrap_or(0)).await
    }
}

impl Commit {
    /// Stores the next version. It is a conflict unless the newest so far is `previous`.
    pub fn add_config_version(&mut self, previous: u64, version: &ConfigVersion) -> &mut Self {
        self.expect(&Cmd::get(CURRENT), if previous > 0 { previous.to_string() } else { String::new() })
            .write(&Cmd::set(CURRENT, version.number))
            .write(&Cmd::set(STAMP, stamp_of(version)))
            .write(&Cmd::zrembyscore(FLOOR, 0, version.number - 1))
            .write(&Cmd::hset(VERSIONS, version.number, version.encode_to_vec()))
            .write(&Cmd::hdel(VERSIONS, version.number.saturating_sub(VERSIONS_KEPT)))
    }
}

fn stamp_of(version: &ConfigVersion) -> i64 {
    guildhall_proto::instant(version.create_time).as_microsecond()
}

/// One config version, parsed. `.env` is read again as each arrives.
pub struct Snapshot {
    pub version: u64,
    pub document: Document,
    pub env: Env,
    stamp: i64,
}

impl Snapshot {
    /// A config that is not stored.
    pub fn unstored(document: Document, env: Env) -> Self {
        Self { version: 0, document, env, stamp: 0 }
    }

    pub fn config(&self) -> &Config {
        &self.document.config
    }
}

/// The newest config, kept current in the background. Cheap to clone.
#[derive(Clone)]
pub struct ConfigFeed(Arc<Feed>);

struct Feed {
    store: Store,
    newest: watch::Sender<Arc<Snapshot>>,
}

impl ConfigFeed {
    /// Waits up to a minute for the router to store a first version.
    pub async fn follow(store: Store, env: &Env) -> Result<Self, StoreError> {
        let deadline = Instant::now() + FIRST_WAIT;
        let first = loop {
            match read(&store, store.config_number().await?, env).await? {
                Some(first) => break first,
                None if Instant::now() >= deadline => return Err(StoreError::NoConfig),
                None => sleep(FIRST_POLL).await,
            }
        };
        let feed = Arc::new(Feed { store, newest: watch::Sender::new(Arc::new(first)) });
        tokio::spawn(keep_current(Arc::downgrade(&feed)));
        Ok(Self(feed))
    }

    pub fn current(&self) -> Arc<Snapshot> {
        self.0.newest.borrow().clone()
    }

    /// Wakes at each new version.
    pub fn changes(&self) -> watch::Receiver<Arc<Snapshot>> {
        self.0.newest.subscribe()
    }

    /// The newest config, fetched at once if this process has not seen `version` yet.
    pub async fn at_least(&self, version: u64) -> Result<Arc<Snapshot>, StoreError> {
        if self.current().version < version {
            self.refresh().await?;
        }
        Ok(self.current())
    }

    /// Looks for a newer version now.
    pub async fn refresh(&self) -> Result<(), StoreError> {
        let known = self.current();
        let store = &self.0.store;
        let (number, stamp): (Option<u64>, Option<i64>) = store.query(&Cmd::mget(&[CURRENT, STAMP])).await?;
        let number = number.unwrap_or(0);
        if number < known.version || number == known.version && stamp.is_some_and(|stamp| stamp != known.stamp) {
            // Redis has gone back to an earlier state. Versions only ever rise, so the router is asked for a higher one.
            let mut raise = redis::cmd("ZADD");
            raise.arg((FLOOR, "GT", known.version, FLOOR));
            return store.write(&[raise]).await;
        }
        if number > known.version
            && let Some(newer) = read(store, number, &known.env).await?
        {
            self.0.newest.send_if_modified(|newest| {
                let is_newer = newer.version > newest.version;
                if is_newer {
                    *newest = Arc::new(newer);
                }
                is_newer
            });
        }
        Ok(())
    }
}

/// `None` for zero, which is no version.
async fn read(store: &Store, version: u64, env: &Env) -> Result<Option<Snapshot>, StoreError> {
    if version == 0 {
        return Ok(None);
    }
    let stored = store.config_version(version).await?.ok_or(StoreError::NoConfig)?;
    if let Err(error) = env.reload() {
        warn!("keeping the variables that were read before: {error}");
    }
    let stamp = stamp_of(&stored);
    let mut document =
        Document::parse(&stored.text, env).map_err(|errors| StoreError::BadConfig { version, errors })?;
    let limits = |room: FormerRoom| {
        (room.config_path, RoomTools { allow: room.narrowed.then_some(room.allow), deny: room.deny })
    };
    document.config.former_rooms = stored.former_rooms.into_iter().map(limits).collect();
    Ok(Some(Snapshot { version, document, env: env.clone(), stamp }))
}

async fn keep_current(feed: Weak<Feed>) {
    let mut failing = false;
    loop {
        sleep(POLL).await;
        let Some(feed) = feed.upgrade() else { return };
        let refreshed = ConfigFeed(feed).refresh().await;
        if let (Err(error), false) = (&refreshed, failing) {
            warn!("can't follow the config, so the last version keeps serving: {error}");
        }
        failing = refreshed.is_err();
    }
}
