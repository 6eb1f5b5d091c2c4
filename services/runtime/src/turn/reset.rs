//! Starting a session afresh, and queueing the turn that saves notes from what it held.

use guildhall_domain::Speaker;
use guildhall_proto::common::{EndedConversation, ToolLimit, Turn};
use guildhall_proto::runtime::Input;
use guildhall_store::runtime::transcripts::Transcript;
use guildhall_store::{Commit, StoreError};

use super::context::TurnContext;

pub const SAVE_NOTES_COMMAND: &str = "save-notes";
pub const NOTE_TOOL: &str = "memory_write";

/// A turn that follows from this one in the same session, and can do nothing but save notes.
pub fn upkeep_turn(turn: &Turn, id: String, command: &str) -> Turn {
    // It may save notes only if the session's own turns may.
    let allows = |entry: &String| guildhall_domain::tool::tool_matches(entry, NOTE_TOOL);
    let may_note = turn.tool_limit.as_ref().is_none_or(|limit| !limit.narrowed || limit.allow.iter().any(allows));
    let allow = if may_note { vec![NOTE_TOOL.to_owned()] } else { Vec::new() };
    Turn {
        id,
        agent_id: turn.agent_id.clone(),
        session_key: turn.session_key.clone(),
        audience: turn.audience.clone(),
        channel: turn.channel.clone(),
        config_version: turn.config_version,
        room_config_path: turn.room_config_path.clone(),
        create_time: Some(guildhall_proto::now()),
        command: command.to_owned(),
        model: turn.model.clone(),
        tool_limit: Some(ToolLimit { narrowed: true, allow, grant: Vec::new() }),
        ..Turn::default()
    }
}

/// If a person spoke in the conversation that this ends, its notes are saved later.
pub async fn start_afresh(
    context: &TurnContext<'_>,
    transcript: &mut Transcript,
    commit: &mut Commit,
) -> Result<(), StoreError> {
    let is_a_persons = |input: &Input| Speaker::parse(&input.speaker).and_then(Speaker::into_person).is_some();
    let has_person = transcript.exchanges.iter().flat_map(|exchange| &exchange.inputs).any(is_a_persons);
    if let Some(last) = transcript.exchanges.last().filter(|_| has_person && !context.chain.is_demo()) {
        let (turn, first) = (context.turn, transcript.archived_count(context.store).await? as u64);
        let (count, summary) = (transcript.exchanges.len() as u32, transcript.summary.clone());
        commit.queue_turn(&Turn {
            ended_conversation: Some(EndedConversation { first, count, summary, end_time: last.end_time }),
            // It is paid for as the person's own turns are, and goes to the model that they chose.
            sender: turn.sender.clone(),
            sender_is_owner: turn.sender_is_owner,
            model: context.chain.first().map(|target| target.name.clone()).unwrap_or_default(),
            ..upkeep_turn(turn, format!("{}/notes-{first}", turn.id), SAVE_NOTES_COMMAND)
        });
    }
    transcript.reset(commit, context.retention());
    Ok(())
}
