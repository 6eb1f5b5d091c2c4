//! Which messages of a room's history an agent is shown.

use guildhall_domain::{AgentId, BotId};
use guildhall_proto::common::RoomMessage;
use guildhall_proto::router::HistoryEntry;
use guildhall_store::Commit;
use guildhall_store::router::history::History;
use guildhall_text::truncate;

use crate::Rules;

const MAX_MESSAGE_CHARS: usize = 2000;
/// Kept beyond the limit, because the history also holds an agent's own posts and the messages that it answered.
const SPARE_ENTRIES: usize = 16;

/// Adds an entry, with long texts shortened. If no account wants history, none is kept.
pub(crate) fn add(history: &History, commit: &mut Commit, rules: &Rules, mut entry: HistoryEntry) {
    if rules.history_kept == 0 {
        return;
    }
    if let Some(message) = &mut entry.message {
        for text in message.quotations.iter_mut().map(|quotation| &mut quotation.text).chain([&mut message.text]) {
            *text = truncate(text, MAX_MESSAGE_CHARS);
        }
    }
    history.add(commit, &entry, rules.history_kept + SPARE_ENTRIES);
}

/// An agent that is about to get a turn in the room.
pub(crate) struct Reader<'a> {
    pub agent_id: AgentId,
    /// The bot that it answers through.
    pub bot: BotId,
    /// The ids of the entries that the turn's own text holds.
    pub in_text: &'a [String],
}

impl Reader<'_> {
    /// The messages that are new to this agent, oldest first. It is not shown them again.
    pub fn catch_up(&self, history: &History, commit: &mut Commit, rules: &Rules) -> Vec<RoomMessage> {
        history.mark_read(commit, &self.agent_id);
        let bot = rules.config().channels.account(self.bot.platform(), self.bot.local_id());
        let readable = history.unread(&self.agent_id).filter(|entry| self.may_read(rules, entry));
        let newest = readable.take(bot.map_or(0, |bot| rules.history_limit(bot)));
        let mut messages: Vec<RoomMessage> = newest.filter_map(|entry| entry.message.clone()).collect();
        messages.reverse();
        messages
    }

    /// History must not bypass a list of senders, or an edge that allows only forms.
    fn may_read(&self, rules: &Rules, entry: &HistoryEntry) -> bool {
        let is_heard = match entry.message.as_ref().map_or("", |message| &message.agent_id) {
            "" => entry.account_ids.iter().any(|account| account == self.bot.local_id()),
            author if self.agent_id == author => false,
            author => rules.config().edge(author, &self.agent_id).is_none_or(|edge| edge.forms.is_none()),
        };
        is_heard && !self.in_text.contains(&entry.id) && !entry.given_to.iter().any(|agent| self.agent_id == agent)
    }
}
