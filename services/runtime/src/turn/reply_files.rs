//! The files that a reply names.

use guildhall_proto::common::OutboundFile;
use guildhall_text::{say, truncate};
use tonic::Status;

use super::context::TurnContext;
use crate::peers::is_outage;
use crate::reply::directives::Directed;

const MAX_FILES: usize = 10;

/// The files that can be sent, and a line for each that can't. It fails only while the tool service is away.
pub async fn check(context: &TurnContext<'_>, directed: &Directed) -> Result<(Vec<OutboundFile>, String), Status> {
    let (mut files, mut lines) = (Vec::new(), Vec::new());
    for path in directed.paths.iter().take(MAX_FILES) {
        match context.runtime.peers.check_reply_file(context.turn, path).await {
            Ok(()) => files.push(OutboundFile {
                name: path.rsplit('/').next().unwrap_or(path).to_owned(),
                path: path.clone(),
                turn_id: context.turn.id.clone(),
                is_voice: directed.as_voice,
                content: Vec::new(),
            }),
            Err(status) if is_outage(&status) => return Err(status),
            Err(status) => lines.push(say!(
                context.language,
                "file-not-sent",
                cause = truncate(status.message(), 300).replace('`', "'")
            )),
        }
    }
    if directed.paths.len() > MAX_FILES {
        lines.push(say!(context.language, "too-many-files", limit = MAX_FILES));
    }
    Ok((files, lines.join("\n")))
}
