//! Finding sessions, and removing a person's.

use std::time::Duration;

use guildhall_proto::common::Turn;
use guildhall_proto::runtime::{ForgetPersonResponse, Session};
use guildhall_store::redis::{self, Cmd};
use guildhall_store::{Commit, RETENTION, StoreError, decode, session_id};

use super::{Sessions, archive_key, live_key, session_key};

const SCAN_BATCH: usize = 500;
/// One call reads no more of an index than this, so a filter that matches little gives a short page.
const SCAN_LIMIT: usize = 20 * SCAN_BATCH;

/// Session ids by the millisecond at which they expire, and so in the order of their last turns.
/// The index of the empty audience holds every session.
pub(super) fn index_key(audience: &str) -> String {
    format!("sessions:{audience}")
}

/// A person's turns that no transcript names, as `<agent> <turn id>`.
fn unkept_key(audience: &str) -> String {
    format!("unkept-turns:{audience}")
}

pub(super) fn touch(commit: &mut Commit, id: &str, audience: &str, kept: Duration) {
    commit.index_for(&index_key(""), id, kept);
    commit.index_for(&index_key(audience), id, kept);
}

/// Lets [`Sessions::forget`] find a turn that is not in a transcript, such as one that was refused.
pub fn note_unkept_turn(commit: &mut Commit, turn: &Turn) {
    if turn.audience.starts_with("person:") {
        commit.index_for(&unkept_key(&turn.audience), &format!("{} {}", turn.agent_id, turn.id), RETENTION);
    }
}

impl Sessions {
    pub fn id(session_key: &str, audience: &str) -> String {
        session_id(&Turn { session_key: session_key.to_owned(), audience: audience.to_owned(), ..Turn::default() })
    }

    /// Up to `size` sessions, the latest first, and where the next page starts. An empty filter matches all.
    pub async fn list(
        &self,
        agent_id: &str,
        audience: &str,
        start: usize,
        size: usize,
    ) -> Result<(Vec<Session>, Option<usize>), StoreError> {
        let (mut page, mut position) = (Vec::new(), start);
        while position - start < SCAN_LIMIT {
            let range = Cmd::zrevrange(index_key(audience), position as isize, (position + SCAN_BATCH - 1) as isize);
            let ids: Vec<String> = self.store.query(&range).await?;
            for session in self.infos(&ids).await? {
                match session.filter(|session| agent_id.is_empty() || session.agent_id == agent_id) {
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

    /// The audiences that have a session of this key.
    pub async fn audiences_of(&self, session_key: &str) -> Result<Vec<String>, StoreError> {
        let prefix = Self::id(session_key, "");
        let pattern: String = prefix.chars().flat_map(|character| ['\\', character]).chain(['*']).collect();
        let (mut audiences, mut cursor) = (Vec::new(), 0_u64);
        loop {
            let mut scan = redis::cmd("ZSCAN");
            scan.arg(index_key("")).arg(cursor).arg("MATCH").arg(pattern.as_str()).arg("COUNT").arg(SCAN_LIMIT);
            let (next, found): (u64, Vec<(String, f64)>) = self.store.query(&scan).await?;
            audiences.extend(found.iter().filter_map(|(id, _)| Some(id.strip_prefix(&prefix)?.to_owned())));
            cursor = next;
            if cursor == 0 {
                audiences.sort();
                audiences.dedup();
                return Ok(audiences);
            }
        }
    }

    /// Removes an audience's sessions and the records of their turns. An empty `agent_id` is every agent.
    pub async fn forget(
        &self,
        audience: &str,
        agent_id: &str,
        dry_run: bool,
    ) -> Result<ForgetPersonResponse, StoreError> {
        let is_meant = |agent: &str| agent_id.is_empty() || agent == agent_id;
        let (mut removed, mut commit) = (ForgetPersonResponse::default(), Commit::new());
        for id in self.store.query::<Vec<String>>(&Cmd::zrange(index_key(audience), 0, -1)).await? {
            let transcript = self.load(id).await?;
            let id = transcript.id.as_str();
            if !transcript.info.as_ref().is_some_and(|info| is_meant(&info.agent_id)) {
                continue;
            }
            let archived = self.archived(id, 0..self.archived_count(id).await?).await?;
            for turn_id in archived.iter().chain(&transcript.exchanges).flat_map(|exchange| &exchange.turn_ids) {
                commit.forget_turn(turn_id);
            }
            commit.write(&Cmd::del(&[session_key(id), live_key(id), archive_key(id)]));
            commit.write(&Cmd::zrem(index_key(""), id)).write(&Cmd::zrem(index_key(audience), id));
            removed.sessions += 1;
            removed.exchanges += (archived.len() + transcript.exchanges.len()) as u32;
        }
        for unkept in self.store.query::<Vec<String>>(&Cmd::zrange(unkept_key(audience), 0, -1)).await? {
            if let Some((_, turn_id)) = unkept.split_once(' ').filter(|(agent, _)| is_meant(agent)) {
                commit.forget_turn(turn_id).write(&Cmd::zrem(unkept_key(audience), &unkept));
            }
        }
        for (agent, verdict) in self.store.untold_verdicts(audience).await?.iter().filter(|(it, _)| is_meant(it)) {
            commit.drop_untold_verdict(agent, audience, verdict);
        }
        if !dry_run {
            commit.run(&self.store).await?;
        }
        Ok(removed)
    }

    async fn infos(&self, ids: &[String]) -> Result<Vec<Option<Session>>, StoreError> {
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let mut reads = redis::pipe();
        for id in ids {
            reads.hget(session_key(id), "info");
        }
        let infos: Vec<Option<Vec<u8>>> = self.store.pipeline(&reads).await?;
        infos.iter().map(|info| info.as_deref().map(decode).transpose()).collect()
    }
}
