//! Verdicts other than "verified", which code adds to a reply so that no model can leave them out.

use guildhall_proto::common::{TurnResult, TurnStatus};
use guildhall_store::{Commit, StoreError};

use super::context::TurnContext;
use super::ending::Ending;
use crate::text::paragraphs;

/// The rest go with the next answer.
const MAX_AT_ONCE: usize = 10;

/// The verdicts that came since an API caller last had an answer from this agent.
pub async fn untold(context: &TurnContext<'_>) -> Result<Vec<String>, StoreError> {
    let turn = context.turn;
    if turn.api.as_ref().is_none_or(|api| api.is_parsed) || turn.cause.is_some() {
        return Ok(Vec::new());
    }
    let all = context.store.untold_verdicts(&context.audience).await?.into_iter();
    Ok(all.filter(|(agent, _)| context.agent_id == *agent).map(|(_, verdict)| verdict).take(MAX_AT_ONCE).collect())
}

/// Adds the verdicts to the result, and returns their text. The workflow service shows those of reported work.
pub fn add(context: &TurnContext, commit: &mut Commit, ending: &mut Ending, result: &mut TurnResult) -> String {
    let turn = context.turn;
    let brought = turn.cause.iter().flat_map(|cause| &cause.verdicts).filter(|_| !context.is_reported());
    let untold = if ending.went_well() { std::mem::take(&mut ending.untold) } else { Vec::new() };
    for verdict in &untold {
        commit.drop_untold_verdict(&context.agent_id, &context.audience, verdict);
    }
    for verdict in brought.clone().filter(|_| turn.reply_address.is_none()) {
        commit.keep_untold_verdict(turn, verdict);
    }
    let verdicts = paragraphs(brought.map(String::as_str).chain(untold.iter().map(String::as_str)));
    if verdicts.is_empty() {
        return verdicts;
    }
    let verdicts = context.leaks.masked(verdicts);
    if ending.status == TurnStatus::Silent {
        ending.status = TurnStatus::Answered;
        result.set_status(TurnStatus::Answered);
    }
    ending.remark = paragraphs([ending.remark.as_str(), &verdicts]);
    result.text = paragraphs([result.text.as_str(), &verdicts]);
    verdicts
}
