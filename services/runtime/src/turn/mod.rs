//! One turn, from the head of its session's inbox to the commit that ends it.
//!
//! This file starts a turn, `agent_loop` runs it, and `finish` stores how it ended.

mod admission;
mod agent_loop;
mod attachments;
mod checkpoint;
mod commands;
pub mod compaction;
mod context;
mod conversation;
mod ending;
mod finish;
mod inbox;
mod leased_commit;
mod limits;
mod memory_changes;
mod model_calls;
mod notes;
mod origins;
mod preferences;
mod reply_files;
mod reset;
mod screening;
mod setup;
mod tool_calls;
mod verdicts;
mod waiting_calls;

use std::sync::Arc;

use guildhall_config::Agent;
use guildhall_domain::TurnId;
use guildhall_proto::common::Turn;
use guildhall_store::runtime::holds;
use guildhall_store::runtime::transcripts::Transcript;
use guildhall_store::{Commit, Job, StoreError, TurnRecord};
use tonic::Status;
use tracing::field::Empty;
use tracing::{Instrument, Span, info_span};

use self::agent_loop::AgentLoop;
use self::context::TurnContext;
pub use self::context::is_stateless;
use self::conversation::Conversation;
use self::inbox::InboxState;
pub use self::setup::PromptSizes;
use self::waiting_calls::WaitingCalls;
use crate::Runtime;

/// Why a turn could not go on just now. It stays in the inbox, and is resumed from its journal.
#[derive(Debug, thiserror::Error)]
pub enum TurnError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error("{}", .0.message())]
    Peer(#[from] Status),
}

pub async fn take(runtime: Arc<Runtime>, job: Job) -> Result<(), TurnError> {
    let (store, turn_id) = (&runtime.store, TurnId::from(job.entry::<String>()?));
    // A session's lane is named after it, so these go to Redis together.
    let (record, transcript, inbox, waiting_calls) = tokio::try_join!(
        store.turn(&turn_id),
        Transcript::load(store, job.lane.name().into()),
        InboxState::read(store, &job.lane, &turn_id),
        WaitingCalls::read(store, &job.lane),
    )?;
    let Some(record) = record.filter(|record| record.result.is_none()) else {
        return Ok(Commit::new().finish(&job).run(&runtime.store).await?);
    };
    let span = agent_span(&record.turn);
    // Boxed, so that a job that only waits for its slot takes little memory.
    Box::pin(run(&runtime, &job, record, transcript, inbox, waiting_calls).instrument(span)).await
}

async fn run(
    runtime: &Runtime,
    job: &Job,
    record: TurnRecord,
    transcript: Transcript,
    inbox: InboxState,
    waiting_calls: WaitingCalls,
) -> Result<(), TurnError> {
    let TurnRecord { mut turn, journal, .. } = record;
    attachments::take_over(&runtime.peers, &mut turn).await?;
    let snapshot = runtime.feed.at_least(turn.config_version).await?;
    let removed = Agent { id: turn.agent_id.clone(), ..Agent::default() };
    let agent = snapshot.config().agent(&turn.agent_id).unwrap_or(&removed);
    let context = match TurnContext::new(runtime, job, &snapshot, agent, &turn, &transcript.preferences) {
        Ok(context) => context,
        Err(error) => return Ok(finish::without_audience(&runtime.store, job, &turn, &error).await?),
    };
    let mut agent_loop = AgentLoop::new(&context, Conversation::new(&context, transcript, journal), waiting_calls);
    let cancelled = agent_loop.inbox.why_cancelled_given(inbox).await?;
    if job.is_takeover() {
        holds::settle_abandoned_by(&runtime.store, &context.id).await?;
    }
    let AgentLoop { conversation, commit, .. } = &mut agent_loop;
    conversation.update_transcript(commit).await?;
    let ending = match admission::refusal(&context, conversation, commit, cancelled).await? {
        Some(ending) => ending,
        None if turn.command.is_empty() => agent_loop.answer().await?,
        None => Box::pin(commands::run(&mut agent_loop)).await?,
    };
    finish::commit(agent_loop, ending).await
}

fn agent_span(turn: &Turn) -> Span {
    info_span!(
        "turn",
        otel.name = format!("invoke_agent {}", turn.agent_id),
        otel.status_code = Empty,
        gen_ai.operation.name = "invoke_agent",
        gen_ai.agent.id = turn.agent_id,
        gen_ai.agent.name = turn.agent_id,
        gen_ai.conversation.id = turn.session_key,
        gen_ai.input.messages = Empty,
        gen_ai.output.messages = Empty,
        messaging.message.id = turn.message_id,
        guildhall.turn.status = Empty,
    )
}
