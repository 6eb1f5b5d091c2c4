//! What chat front ends send, where that differs from a person's message or from a program's call.

use axum::http::HeaderMap;

use super::header;
use crate::message::ApiMessage;

/// Any value marks a side request, for a front end whose prompts were changed.
const SIDE_REQUEST_HEADER: &str = "guildhall-side-request";

/// How the default prompts of side requests begin.
const OPENINGS: [&str; 7] = [
    // LibreChat's titles.
    "Provide a concise, 5-word-or-less title for the conversation",
    "Analyze this conversation and provide:\n1. The detected language",
    "Please generate a concise, 5-word-or-less title for the conversation",
    // NextChat's titles.
    "Please generate a four to five word title summarizing our conversation",
    // Open WebUI's completion of a draft, its emoji for a call, and its merging of answers.
    "### Task:\nYou are an autocompletion system",
    "Your task is to reflect the speaker's likely facial expression",
    "You have been provided with a set of responses from various models",
];

/// In a side request the front end itself asks about a chat: for a title, tags, follow-up questions or search words.
pub fn mark_side_request(headers: &HeaderMap, message: &mut ApiMessage) {
    if !header(headers, SIDE_REQUEST_HEADER).is_empty() || is_side_prompt(&message.text) {
        (message.options.is_side_request, message.options.is_parsed) = (true, true);
    }
}

pub fn is_side_prompt(text: &str) -> bool {
    let text = text.trim();
    // Open WebUI's other prompts. A question about a document begins the same way, and ends otherwise.
    let quotes_a_chat = text.starts_with("### Task:") && text.ends_with("</chat_history>");
    quotes_a_chat || OPENINGS.iter().any(|opening| text.starts_with(opening))
}

/// LibreChat calls through LangChain.js, and its `user` is a MongoDB id. Nothing else tells the first message of one of
/// its chats from a program's next message in a lasting session.
pub fn is_librechat(headers: &HeaderMap, user: &str) -> bool {
    const ID_DIGITS: usize = 24;
    let is_its_id = user.len() == ID_DIGITS && user.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_its_id && header(headers, "user-agent").starts_with("langchainjs-openai")
}
