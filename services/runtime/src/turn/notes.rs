//! Letting the agent save notes from a conversation that is about to leave its context, or has just left it.
//!
//! After a reset this is a turn in a lane of its own, so the person's next message does not wait for it.

use std::sync::Arc;

use guildhall_proto::common::{EndedConversation, TurnStatus};
use guildhall_store::runtime::transcripts::Transcript;

use super::TurnError;
use super::agent_loop::AgentLoop;
use super::ending::Ending;
use super::reset::NOTE_TOOL;
use super::setup::Setup;
use crate::prompt::input;
use crate::reply::NO_REPLY;
use crate::text::code_line;

const NOTE_STEPS: u32 = 4;

pub async fn save_after_reset(agent_loop: &mut AgentLoop<'_>) -> Result<Ending, TurnError> {
    let context = agent_loop.context;
    let EndedConversation { first, count, summary, .. } = context.turn.ended_conversation.clone().unwrap_or_default();
    let session = Transcript::load(context.store, context.turn.session_id()).await?;
    let exchanges = session.archived(context.store, first as usize..first as usize + count as usize).await?;
    let nothing_to_do = Ending::by_code(TurnStatus::Silent, String::new());
    if exchanges.is_empty() {
        return Ok(nothing_to_do);
    }
    agent_loop.conversation.transcript = Transcript::unstored(exchanges);
    agent_loop.conversation.transcript.summary = summary;
    agent_loop.preview.close();
    let setup = match agent_loop.set_up("").await? {
        Ok(setup) => for_notes(setup),
        Err(ending) => return Ok(ending),
    };
    let news = "This conversation has ended, and the next one begins without it";
    Ok(ask(agent_loop, &setup, news).await?.unwrap_or(nothing_to_do))
}

pub fn for_notes(setup: Setup) -> Setup {
    Setup { tools: Arc::new(setup.tools.only(NOTE_TOOL)), max_steps: NOTE_STEPS, ..setup }
}

/// `None` if the agent can't write notes.
pub async fn ask(agent_loop: &mut AgentLoop<'_>, setup: &Setup, news: &str) -> Result<Option<Ending>, TurnError> {
    if !setup.tools.has(NOTE_TOOL) {
        return Ok(None);
    }
    let request = format!(
        "{news}. Save whatever is worth remembering and is not saved yet with {NOTE_TOOL}, one fact to a note: facts, \
         decisions, numbers, and what you were corrected on. Write dates in full. Then reply {NO_REPLY}"
    );
    agent_loop.conversation.exchange.inputs = input::question(code_line(&request)).inputs;
    agent_loop.run(setup).await.map(Some)
}
