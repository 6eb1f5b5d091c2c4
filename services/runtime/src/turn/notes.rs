//! Letting the agent save notes from a conversation that is about to leave its context, or has just left it.
//!
//! After a reset this is a turn in a lane of its own, so the person's next message does not wait for it.

use std::sync::Arc;

use guildhall_domain::Speaker;
use guildhall_proto::common::{Author, EndedConversation, TurnStatus};
use guildhall_proto::runtime::{Exchange, Input};
use guildhall_provenance::{Mark, runs};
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
    let mut setup = match agent_loop.set_up("").await? {
        Ok(setup) => for_notes(setup),
        Err(ending) => return Ok(ending),
    };
    // Where notes would be marked anyway, nothing is gained by leaving anything out.
    if !context.audience.is_room() && !setup.system.parts().any(|part| part.text.contains(Mark::START)) {
        leave_out_outside_text(&mut agent_loop.conversation.transcript);
    }
    let news = "This conversation has ended, and the next one begins without it";
    Ok(ask(agent_loop, &mut setup, news).await?.unwrap_or(nothing_to_do))
}

/// Of the turns that had outside text in view, only the person's own words stay. So a page that they have just left behind
/// gets no say in the notes, and what they said themselves is saved with no mark. All of it can still be searched.
fn leave_out_outside_text(transcript: &mut Transcript) {
    let own_words = |input: &Input| {
        let is_own = input.provenance.as_ref().is_none_or(|provenance| provenance.author() == Author::Unspecified);
        Speaker::parse(&input.speaker)?.into_person().filter(|_| is_own)?;
        let text: String =
            runs(&input.text).into_iter().filter(|(_, is_quoted)| !is_quoted).map(|(run, _)| run).collect();
        (!text.trim().is_empty()).then(|| Input { speaker: input.speaker.clone(), text, ..Input::default() })
    };
    for exchange in &mut transcript.exchanges {
        if exchange.reply_provenance.as_ref().is_none_or(|provenance| !provenance.exposed_by.is_empty()) {
            *exchange =
                Exchange { inputs: exchange.inputs.iter().filter_map(own_words).collect(), ..Exchange::default() };
        }
    }
    transcript.exchanges.retain(|exchange| !exchange.inputs.is_empty());
    transcript.summary = transcript.summary.split_inclusive('\n').filter(|line| Mark::of(line).is_none()).collect();
}

pub fn for_notes(setup: Setup) -> Setup {
    Setup { tools: Arc::new(setup.tools.only(NOTE_TOOL)), max_steps: NOTE_STEPS, ..setup }
}

/// `None` if the agent can't write notes.
pub async fn ask(agent_loop: &mut AgentLoop<'_>, setup: &mut Setup, news: &str) -> Result<Option<Ending>, TurnError> {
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
