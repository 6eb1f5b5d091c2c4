//! What comes in a conversation beside the answer to the latest message: approvals, what follows them, and reminders.

use std::collections::HashSet;

use guildhall_proto::common::TurnStatus;
use guildhall_proto::gateway::ChatEntry;
use guildhall_proto::gateway::chat_entry::Content;
use guildhall_proto::tools::{Approval, ApprovalState, Tier};
use guildhall_text::one_line;
use guildhall_tools::visible;

/// The entries that have been dealt with.
#[derive(Default)]
pub struct Seen {
    /// Unset until the conversation has been read.
    ids: Option<HashSet<String>>,
}

impl Seen {
    /// The entries that are finished and new, but for those of the messages that were streamed here. At the first
    /// reading, what stands before such a message is old.
    pub fn news(&mut self, entries: Vec<ChatEntry>, streamed: &[String]) -> Vec<ChatEntry> {
        let is_streamed = |entry: &ChatEntry| entry.message_ids.iter().any(|id| streamed.contains(id));
        let first = match &self.ids {
            None if !streamed.is_empty() => entries.iter().position(is_streamed).unwrap_or(entries.len()),
            _ => 0,
        };
        let before = self.ids.replace(entries.iter().filter(|it| is_finished(it)).map(|it| it.id.clone()).collect());
        let is_new = |entry: &ChatEntry| before.as_ref().is_none_or(|before| !before.contains(&entry.id));
        entries.into_iter().skip(first).filter(|it| is_finished(it) && is_new(it) && !is_streamed(it)).collect()
    }
}

fn is_finished(entry: &ChatEntry) -> bool {
    !matches!(&entry.content, Some(Content::Reply(reply)) if reply.status() == TurnStatus::Unspecified)
}

pub fn waiting_approval(entry: &ChatEntry) -> Option<&Approval> {
    match &entry.content {
        Some(Content::Approval(approval)) if approval.state() == ApprovalState::Pending => Some(approval),
        _ => None,
    }
}

/// Asks for a decision. `how` turns a chat command into what the person must type.
pub fn request(approval: &Approval, may_decide: bool, how: impl Fn(&str) -> String) -> String {
    let Approval { id, agent_id, tool, title, arguments_json, .. } = approval;
    if !may_decide {
        return format!("[{tool}] waits for an owner's approval ({id}).");
    }
    let terms =
        if approval.tier() == Tier::Yellow { "It runs by itself unless you object." } else { "It waits for you." };
    let [approve, deny] = ["approve", "deny"].map(|command| how(&format!("/{command} {id}")));
    let call = format!("{tool} {}", visible(arguments_json));
    format!(
        "{agent_id} wants to {}. {terms}\n  {call}\n  To allow it:  {approve}\n  To refuse it: {deny}",
        one_line(title)
    )
}

/// Whether more follows a message's own answer, and the person waits for that.
pub fn is_decision(text: &str) -> bool {
    text.split_whitespace()
        .next()
        .is_some_and(|word| ["/approve", "/deny"].iter().any(|it| it.eq_ignore_ascii_case(word)))
}
