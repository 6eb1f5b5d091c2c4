//! Choosing the latest turns of a session or of an agent.

use std::collections::BTreeSet;

use guildhall_domain::{AgentId, Audience, SessionId};
use guildhall_proto::instant;
use guildhall_proto::runtime::Exchange;
use guildhall_rpc::store_status;
use guildhall_store::Store;
use guildhall_store::runtime::session_index;
use guildhall_store::runtime::transcripts::Transcript;
use jiff::Timestamp;
use tonic::Status;

use super::rewind::Rewind;

const SESSIONS_AT_ONCE: usize = 100;
/// Bounds the search among the sessions of a large team.
const MAX_PAGES: usize = 100;

/// The latest turns that have been found so far.
struct Latest {
    count: usize,
    turns: BTreeSet<(Timestamp, String)>,
}

pub async fn of_session(store: &Store, transcript: Transcript, count: usize) -> Result<Vec<String>, Status> {
    let mut latest = Latest { count, turns: BTreeSet::new() };
    latest.add(Rewind::new(store, transcript)).await?;
    Ok(latest.ids())
}

pub async fn of_agent(
    store: &Store,
    agent: &AgentId,
    audience: Option<&Audience>,
    count: usize,
) -> Result<Vec<String>, Status> {
    let (mut latest, mut start) = (Latest { count, turns: BTreeSet::new() }, 0);
    for _ in 0..MAX_PAGES {
        let listed = session_index::list(store, Some(agent), audience, start, SESSIONS_AT_ONCE).await;
        let (sessions, next) = listed.map_err(store_status)?;
        for session in sessions {
            if !latest.has_room_for(instant(session.update_time)) {
                return Ok(latest.ids());
            }
            let transcript = Transcript::load(store, SessionId::new(&session.session_key, &session.audience)).await;
            latest.add(Rewind::new(store, transcript.map_err(store_status)?)).await?;
        }
        let Some(next) = next else { break };
        start = next;
    }
    Ok(latest.ids())
}

impl Latest {
    fn has_room_for(&self, end: Timestamp) -> bool {
        self.turns.len() < self.count || self.turns.first().is_some_and(|(oldest, _)| end > *oldest)
    }

    async fn add(&mut self, mut session: Rewind<'_>) -> Result<(), Status> {
        while let Some(exchange) = session.next().await? {
            let end = instant(exchange.end_time);
            if !self.has_room_for(end) {
                break;
            }
            self.turns.extend(exchange.turn_ids.first().filter(|_| had_model(&exchange)).map(|id| (end, id.clone())));
            if self.turns.len() > self.count {
                self.turns.pop_first();
            }
        }
        Ok(())
    }

    fn ids(self) -> Vec<String> {
        self.turns.into_iter().map(|(_, id)| id).collect()
    }
}

/// A turn that was stopped or refused before any answer holds code's words alone, and has nothing to compare.
fn had_model(exchange: &Exchange) -> bool {
    !exchange.reply.is_empty() || !exchange.steps.is_empty() || exchange.remark.is_empty()
}
