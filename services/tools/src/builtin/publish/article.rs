//! What is published: a file's text as it is at the call, and its score.

use guildhall_proto::scorer::ScoreRequest;
use serde_json::json;
use tokio::task::block_in_place;

use super::Args;
use crate::call::Call;
use crate::media::turn_files::freely_readable;
use crate::plan::TierReason;
use crate::provenance;
use crate::tool::{Pinned, ToolError};

/// The scorer takes no more.
const MAX_BYTES: usize = 2 << 20;

/// Puts the file's text in the place of its path. So the text that is scored is the one that an owner is shown and
/// that goes out, whatever becomes of the file while the call waits.
pub async fn pin(call: &Call, args: &Args) -> Result<Option<Pinned>, ToolError> {
    let path = match (args.path.as_str(), args.content.as_str()) {
        ("", "") => return Err(ToolError::refused("give the article's file as path, or its text as content")),
        ("", _) => return Ok(None),
        (path, "") => path,
        _ => return Err(ToolError::refused("give either path or content, and not both")),
    };
    let name = freely_readable(call, path, "read it, and give its text as content")?;
    let content = block_in_place(|| call.files().text(&name))?;
    if content.trim().is_empty() || content.len() > MAX_BYTES {
        return Err(ToolError::refused(format!("{path} is empty or over 2 MiB, so it is no article")));
    }
    let provenance = provenance::with_file(call, name, &content).await;
    let mut pinned = json!({ "target": args.target, "title": args.title, "content": content });
    if let Some(slug) = &args.slug {
        pinned["slug"] = slug.as_str().into();
    }
    Ok(Some(Pinned { args: pinned, provenance }))
}

/// Refuses a text that scores under `least`. Otherwise it gives the score, for the owners.
pub async fn require_score(call: &Call, args: &Args, least: u8) -> Result<TierReason, ToolError> {
    let request = ScoreRequest { text: args.content.clone(), ..ScoreRequest::default() };
    let scored = call.clients().scorer().score(request).await?.into_inner();
    if scored.total < least.into() {
        return Err(ToolError::refused(format!(
            "it scores {}, and {} takes nothing under {least}; improve it, and publish it then\n{}",
            scored.total, args.target, scored.report
        )));
    }
    Ok(TierReason::Scored { total: scored.total, least })
}
