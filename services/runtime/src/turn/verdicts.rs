//! Verdicts other than "verified", which code adds to a reply so that no model can leave them out.

use guildhall_proto::common::{Turn, TurnResult, TurnStatus};
use guildhall_store::{Store, StoreError};

use super::Run;
use super::ending::Ending;
use crate::text::paragraphs;

/// The rest go with the next answer.
const MAX_AT_ONCE: usize = 10;

/// The verdicts that came since an API caller last had an answer from this agent.
pub(super) async fn untold(store: &Store, turn: &Turn) -> Result<Vec<String>, StoreError> {
    if turn.api.is_none() || turn.cause.is_some() {
        return Ok(Vec::new());
    }
    let own = store.untold_verdicts(&turn.audience).await?.into_iter().filter(|(agent, _)| *agent == turn.agent_id);
    Ok(own.map(|(_, verdict)| verdict).take(MAX_AT_ONCE).collect())
}

impl Run<'_> {
    /// Adds the verdicts to the result, and gives their text. Those of a step of work are left to the workflow service.
    pub(super) fn add_verdicts(&mut self, ending: &mut Ending, result: &mut TurnResult) -> String {
        let turn = self.turn;
        let brought = turn.cause.iter().flat_map(|cause| &cause.verdicts).filter(|_| turn.report_to.is_empty());
        let is_heard = matches!(ending.status, TurnStatus::Answered | TurnStatus::Silent);
        let untold = if is_heard { std::mem::take(&mut ending.untold) } else { Vec::new() };
        for verdict in &untold {
            self.commit.drop_untold_verdict(&turn.agent_id, &turn.audience, verdict);
        }
        for verdict in brought.clone().filter(|_| turn.reply_address.is_none()) {
            self.commit.keep_untold_verdict(turn, verdict);
        }
        let verdicts = paragraphs(brought.map(String::as_str).chain(untold.iter().map(String::as_str)));
        if verdicts.is_empty() {
            return verdicts;
        }
        let verdicts = self.leaks.masked(verdicts);
        if ending.status == TurnStatus::Silent {
            ending.status = TurnStatus::Answered;
            result.set_status(TurnStatus::Answered);
        }
        ending.remark = paragraphs([ending.remark.as_str(), &verdicts]);
        result.text = paragraphs([result.text.as_str(), &verdicts]);
        verdicts
    }
}
