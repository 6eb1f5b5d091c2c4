//! Running the calls of a model's reply: in order, and side by side where they only read.

use futures::future::try_join_all;
use guildhall_domain::ToolProperties;
use guildhall_proto::common::{JournalEntry, Receipt, ToolCall, ToolResult, ToolStatus};
use guildhall_proto::tools::RunCallRequest;
use guildhall_store::Commit;
use guildhall_store::tools::calls;
use guildhall_text::say;
use tonic::{Code, Status};

use super::context::TurnContext;
use crate::peers::is_outage;
use crate::preview::Preview;
use crate::prompt::Toolset;
use crate::steps;
use crate::text::identifier;

const MAX_AT_ONCE: usize = 8;
const SKIPPED: &str = "Not run: a new message arrived first. Read it, and call again if this is still wanted.";

/// The first call that has no result and, if it only reads, those straight after it that do too.
#[derive(Default)]
pub struct NextCalls<'a> {
    /// Their reply's position in the journal.
    position: usize,
    /// The first one's index in that reply.
    first: usize,
    calls: &'a [ToolCall],
    /// Whether their reply has no more.
    are_last: bool,
}

/// A report is verifiable though it changes nothing. It ends its task, so no call after it may have begun.
fn only_reads(properties: ToolProperties) -> bool {
    !properties.changes && !properties.is_verifiable
}

impl<'a> NextCalls<'a> {
    pub fn of(journal: &'a [JournalEntry], tools: &Toolset) -> Self {
        let Some((position, first, _)) = steps::next_call(journal) else { return Self::default() };
        let rest = steps::replies(&journal[position..]).next().map_or(&[][..], |reply| &reply.tool_calls[first..]);
        let reading = rest.iter().take(MAX_AT_ONCE).take_while(|call| only_reads(tools.properties(&call.name)));
        let calls = &rest[..reading.count().max(1)];
        Self { position, first, calls, are_last: calls.len() == rest.len() }
    }

    /// Their reply's position in the journal, if the model is to be asked again once they have their results.
    pub fn finished_reply(&self) -> Option<usize> {
        self.are_last.then_some(self.position)
    }

    pub fn skip(&self) -> Vec<ToolResult> {
        let skipped = |call| by_code(call, ToolStatus::Refused, SKIPPED.to_owned(), Some(Receipt::default()));
        self.calls.iter().map(skipped).collect()
    }

    /// `commit` is the one that will journal the results.
    pub async fn run(
        &self,
        context: &TurnContext<'_>,
        preview: &mut Preview,
        commit: &mut Commit,
    ) -> Result<Vec<ToolResult>, Status> {
        for call in self.calls {
            preview.tool_started(&call.name).await;
        }
        let runs = (self.first..).zip(self.calls).map(|(index, call)| self.run_one(context, index, call));
        let tool = || identifier(self.calls.first().map_or("", |call| &call.name));
        let activity = || say!(context.language, "at-work", tool = tool());
        let results = preview.during(activity, try_join_all(runs.collect::<Vec<_>>())).await?;
        for (index, result) in (self.first..).zip(&results) {
            if result.status() == ToolStatus::Ok && result.receipt.as_ref().is_some_and(|receipt| receipt.is_effect) {
                calls::drop_result(commit, &calls::id_of(&context.id, self.position, index));
            }
        }
        Ok(results)
    }

    async fn run_one(&self, context: &TurnContext<'_>, index: usize, call: &ToolCall) -> Result<ToolResult, Status> {
        let (turn_id, lease) = (context.id.to_string(), Some(context.job.lease.clone()));
        let request = RunCallRequest { turn_id, position: self.position as u32, call_index: index as u32, lease };
        match context.runtime.peers.run_call(request).await {
            // The call may have run all the same: in an earlier try, or with only its result lost.
            Err(status) if !is_outage(&status) && status.code() != Code::Aborted => {
                let text = format!("Outcome unknown: {}. Check what happened before trying again.", status.message());
                Ok(by_code(call, ToolStatus::Unknown, text, None))
            }
            outcome => outcome,
        }
    }
}

fn by_code(call: &ToolCall, status: ToolStatus, content: String, receipt: Option<Receipt>) -> ToolResult {
    ToolResult { call_id: call.id.clone(), tool: call.name.clone(), status: status.into(), content, receipt }
}
