//! `score_article`.

use guildhall_proto::common::TokenRole;
use guildhall_proto::scorer::ScoreRequest;
use guildhall_rpc::Caller;
use schemars::JsonSchema;
use serde::Deserialize;

use super::Handler;
use super::tool::{Output, Tool, text};

pub(super) struct Score;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct Args {
    /// The whole article as Markdown, with its frontmatter if it has any
    text: String,
}

impl Tool for Score {
    type Args = Args;
    const NAME: &str = "score_article";
    const TITLE: &str = "Score an article";
    const DESCRIPTION: &str = "Score an English or Korean article from 0 to 100 for how well AI search engines can \
        cite it (GEO). Gives the verdict, the points of each category, and the changes that would gain the most. Code \
        does the counting, so the same text gets the same score, and nothing is stored.";

    fn is_offered(handler: &Handler) -> bool {
        matches!(handler.caller, Caller::Operator | Caller::Holder { role: TokenRole::Member, .. })
    }

    async fn run(handler: &Handler, args: Args) -> Output {
        let request = ScoreRequest { text: args.text, ..ScoreRequest::default() };
        text(handler.mcp.clients.scorer().score(request).await?.into_inner().report)
    }
}
