//! `task_report`. It does nothing: the workflow service reads the call from the turn's journal.

use guildhall_domain::JobId;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::call::Call;
use crate::tool::{Occasion, Output, Plan, Tool, ToolError};

pub struct Report;

#[derive(Deserialize, JsonSchema)]
#[expect(dead_code, reason = "only checked here")]
pub struct Args {
    #[schemars(length(min = 1, max = 16_000))]
    summary: String,
    /// Every file that you added, edited or removed
    #[schemars(length(max = 200), inner(length(max = 1024)))]
    changed: Option<Vec<String>>,
    /// Commands that show that it works. They are run again
    #[schemars(length(max = 10), inner(length(min = 1, max = 2000)))]
    checks: Option<Vec<String>>,
    /// Only when you review
    verdict: Option<Verdict>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Verdict {
    Pass,
    Fail,
}

impl Tool for Report {
    type Args = Args;
    const NAME: &str = "task_report";
    const DESCRIPTION: &str = "End your task with a report. It is compared with the real files.";

    fn suits(occasion: Occasion) -> bool {
        occasion.is_task
    }

    async fn plan(call: &Call, _: &Args) -> Result<Plan, ToolError> {
        if matches!(call.turn.job(), Some(JobId::Task(_))) {
            Ok(Plan::harmless())
        } else {
            Err(ToolError::refused("this turn is not a task"))
        }
    }

    async fn run(_: &Call, _: Args) -> Result<Output, ToolError> {
        Ok(Output::text("Reported."))
    }
}
