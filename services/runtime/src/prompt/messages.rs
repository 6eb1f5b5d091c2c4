//! Exchanges as a run of messages, in no provider's terms.

use std::borrow::Cow;
use std::collections::HashSet;

use guildhall_proto::common::{ProviderState, ToolResult, journal_entry::Step};
use guildhall_proto::runtime::{Exchange, Image, Input};

use super::{Picture, pictures};
use crate::reply::NO_REPLY;
use crate::text::{code_line, paragraphs};

/// Allowed for what a provider wraps around each message or tool.
pub const FRAMING_BYTES: usize = 32;
pub const NOT_RUN: &str = "Not run: the turn ended first.";

#[derive(Debug, Clone, PartialEq)]
pub enum Message<'a> {
    User(String),
    Assistant(Assistant<'a>),
}

#[derive(Debug, Clone, Default, PartialEq)]
pub struct Assistant<'a> {
    pub text: Cow<'a, str>,
    pub calls: Vec<Call<'a>>,
    /// Set only when the model that is asked wrote this, and may be sent it.
    pub state: Option<&'a ProviderState>,
    /// Whether the model that is asked wrote this.
    pub is_own: bool,
}

/// A call and its result are one value, so no request can hold one without the other.
#[derive(Debug, Clone, PartialEq)]
pub struct Call<'a> {
    pub id: String,
    pub name: String,
    pub arguments: Cow<'a, str>,
    pub result: Cow<'a, str>,
}

impl<'a> Message<'a> {
    pub fn said(text: &'a str) -> Self {
        Self::Assistant(Assistant { text: text.into(), ..Assistant::default() })
    }

    pub fn as_assistant(&self) -> Option<&Assistant<'a>> {
        match self {
            Self::Assistant(reply) => Some(reply),
            Self::User(_) => None,
        }
    }

    pub fn as_assistant_mut(&mut self) -> Option<&mut Assistant<'a>> {
        match self {
            Self::Assistant(reply) => Some(reply),
            Self::User(_) => None,
        }
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::User(text) => FRAMING_BYTES + text.len(),
            Self::Assistant(reply) => reply.own_bytes() + reply.calls.iter().map(Call::bytes).sum::<usize>(),
        }
    }
}

impl Assistant<'_> {
    /// Without its calls.
    pub fn own_bytes(&self) -> usize {
        FRAMING_BYTES + self.text.len() + self.state.map_or(0, |state| state.json.len())
    }
}

impl Call<'_> {
    pub fn bytes(&self) -> usize {
        2 * (FRAMING_BYTES + self.id.len()) + self.name.len() + self.arguments.len() + self.result.len()
    }
}

pub fn total_bytes(messages: &[Message]) -> usize {
    messages.iter().map(Message::bytes).sum()
}

/// About what an exchange takes in a request, without building its messages. Receipts are never sent, and don't count.
pub fn exchange_bytes(exchange: &Exchange) -> usize {
    let inputs: usize = exchange.inputs.iter().map(|input| input.preamble.len() + input.text.len()).sum();
    let steps: usize = exchange.steps.iter().flat_map(|entry| &entry.step).map(step_bytes).sum();
    let reply = exchange.reply.len() + state_bytes(&exchange.reply_state) + exchange.remark.len();
    inputs + steps + reply + 2 * FRAMING_BYTES
}

pub fn step_bytes(step: &Step) -> usize {
    FRAMING_BYTES
        + match step {
            Step::ModelReply(reply) => {
                let calls =
                    reply.tool_calls.iter().map(|call| FRAMING_BYTES + call.name.len() + call.arguments_json.len());
                reply.text.len() + state_bytes(&reply.state) + calls.sum::<usize>()
            }
            Step::ToolResult(result) => result.content.len(),
        }
}

fn state_bytes(state: &Option<ProviderState>) -> usize {
    state.as_ref().map_or(0, |state| state.json.len())
}

/// The model that a request is for: its `provider/model`, and the name of its protocol.
#[derive(Clone, Copy, Default)]
pub struct Reader<'a> {
    pub model: &'a str,
    pub api: &'a str,
}

impl Reader<'_> {
    fn own<'a>(&self, state: &'a Option<ProviderState>) -> Option<&'a ProviderState> {
        state.as_ref().filter(|state| state.model == self.model && state.api == self.api)
    }
}

/// An exchange up to its reply. `nudge` is what code says after its last step.
pub fn of_turn<'a>(exchange: &'a Exchange, nudge: &str, reader: Reader) -> Vec<Message<'a>> {
    let (steps, mut messages) = (&exchange.steps, Vec::new());
    let written = |input: &Input| format!("{}\n{}", input.preamble, input.text).trim_matches('\n').to_owned();
    for position in 0..=steps.len() {
        let inputs = exchange.inputs.iter().filter(|input| input.after_steps as usize == position);
        let mut said = Vec::from_iter(pictures::line_at(steps, position));
        said.extend(inputs.map(written).filter(|text| !text.trim().is_empty()));
        if position == 0 && said.is_empty() {
            said.push(code_line("The message has no text"));
        }
        let text = paragraphs(said.iter().map(String::as_str).chain((position == steps.len()).then_some(nudge)));
        messages.extend((!text.is_empty()).then_some(Message::User(text)));
        let Some(Step::ModelReply(reply)) = steps.get(position).and_then(|entry| entry.step.as_ref()) else { continue };
        let results = steps[position + 1..].iter().map_while(|entry| match &entry.step {
            Some(Step::ToolResult(ToolResult { content, .. })) if content.is_empty() => Some("(no output)"),
            Some(Step::ToolResult(ToolResult { content, .. })) => Some(content.as_str()),
            _ => None,
        });
        let calls = reply.tool_calls.iter().zip(results.chain(std::iter::repeat(NOT_RUN))).map(|(call, result)| Call {
            id: call.id.clone(),
            name: call.name.clone(),
            arguments: call.arguments_json.as_str().into(),
            result: result.into(),
        });
        let (state, is_own) = (reader.own(&reply.state), reply.model == reader.model);
        messages.push(Message::Assistant(Assistant {
            text: reply.text.trim().into(),
            calls: calls.collect(),
            state,
            is_own,
        }));
    }
    messages
}

/// A finished exchange, with its reply.
pub fn of_past<'a>(exchange: &'a Exchange, reader: Reader) -> Vec<Message<'a>> {
    let mut messages = of_turn(exchange, "", reader);
    // The provider's state holds the reply as the model wrote it. Sending it would hide what code added.
    let (text, state) = match (exchange.reply.as_str(), exchange.remark.as_str()) {
        ("", "") => (NO_REPLY.into(), None),
        (reply, "") => (reply.into(), reader.own(&exchange.reply_state)),
        (reply, remark) => (paragraphs([reply, &code_line(remark)]).into(), None),
    };
    messages.push(Message::Assistant(Assistant { text, state, ..Assistant::default() }));
    messages
}

/// Each picture with the position of its message. One whose message was left out is left out too.
pub fn place_pictures<'p>(pictures: &'p [Picture], messages: &[Message]) -> Vec<(usize, &'p Image)> {
    let names = |message: &Message, path: &str| matches!(message, Message::User(text) if text.contains(path));
    let position = |picture: &Picture| match &picture.path {
        Some(path) => messages.iter().position(|message| names(message, path)),
        None => messages.len().checked_sub(1),
    };
    pictures.iter().filter_map(|picture| Some((position(picture)?, &*picture.image))).collect()
}

/// A model gets its own ids back. Any other id, and any repeat, becomes nine letters and digits, as Mistral demands.
pub fn settle_call_ids(messages: &mut [Message]) {
    let mut seen = HashSet::new();
    for reply in messages.iter_mut().filter_map(Message::as_assistant_mut) {
        for call in &mut reply.calls {
            let (mut spare, mut is_usable) = (seen.len(), reply.is_own && !call.id.is_empty());
            while !is_usable || !seen.insert(call.id.clone()) {
                (call.id, spare, is_usable) = (format!("call{spare:05}"), spare + 1, true);
            }
        }
    }
}
