//! Finding sessions, and removing a person's.

use std::collections::BTreeSet;

use guildhall_domain::{AgentId, Audience, PersonId, SessionId, SessionKey, TurnId};
use guildhall_proto::runtime::{Exchange, ForgetPersonResponse, Session};
use redis::Cmd;

use super::session_keys as keys;
use super::session_removal::{PAGE, References};
use super::transcripts::Transcript;
use crate::{Commit, RETENTION, Store, StoreError, decode};

const SCAN_BATCH: usize = 500;
/// One call reads no more of an index than this, so a filter that matches little gives a short page.
const SCAN_LIMIT: usize = 20 * SCAN_BATCH;

/// A person's turns that are in no transcript, as `<agent> <turn id>`.
fn unkept_key(audience: &Audience) -> String {
    format!("unkept-turns:{audience}")
}

/// Lets [`forget`] find a turn that is in no transcript, such as one that was refused.
pub fn add_unkept_turn(commit: &mut Commit, audience: &Audience, agent: &AgentId, turn: &TurnId) {
    if let Audience::Person(_) = audience {
        commit.index_for(&unkept_key(audience), &format!("{agent} {turn}"), RETENTION);
    }
}

/// Up to `size` sessions from position `start`, the latest first, and the position of the next page.
pub async fn list(
    store: &Store,
    agent: Option<&AgentId>,
    audience: Option<&Audience>,
    start: usize,
    size: usize,
) -> Result<(Vec<Session>, Option<usize>), StoreError> {
    let index = audience.map_or_else(|| keys::INDEX.to_owned(), keys::audience_index);
    let (mut page, mut position) = (Vec::new(), u32::try_from(start).map_err(|_| StoreError::BadPageToken)? as usize);
    while position - start < SCAN_LIMIT {
        let range = Cmd::zrevrange(&index, position as isize, (position + SCAN_BATCH - 1) as isize);
        let ids = read_ids(store, &range).await?;
        for session in infos(store, &ids).await? {
            match session.filter(|session| agent.is_none_or(|agent| *agent == session.agent_id)) {
                Some(_) if page.len() == size => return Ok((page, Some(position))),
                session => page.extend(session),
            }
            position += 1;
        }
        if ids.len() < SCAN_BATCH {
            return Ok((page, None));
        }
    }
    Ok((page, Some(position)))
}

/// All of an audience's sessions, the oldest first.
pub async fn of_audience(store: &Store, audience: &Audience) -> Result<Vec<SessionId>, StoreError> {
    read_ids(store, &Cmd::zrange(keys::audience_index(audience), 0, -1)).await
}

/// The audiences that have a session with this key, sorted.
pub async fn audiences_of(store: &Store, key: &SessionKey) -> Result<Vec<Audience>, StoreError> {
    let pattern: String =
        SessionId::new(key, "").chars().flat_map(|character| ['\\', character]).chain(['*']).collect();
    let ids = matching(store, &pattern).await?;
    let audiences: BTreeSet<Audience> = ids.iter().filter_map(|id| Some(id.parts()?.1)).collect();
    Ok(audiences.into_iter().collect())
}

/// The sessions whose ids match one of Redis's patterns.
pub(crate) async fn matching(store: &Store, pattern: &str) -> Result<BTreeSet<SessionId>, StoreError> {
    let (mut ids, mut cursor) = (BTreeSet::new(), 0_u64);
    loop {
        let mut scan = redis::cmd("ZSCAN");
        scan.arg((keys::INDEX, cursor, "MATCH", pattern, "COUNT", SCAN_LIMIT));
        let (next, found): (u64, Vec<(String, f64)>) = store.query(&scan).await?;
        ids.extend(found.into_iter().map(|(id, _)| SessionId::from(id)));
        if next == 0 {
            return Ok(ids);
        }
        cursor = next;
    }
}

/// Adds to the commit the removal of a person's private sessions and turns, with one agent or with all.
pub async fn forget(
    store: &Store,
    commit: &mut Commit,
    person: &PersonId,
    agent: Option<&AgentId>,
) -> Result<ForgetPersonResponse, StoreError> {
    let audience = Audience::Person(person.clone());
    let is_meant = |id: &str| agent.is_none_or(|agent| *agent == id);
    let mut removed = ForgetPersonResponse::default();
    for id in of_audience(store, &audience).await? {
        let transcript = Transcript::load(store, id).await?;
        if !transcript.info.as_ref().is_some_and(|info| is_meant(&info.agent_id)) {
            continue;
        }
        References::of(store, &transcript.id).await?.release(commit);
        let mut forget_turns = |exchanges: &[Exchange]| {
            exchanges.iter().flat_map(|it| &it.turn_ids).for_each(|id| _ = commit.forget_turn(&TurnId::from(id)));
        };
        let archived = transcript.archived_count(store).await?;
        for start in (0..archived).step_by(PAGE) {
            forget_turns(&transcript.archived(store, start..start + PAGE).await?);
        }
        forget_turns(&transcript.exchanges);
        keys::delete(commit, &transcript.id, &audience);
        removed.sessions += 1;
        removed.exchanges += (archived + transcript.exchanges.len()) as u32;
    }
    store.forget_chats(commit, &audience, agent).await?;
    for unkept in store.query::<Vec<String>>(&Cmd::zrange(unkept_key(&audience), 0, -1)).await? {
        if let Some((_, turn_id)) = unkept.split_once(' ').filter(|(agent, _)| is_meant(agent)) {
            commit.forget_turn(&TurnId::from(turn_id)).write(&Cmd::zrem(unkept_key(&audience), &unkept));
        }
    }
    for (agent, verdict) in store.untold_verdicts(&audience).await?.iter().filter(|(agent, _)| is_meant(agent)) {
        commit.drop_untold_verdict(agent, &audience, verdict);
    }
    Ok(removed)
}

async fn read_ids(store: &Store, range: &Cmd) -> Result<Vec<SessionId>, StoreError> {
    Ok(store.query::<Vec<String>>(range).await?.into_iter().map(SessionId::from).collect())
}

async fn infos(store: &Store, ids: &[SessionId]) -> Result<Vec<Option<Session>>, StoreError> {
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    let mut reads = redis::pipe();
    for id in ids {
        reads.hget(keys::session(id), "info");
    }
    let infos: Vec<Option<Vec<u8>>> = store.pipeline(&reads).await?;
    infos.iter().map(|info| info.as_deref().map(decode).transpose()).collect()
}
