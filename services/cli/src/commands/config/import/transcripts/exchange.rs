//! One round of an OpenClaw session as an exchange of ours.

use guildhall_config::Config;
use guildhall_domain::{Audience, RoomId};
use guildhall_proto::common::journal_entry::Step;
use guildhall_proto::common::{
    Address, Author, Event, JournalEntry, ModelReply, Provenance, Receipt, Sender, ToolCall, ToolResult, ToolStatus,
    Turn,
};
use guildhall_proto::runtime::Exchange;
use guildhall_proto::stamp;
use guildhall_runtime::imported::{input, plain};
use guildhall_text::truncate_bytes;
use serde_json::Value;

use super::log::{Round, text_of};
use super::message::{Message, UNKNOWN};

const MAX_WORDS_BYTES: usize = 32_000;
const MAX_RESULT_BYTES: usize = 8_000;
/// Of a longer round, the last steps are kept.
const MAX_STEPS: usize = 50;
const OLD_RESULT: &str = "a tool's result from before the import";
const SILENT_REPLIES: [&str; 4] = ["NO_REPLY", "HEARTBEAT_OK", "REPLY_SKIP", "ANNOUNCE_SKIP"];

pub struct Wording<'a> {
    pub config: &'a Config,
    /// The values that no old result may show to a model.
    pub secrets: &'a [String],
    /// Whether other people wrote in the same session. Then only what this person saw is kept, and since anybody could
    /// have typed the lines that name them, it counts as outside text.
    pub is_shared: bool,
}

impl Wording<'_> {
    pub fn exchange(&self, id: String, round: &Round, message: Message, place: &Event) -> Exchange {
        let sender_id = match &message.sender_id {
            _ if place.is_direct() => place.sender_id(),
            Some(id) if !message.is_mixed => id.as_str(),
            _ => UNKNOWN,
        };
        let sender = Sender { id: sender_id.to_owned(), name: message.sender_name, ..Sender::default() };
        let mut turn = Turn {
            channel: place.channel.clone(),
            sender: Some(sender),
            text: truncate_bytes(&message.text, MAX_WORDS_BYTES),
            quotations: message.quotations,
            room_history: message.earlier,
            reply_address: (!place.is_api_call()).then(Address::default),
            create_time: round.start.map(stamp),
            ..Turn::default()
        };
        turn.sender_is_owner = turn.person().is_some_and(|person| self.config.is_owner(&person));
        let audience = match place.is_direct() {
            true => Audience::Person(place.person()),
            false => Audience::Room(RoomId::new(&place.channel, place.room_id())),
        };
        let (mut input, steps) = (input(self.config, &turn, &audience), self.steps(round));
        // The mark is on the message, so that it stays where the steps are not kept.
        if !steps.is_empty() {
            OLD_RESULT.clone_into(&mut input.provenance.get_or_insert_default().exposed_by);
        }
        if self.is_shared || message.is_mixed {
            input.provenance = Some(outside("an imported message that somebody else may have written"));
        }
        Exchange {
            turn_ids: vec![id],
            end_time: round.end.map(stamp),
            inputs: vec![input],
            steps: if self.is_shared { Vec::new() } else { steps },
            reply: self.reply(round),
            ..Exchange::default()
        }
    }

    /// Adds what the agent passed on from a job or a sub-agent, without the prompt that asked it to.
    pub fn add_report(&self, exchange: &mut Exchange, round: &Round) {
        let report = self.reply(round);
        if let Some(input) = exchange.inputs.first_mut().filter(|_| !report.is_empty()) {
            OLD_RESULT.clone_into(&mut input.provenance.get_or_insert_default().exposed_by);
            let earlier = guildhall_text::last_bytes(&exchange.reply, MAX_WORDS_BYTES);
            exchange.reply = format!("{earlier}\n\n{report}").trim_start().to_owned();
            exchange.end_time = round.end.map(stamp).or(exchange.end_time);
        }
    }

    /// What the agent said in the end. Later messages are copies of what it sent unasked, which in a shared session may
    /// have gone to anybody.
    fn reply(&self, round: &Round) -> String {
        let said = round.answers.iter().filter(|it| it["role"] == "assistant" && calls(it).next().is_none());
        let said = said.filter(|it| !self.is_shared || it["model"] != "delivery-mirror");
        let texts = said.map(|it| text_of(it).replace("[[reply_to_current]]", "").trim().to_owned());
        let texts = texts.filter(|text| !text.is_empty() && !SILENT_REPLIES.contains(&text.as_str()));
        let texts: Vec<String> = texts.take(if self.is_shared { 1 } else { usize::MAX }).collect();
        plain(&truncate_bytes(&texts.join("\n\n"), MAX_WORDS_BYTES))
    }

    /// Each call is followed by a result, even where the file has none.
    fn steps(&self, round: &Round) -> Vec<JournalEntry> {
        let calling: Vec<_> = round.answers.iter().enumerate().filter(|(_, it)| calls(it).next().is_some()).collect();
        let mut steps = Vec::new();
        for (position, message) in calling.iter().skip(calling.len().saturating_sub(MAX_STEPS)) {
            let tool_calls: Vec<ToolCall> = calls(message).take(MAX_STEPS).map(|call| self.call(call)).collect();
            let results = || round.answers[position + 1..].iter().take_while(|it| it["role"] == "toolResult");
            let result = |call: &ToolCall| self.result(call, results().find(|it| it["toolCallId"] == call.id.as_str()));
            let results: Vec<Step> = tool_calls.iter().map(result).map(Step::ToolResult).collect();
            let text = plain(&truncate_bytes(&text_of(message), MAX_RESULT_BYTES));
            steps.push(Step::ModelReply(ModelReply { text, tool_calls, ..ModelReply::default() }));
            steps.extend(results);
        }
        steps.into_iter().map(|step| JournalEntry { step: Some(step) }).collect()
    }

    fn call(&self, block: &Value) -> ToolCall {
        let arguments = block["arguments"].is_object().then(|| self.masked(block["arguments"].to_string()));
        let is_whole = |json: &String| json.len() <= MAX_RESULT_BYTES && serde_json::from_str::<Value>(json).is_ok();
        ToolCall {
            id: block["id"].as_str().unwrap_or_default().to_owned(),
            name: block["name"].as_str().unwrap_or(UNKNOWN).to_owned(),
            arguments_json: arguments.filter(is_whole).unwrap_or_else(|| "{}".to_owned()),
            ..ToolCall::default()
        }
    }

    fn result(&self, call: &ToolCall, message: Option<&Value>) -> ToolResult {
        let reads_others = ["sessions", "conversations"].iter().any(|family| call.name.starts_with(family));
        let text = match message {
            _ if reads_others => {
                "This result was not imported, as it may hold other people's conversations.".to_owned()
            }
            Some(message) => truncate_bytes(&self.masked(text_of(message)), MAX_RESULT_BYTES),
            None => "No result was recorded.".to_owned(),
        };
        let has_failed = message.is_none_or(|message| message["isError"] == true);
        ToolResult {
            call_id: call.id.clone(),
            tool: call.name.clone(),
            status: if has_failed { ToolStatus::Failed } else { ToolStatus::Ok }.into(),
            content: guildhall_tools::as_data(&format!("{}, before the import", call.name), &text),
            receipt: Some(Receipt { provenance: Some(outside(OLD_RESULT)), ..Receipt::default() }),
        }
    }

    fn masked(&self, text: String) -> String {
        self.secrets
            .iter()
            .fold(text, |text, secret| if text.contains(secret) { text.replace(secret, "[secret]") } else { text })
    }
}

fn calls(message: &Value) -> impl Iterator<Item = &Value> {
    message["content"].as_array().into_iter().flatten().filter(|block| block["type"] == "toolCall")
}

fn outside(what: &str) -> Provenance {
    Provenance { exposed_by: what.to_owned(), author: Author::Outside.into(), ..Provenance::default() }
}
