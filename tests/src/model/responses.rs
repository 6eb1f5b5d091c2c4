//! OpenAI's responses wire.

use serde_json::{Value, json};

use super::ledger::Owed;
use super::reply::Call;
use super::wire::{Frames, event, halves, list, pieces, string, with};
use super::{Message, ModelRequest, Reply, family, seal};

pub fn read(request: &mut ModelRequest) -> Result<(), String> {
    let (body, messages) = (&request.body, &mut request.messages);
    messages.extend(body["instructions"].as_str().map(|text| Message::new("system", text.to_owned(), Vec::new())));
    messages.extend(body["input"].as_str().map(|text| Message::new("user", text.to_owned(), Vec::new())));
    // A reasoning item belongs to the message or call that follows it.
    let mut state = Vec::new();
    for item in list(&body["input"]) {
        let call_ids = item.get("call_id").map(string).into_iter().collect();
        match (item["type"].as_str(), messages.last_mut()) {
            (Some("reasoning" | "item_reference"), _) => {
                state.extend([string(&item["id"]), string(&item["encrypted_content"])]);
                continue;
            }
            (Some("function_call"), Some(last)) if last.role == "assistant" => last.call_ids.extend(call_ids),
            (Some("function_call"), _) => messages.push(Message::new("assistant", String::new(), call_ids)),
            (Some("function_call_output"), _) => messages.push(Message::new("tool", string(&item["output"]), call_ids)),
            _ => messages.push(Message::new(&string(&item["role"]), string(&item["content"]), call_ids)),
        }
        state.extend(item.get("phase").map(string));
        messages.last_mut().unwrap().state.append(&mut state);
    }
    request.tools = list(&body["tools"]).map(|tool| string(&tool["name"])).collect();
    request.max_tokens = body["max_output_tokens"].as_u64();
    Ok(())
}

/// The events so far, and the items that they have finished.
#[derive(Default)]
struct Stream {
    events: Vec<String>,
    output: Vec<Value>,
}

impl Stream {
    fn send(&mut self, kind: &str, fields: Value) {
        let head = json!({ "type": format!("response.{kind}"), "sequence_number": self.events.len() });
        self.events.push(event(with(head, fields)));
    }

    fn send_about(&mut self, item: &Value, kind: &str, fields: Value) {
        self.send(kind, with(json!({ "item_id": item["id"], "output_index": self.output.len() }), fields));
    }

    fn begin(&mut self, item: &Value) {
        self.send("output_item.added", json!({ "output_index": self.output.len(), "item": item }));
    }

    fn end(&mut self, item: Value) {
        self.send("output_item.done", json!({ "output_index": self.output.len(), "item": item }));
        self.output.push(item);
    }

    /// Only the finished item has its encrypted content whole (the OpenAI SDK's `ResponseReasoningItemParam`).
    fn reason(&mut self, id: &str, summary: Option<&str>, encrypted: &str) {
        let item = json!({ "type": "reasoning", "id": id, "summary": [], "encrypted_content": encrypted[..8] });
        let part = |text: &str| json!({ "type": "summary_text", "text": text });
        self.begin(&item);
        if let Some(text) = summary {
            self.send_about(&item, "reasoning_summary_part.added", json!({ "summary_index": 0, "part": part("") }));
            for piece in pieces(text) {
                self.send_about(&item, "reasoning_summary_text.delta", json!({ "summary_index": 0, "delta": piece }));
            }
            self.send_about(&item, "reasoning_summary_text.done", json!({ "summary_index": 0, "text": text }));
            self.send_about(&item, "reasoning_summary_part.done", json!({ "summary_index": 0, "part": part(text) }));
        }
        let summary: Value = summary.map(part).into_iter().collect();
        self.end(with(item, json!({ "summary": summary, "encrypted_content": encrypted })));
    }

    /// Returns how many events there were after the first half of the text.
    fn say(&mut self, id: &str, text: &str, phase: Option<&str>) -> usize {
        let mut item =
            json!({ "type": "message", "id": id, "role": "assistant", "status": "in_progress", "content": [] });
        if let Some(phase) = phase {
            item["phase"] = phase.into();
        }
        let part = |text: &str| json!({ "type": "output_text", "text": text, "annotations": [] });
        let delta = |text: &str| json!({ "content_index": 0, "delta": text, "logprobs": [] });
        let (first, second) = halves(text);
        self.begin(&item);
        self.send_about(&item, "content_part.added", json!({ "content_index": 0, "part": part("") }));
        self.send_about(&item, "output_text.delta", delta(first));
        let half = self.events.len();
        self.send_about(&item, "output_text.delta", delta(second));
        self.send_about(&item, "output_text.done", json!({ "content_index": 0, "text": text, "logprobs": [] }));
        self.send_about(&item, "content_part.done", json!({ "content_index": 0, "part": part(text) }));
        self.end(with(item, json!({ "status": "completed", "content": [part(text)] })));
        half
    }

    fn call(&mut self, id: &str, call: &Call) {
        let item = json!({
            "type": "function_call", "id": id, "call_id": call.id, "name": call.name,
            "arguments": "", "status": "in_progress",
        });
        self.begin(&item);
        for piece in pieces(&call.arguments) {
            self.send_about(&item, "function_call_arguments.delta", json!({ "delta": piece }));
        }
        self.send_about(&item, "function_call_arguments.done", json!({ "arguments": call.arguments }));
        self.end(with(item, json!({ "arguments": call.arguments, "status": "completed" })));
    }
}

pub fn write(request: &ModelRequest, reply: &Reply) -> Frames {
    let (body, is_generic) = (&request.body, request.provider.is_empty());
    let response = |fields: Value| {
        let response = json!({
            "id": "resp_1", "object": "response", "created_at": 1, "model": request.model, "status": "in_progress",
            "error": null, "incomplete_details": null, "output": [],
            "parallel_tool_calls": true, "tool_choice": "auto", "tools": [],
        });
        json!({ "response": with(response, fields) })
    };
    let (mut stream, mut owed) = (Stream::default(), Owed::default());
    stream.send("created", response(json!({})));
    stream.send("in_progress", response(json!({})));
    // The id of an item that follows reasoning ends in the reasoning's id, so the rules can see it come back alone.
    let mut tag = seal::digest((request.messages.len(), &reply.text, reply.calls.first().map(|call| &call.id)));
    if let Some(text) = &reply.thinking {
        let (id, encrypted) = (format!("rs_{tag}"), seal::sign("", &[&tag, &seal::digest(text)]));
        let is_shown = is_generic || body["reasoning"]["summary"].is_string();
        stream.reason(&id, is_shown.then_some(text), &encrypted);
        owed.state.push(if body["store"] == false { encrypted } else { id.clone() });
        tag = id;
    }
    let mut half = stream.events.len();
    if !reply.text.is_empty() {
        // A message's phase should come back with it (the OpenAI SDK's `EasyInputMessageParam`).
        let phase = if reply.calls.is_empty() { "final_answer" } else { "commentary" };
        let is_recent = !is_generic && family::version(&request.model, "gpt-") >= Some((5, 3));
        let phase = (is_recent || reply.thinking.is_some()).then_some(phase);
        half = stream.say(&format!("msg_{tag}"), &reply.text, phase);
        owed.state.extend(phase.map(str::to_owned));
    }
    if let Some(message) = &reply.failure {
        stream.events.truncate(half);
        let error = json!({ "code": "server_error", "message": message });
        stream.send("failed", response(json!({ "status": "failed", "error": error })));
    } else {
        for (index, call) in reply.calls.iter().enumerate() {
            stream.call(&format!("fc_{index}_{tag}"), call);
        }
        let reason = Some(reply.finish("", "", "max_output_tokens")).filter(|reason| !reason.is_empty());
        let status = if reason.is_some() { "incomplete" } else { "completed" };
        let (details, usage) = (reason.map(|reason| json!({ "reason": reason })), usage(&request.provider, reply));
        let end = json!({ "status": status, "incomplete_details": details, "output": stream.output, "usage": usage });
        stream.send(status, response(end));
    }
    let rest = stream.events.split_off(half);
    Frames { opening: stream.events, rest, owed }
}

fn usage(provider: &str, reply: &Reply) -> Value {
    let usage = json!({
        "input_tokens": reply.input_tokens,
        "input_tokens_details": { "cached_tokens": reply.cached_tokens, "cache_write_tokens": 0 },
        "output_tokens": reply.output_tokens,
        "output_tokens_details": { "reasoning_tokens": reply.reasoning_tokens() },
        "total_tokens": reply.input_tokens + reply.output_tokens,
    });
    match provider {
        "openrouter" => with(usage, json!({ "cost": reply.usd })),
        "xai" => with(usage, json!({ "cost_in_usd_ticks": reply.ticks() })),
        _ => usage,
    }
}
