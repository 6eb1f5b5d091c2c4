//! What ends a turn before any work is done on it.

use guildhall_proto::common::TurnStatus;
use guildhall_store::runtime::idle_runs;
use guildhall_store::{Commit, StoreError};
use guildhall_text::say;

use super::context::TurnContext;
use super::conversation::Conversation;
use super::ending::Ending;
use crate::guard::idle;
use crate::localized::Localized;
use crate::notices::OwnerNotice;

/// A turn that this many workers have begun will not end well with the next one either.
const MAX_TRIES: u64 = 12;

/// `cancelled` is why the turn was stopped or interrupted while it waited, if it was.
pub async fn refusal(
    context: &TurnContext<'_>,
    conversation: &mut Conversation<'_>,
    commit: &mut Commit,
    cancelled: Option<String>,
) -> Result<Option<Ending>, StoreError> {
    let TurnContext { job, language, .. } = *context;
    if context.config.agent(&context.agent_id).is_none() {
        let text = say!(language, "agent-removed", agent = context.agent_id.as_str());
        return Ok(Some(Ending::by_code(TurnStatus::Refused, text)));
    }
    if job.kills_its_worker() {
        return Ok(Some(Ending::by_code(TurnStatus::Failed, say!(language, "message-set-aside"))));
    }
    if job.tries() > MAX_TRIES {
        return Ok(Some(Ending::by_code(TurnStatus::Failed, say!(language, "too-many-tries"))));
    }
    if let Some(text) = why_paused(context).await? {
        idle_runs::add(commit, &context.agent_id, idle::schedule(context.turn));
        return Ok(Some(Ending::by_code(TurnStatus::Refused, text.get(language).to_owned()).unposted()));
    }
    // After a takeover a call may be under way, and its result belongs in the journal.
    let Some(why) = cancelled.filter(|_| conversation.steps().is_empty()) else { return Ok(None) };
    conversation.add_message();
    Ok(Some(Ending::cancelled(why)))
}

/// Why a scheduled turn must not run, if its schedule has been idle too often. The owners are told the first time.
async fn why_paused(context: &TurnContext<'_>) -> Result<Option<Localized>, StoreError> {
    if !idle::is_scheduled(context.turn) {
        return Ok(None);
    }
    let (schedule, agent) = (idle::schedule(context.turn), context.agent_id.as_str());
    let most = context.config.budget(context.agent).idle_runs;
    let runs = idle_runs::count(context.store, &context.agent_id, schedule).await?;
    if runs < most {
        return Ok(None);
    }
    let text =
        Localized::new(|language| say!(language, "schedule-paused", schedule = schedule, agent = agent, count = most));
    if runs == most {
        context.tell_owners(OwnerNotice::new(format!("idle:{}", context.id), text.clone())).await?;
    }
    Ok(Some(text))
}
