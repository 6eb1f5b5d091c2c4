//! Google's generate-content wire. Its calls need not have ids, so a result answers the call of its name.

use serde_json::{Value, json};

use super::ledger::Owed;
use super::reply::Call;
use super::wire::{Frames, Wire, data, halves, list, pieces, require, string};
use super::{Message, ModelRequest, Reply, errors, family, seal};

/// Google reads a field's name in camel case or in snake case.
pub fn is_named(key: &str, camel: &str) -> bool {
    let snake = camel.chars().flat_map(|it| [it.is_ascii_uppercase().then_some('_'), Some(it.to_ascii_lowercase())]);
    key == camel || key.chars().eq(snake.flatten())
}

pub fn field<'a>(value: &'a Value, camel: &str) -> &'a Value {
    let mut fields = value.as_object().into_iter().flatten();
    fields.find(|(key, _)| is_named(key, camel)).map_or(&Value::Null, |(_, value)| value)
}

/// The values of one kind among a content's parts.
pub fn parts<'a>(content: &'a Value, kind: &'static str) -> impl Iterator<Item = &'a Value> {
    list(&content["parts"]).map(move |part| field(part, kind)).filter(|value| !value.is_null())
}

pub fn signature_of(call: &Call) -> String {
    seal::sign("", &[&seal::digest(&call.id)])
}

pub fn read(request: &mut ModelRequest) -> Result<(), String> {
    let body = &request.body;
    request.model =
        request.path.rsplit('/').next().and_then(|last| last.split(':').next()).unwrap_or_default().to_owned();
    request.stream = true;
    request.messages.push(Message::new("system", string(&field(body, "systemInstruction")["parts"]), Vec::new()));
    let declarations = list(&body["tools"]).flat_map(|tool| list(field(tool, "functionDeclarations")));
    request.tools = declarations.map(|tool| string(&tool["name"])).collect();
    request.max_tokens = field(field(body, "generationConfig"), "maxOutputTokens").as_u64();
    for content in list(&body["contents"]) {
        require(list(&content["parts"]).next().is_some(), "contents.parts must not be empty")?;
        let result = |it: &Value| Message::new("tool", result_text(&it["response"]), vec![string(&it["name"])]);
        request.messages.extend(parts(content, "functionResponse").map(result));
        if parts(content, "functionResponse").next().is_none() || parts(content, "text").next().is_some() {
            let role = if content["role"] == "model" { "assistant" } else { "user" };
            let said = list(&content["parts"]).filter(|part| part["thought"] != true);
            let names = parts(content, "functionCall").map(|call| string(&call["name"])).collect();
            let ids = parts(content, "functionCall").map(|call| &call["id"]);
            let state = parts(content, "thoughtSignature").chain(ids).map(string).collect();
            let text = said.map(|part| string(&part["text"])).collect();
            request.messages.push(Message { state, ..Message::new(role, text, names) });
        }
    }
    Ok(())
}

/// A result is any object, and most clients put their text in its one field.
fn result_text(response: &Value) -> String {
    let text = ["content", "output", "result", "error"].iter().find_map(|key| response[key].as_str());
    text.map_or_else(|| response.to_string(), str::to_owned)
}

pub fn write(request: &ModelRequest, reply: &Reply) -> Frames {
    let is_generic = request.provider.is_empty();
    let chunk = |candidate: Value, usage: Value| {
        let model = &request.model;
        data(json!({ "candidates": [candidate], "usageMetadata": usage, "modelVersion": model, "responseId": "r1" }))
    };
    let saying = |parts: Vec<Value>| json!({ "content": { "role": "model", "parts": parts }, "index": 0 });
    let input = reply.input_tokens;
    let early = |part| chunk(saying(vec![part]), json!({ "promptTokenCount": input, "totalTokenCount": input }));
    let config = field(field(&request.body, "generationConfig"), "thinkingConfig");
    let shown = reply.thinking.iter().filter(|_| is_generic || *field(config, "includeThoughts") == true);
    let mut opening: Vec<String> =
        shown.flat_map(|text| pieces(text)).map(|text| early(json!({ "text": text, "thought": true }))).collect();
    let (first, second) = halves(&reply.text);
    opening.extend((is_generic || !first.is_empty()).then(|| early(json!({ "text": first }))));
    if let Some(message) = &reply.failure {
        return Frames::failing(opening, data(errors::body("google", Wire::Gemini, 503, message, None)));
    }
    let finish = reply.finish("STOP", "STOP", "MAX_TOKENS");
    let has_text = is_generic || !second.is_empty() || (reply.calls.is_empty() && finish == "STOP");
    let mut parts: Vec<Value> = has_text.then(|| json!({ "text": second })).into_iter().collect();
    let (is_recent, mut owed) = (!is_generic && family::signs_calls(&request.model), Owed::default());
    for (index, call) in reply.calls.iter().enumerate() {
        let mut part = json!({ "functionCall": { "name": call.name, "args": call.parsed_arguments() } });
        if is_recent {
            part["functionCall"]["id"] = call.id.clone().into();
            owed.state.push(call.id.clone());
        }
        // Of parallel calls only the first is signed (ai.google.dev, "Thought Signatures").
        if index == 0 && (is_generic || is_recent || reply.thinking.is_some()) {
            let signature = if is_generic { format!("signature-of-{}", call.id) } else { signature_of(call) };
            part["thoughtSignature"] = signature.clone().into();
            owed.state.push(signature);
        }
        parts.push(part);
    }
    if let (Some(text), true) = (&reply.thinking, reply.calls.is_empty()) {
        parts.push(json!({ "text": "", "thoughtSignature": seal::sign("", &[&seal::digest(text)]) }));
    }
    // Thoughts are billed as output, but are counted apart from the candidates.
    let usage = json!({
        "promptTokenCount": input,
        "cachedContentTokenCount": reply.cached_tokens,
        "candidatesTokenCount": reply.output_tokens - reply.reasoning_tokens(),
        "thoughtsTokenCount": reply.reasoning_tokens(),
        "totalTokenCount": input + reply.output_tokens,
    });
    let mut last = if parts.is_empty() { json!({ "index": 0 }) } else { saying(parts) };
    last["finishReason"] = finish.into();
    Frames { opening, rest: vec![chunk(last, usage)], owed }
}
