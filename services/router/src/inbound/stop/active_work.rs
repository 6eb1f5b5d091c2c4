//! Finding the work that follows from a conversation.

use std::collections::HashSet;

use futures::future::try_join_all;
use guildhall_domain::{AgentId, Audience, JobId, SessionId};
use guildhall_proto::common::journal_entry::Step;
use guildhall_proto::common::{CauseKind, Event, OpenWork, Turn, WorkKind};
use guildhall_store::router::queues;
use guildhall_store::{Store, StoreError, TurnRecord, session_lane, work_of};

use super::selection::{ActiveWork, Role};
use crate::Rules;
use crate::decide::{ChatCommand, audience, room_key};

/// Far more than an inbox's cap, because turns that code queues may exceed the cap.
const MAX_TURNS: isize = 10_000;

/// Every agent's session in the event's room or thread, each as an empty turn.
pub(super) fn room_sessions(rules: &Rules, event: &Event) -> Vec<Turn> {
    let Some(conversation) = &event.peer else { return Vec::new() };
    let session = |agent_id: &str| Turn {
        agent_id: agent_id.to_owned(),
        session_key: room_key(agent_id, &event.channel, conversation).into(),
        audience: audience(rules.config(), event).to_string(),
        ..Turn::default()
    };
    rules.config().agents.list.iter().map(|agent| session(&agent.id)).collect()
}

/// A bare `/stop` in a room is answered by whoever is at work there, which after a hand-off is not the listener.
pub async fn busy_agents(store: &Store, rules: &Rules, event: &Event) -> Result<Vec<AgentId>, StoreError> {
    if event.is_direct() || !ChatCommand::of(event).is_some_and(|command| command.is_stop()) {
        return Ok(Vec::new());
    }
    let sessions = room_sessions(rules, event);
    let found = work_following(store, &audience(rules.config(), event), &sessions).await?;
    let ids: HashSet<SessionId> = sessions.iter().map(Turn::session_id).collect();
    let holders = found.iter().filter(|found| found.role != Role::Unlisted).filter_map(|found| {
        found.work.lineage.as_ref()?.turns.iter().rfind(|ancestor| ids.contains(ancestor.session_id.as_str()))
    });
    let busy: HashSet<&String> = holders.map(|ancestor| &ancestor.agent_id).collect();
    Ok(sessions
        .into_iter()
        .map(|session| session.agent_id)
        .filter(|agent_id| busy.contains(agent_id))
        .map(AgentId::from)
        .collect())
}

/// The queues are read in the order in which work moves through them, so work that moves meanwhile is still found.
pub(super) async fn work_following(
    store: &Store,
    audience: &Audience,
    sessions: &[Turn],
) -> Result<Vec<ActiveWork>, StoreError> {
    let inboxes: Vec<_> = sessions.iter().map(session_lane).collect();
    let ids: Vec<SessionId> = sessions.iter().map(Turn::session_id).collect();
    let mut turn_ids: Vec<String> =
        try_join_all(inboxes.iter().map(|inbox| store.lane_entries(inbox, 0, MAX_TURNS))).await?.concat();
    // A reply that has just ended may still be about to hand work off.
    turn_ids.extend(queues::ended_turns(store, audience, MAX_TURNS).await?.into_iter().map(String::from));
    let mut work: Vec<OpenWork> =
        turn_ids.into_iter().map(|id| OpenWork { kind: WorkKind::Turn.into(), id, ..OpenWork::default() }).collect();
    work.extend(try_join_all(ids.iter().map(|id| store.open_work(id))).await?.concat());
    let mut found = described(store, work).await?;
    found.retain(|it| {
        it.work.lineage.iter().flat_map(|it| &it.turns).any(|turn| ids.iter().any(|id| *id == turn.session_id))
    });
    Ok(found)
}

/// Each piece of work once, without what has been stopped already. Of a turn, only the id need be given.
pub(super) async fn described(store: &Store, mut work: Vec<OpenWork>) -> Result<Vec<ActiveWork>, StoreError> {
    let mut seen = HashSet::new();
    work.retain(|it| seen.insert((it.kind, it.id.clone())));
    Ok(try_join_all(work.into_iter().map(|it| describe(store, it))).await?.into_iter().flatten().collect())
}

async fn describe(store: &Store, work: OpenWork) -> Result<Option<ActiveWork>, StoreError> {
    let found = match work.kind() {
        WorkKind::Turn => store.turn(&work.id.as_str().into()).await?.and_then(|record| of_turn(&record)),
        WorkKind::Task => Some(ActiveWork { work, role: Role::Task, tool: None }),
        WorkKind::Call => Some(ActiveWork { work, role: Role::Call, tool: None }),
        WorkKind::Process => Some(ActiveWork { work, role: Role::Process, tool: None }),
        WorkKind::Unspecified => None,
    };
    let Some(found) = found else { return Ok(None) };
    let stopped = store.why_stopped(&found.work.lineage.clone().unwrap_or_default()).await?;
    Ok(stopped.is_none().then_some(found))
}

/// A command that code answers, and a compaction that nobody asked for, are left to end by themselves.
fn of_turn(record: &TurnRecord) -> Option<ActiveWork> {
    let turn = &record.turn;
    let asks_a_model = match turn.command.as_str() {
        "compact" => turn.sender.is_some(),
        "new" => !turn.text.trim().is_empty(),
        command => command.is_empty(),
    };
    let role = match turn.cause.as_ref().map(|cause| cause.kind()) {
        _ if record.result.is_some() => Role::Unlisted,
        Some(CauseKind::HandOff | CauseKind::Send) => Role::HandOff,
        _ if matches!(turn.job(), Some(JobId::Task(_))) => Role::SubAgent,
        _ => Role::Reply,
    };
    asks_a_model.then(|| ActiveWork { work: work_of(turn), role, tool: running_tool(record) })
}

/// The first call of the latest reply that has no result yet.
fn running_tool(record: &TurnRecord) -> Option<String> {
    let mut steps = record.journal.iter().rev().filter_map(|entry| entry.step.as_ref()).enumerate();
    steps.find_map(|(results, step)| match step {
        Step::ModelReply(reply) => Some(reply.tool_calls.get(results).map(|call| call.name.clone())),
        Step::ToolResult(_) => None,
    })?
}
