//! Stating where a turn's calls and reply came from, for the tool service and for the turns that follow.

use guildhall_proto::common::{CauseKind, Provenance, ToolCall};
use guildhall_store::{Commit, StoreError};

use super::context::{TurnContext, is_stateless};
use super::conversation::Conversation;
use super::setup::Setup;
use crate::tool_names::{schedules_work, types_into_pages};

/// What the turns before this one had in view. `None` if none came before it.
pub async fn trail(context: &TurnContext<'_>) -> Result<Option<Vec<Provenance>>, StoreError> {
    match context.turn.cause.as_ref().filter(|cause| !matches!(cause.kind(), CauseKind::Schedule | CauseKind::Webhook))
    {
        Some(_) => context.store.trail(context.turn).await.map(Some),
        None => Ok(None),
    }
}

/// The trail goes into the commit that journals the calls, so no work is handed on without it.
pub fn trace_calls(
    context: &TurnContext,
    conversation: &Conversation,
    setup: &Setup,
    commit: &mut Commit,
    calls: &mut [ToolCall],
) {
    let view = conversation.in_view(&setup.system);
    for call in calls {
        call.provenance = view.of_call(call);
        let Some(provenance) = &mut call.provenance else { continue };
        if schedules_work(&call.name) || types_into_pages(&call.name) {
            *provenance = view.with_own_words(std::mem::take(provenance));
        } else if setup.tools.properties(&call.name).delegates {
            commit.leave_trail(context.turn, &view.with_own_words(provenance.clone()));
        }
    }
}

/// A reply needs a provenance only if another turn may read it, and would not find it in its own transcript.
pub fn trace_reply(
    context: &TurnContext,
    conversation: &Conversation,
    setup: &Setup,
    commit: &mut Commit,
    reply: &str,
) -> Option<Provenance> {
    let may_resume = is_stateless(context.turn) && !conversation.steps().is_empty();
    if !context.audience.is_room() && context.turn.cause.is_none() && !may_resume {
        return None;
    }
    let view = conversation.in_view(&setup.system);
    let provenance = view.of_texts([reply])?;
    commit.leave_trail(context.turn, &view.with_own_words(provenance.clone()));
    Some(provenance)
}
