//! The stream of a chat completion.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::completions::{CALL_EXTRAS, THINKING_CHUNKS};
use super::{Decoder, Received, Stop, append, count, is_json, keep_part, list, parse, reported_usd, text};
use crate::budget::Tokens;
use crate::models::failure::Failure;

/// Servers disagree on the type of nearly every field, so only the frame is typed.
#[derive(Deserialize, Default)]
#[serde(default)]
struct Chunk<'a> {
    #[serde(borrow)]
    choices: Option<Vec<Choice<'a>>>,
    usage: Value,
    x_groq: Value,
    error: Value,
    /// MiniMax's status.
    base_resp: Value,
    /// An error that is not wrapped in `error`, as vLLM and llama.cpp send one.
    message: Value,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Choice<'a> {
    delta: Option<Delta>,
    #[serde(borrow)]
    finish_reason: Option<Cow<'a, str>>,
    native_finish_reason: Value,
    error: Value,
    /// Where Kimi puts its count.
    usage: Value,
}

#[derive(Deserialize, Default)]
#[serde(default)]
struct Delta {
    content: Value,
    refusal: Value,
    tool_calls: Value,
    reasoning_content: Value,
    reasoning: Value,
    reasoning_details: Value,
    extra_content: Value,
}

#[derive(Default)]
pub struct Stream {
    /// For each call, the index that the server gave it.
    indexes: Vec<Option<u64>>,
    call_extras: Vec<Value>,
    reasoning_content: String,
    reasoning: String,
    details: Vec<Value>,
    thinking_chunks: String,
    extra_content: Value,
    refusal: String,
}

impl Decoder for Stream {
    fn event(&mut self, data: &str, received: &mut Received) -> Result<(), Failure> {
        if data == "[DONE]" {
            received.stop.get_or_insert(Stop::Finished);
            received.is_complete = true;
            return Ok(());
        }
        let chunk: Chunk = serde_json::from_str(data).map_err(|_| Failure::unreadable(data))?;
        let choice = chunk.choices.and_then(|choices| choices.into_iter().next()).unwrap_or_default();
        for usage in [&choice.usage, &chunk.x_groq["usage"], &chunk.usage].into_iter().filter(|usage| usage.is_object())
        {
            (received.tokens, received.reported_usd) = (tokens(usage), reported_usd(usage));
        }
        if !choice.error.is_null() {
            return Err(Failure::in_stream(&json!({ "error": choice.error })));
        }
        if !chunk.error.is_null() || chunk.message.is_string() || count(&chunk.base_resp["status_code"]) != 0 {
            return Err(Failure::in_stream(&parse(data)?));
        }
        if let Some(delta) = choice.delta {
            self.delta(delta, received)?;
        }
        if let Some(reason) = choice.finish_reason.filter(|reason| !reason.is_empty()) {
            received.stop = Some(stop(&reason, text(&choice.native_finish_reason)));
        }
        Ok(())
    }

    fn finish(self: Box<Self>, received: &mut Received) {
        if !self.refusal.is_empty() {
            received.stop = Some(Stop::Refused(self.refusal));
        }
        let mut state = Map::new();
        let mut keep = |field: &str, value: Value| state.insert(field.to_owned(), value);
        // Servers that send several of these send the same reasoning in each.
        match (self.details.is_empty(), self.reasoning_content.is_empty(), self.reasoning.is_empty()) {
            (false, ..) => keep("reasoning_details", self.details.into()),
            (_, false, _) => keep("reasoning_content", self.reasoning_content.into()),
            (.., false) => keep("reasoning", self.reasoning.into()),
            _ => None,
        };
        if !self.thinking_chunks.is_empty() {
            let thinking = json!([{ "type": "text", "text": self.thinking_chunks }]);
            keep(THINKING_CHUNKS, json!([{ "type": "thinking", "thinking": thinking }]));
        }
        if !self.extra_content.is_null() {
            keep("extra_content", self.extra_content);
        }
        if self.call_extras.iter().any(|extra| !extra.is_null()) {
            keep(CALL_EXTRAS, self.call_extras.into());
        }
        received.state = (!state.is_empty()).then_some(state.into());
    }
}

impl Stream {
    fn delta(&mut self, delta: Delta, received: &mut Received) -> Result<(), Failure> {
        received.write(text(&delta.content));
        let before = self.reasoning_bytes();
        for chunk in list(&delta.content) {
            received.write(text(&chunk["text"]));
            self.thinking_chunks.extend(list(&chunk["thinking"]).iter().map(|piece| text(&piece["text"])));
        }
        self.refusal.push_str(text(&delta.refusal));
        self.reasoning_content.push_str(text(&delta.reasoning_content));
        self.reasoning.push_str(text(&delta.reasoning));
        received.written_bytes += self.reasoning_bytes() - before;
        for detail in list(&delta.reasoning_details) {
            // The readable part of a detail is counted where it came as `reasoning`.
            received.written_bytes += self.detail(detail)?.saturating_sub(text(&delta.reasoning).len());
        }
        if !delta.extra_content.is_null() {
            received.written_bytes += delta.extra_content.to_string().len();
            self.extra_content = delta.extra_content;
        }
        for piece in list(&delta.tool_calls) {
            self.call_piece(piece, received);
            received.check_bounds()?;
        }
        Ok(())
    }

    fn reasoning_bytes(&self) -> usize {
        self.reasoning_content.len().max(self.reasoning.len()) + self.thinking_chunks.len() + self.refusal.len()
    }

    /// OpenRouter streams a block of reasoning in pieces, with its signature last, and wants it back whole.
    /// Returns the bytes that are kept of this piece.
    fn detail(&mut self, piece: &Value) -> Result<usize, Failure> {
        let field = match text(&piece["type"]) {
            "reasoning.text" => "text",
            "reasoning.summary" => "summary",
            _ => "",
        };
        let goes_on = |last: &&mut Value| {
            let is_same = last["type"] == piece["type"] && last["index"] == piece["index"];
            is_same && !field.is_empty() && text(&last["signature"]).is_empty()
        };
        let Some(last) = self.details.last_mut().filter(goes_on) else {
            return keep_part(&mut self.details, piece.clone()).map(|()| piece.to_string().len());
        };
        append(last, field, text(&piece[field]));
        let mut bytes = text(&piece[field]).len();
        for name in ["signature", "id", "format"].into_iter().filter(|name| !text(&piece[name]).is_empty()) {
            bytes += if last[name] == piece[name] { 0 } else { text(&piece[name]).len() };
            last[name] = piece[name].clone();
        }
        Ok(bytes)
    }

    /// Some servers give parallel calls one index or none, and some repeat a call's id and name in every piece.
    fn call_piece(&mut self, piece: &Value, received: &mut Received) {
        let (index, id, name) = (piece["index"].as_u64(), text(&piece["id"]), text(&piece["function"]["name"]));
        let arguments = match &piece["function"]["arguments"] {
            Value::String(text) => text.clone(),
            Value::Null => String::new(),
            parsed => parsed.to_string(),
        };
        let mut candidates = (0..received.calls.len()).rev().filter(|&at| index.is_none() || self.indexes[at] == index);
        let by_id = candidates.clone().find(|&at| !id.is_empty() && received.calls[at].id == id);
        let goes_on = |&at: &usize| {
            let call = &received.calls[at];
            let has_other_id = !id.is_empty() && !call.id.is_empty() && call.id != id;
            // Looking at the end first spares a parse of all the arguments so far, at each piece.
            let is_whole = || call.arguments_json.trim_end().ends_with('}') && is_json(&call.arguments_json);
            name.is_empty()
                || call.name.is_empty()
                || !(has_other_id || call.name != name || !arguments.is_empty() && is_whole())
        };
        let at = by_id.or_else(|| candidates.next()).filter(goes_on).unwrap_or_else(|| {
            self.indexes.push(index);
            self.call_extras.push(Value::Null);
            self.indexes.len() - 1
        });
        if at == received.calls.len() {
            received.add_call("", "", String::new());
        }
        let call = &mut received.calls[at];
        for (field, given) in
            [(&mut call.id, id), (&mut call.name, name)].into_iter().filter(|(field, _)| field.is_empty())
        {
            field.push_str(given);
            received.written_bytes += given.len();
        }
        call.arguments_json.push_str(&arguments);
        received.written_bytes += arguments.len();
        if !piece["extra_content"].is_null() {
            received.written_bytes += piece["extra_content"].to_string().len();
            self.call_extras[at] = piece["extra_content"].clone();
        }
    }
}

/// Servers have many words for an ordinary end, so only those that are known to mean trouble count as such.
fn stop(reason: &str, native: &str) -> Stop {
    let words = if native.is_empty() || native == reason { reason.to_owned() } else { format!("{reason}: {native}") };
    match reason.to_ascii_lowercase().as_str() {
        _ if words.contains("MALFORMED") => Stop::BadCall(words),
        "length" | "max_tokens" => Stop::Length,
        "model_length" | "model_context_window_exceeded" => Stop::Overflow,
        "content_filter" | "sensitive" | "refusal" | "safety" | "recitation" => Stop::Refused(words),
        "abort" | "aborted" | "insufficient_system_resource" | "timeout" => Stop::Abnormal(words),
        other if other.contains("error") => Stop::Abnormal(words),
        _ => Stop::Finished,
    }
}

fn tokens(usage: &Value) -> Tokens {
    let (input, details) = (count(&usage["prompt_tokens"]), &usage["prompt_tokens_details"]);
    let most = |fields: &[&Value]| fields.iter().map(|field| count(field)).max().unwrap_or_default();
    Tokens {
        input,
        cache_read: most(&[&details["cached_tokens"], &usage["prompt_cache_hit_tokens"], &usage["cached_tokens"]]),
        cache_write: most(&[&details["cache_write_tokens"], &details["cache_creation_input_tokens"]]),
        // xAI and Gemini leave reasoning out of the completion's count, but not out of the total.
        output: count(&usage["completion_tokens"]).max(count(&usage["total_tokens"]).saturating_sub(input)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(deltas: &[Value]) -> Received {
        let (mut stream, mut received) = (Box::<Stream>::default(), Received::default());
        for delta in deltas {
            stream.event(&json!({ "choices": [{ "delta": delta }] }).to_string(), &mut received).unwrap();
        }
        stream.finish(&mut received);
        received
    }

    #[test]
    fn parallel_calls_stay_apart_however_a_server_numbers_them() {
        let piece = |index: Option<u64>, id: &str, name: &str, arguments: &str| json!({ "tool_calls": [{ "index": index, "id": id, "function": { "name": name, "arguments": arguments } }] });
        let (zero, one, far) = (Some(0), Some(1), Some(3_000_000));
        let streams = [
            [(zero, "a", "read", "{\"n\":"), (one, "b", "read", "{\"n\":"), (zero, "", "", "1}"), (one, "", "", "2}")],
            [
                (zero, "a", "read", "{\"n\":"),
                (zero, "", "", "1}"),
                (zero, "b", "read", "{\"n\":"),
                (zero, "", "", "2}"),
            ],
            [
                (None, "a", "read", "{\"n\":"),
                (None, "b", "read", "{\"n\":"),
                (None, "a", "", "1}"),
                (None, "b", "", "2}"),
            ],
            [
                (None, "", "read", "{\"n\":"),
                (None, "", "read", "1}"),
                (None, "", "read", "{\"n\":"),
                (None, "", "", "2}"),
            ],
            [
                (one, "a", "read", "{\"n\":"),
                (one, "x", "", "1}"),
                (far, "a", "read", "{\"n\":"),
                (far, "a", "read", "2}"),
            ],
        ];
        for stream in streams {
            let calls = read(&stream.map(|(index, id, name, arguments)| piece(index, id, name, arguments))).calls;
            let calls: Vec<_> = calls.iter().map(|call| (call.name.as_str(), call.arguments_json.as_str())).collect();
            assert_eq!(calls, [("read", "{\"n\":1}"), ("read", "{\"n\":2}")], "{stream:?}");
        }
    }

    #[test]
    fn pieces_of_a_reasoning_block_are_joined_up_to_its_signature() {
        let piece = |text: &str, signature: Option<&str>| json!({ "reasoning": text, "reasoning_details": [{ "type": "reasoning.text", "text": text, "signature": signature, "index": 0 }] });
        let state = read(&[piece("a", None), piece("b", None), piece("", Some("s")), piece("c", Some("t"))]).state;
        let block =
            |text, signature| json!({ "type": "reasoning.text", "text": text, "signature": signature, "index": 0 });
        assert_eq!(state, Some(json!({ "reasoning_details": [block("ab", "s"), block("c", "t")] })));
    }
}
