//! Moving private sessions to the audience that their person has now.
//!
//! Version 0.1.0 stored every owner's sessions under `owner`, and a change to `owners` or `identityLinks` moves people
//! too. Each session moves in one commit, and only if it is unchanged and has no turn. So any number of replicas may
//! do this at once, stop halfway, and do it again.

use std::collections::BTreeSet;
use std::time::Duration;

use guildhall_config::Config;
use guildhall_domain::{Audience, FailureKind, PersonId};
use guildhall_proto::common::Turn;
use guildhall_store::runtime::session_index;
use guildhall_store::runtime::session_moves::{self, SessionMove, WholeSession};
use guildhall_store::{Commit, ConfigFeed, RetryPolicy, Store, StoreError};
use sha2::{Digest, Sha256};
use tracing::{info, warn};

use super::speakers::{Attribution, merge, outline};

/// How long a start waits for the sessions to be sorted. The rest are then sorted while turns run.
const START_WAIT: Duration = Duration::from_secs(10);
const INTERVAL: Duration = Duration::from_secs(2);
const WHILE_UNSORTED: RetryPolicy = RetryPolicy::new(Duration::from_secs(4), Duration::from_secs(30));
/// A task's person is learnt from the session that delegated it, so each round reaches tasks one level deeper.
const ROUNDS: usize = 6;

/// Whether a turn was queued before its sender's audience changed, so that its exchange is stored under the old one.
pub fn is_misplaced(config: &Config, turn: &Turn, audience: &Audience) -> bool {
    turn.person().is_some_and(|person| config.audience_now(audience, &person) != *audience)
}

/// Sorts the sessions now, and returns the task that keeps them sorted.
pub async fn keep_sorted(store: Store, feed: ConfigFeed) -> impl Future<Output = ()> {
    let mut is_sorted = tokio::time::timeout(START_WAIT, try_sorting(&store, &feed)).await.unwrap_or(false);
    async move {
        let (mut changes, mut backoff) = (feed.changes(), WHILE_UNSORTED.backoff());
        loop {
            let pause = if is_sorted {
                backoff = WHILE_UNSORTED.backoff();
                INTERVAL
            } else {
                backoff.after(FailureKind::Unavailable).unwrap_or(INTERVAL)
            };
            if let Ok(Err(_)) = tokio::time::timeout(pause, changes.changed()).await {
                return;
            }
            is_sorted = try_sorting(&store, &feed).await;
        }
    }
}

/// Says whether nothing is left to move.
async fn try_sorting(store: &Store, feed: &ConfigFeed) -> bool {
    let sorted = sort_if_needed(store, feed).await;
    sorted
        .inspect_err(|error| warn!("can't move sessions to their owners, and will try again: {error}"))
        .unwrap_or(false)
}

async fn sort_if_needed(store: &Store, feed: &ConfigFeed) -> Result<bool, StoreError> {
    let digest = |config: &Config| {
        hex::encode(Sha256::digest(format!("{:?}{:?}", config.owners, config.session.identity_links)))
    };
    if session_moves::is_sorted_by(store, &digest(feed.current().config())).await? {
        return Ok(true);
    }
    // A replica that has not heard of the latest config would move sessions back.
    feed.refresh().await?;
    let snapshot = feed.current();
    session_moves::begin_sorting(store).await?;
    if sort(store, snapshot.config()).await? {
        return session_moves::finish_sorting(store, &digest(snapshot.config())).await;
    }
    let mut commit = Commit::new();
    session_moves::request_sorting(&mut commit);
    commit.run(store).await.map(|()| false)
}

/// The audiences under which an owner's sessions may be stored.
fn sources(config: &Config) -> BTreeSet<Audience> {
    let linked = config.session.identity_links.values().flatten();
    let people = linked.filter(|id| config.is_for_an_owner(&config.audience_of(id))).chain(&config.owners);
    let ids_of = |id: &String| config.linked_name(id).map(PersonId::linked).into_iter().chain([id.into()]);
    people.flat_map(ids_of).map(Audience::Person).chain([Audience::Owner]).collect()
}

async fn sort(store: &Store, config: &Config) -> Result<bool, StoreError> {
    let mut waiting = Vec::new();
    for source in sources(config) {
        waiting.extend(session_index::of_audience(store, &source).await?);
    }
    // The first round only learns who began which task and schedule.
    let (mut attribution, mut is_sorted) = (Attribution::new(config), true);
    for round in 0..ROUNDS {
        let (known, mut unknown) = (attribution.len(), Vec::new());
        for id in waiting {
            if attribution.is_of_unknown_schedule(&id) {
                unknown.push(id);
                continue;
            }
            let Some(session) = WholeSession::load_with(store, id.clone(), outline).await? else { continue };
            let people = attribution.people(store, &session).await?;
            if round == 0 || people.iter().all(Option::is_none) {
                unknown.push(id);
                continue;
            }
            if attribution.parts(&session, &people).is_empty() {
                continue;
            }
            let Some(whole) = WholeSession::load(store, id).await? else { continue };
            let is_unchanged = whole.info == session.info && whole.exchanges().count() == people.len();
            is_sorted &= is_unchanged && replace(store, &whole, attribution.parts(&whole, &people)).await?;
        }
        waiting = unknown;
        if round > 0 && attribution.len() == known {
            break;
        }
    }
    Ok(is_sorted)
}

/// Replaces a session with its parts, each merged with any session that has its id. False if it must be tried again.
async fn replace(store: &Store, session: &WholeSession, parts: Vec<WholeSession>) -> Result<bool, StoreError> {
    let mut change = SessionMove::default();
    change.remove(store, session).await?;
    for part in parts {
        if part.id() == session.id() {
            change.write(&part);
        } else if let Some(existing) = WholeSession::load(store, part.id()).await? {
            change.remove(store, &existing).await?;
            change.write(&merge(part, existing));
        } else {
            change.create(&part);
        }
    }
    let has_moved = change.run(store).await?;
    if has_moved {
        info!(session = session.info.session_key, from = session.info.audience, "a session followed its person");
    }
    Ok(has_moved)
}
