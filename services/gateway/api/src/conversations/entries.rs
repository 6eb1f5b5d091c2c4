//! What a person is shown of a conversation. Whatever code told the model, and whatever agents told each other, is left out.

use std::collections::HashMap;

use guildhall_domain::{Speaker, TurnId};
use guildhall_proto::common::chat_item::Subject;
use guildhall_proto::common::journal_entry::Step;
use guildhall_proto::common::{Attachment, ChatItem, JournalEntry, Outbound, OutboundFile, TurnStatus};
use guildhall_proto::gateway::chat_entry::Content;
use guildhall_proto::gateway::{ChatEntry, ChatFile, ChatMessage, ChatReply, ChatStep};
use guildhall_proto::runtime::{Exchange, Input};
use guildhall_proto::tools::{Approval, ApprovalState};
use guildhall_proto::{Timestamp, instant};
use guildhall_store::TurnRecord;
use guildhall_text::truncate_bytes;

use crate::pictures;

/// These keep a page within one gRPC message.
const MAX_STEPS: usize = 40;
const TOOL_NAME_BYTES: usize = 80;
const ARGUMENTS_BYTES: usize = 600;
const RESULT_BYTES: usize = 1200;

/// What a reader may see beside the conversation itself.
#[derive(Debug, Clone, Copy, Default)]
pub struct Rights {
    /// A tool's arguments and results have not passed the guard that replies do, so only the operator sees them.
    pub sees_calls: bool,
    pub may_decide: bool,
}

/// A stretch of a transcript.
#[derive(Default)]
pub struct Stretch {
    /// The position of its first exchange.
    pub start: usize,
    pub exchanges: Vec<Exchange>,
    /// The exchange after it, with which the next page begins. Unset for a transcript's end.
    pub next: Option<Exchange>,
}

impl Stretch {
    /// When it begins, unless nothing came before it.
    pub fn since(&self) -> Option<Timestamp> {
        self.exchanges.first().filter(|_| self.start > 0).and_then(|first| first.end_time)
    }

    /// Whether it has not ended by this time. What has no time is still going on, and belongs to the transcript's end.
    pub fn lasts_past(&self, time: Option<Timestamp>) -> bool {
        self.next.as_ref().is_none_or(|next| time.is_some() && instant(time) < instant(next.end_time))
    }

    pub fn spans(&self, time: Option<Timestamp>) -> bool {
        self.lasts_past(time) && (time.is_none() || instant(time) >= instant(self.since()))
    }

    /// When each of its turns, and of the next exchange's, ended.
    pub fn end_times(&self) -> HashMap<&str, Option<Timestamp>> {
        self.exchanges
            .iter()
            .chain(&self.next)
            .flat_map(|it| it.turn_ids.iter().map(|id| (id.as_str(), it.end_time)))
            .collect()
    }
}

/// A conversation's latest items, with the records that they name.
#[derive(Default)]
pub struct Recent {
    pub items: Vec<ChatItem>,
    /// The turns that the stretch lacks.
    pub turns: HashMap<String, TurnRecord>,
    pub approvals: HashMap<String, Approval>,
}

impl Recent {
    pub fn is_working(&self) -> bool {
        let is_carried_out = |it: &Approval| it.state() != ApprovalState::Pending && it.result.is_none();
        self.turns.values().any(|record| record.result.is_none()) || self.approvals.values().any(is_carried_out)
    }

    /// Whether it can change with no new item.
    pub fn is_open(&self) -> bool {
        self.is_working() || self.approvals.values().any(|approval| approval.result.is_none())
    }
}

/// Builds the entries of one agent's conversation, for one reader.
pub struct Entries<'a> {
    pub agent_id: &'a str,
    pub rights: Rights,
}

impl Entries<'_> {
    /// The oldest first. A message stands where it was sent and a reply where it ended, so an unfinished one comes last.
    pub fn of(&self, stretch: &Stretch, recent: &Recent) -> Vec<ChatEntry> {
        let mut placed: Vec<(Option<Timestamp>, Vec<ChatEntry>)> = Vec::new();
        let mut send_times = HashMap::new();
        for (position, exchange) in (stretch.start..).zip(&stretch.exchanges).filter(|(_, it)| is_shown(it)) {
            placed.push((exchange.end_time, self.exchange(exchange, position as u32)));
        }
        let mut end_times = stretch.end_times();
        end_times.extend(recent.turns.iter().map(|(id, record)| (id.as_str(), end_time(record))));
        for ChatItem { create_time, subject } in &recent.items {
            let (time, entries) = match subject {
                Some(Subject::TurnId(id)) => {
                    send_times.insert(message_entry_id(id), *create_time);
                    let Some(record) = recent.turns.get(id) else { continue };
                    (end_time(record), self.turn(record))
                }
                Some(Subject::ApprovalId(id)) => {
                    let Some(approval) = recent.approvals.get(id) else { continue };
                    // It is asked for during a turn, and stands under that turn's reply.
                    let time = end_times.get(approval.turn_id.as_str()).copied().unwrap_or(*create_time);
                    (time, vec![self.approval(approval)])
                }
                Some(Subject::Post(post)) => (*create_time, vec![posted(post, *create_time)]),
                None => continue,
            };
            if stretch.spans(time) {
                placed.push((time, entries));
            }
        }
        let each = placed.into_iter().flat_map(|(time, entries)| entries.into_iter().map(move |entry| (time, entry)));
        let mut all: Vec<_> = each.map(|(time, it)| (send_times.get(&it.id).copied().unwrap_or(time), it)).collect();
        all.sort_by_key(|(time, _)| (time.is_none(), instant(*time)));
        all.into_iter().map(|(_, entry)| entry).collect()
    }

    fn exchange(&self, exchange: &Exchange, position: u32) -> Vec<ChatEntry> {
        let Exchange { turn_ids, end_time: time, .. } = exchange;
        let spoken = || exchange.inputs.iter().filter(|input| is_a_persons(input)).zip(turn_ids);
        let said = spoken()
            .map(|(input, id)| self.message(id, *time, &input.text, attached(&input.attachments, id, position)));
        let (turn_id, told) =
            (turn_ids.first().cloned().unwrap_or_default(), exchange.told.clone().unwrap_or_default());
        let written = || [exchange.reply.as_str(), &exchange.remark].join("\n\n").trim().to_owned();
        let reply = ChatReply {
            status: if exchange.told.is_some() { told.status } else { TurnStatus::Answered.into() },
            text: told.text.unwrap_or_else(written),
            files: told.paths.iter().map(|path| handed(path, &turn_id, position)).collect(),
            ..self.steps(&turn_id, &exchange.steps)
        };
        // A turn that `/continue` started answers that command, though the model was not shown it.
        let message_ids = turn_ids.iter().filter_map(|id| self.message_of(id)).collect();
        said.chain([ChatEntry { id: turn_id, time: *time, message_ids, content: Some(Content::Reply(reply)) }])
            .collect()
    }

    fn turn(&self, TurnRecord { turn, journal, result }: &TurnRecord) -> Vec<ChatEntry> {
        let text = match turn.command.as_str() {
            _ if turn.continuation.is_some() => "/continue".to_owned(),
            "" => turn.text.clone(),
            command => format!("/{command} {}", turn.text).trim_end().to_owned(),
        };
        // `/stop` is mostly a button or a key, which code answers at once.
        let is_stop = turn.command == "stop";
        let is_said = turn.cause.is_none() && !is_stop;
        let said =
            is_said.then(|| self.message(&turn.id, turn.create_time, &text, attached(&turn.attachments, &turn.id, 0)));
        let result = result.clone().unwrap_or_default();
        let reply = ChatReply {
            agent_id: if is_stop { String::new() } else { self.agent_id.to_owned() },
            status: result.status,
            text: result.text,
            files: sent(&result.files),
            ..self.steps(&turn.id, journal)
        };
        let (id, message_ids) = (turn.id.clone(), self.message_of(&turn.id).into_iter().collect());
        let reply = ChatEntry { id, time: result.end_time, message_ids, content: Some(Content::Reply(reply)) };
        said.into_iter().chain([reply]).collect()
    }

    fn message(&self, turn_id: &str, time: Option<Timestamp>, text: &str, files: Vec<ChatFile>) -> ChatEntry {
        let content = Some(Content::Message(ChatMessage { text: text.to_owned(), files }));
        let message_ids = self.message_of(turn_id).into_iter().collect();
        ChatEntry { id: message_entry_id(turn_id), time, message_ids, content }
    }

    /// The message that started a turn. An approval's turn has an id of the same form, which no message has.
    fn message_of(&self, turn_id: &str) -> Option<String> {
        let (message_id, _) = turn_id.split_once('/')?;
        let is_first = TurnId::of_message(message_id, self.agent_id) == turn_id && !message_id.starts_with("approval:");
        is_first.then(|| message_id.to_owned())
    }

    /// A reply that has only its steps.
    fn steps(&self, turn_id: &str, journal: &[JournalEntry]) -> ChatReply {
        let shown =
            |text: &str, bytes| if self.rights.sees_calls { truncate_bytes(text, bytes) } else { String::new() };
        let mut calls: Vec<(&str, ChatStep)> = Vec::new();
        for step in journal.iter().filter_map(|entry| entry.step.as_ref()) {
            match step {
                Step::ModelReply(reply) => calls.extend(reply.tool_calls.iter().map(|call| {
                    let (tool, arguments) =
                        (truncate_bytes(&call.name, TOOL_NAME_BYTES), shown(&call.arguments_json, ARGUMENTS_BYTES));
                    (call.id.as_str(), ChatStep { tool, arguments, ..ChatStep::default() })
                })),
                // A provider may use a call's id again in a later step, so a result is the latest such call's.
                Step::ToolResult(result) => {
                    if let Some((_, step)) = calls.iter_mut().rfind(|(id, _)| *id == result.call_id) {
                        (step.status, step.result) = (result.status, shown(&result.content, RESULT_BYTES));
                    }
                }
            }
        }
        let count = calls.len();
        ChatReply {
            agent_id: self.agent_id.to_owned(),
            turn_id: turn_id.to_owned(),
            steps: calls.into_iter().skip(count.saturating_sub(MAX_STEPS)).map(|(_, step)| step).collect(),
            step_count: count as u32,
            ..ChatReply::default()
        }
    }

    fn approval(&self, approval: &Approval) -> ChatEntry {
        let Approval { id, agent_id, tool, tier, state, create_time, due_time, .. } = approval.clone();
        let shown = match self.rights.may_decide {
            true => Approval { result: None, lineage: None, ..approval.clone() },
            false => Approval { id, agent_id, tool, tier, state, create_time, due_time, ..Approval::default() },
        };
        let (id, content) = (format!("approval:{}", approval.id), Some(Content::Approval(shown)));
        ChatEntry { id, time: create_time, message_ids: Vec::new(), content }
    }
}

/// Whether the person wrote it, or its reply was for them. A session also holds heartbeats and teammates' messages.
fn is_shown(exchange: &Exchange) -> bool {
    let follows_from_theirs = |input: &Input| input.speaker.is_empty() && !input.on_behalf_of.is_empty();
    exchange.told.as_ref().is_some_and(|told| told.is_in_chat)
        || exchange.inputs.first().is_some_and(|first| is_a_persons(first) || follows_from_theirs(first))
}

fn message_entry_id(turn_id: &str) -> String {
    format!("{turn_id}/message")
}

fn is_a_persons(input: &Input) -> bool {
    Speaker::parse(&input.speaker).and_then(Speaker::into_person).is_some()
}

/// Unset while it waits or runs.
fn end_time(record: &TurnRecord) -> Option<Timestamp> {
    record.result.as_ref().and_then(|result| result.end_time)
}

fn posted(post: &Outbound, time: Option<Timestamp>) -> ChatEntry {
    let Outbound { id, agent_id, text, files, .. } = post.clone();
    let message_ids = answered_message(post).map(str::to_owned).into_iter().collect();
    let reply =
        ChatReply { agent_id, status: TurnStatus::Answered.into(), text, files: sent(&files), ..ChatReply::default() };
    ChatEntry { id: format!("post:{id}"), time, message_ids, content: Some(Content::Reply(reply)) }
}

/// The chat command that code answers with this post.
pub fn answered_message(post: &Outbound) -> Option<&str> {
    post.id.split_once('/').filter(|(_, ending)| post.agent_id.is_empty() && !ending.contains('/')).map(|(id, _)| id)
}

fn attached(attachments: &[Attachment], turn_id: &str, position: u32) -> Vec<ChatFile> {
    let file = |it: &Attachment| ChatFile {
        name: it.name.clone(),
        is_picture: pictures::is_likely(&it.name, &it.media_type),
        ..handed(&it.path, turn_id, position)
    };
    attachments.iter().filter(|it| !it.path.is_empty()).map(file).collect()
}

fn sent(files: &[OutboundFile]) -> Vec<ChatFile> {
    files.iter().map(|file| handed(&file.path, &file.turn_id, 0)).collect()
}

fn handed(path: &str, turn_id: &str, position: u32) -> ChatFile {
    let name = path.rsplit('/').next().unwrap_or(path).to_owned();
    ChatFile {
        is_picture: pictures::is_likely(&name, ""),
        name,
        turn_id: turn_id.to_owned(),
        path: path.to_owned(),
        position,
    }
}

#[cfg(test)]
mod tests {
    use guildhall_proto::common::Turn;
    use guildhall_proto::runtime::Told;

    use super::*;

    fn at(seconds: i64) -> Option<Timestamp> {
        Some(Timestamp { seconds, nanos: 0 })
    }

    fn exchange(seconds: i64, speaker: &str, reply: &str) -> Exchange {
        let input =
            Input { speaker: speaker.into(), text: "asked".into(), preamble: "⟦code⟧".into(), ..Input::default() };
        let turn_ids = vec![format!("api:{seconds}/ada")];
        Exchange { turn_ids, end_time: at(seconds), inputs: vec![input], reply: reply.into(), ..Exchange::default() }
    }

    fn shown(stretch: &Stretch, recent: &Recent) -> Vec<String> {
        let entries = Entries { agent_id: "ada", rights: Rights::default() }.of(stretch, recent);
        let text = |content| match content {
            Content::Message(message) => format!("> {}", message.text),
            Content::Reply(reply) => reply.text,
            Content::Approval(approval) => format!("{}{}", approval.id, approval.arguments_json),
        };
        entries.into_iter().filter_map(|entry| entry.content).map(text).collect()
    }

    #[test]
    fn only_a_persons_words_and_what_they_were_told_are_shown() {
        let told = |text: &str| Some(Told { text: Some(text.into()), is_in_chat: true, ..Told::default() });
        let exchanges = vec![
            exchange(1, "api:mina", "answer"),
            exchange(2, "agent:bob", "for bob"),
            exchange(3, "", "heartbeat"),
            Exchange { told: told("being checked"), ..exchange(4, "agent:bob", "held back") },
        ];
        assert_eq!(
            shown(&Stretch { exchanges, ..Stretch::default() }, &Recent::default()),
            ["> asked", "answer", "being checked"]
        );
    }

    #[test]
    fn an_approval_follows_its_turn_and_a_post_is_on_one_page() {
        let item = |seconds, subject| ChatItem { create_time: at(seconds), subject: Some(subject) };
        let post = |text: &str| Subject::Post(Outbound { text: text.into(), ..Outbound::default() });
        let (id, turn_id, arguments_json) = ("4F7K".to_owned(), "api:20/ada".to_owned(), "secret".to_owned());
        let turn = Turn { id: "api:x/ada".into(), text: "running".into(), ..Turn::default() };
        let recent = Recent {
            items: vec![
                item(5, post("early")),
                item(19, Subject::ApprovalId(id.clone())),
                item(21, Subject::TurnId(turn.id.clone())),
                item(22, post("late")),
            ],
            turns: [(turn.id.clone(), TurnRecord { turn, journal: Vec::new(), result: None })].into(),
            approvals: [(id.clone(), Approval { id, turn_id, arguments_json, ..Approval::default() })].into(),
        };
        let end = Stretch { start: 1, exchanges: vec![exchange(20, "api:mina", "second")], next: None };
        assert_eq!(shown(&end, &recent), ["> asked", "second", "4F7K", "> running", "late", ""]);
        let before = Stretch {
            start: 0,
            exchanges: vec![exchange(1, "api:mina", "first")],
            next: end.exchanges.first().cloned(),
        };
        assert_eq!(shown(&before, &recent), ["> asked", "first", "early"]);
    }
}
