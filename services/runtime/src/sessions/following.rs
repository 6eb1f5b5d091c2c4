//! Moving private sessions to the audience that their person has now.
//!
//! Version 0.1.0 stored every owner's under `owner`, and a change to `owners` or `identityLinks` moves people too. Each
//! session moves in one commit, on condition that it is as it was read and has no turn in hand. So any number of
//! replicas may do this at once, stop halfway, and do it again.

use std::collections::BTreeSet;
use std::time::Duration;

use guildhall_config::Config;
use guildhall_domain::Audience;
use guildhall_proto::common::Turn;
use guildhall_proto::runtime::{Exchange, Session};
use guildhall_store::redis::{self, Cmd};
use guildhall_store::{Commit, ConfigFeed, Queue, Store, StoreError};
use prost::Message;
use sha2::{Digest, Sha256};
use tracing::{info, warn};

use super::index::index_key;
use super::speakers::{Attribution, Stored};
use super::{Sessions, archive_key, live_key, session_key};

/// Holds a digest of the owners and links that the sessions were last sorted by.
const FOLLOWED: &str = "sessions-follow-owners";
const LOOKING: &str = "looking";
/// How long a start waits for the sessions to be sorted. The rest are then sorted beside the turns.
const START_WAIT: Duration = Duration::from_secs(10);
const INTERVAL: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);
/// A task's session is known by its delegator's, so one more round finds tasks that are nested one deeper.
const ROUNDS: usize = 6;

/// Whether a turn was queued before its sender's audience changed, so that its exchange is stored under the old one.
pub fn is_misplaced(config: &Config, turn: &Turn) -> bool {
    let (Some(person), Ok(audience)) = (turn.person(), turn.audience.parse()) else { return false };
    config.audience_now(&audience, &person) != audience
}

/// Asks for the sessions to be sorted again.
pub fn follow_again(commit: &mut Commit) {
    commit.write(&Cmd::del(FOLLOWED));
}

/// Sorts the sessions now, and gives the work that keeps them sorted.
pub async fn follow_owners(store: Store, feed: ConfigFeed) -> impl Future<Output = ()> {
    let sessions = Sessions::new(store);
    let mut is_settled = tokio::time::timeout(START_WAIT, sessions.follow(&feed)).await.unwrap_or(false);
    async move {
        let (mut changes, mut pause) = (feed.changes(), INTERVAL);
        loop {
            pause = if is_settled { INTERVAL } else { LONGEST_PAUSE.min(pause * 2) };
            if let Ok(Err(_)) = tokio::time::timeout(pause, changes.changed()).await {
                return;
            }
            is_settled = sessions.follow(&feed).await;
        }
    }
}

/// The audiences under which an owner's sessions may be stored.
fn sources(config: &Config) -> BTreeSet<Audience> {
    let linked = config.session.identity_links.values().flatten();
    let people = linked.filter(|id| config.is_for_an_owner(&config.audience_of(id))).chain(&config.owners);
    let of_person = |id: &String| {
        let linked = config.linked_name(id).map(|name| Audience::Person(format!("linked:{name}").into()));
        linked.into_iter().chain([Audience::Person(id.into())])
    };
    people.flat_map(of_person).chain([Audience::Owner]).collect()
}

impl Sessions {
    /// Says whether nothing is left to move.
    async fn follow(&self, feed: &ConfigFeed) -> bool {
        let followed = self.follow_config(feed).await;
        followed
            .inspect_err(|error| warn!("can't move sessions to their owners, and will try again: {error}"))
            .unwrap_or(false)
    }

    async fn follow_config(&self, feed: &ConfigFeed) -> Result<bool, StoreError> {
        let digest = |config: &Config| {
            hex::encode(Sha256::digest(format!("{:?}{:?}", config.owners, config.session.identity_links)))
        };
        if self.store.query::<Option<String>>(&Cmd::get(FOLLOWED)).await? == Some(digest(feed.current().config())) {
            return Ok(true);
        }
        // A replica that has not heard of the latest config would move sessions back.
        feed.refresh().await?;
        let snapshot = feed.current();
        // Whoever needs another look removes this, and then no pass that is under way settles anything.
        self.store.query::<()>(&Cmd::set(FOLLOWED, LOOKING)).await?;
        let mut commit = Commit::new();
        let is_sorted = self.sort(snapshot.config()).await?;
        match is_sorted {
            true => {
                commit.expect(&Cmd::get(FOLLOWED), LOOKING).write(&Cmd::set(FOLLOWED, digest(snapshot.config())));
            }
            false => follow_again(&mut commit),
        }
        Ok(unless_raced(commit.run(&self.store).await)? && is_sorted)
    }

    async fn sort(&self, config: &Config) -> Result<bool, StoreError> {
        let mut waiting = Vec::new();
        for source in sources(config) {
            let ids: Vec<String> = self.store.query(&Cmd::zrange(index_key(&source.to_string()), 0, -1)).await?;
            waiting.extend(ids);
        }
        // The first round only learns who began which task and schedule.
        let (mut attribution, mut is_settled) = (Attribution::new(config), true);
        for round in 0..ROUNDS {
            let (known, mut unknown) = (attribution.len(), Vec::new());
            for id in waiting {
                if attribution.is_of_unknown_job(&id) {
                    unknown.push(id);
                    continue;
                }
                let Some(stored) = self.read(id.clone()).await? else { continue };
                let people = attribution.people(&self.store, &stored).await?;
                if round == 0 || people.iter().all(Option::is_none) {
                    unknown.push(id);
                    continue;
                }
                let parts = attribution.parts(&stored, &people);
                is_settled &= parts.is_empty() || self.replace(&stored, parts).await?;
            }
            waiting = unknown;
            if round > 0 && attribution.len() == known {
                break;
            }
        }
        Ok(is_settled)
    }

    async fn read(&self, id: String) -> Result<Option<Stored>, StoreError> {
        let transcript = self.load(id).await?;
        let Some(info) = transcript.info else { return Ok(None) };
        let id = transcript.id;
        let archive = self.archived(&id, 0..self.archived_count(&id).await?).await?;
        let expiry: i64 = self.store.query(&Cmd::pexpire_time(session_key(&id))).await?;
        let (summary, live) = (transcript.summary, transcript.exchanges);
        Ok((expiry > 0).then_some(Stored { info, summary, archive, live, expiry }))
    }

    /// Puts the parts in a session's place, each joined to what is there already. False if it must be tried again.
    async fn replace(&self, stored: &Stored, parts: Vec<Stored>) -> Result<bool, StoreError> {
        let mut commit = Commit::new();
        remove(&mut commit, stored);
        for part in parts {
            let there = if part.id() == stored.id() { None } else { self.read(part.id()).await? };
            match there {
                Some(there) => {
                    remove(&mut commit, &there);
                    write(&mut commit, &part.joined_to(there));
                }
                None if part.id() == stored.id() => write(&mut commit, &part),
                None => {
                    expect_idle(commit.expect_absent(&session_key(&part.id())), &part.info, &part.id());
                    write(&mut commit, &part);
                }
            }
        }
        let has_moved = unless_raced(commit.run(&self.store).await)?;
        if has_moved {
            info!(session = stored.info.session_key, from = stored.info.audience, "a session followed its person");
        }
        Ok(has_moved)
    }
}

fn unless_raced(committed: Result<(), StoreError>) -> Result<bool, StoreError> {
    match committed {
        Err(StoreError::Conflict { .. } | StoreError::LaneFull { .. }) => Ok(false),
        committed => committed.map(|()| true),
    }
}

fn expect_idle(commit: &mut Commit, info: &Session, id: &str) {
    commit.expect_room(&Queue::SESSIONS.lane(&info.agent_id, id), 1);
}

fn remove(commit: &mut Commit, stored: &Stored) {
    let id = stored.id();
    expect_idle(commit, &stored.info, &id);
    commit
        .expect(&Cmd::llen(live_key(&id)), stored.live.len())
        .expect(&Cmd::llen(archive_key(&id)), stored.archive.len());
    commit.expect(&Cmd::exists(session_key(&id)), 1);
    commit.write(&Cmd::del(&[session_key(&id), live_key(&id), archive_key(&id)]));
    commit.write(&Cmd::zrem(index_key(""), &id)).write(&Cmd::zrem(index_key(&stored.info.audience), &id));
}

fn write(commit: &mut Commit, stored: &Stored) {
    let id = stored.id();
    commit.write(&Cmd::hset(session_key(&id), "info", stored.info.encode_to_vec()));
    if !stored.summary.is_empty() {
        commit.write(&Cmd::hset(session_key(&id), "summary", &stored.summary));
    }
    for (key, exchanges) in [(archive_key(&id), &stored.archive), (live_key(&id), &stored.live)] {
        for exchange in exchanges {
            commit.write(&Cmd::rpush(&key, Exchange::encode_to_vec(exchange)));
        }
    }
    for key in [session_key(&id), live_key(&id), archive_key(&id)] {
        commit.write(&Cmd::pexpire_at(key, stored.expiry));
    }
    for index in [index_key(""), index_key(&stored.info.audience)] {
        commit.write(&Cmd::zadd(&index, &id, stored.expiry));
        // An index lasts as long as its last session.
        for condition in ["NX", "GT"] {
            commit.write(redis::cmd("PEXPIREAT").arg(&index).arg(stored.expiry).arg(condition));
        }
    }
}
