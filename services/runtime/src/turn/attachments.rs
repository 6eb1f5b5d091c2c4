//! Seeing and hearing what came with a turn's messages. The tool service holds the files, and does the reading.

use futures::future::join_all;
use guildhall_proto::common::{Attachment, CauseKind, Turn};
use guildhall_text::say;
use tonic::Status;

use super::context::TurnContext;
use super::conversation::Conversation;
use crate::peers::{Peers, is_outage};
use crate::preparation::latest_pictures;
use crate::preview::Preview;
use crate::prompt::input::Perceived;

/// Gives a turn the attachments that follow the hand-off which started it. It fails only while the tool service is away.
pub async fn take_over(peers: &Peers, turn: &mut Turn) -> Result<(), Status> {
    let is_handed = |kind| matches!(kind, CauseKind::HandOff | CauseKind::Send | CauseKind::Spawn);
    let may_have_files = !turn.handed_paths.is_empty() || turn.text.contains("attachments/");
    if !may_have_files || !turn.cause.as_ref().is_some_and(|cause| is_handed(cause.kind())) {
        return Ok(());
    }
    turn.attachments = match peers.handed_attachments(turn).await {
        Ok(attachments) => attachments,
        Err(status) if is_outage(&status) => return Err(status),
        Err(status) => {
            let (name, refusal) = ("of this hand-off".to_owned(), status.message().to_owned());
            vec![Attachment { name, refusal, ..Attachment::default() }]
        }
    };
    Ok(())
}

/// Reads the pictures and voice notes of these messages. It fails only while the tool service is away.
pub async fn perceive<'t>(
    context: &TurnContext<'_>,
    conversation: &mut Conversation<'_>,
    preview: &mut Preview,
    turns: impl IntoIterator<Item = &'t Turn>,
) -> Result<(), Status> {
    let files = turns.into_iter().flat_map(|turn| &turn.attachments);
    let files: Vec<&Attachment> =
        files.filter(|file| file.is_picture() || (file.is_voice && !file.path.is_empty())).collect();
    let (peers, turn) = (&context.runtime.peers, context.turn);
    let read = async |file: &Attachment| match file.is_voice {
        true => peers.transcript(turn, &file.path).await.map(Perceived::Heard),
        false => peers.picture(turn, &file.path).await.map(|_| Perceived::Seen),
    };
    let activity = || match files.iter().any(|file| file.is_voice) {
        true => say!(context.language, "listening"),
        false => say!(context.language, "at-work", tool = "image"),
    };
    let mut reading = Vec::new();
    files.iter().for_each(|file| reading.push(read(file)));
    for (file, perceived) in files.iter().zip(preview.during(activity, join_all(reading)).await) {
        let perceived = match perceived {
            Err(status) if is_outage(&status) => return Err(status),
            perceived => perceived.unwrap_or_else(|status| Perceived::Missed(status.message().to_owned())),
        };
        conversation.perceptions.insert(file.path.clone(), perceived);
    }
    Ok(())
}

/// Gets the pictures of the latest messages and results.
pub async fn gather_pictures(context: &TurnContext<'_>, conversation: &mut Conversation<'_>) {
    let exchanges: Vec<_> = conversation.transcript.exchanges.iter().chain([&conversation.exchange]).collect();
    conversation.pictures = latest_pictures(&context.runtime.peers, context.turn, &exchanges).await;
}
