//! Ollama's own chat API.

use guildhall_config::Effort;
use serde_json::{Value, json};

use super::{
    Decoder, Received, Request, Stop, arguments_object, base64, count, function_tool, list, parse, put_list, state_of,
    text,
};
use crate::models::failure::Failure;
use crate::prompt::messages::Message;
use crate::prompt::system::join;

pub fn body(request: &Request) -> Value {
    // With no `num_ctx`, Ollama cuts the prompt to a small window of its own and says nothing.
    let options = json!({ "num_ctx": request.model.context_window, "num_predict": request.max_tokens });
    let mut body = json!({ "model": request.model.id, "stream": true, "options": options });
    put_list(&mut body, "tools", request.tools.iter().map(function_tool));
    match request.effort {
        Some(effort) if request.model.id.contains("gpt-oss") => {
            body["think"] = effort.clamp(Effort::Low, Effort::High).word().into();
        }
        Some(effort) => body["think"] = (effort != Effort::Off).into(),
        None => {}
    }

    let system = join(request.system.parts());
    let mut messages = Vec::from_iter((!system.is_empty()).then(|| json!({ "role": "system", "content": system })));
    for (position, message) in request.messages.iter().enumerate() {
        match message {
            Message::User(text) => {
                let mut message = json!({ "role": "user", "content": text });
                put_list(&mut message, "images", request.images_at(position).map(|image| base64(image).into()));
                messages.push(message);
            }
            Message::Assistant(reply) => {
                let mut message = json!({ "role": "assistant", "content": reply.text });
                let calls = reply.calls.iter();
                let calls =
                    calls.map(|call| json!({ "function": { "name": call.name, "arguments": arguments_object(call) } }));
                put_list(&mut message, "tool_calls", calls);
                if let thinking @ Value::String(_) = state_of(reply) {
                    message["thinking"] = thinking;
                }
                messages.push(message);
                let results = reply.calls.iter();
                messages.extend(
                    results.map(|call| json!({ "role": "tool", "tool_name": call.name, "content": call.result })),
                );
            }
        }
    }
    body["messages"] = messages.into();
    body
}

#[derive(Default)]
pub struct Stream {
    thinking: String,
}

impl Decoder for Stream {
    fn event(&mut self, data: &str, received: &mut Received) -> Result<(), Failure> {
        let event = parse(data)?;
        if !event["error"].is_null() {
            return Err(Failure::in_stream(&event));
        }
        let message = &event["message"];
        received.write(text(&message["content"]));
        self.thinking.push_str(text(&message["thinking"]));
        received.written_bytes += text(&message["thinking"]).len();
        for call in list(&message["tool_calls"]) {
            let arguments = Some(&call["function"]["arguments"]).filter(|it| !it.is_null()).map(Value::to_string);
            received.add_call(text(&call["id"]), text(&call["function"]["name"]), arguments.unwrap_or_default());
        }
        if event["done"] == true {
            received.tokens.input = count(&event["prompt_eval_count"]);
            received.tokens.output = count(&event["eval_count"]);
            received.stop = Some(match text(&event["done_reason"]) {
                "" | "stop" => Stop::Finished,
                "length" => Stop::Length,
                other => Stop::Abnormal(other.to_owned()),
            });
            received.is_complete = true;
        }
        Ok(())
    }

    fn finish(self: Box<Self>, received: &mut Received) {
        received.state = (!self.thinking.is_empty()).then(|| self.thinking.into());
    }
}
