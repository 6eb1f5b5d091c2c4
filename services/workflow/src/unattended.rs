//! The post that a turn leads to when nobody asked for it, as after a schedule or a webhook.

use guildhall_proto::common::{Outbound, TurnResult};
use guildhall_store::TurnRecord;
use guildhall_text::Language;

use crate::destination::Destination;
use crate::journal;

/// The reply or why there is none. Nobody watched the turn, so the reply says which of its effects did not happen.
pub fn reply(ended: &TurnRecord, language: Language) -> Result<String, &str> {
    let reply = journal::reply(ended)?.trim();
    let mut unfinished = journal::unfinished_effects(ended, language);
    unfinished.dedup();
    if reply.is_empty() || unfinished.is_empty() {
        return Ok(reply.to_owned());
    }
    Ok(format!("{reply}\n\n⚠ {}.", unfinished.join("; ")))
}

/// The reply with its files and any verdicts. `None` if there is nothing to post.
pub fn post(ended: &TurnRecord, language: Language) -> Option<Outbound> {
    let reply = reply(ended, language);
    let parts = reply.iter().chain(journal::verdicts(ended)).map(String::as_str).filter(|text| !text.is_empty());
    let text = parts.collect::<Vec<_>>().join("\n\n");
    let TurnResult { files, provenance, .. } = ended.result.clone().unwrap_or_default();
    let post = Outbound {
        id: ended.turn.reported_reply_id().into(),
        agent_id: ended.turn.agent_id.clone(),
        text,
        files,
        is_unexposed: provenance.is_none() && journal::verdicts(ended).is_empty(),
        provenance,
        ..Outbound::default()
    };
    Some(post).filter(|post| !post.text.is_empty() || !post.files.is_empty())
}

/// An owner gets notices from all agents through one bot, so the text says whose it is, and from which work.
pub fn signed(to: &Destination, post: &Outbound, work: &str) -> String {
    match to {
        Destination::Owners => format!("**{}** (`{work}`): {}", post.agent_id, post.text),
        _ => post.text.clone(),
    }
}
