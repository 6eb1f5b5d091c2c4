//! What each provider refuses. A rule's comment names the page or the public thread that it rests on.

mod anthropic;
mod chat;
mod effort;
mod gemini;
mod responses;
mod silent;
mod tools;

use serde_json::Value;

pub use self::anthropic::{cache_marks, last_valid_thinking};
use super::ModelRequest;
use super::errors::{Refusal, Verdict, refuse_unless};
use super::wire::{Wire, keys, list};

/// The complaint is what any server of this wire would have against the request.
pub fn check(wire: Wire, request: &ModelRequest, complaint: Option<String>) -> Verdict {
    complaint.map_or(Ok(()), |complaint| Err(Refusal::new(complaint)))?;
    refuse_unless(request.stream, "this model only streams")?;
    if request.provider.is_empty() {
        return Ok(());
    }
    match wire {
        Wire::Chat => chat::check(request)?,
        Wire::Responses => responses::check(request)?,
        Wire::Messages => anthropic::check(request)?,
        Wire::Gemini => gemini::check(request)?,
        Wire::Ollama => ollama(request)?,
    }
    tools::check(wire, request)?;
    effort::check(wire, request)?;
    silent::check(wire, request)
}

/// Content is a string and arguments are an object, unlike OpenAI's (the Ollama SDK's `Message`).
fn ollama(request: &ModelRequest) -> Verdict {
    for message in list(&request.body["messages"]) {
        refuse_unless(!message["content"].is_array(), "json: cannot unmarshal array into messages.content")?;
        let are_objects = list(&message["tool_calls"]).all(|call| call["function"]["arguments"].is_object());
        refuse_unless(are_objects, "json: cannot unmarshal string into messages.tool_calls.function.arguments")?;
    }
    Ok(())
}

/// Whether the word is one of these, which spaces divide.
fn is_among(word: &str, words: &str) -> bool {
    words.split_whitespace().any(|known| known == word)
}

/// The first field of the object that is not among the known ones.
fn unknown<'a>(object: &'a Value, known: &str) -> Option<&'a str> {
    keys(object).find(|key| !is_among(key, known))
}

fn is_openai(request: &ModelRequest) -> bool {
    matches!(request.provider.as_str(), "openai" | "azure")
}

/// Whether Claude itself answers on the messages wire, and not another model behind a compatible server.
fn is_claude(request: &ModelRequest) -> bool {
    matches!(request.provider.as_str(), "anthropic" | "bedrock" | "azure")
}
