//! OpenAI's Responses API. Nothing is stored with the provider, so each request carries the reasoning so far.

use guildhall_config::catalogue::Dialect;
use serde_json::{Value, json};

use super::{
    Decoder, Received, Request, Stop, arguments_text, count, data_url, keep_part, list, parse, put_list, replay,
    reported_usd, text,
};
use crate::budget::Tokens;
use crate::models::failure::Failure;
use crate::prompt::messages::{Assistant, Call, Message};
use crate::prompt::system::join;

/// The API refuses a lower limit.
const LEAST_OUTPUT_TOKENS: u32 = 16;

pub fn body(request: &Request) -> Value {
    let (model, listing) = (request.model, request.model.listing.as_ref());
    let max_tokens = request.max_tokens.max(LEAST_OUTPUT_TOKENS);
    let mut body = json!({ "model": model.id, "stream": true, "store": false, "max_output_tokens": max_tokens });
    // Left out, `strict` is on, and the model then fills every optional argument.
    let tools = request.tools.iter().map(|tool| {
        json!({ "type": "function", "name": tool.name, "description": tool.description, "parameters": tool.schema, "strict": false })
    });
    put_list(&mut body, "tools", tools);
    if model.dialect != Dialect::Plain {
        body["prompt_cache_key"] = request.cache_key().into();
    }
    if listing.map_or(request.effort.is_some(), |listing| !listing.efforts.is_empty()) {
        body["include"] = json!(["reasoning.encrypted_content"]);
    }
    if let Some(effort) = request.effort {
        body["reasoning"] = json!({ "effort": effort.word() });
    }

    let mut input = Vec::new();
    let system = [join(&request.system.steady), join(&request.system.passing)];
    let mut parts: Vec<Value> = system.iter().filter(|text| !text.is_empty()).map(|text| input_text(text)).collect();
    if let Some(steady) = parts.first_mut() {
        // The provider marks the request's end by itself. This mark serves the agent's other sessions.
        if listing.is_some_and(|listing| listing.cache_breakpoints) {
            steady["prompt_cache_breakpoint"] = json!({ "mode": "explicit" });
        }
        input.push(json!({ "role": "system", "content": parts }));
    }
    for (position, message) in request.messages.iter().enumerate() {
        match message {
            Message::User(text) => {
                let images = request.images_at(position);
                let images = images
                    .map(|image| json!({ "type": "input_image", "image_url": data_url(image), "detail": "auto" }));
                input.push(json!({ "role": "user", "content": std::iter::once(input_text(text)).chain(images).collect::<Value>() }));
            }
            Message::Assistant(reply) => {
                input.extend(items(reply));
                let results = reply.calls.iter();
                input.extend(
                    results.map(
                        |call| json!({ "type": "function_call_output", "call_id": call.id, "output": call.result }),
                    ),
                );
            }
        }
    }
    body["input"] = input.into();
    body
}

fn input_text(text: &str) -> Value {
    json!({ "type": "input_text", "text": text })
}

fn is_call(item: &Value) -> bool {
    item["type"] == "function_call"
}

fn fill(item: &mut Value, call: &Call) {
    (item["call_id"], item["name"], item["arguments"]) =
        (json!(call.id), json!(call.name), arguments_text(call).into());
}

fn items(reply: &Assistant) -> Vec<Value> {
    replay(reply, is_call, fill).unwrap_or_else(|| {
        let said = (!reply.text.is_empty()).then(|| json!({ "role": "assistant", "content": reply.text }));
        let calls = reply.calls.iter().map(|call| {
            let mut item = json!({ "type": "function_call" });
            fill(&mut item, call);
            item
        });
        said.into_iter().chain(calls).collect()
    })
}

#[derive(Default)]
pub struct Stream {
    items: Vec<Value>,
    /// What the model says of its work on the way. It is no part of the answer.
    commentary: String,
    is_commenting: bool,
    refusal: String,
}

impl Decoder for Stream {
    fn event(&mut self, data: &str, received: &mut Received) -> Result<(), Failure> {
        if data == "[DONE]" {
            return Ok(());
        }
        let mut event = parse(data)?;
        let piece = text(&event["delta"]);
        match text(&event["type"]) {
            "response.output_item.added" => self.is_commenting = event["item"]["phase"] == "commentary",
            "response.output_text.delta" if !self.is_commenting => received.write(piece),
            "response.output_item.done" => self.item(event["item"].take(), received)?,
            "response.completed" | "response.incomplete" => self.end(&event["response"], received)?,
            "response.failed" => return Err(Failure::in_stream(&json!({ "error": event["response"]["error"] }))),
            "error" => return Err(Failure::in_stream(&event)),
            _ if !event["error"].is_null() => return Err(Failure::in_stream(&event)),
            kind => {
                received.written_bytes += piece.len();
                match kind {
                    "response.output_text.delta" => self.commentary.push_str(piece),
                    "response.refusal.delta" => self.refusal.push_str(piece),
                    _ => {}
                }
            }
        }
        Ok(())
    }

    fn finish(mut self: Box<Self>, received: &mut Received) {
        if !self.refusal.is_empty() {
            received.stop = Some(Stop::Refused(std::mem::take(&mut self.refusal)));
        }
        if received.text.is_empty() && !received.calls.is_empty() {
            received.text = std::mem::take(&mut self.commentary);
        }
        // Reasoning that came with no content lives only with the provider, who was told to keep nothing.
        let is_hollow = |item: &Value| item["encrypted_content"].is_null() && list(&item["content"]).is_empty();
        self.items.retain(|item| item["type"] != "reasoning" || !is_hollow(item));
        let has_reasoning = self.items.iter().any(|item| item["type"] == "reasoning");
        let has_phase = self.items.iter().any(|item| !item["phase"].is_null());
        received.state = (has_reasoning || has_phase).then(|| self.items.into());
    }
}

impl Stream {
    fn item(&mut self, mut item: Value, received: &mut Received) -> Result<(), Failure> {
        if is_call(&item) {
            let arguments = item["arguments"].take();
            received.add_call(text(&item["call_id"]), text(&item["name"]), text(&arguments).to_owned());
        }
        received.written_bytes += item.to_string().len();
        received.check_bounds()?;
        keep_part(&mut self.items, item)
    }

    fn end(&mut self, response: &Value, received: &mut Received) -> Result<(), Failure> {
        // Some compatible servers give their items only here.
        if self.items.is_empty() {
            list(&response["output"]).iter().try_for_each(|item| self.item(item.clone(), received))?;
        }
        if received.text.is_empty() {
            let answers = self.items.iter().filter(|item| item["type"] == "message" && item["phase"] != "commentary");
            answers.flat_map(|item| list(&item["content"])).for_each(|part| received.write(text(&part["text"])));
        }
        let (usage, details) = (&response["usage"], &response["usage"]["input_tokens_details"]);
        received.tokens = Tokens {
            input: count(&usage["input_tokens"]),
            cache_read: count(&details["cached_tokens"]),
            cache_write: count(&details["cache_write_tokens"]),
            output: count(&usage["output_tokens"]),
        };
        received.reported_usd = reported_usd(usage);
        received.stop = Some(match response["incomplete_details"]["reason"].as_str() {
            None if response["status"] == "incomplete" => Stop::Abnormal("incomplete".to_owned()),
            None => Stop::Finished,
            Some("max_output_tokens") => Stop::Length,
            Some(reason @ "content_filter") => Stop::Refused(reason.to_owned()),
            Some(other) => Stop::Abnormal(other.to_owned()),
        });
        received.is_complete = true;
        Ok(())
    }
}
