//! Which messages of a conversation's history an agent is shown.

use guildhall_domain::{AgentId, BotId};
use guildhall_proto::common::RoomMessage;
use guildhall_proto::router::HistoryEntry;
use guildhall_store::Commit;
use guildhall_store::router::history::History;

use crate::Rules;

/// An agent that is about to get a turn in the conversation.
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
        self.newest(rules, history.unread(&self.agent_id).filter(|entry| self.may_read(rules, entry)))
    }

    /// The same for a private chat. It has one reader, so what is shown is removed, and the next message has less to read.
    pub fn take_all(&self, history: &History, commit: &mut Commit, rules: &Rules) -> Vec<RoomMessage> {
        let readable = || history.unread(&self.agent_id).filter(|entry| self.may_read(rules, entry));
        readable().for_each(|entry| history.remove(commit, entry));
        self.newest(rules, readable())
    }

    fn newest<'e>(&self, rules: &Rules, entries: impl Iterator<Item = &'e HistoryEntry>) -> Vec<RoomMessage> {
        let bot = rules.config().channels.account(self.bot.platform(), self.bot.local_id());
        let newest = entries.take(bot.map_or(0, |bot| rules.config().history_limit(bot)));
        let mut messages: Vec<RoomMessage> = newest.filter_map(|entry| entry.message.clone()).collect();
        messages.reverse();
        messages
    }

    /// History must not bypass a list of senders, or an edge that allows only forms.
    fn may_read(&self, rules: &Rules, entry: &HistoryEntry) -> bool {
        let is_for_this_bot = entry.account_ids.iter().any(|account| account == self.bot.local_id());
        let is_unprompted = entry.message.as_ref().is_some_and(|message| message.is_unprompted);
        let is_heard = match entry.message.as_ref().map_or("", |message| &message.agent_id) {
            _ if is_unprompted && !entry.account_ids.is_empty() && !is_for_this_bot => false,
            "" => is_unprompted || is_for_this_bot,
            // An agent has its replies in its transcript, but wrote a schedule's post in another session.
            author if self.agent_id == author => is_unprompted,
            author => rules.config().edge(author, &self.agent_id).is_none_or(|edge| edge.forms.is_none()),
        };
        is_heard && !self.in_text.contains(&entry.id) && !entry.given_to.iter().any(|agent| self.agent_id == agent)
    }
}
