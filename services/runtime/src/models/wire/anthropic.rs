//! Anthropic's Messages API.

use guildhall_config::Effort;
use serde_json::{Value, json};

use super::{
    Decoder, Received, Request, Stop, append, arguments_object, base64, count, keep_part, parse, push_parts, put_list,
    replay, text, thinking_budget,
};
use crate::models::failure::Failure;
use crate::prompt::messages::{Assistant, Call, Message};
use crate::prompt::system::join;

/// The least budget that the API takes, and what is left for the answer beside a budget.
const LEAST_THINKING: u32 = 1_024;

pub fn body(request: &Request) -> Value {
    let mut body = json!({ "model": request.model.id, "max_tokens": request.max_tokens, "stream": true });
    // It caches up to each mark: the steady prompt for every session, and the whole request for the next step.
    let mark = |block: Option<&mut Value>| {
        block.into_iter().for_each(|it| it["cache_control"] = json!({ "type": "ephemeral" }))
    };
    let system = [join(&request.system.steady), join(&request.system.passing)];
    put_list(&mut body, "system", system.iter().filter_map(|text| text_block(text)));
    mark(body.pointer_mut("/system/0"));
    let tools = request.tools.iter();
    put_list(
        &mut body,
        "tools",
        tools.map(|it| json!({ "name": it.name, "description": it.description, "input_schema": it.schema })),
    );

    let mut messages = Vec::new();
    for (position, message) in request.messages.iter().enumerate() {
        match message {
            Message::User(text) => {
                let images = request.images_at(position).map(|image| {
                    json!({ "type": "image", "source": { "type": "base64", "media_type": image.media_type, "data": base64(image) } })
                });
                push_parts(&mut messages, "user", "content", text_block(text).into_iter().chain(images).collect());
            }
            Message::Assistant(reply) => {
                push_parts(&mut messages, "assistant", "content", blocks(reply));
                let result =
                    |call: &Call| json!({ "type": "tool_result", "tool_use_id": call.id, "content": call.result });
                push_parts(&mut messages, "user", "content", reply.calls.iter().map(result).collect());
            }
        }
    }
    mark(messages.last_mut().and_then(|last| last["content"].as_array_mut()?.last_mut()));
    body["messages"] = messages.into();
    if let Some(effort) = request.effort {
        set_effort(&mut body, request, effort);
    }
    body
}

fn set_effort(body: &mut Value, request: &Request, effort: Effort) {
    let is_adaptive = request.model.listing.as_ref().map_or(request.model.is_claude(), |it| it.adaptive_thinking);
    let budget = thinking_budget(effort).min(request.max_tokens.saturating_sub(LEAST_THINKING));
    // With a budget, a run of tool calls must begin with thinking. One that another model began does not.
    let replies = request.messages.iter().rev().filter_map(Message::as_assistant);
    let began_with_thinking =
        replies.take_while(|reply| !reply.calls.is_empty()).last().is_none_or(|it| it.state.is_some());
    if effort == Effort::Off {
        body["thinking"] = json!({ "type": "disabled" });
    } else if is_adaptive {
        body["thinking"] = json!({ "type": "adaptive" });
        body["output_config"] = json!({ "effort": effort.max(Effort::Low).word() });
    } else if budget >= LEAST_THINKING && began_with_thinking {
        body["thinking"] = json!({ "type": "enabled", "budget_tokens": budget });
    }
}

/// The API refuses a block that holds only white space.
fn text_block(text: &str) -> Option<Value> {
    (!text.trim().is_empty()).then(|| json!({ "type": "text", "text": text }))
}

fn blocks(reply: &Assistant) -> Vec<Value> {
    let tool_use =
        |call: &Call| json!({ "type": "tool_use", "id": call.id, "name": call.name, "input": arguments_object(call) });
    let fill = |block: &mut Value, call: &Call| {
        (block["id"], block["name"], block["input"]) = (json!(call.id), json!(call.name), arguments_object(call));
    };
    replay(reply, |block| block["type"] == "tool_use", fill)
        .unwrap_or_else(|| text_block(&reply.text).into_iter().chain(reply.calls.iter().map(tool_use)).collect())
}

/// A message's blocks come one after another, so each piece belongs to the last.
#[derive(Default)]
pub struct Stream {
    blocks: Vec<Value>,
    /// The tokens that were neither read from the cache nor written to it.
    fresh_tokens: u64,
}

impl Decoder for Stream {
    fn event(&mut self, data: &str, received: &mut Received) -> Result<(), Failure> {
        let mut event = parse(data)?;
        match text(&event["type"]) {
            "message_start" => {
                self.usage(&event["message"]["usage"], received);
                // The count of the answer so far would hide the estimate for a stream that breaks off.
                received.tokens.output = 0;
            }
            "content_block_start" => {
                let block = event["content_block"].take();
                received.write(text(&block["text"]));
                if block["type"] == "tool_use" {
                    let input =
                        Some(&block["input"]).filter(|input| input.as_object().is_some_and(|it| !it.is_empty()));
                    received.add_call(
                        text(&block["id"]),
                        text(&block["name"]),
                        input.map(Value::to_string).unwrap_or_default(),
                    );
                }
                received.written_bytes += data.len();
                keep_part(&mut self.blocks, block)?;
            }
            "content_block_delta" => self.delta(&event["delta"], received),
            "message_delta" => {
                self.usage(&event["usage"], received);
                received.stop =
                    event["delta"]["stop_reason"].as_str().map(|reason| stop(reason, &event["delta"]["stop_details"]));
            }
            "message_stop" => {
                received.stop.get_or_insert(Stop::Finished);
                received.is_complete = true;
            }
            "error" => return Err(Failure::in_stream(&event)),
            _ => {}
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>, received: &mut Received) {
        self.blocks.retain(|block| block["type"] != "text" || !text(&block["text"]).trim().is_empty());
        let has_thinking = self.blocks.iter().any(|block| text(&block["type"]).ends_with("thinking"));
        received.state = has_thinking.then(|| self.blocks.into());
    }
}

impl Stream {
    fn delta(&mut self, delta: &Value, received: &mut Received) {
        received.write(text(&delta["text"]));
        if let Some((piece, call)) = delta["partial_json"].as_str().zip(received.calls.last_mut()) {
            call.arguments_json.push_str(piece);
            received.written_bytes += piece.len();
        }
        received.written_bytes += text(&delta["thinking"]).len() + text(&delta["signature"]).len();
        for field in ["text", "thinking", "signature"] {
            if let Some((piece, block)) = delta[field].as_str().zip(self.blocks.last_mut()) {
                append(block, field, piece);
            }
        }
    }

    /// Counts are running totals, and a later event may leave one out.
    fn usage(&mut self, usage: &Value, received: &mut Received) {
        let tokens = &mut received.tokens;
        self.fresh_tokens = self.fresh_tokens.max(count(&usage["input_tokens"]));
        tokens.cache_read = tokens.cache_read.max(count(&usage["cache_read_input_tokens"]));
        tokens.cache_write = tokens.cache_write.max(count(&usage["cache_creation_input_tokens"]));
        tokens.input = self.fresh_tokens + tokens.cache_read + tokens.cache_write;
        tokens.output = count(&usage["output_tokens"]);
    }
}

fn stop(reason: &str, details: &Value) -> Stop {
    match reason {
        "end_turn" | "tool_use" | "stop_sequence" => Stop::Finished,
        "max_tokens" => Stop::Length,
        "model_context_window_exceeded" => Stop::Overflow,
        "refusal" => {
            Stop::Refused(details["explanation"].as_str().or(details["category"].as_str()).unwrap_or(reason).to_owned())
        }
        other => Stop::Abnormal(other.to_owned()),
    }
}
