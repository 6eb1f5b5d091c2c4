//! A workflow's `approval` step. It is a call that does nothing, so that it is asked, shown and decided as any other.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::call::Call;
use crate::plan::TierReason;
use crate::tool::{Output, Plan, Tool, ToolError};

pub const TOOL: &str = "workflow_approval";

pub struct Question;

#[derive(Deserialize, JsonSchema)]
pub struct Args {
    workflow: String,
    /// Tells this question from every other.
    step: String,
    question: String,
}

impl Tool for Question {
    type Args = Args;
    const NAME: &str = TOOL;
    const DESCRIPTION: &str = "Ask the owners whether a workflow's run may go on.";

    async fn plan(_: &Call, args: &Args) -> Result<Plan, ToolError> {
        if args.question.trim().is_empty() {
            return Err(ToolError::refused("its question is empty"));
        }
        Ok(Plan::always_ask(vec![TierReason::ApprovalStep]))
    }

    async fn run(_: &Call, Args { workflow, step, .. }: Args) -> Result<Output, ToolError> {
        Ok(Output::text(format!("{workflow} goes on past {step}.")))
    }
}
