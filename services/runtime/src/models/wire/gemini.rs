//! Google's `generateContent`.

use guildhall_config::Effort;
use serde_json::{Value, json};

use super::{
    Decoder, Received, Request, Stop, append, arguments_object, base64, count, keep_part, list, parse, push_parts,
    replay, text, thinking_budget,
};
use crate::budget::Tokens;
use crate::models::failure::Failure;
use crate::prompt::messages::{Assistant, Call, Message};
use crate::prompt::system::join;

/// What Google's guide to thought signatures gives for a call that Gemini did not write.
pub const UNSIGNED: &str = "skip_thought_signature_validator";

pub fn body(request: &Request) -> Value {
    let mut body = json!({ "generationConfig": { "maxOutputTokens": request.max_tokens } });
    let system = join(request.system.parts());
    if !system.is_empty() {
        body["systemInstruction"] = json!({ "parts": [{ "text": system }] });
    }
    if !request.tools.is_empty() {
        // `parameters` takes only a subset of OpenAPI's schemas.
        let tools = request.tools.iter();
        let tools = tools
            .map(|it| json!({ "name": it.name, "description": it.description, "parametersJsonSchema": it.schema }));
        body["tools"] = json!([{ "functionDeclarations": tools.collect::<Value>() }]);
    }
    if let Some(effort) = request.effort {
        body["generationConfig"]["thinkingConfig"] = match request.model.id.starts_with("gemini-2") {
            true => json!({ "thinkingBudget": thinking_budget(effort) }),
            false => json!({ "thinkingLevel": effort.clamp(Effort::Minimal, Effort::Xhigh).word().to_uppercase() }),
        };
    }

    let mut contents = Vec::new();
    for (position, message) in request.messages.iter().enumerate() {
        match message {
            Message::User(text) => {
                let images = request.images_at(position);
                let images = images
                    .map(|image| json!({ "inlineData": { "mimeType": image.media_type, "data": base64(image) } }));
                // Words may not share a content with the results of calls.
                contents.push(json!({ "role": "user", "parts": std::iter::once(json!({ "text": text })).chain(images).collect::<Value>() }));
            }
            Message::Assistant(reply) => {
                let parts = parts(reply);
                let results = parts.iter().filter(|part| is_call(part)).zip(&reply.calls).map(result).collect();
                push_parts(&mut contents, "model", "parts", parts);
                push_parts(&mut contents, "user", "parts", results);
            }
        }
    }
    body["contents"] = contents.into();
    body
}

fn is_call(part: &Value) -> bool {
    part["functionCall"].is_object()
}

fn fill(part: &mut Value, call: &Call) {
    part["functionCall"]["name"] = json!(call.name);
    part["functionCall"]["args"] = arguments_object(call);
}

fn parts(reply: &Assistant) -> Vec<Value> {
    let mut parts = replay(reply, is_call, fill).unwrap_or_else(|| {
        let calls = reply.calls.iter().map(|call| {
            let mut part = json!({});
            fill(&mut part, call);
            part
        });
        (!reply.text.is_empty()).then(|| json!({ "text": reply.text })).into_iter().chain(calls).collect()
    });
    if let Some(first) =
        parts.iter_mut().find(|part| is_call(part)).filter(|part| part.get("thoughtSignature").is_none())
    {
        first["thoughtSignature"] = UNSIGNED.into();
    }
    parts
}

fn result((part, call): (&Value, &Call)) -> Value {
    let mut result = json!({ "functionResponse": { "name": call.name, "response": { "output": call.result } } });
    if let Some(id) = part["functionCall"].get("id") {
        result["functionResponse"]["id"] = id.clone();
    }
    result
}

#[derive(Default)]
pub struct Stream {
    parts: Vec<Value>,
}

impl Decoder for Stream {
    fn event(&mut self, data: &str, received: &mut Received) -> Result<(), Failure> {
        let event = parse(data)?;
        if !event["error"].is_null() {
            return Err(Failure::in_stream(&event));
        }
        let (candidate, usage) = (&event["candidates"][0], &event["usageMetadata"]);
        list(&candidate["content"]["parts"]).iter().try_for_each(|part| self.part(part.clone(), received))?;
        if usage.is_object() {
            received.tokens = Tokens {
                input: count(&usage["promptTokenCount"]),
                cache_read: count(&usage["cachedContentTokenCount"]),
                cache_write: 0,
                output: count(&usage["candidatesTokenCount"]) + count(&usage["thoughtsTokenCount"]),
            };
        }
        if let Some(reason) = candidate["finishReason"].as_str() {
            received.stop = Some(stop(reason, text(&candidate["finishMessage"])));
        }
        if let Some(reason) = event["promptFeedback"]["blockReason"].as_str() {
            received.stop = Some(Stop::Refused(reason.to_owned()));
        }
        Ok(())
    }

    fn finish(self: Box<Self>, received: &mut Received) {
        let is_needed = |part: &Value| part.get("thoughtSignature").or(part["functionCall"].get("id")).is_some();
        received.state = self.parts.iter().any(is_needed).then(|| self.parts.into());
    }
}

impl Stream {
    fn part(&mut self, mut part: Value, received: &mut Received) -> Result<(), Failure> {
        let is_plain = |part: &Value| part.as_object().is_some_and(|it| it.len() == 1) && part["text"].is_string();
        if part["thought"] != true {
            received.write(text(&part["text"]));
        }
        if is_call(&part) {
            let arguments = part["functionCall"]["args"].take();
            let arguments = if arguments.is_null() { String::new() } else { arguments.to_string() };
            received.add_call(text(&part["functionCall"]["id"]), text(&part["functionCall"]["name"]), arguments);
        }
        // A part with a signature must go back as it came, so only plain text is joined.
        match self.parts.last_mut().filter(|last| is_plain(last)) {
            Some(last) if is_plain(&part) => append(last, "text", text(&part["text"])),
            _ if is_plain(&part) && part["text"] == "" => {}
            _ => {
                received.written_bytes += if is_plain(&part) { 0 } else { part.to_string().len() };
                keep_part(&mut self.parts, part)?;
            }
        }
        received.check_bounds()
    }
}

fn stop(reason: &str, message: &str) -> Stop {
    let words = if message.is_empty() { reason.to_owned() } else { format!("{reason}: {message}") };
    match reason {
        "STOP" => Stop::Finished,
        "MAX_TOKENS" => Stop::Length,
        "MALFORMED_FUNCTION_CALL" | "UNEXPECTED_TOOL_CALL" | "TOO_MANY_TOOL_CALLS" => Stop::BadCall(words),
        "SAFETY" | "RECITATION" | "LANGUAGE" | "BLOCKLIST" | "PROHIBITED_CONTENT" | "SPII" | "MODEL_ARMOR" => {
            Stop::Refused(words)
        }
        _ => Stop::Abnormal(words),
    }
}
