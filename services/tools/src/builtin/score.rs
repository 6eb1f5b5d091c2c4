//! `score`.

use guildhall_policy::Mode;
use guildhall_proto::scorer::ScoreRequest;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::task::block_in_place;

use crate::call::Call;
use crate::tool::{Output, Plan, Tool, ToolError};

pub struct Score;

#[derive(Deserialize, JsonSchema)]
pub struct Args {
    /// The article, as Markdown
    text: Option<String>,
    /// Or its file
    path: Option<String>,
}

impl Tool for Score {
    type Args = Args;
    const NAME: &str = "score";
    const DESCRIPTION: &str = "Score an article by the GEO rubric, with advice on how to raise the score.";

    async fn plan(call: &Call, args: &Args) -> Result<Plan, ToolError> {
        let Some(path) = &args.path else { return Ok(Plan::default()) };
        let plan = Plan::showing(call.files().given_subject(path)?);
        Ok(Plan { source: plan.source.retold(), ..plan })
    }

    async fn run(call: &Call, args: Args) -> Result<Output, ToolError> {
        let text = match (args.text, args.path) {
            (Some(text), None) => text,
            (None, Some(path)) => block_in_place(|| call.files().text(&call.files().given(&path, Mode::Read)?))?,
            _ => return Err(ToolError::refused("give either text or path")),
        };
        let scored = call.clients().scorer().score(ScoreRequest { text, ..ScoreRequest::default() }).await?;
        Ok(Output::text(scored.into_inner().report))
    }
}
