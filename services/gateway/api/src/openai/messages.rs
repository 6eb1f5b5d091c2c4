//! A request's list of messages, as the new message and the history before it.

use guildhall_proto::common::Attachment;
use serde_json::Value;

use super::body::{MAX_TEXT_BYTES, too_much_text};
use super::content::Content;
use super::front_ends::is_side_prompt;
use crate::http_error::HttpError;
use crate::message::{ApiMessage, Earlier};

const MAX_PARTS: usize = 10_000;

/// The messages so far.
#[derive(Debug, Default)]
pub struct Messages {
    pub list: Vec<Earlier>,
    /// Whether a tool's call or result came after the last of them.
    ends_with_tool: bool,
    parts: usize,
}

impl Messages {
    pub fn add(&mut self, role: &str, content: &Value) -> Result<(), HttpError> {
        let role = match role {
            "system" | "developer" => Earlier::SYSTEM,
            "user" | "assistant" => role,
            "tool" | "function" => {
                self.add_tool_use();
                return Ok(());
            }
            _ => return Err(HttpError::invalid("a message's role is `system`, `developer`, `user` or `assistant`")),
        };
        self.parts += content.as_array().map_or(0, Vec::len);
        if self.parts > MAX_PARTS {
            return Err(HttpError::invalid(format!("a request may have {MAX_PARTS} content parts; shorten it")));
        }
        let Content { text, files, unread } = Content::read(content);
        let mut earlier = Earlier::new(role, text);
        if earlier.is_users() {
            let refused = |refusal| Attachment { name: "of this message".to_owned(), refusal, ..Attachment::default() };
            (earlier.files, earlier.message.attachments) = (files, unread.into_iter().map(refused).collect());
            self.ends_with_tool = false;
        }
        self.push(earlier);
        Ok(())
    }

    /// An agent runs its own tools, so the calls of the caller's are left out. Their results may be outside text, and
    /// the replies that stay were written with them in view.
    pub fn add_tool_use(&mut self) {
        self.ends_with_tool = true;
        if let Some(asked) = self.list.iter_mut().rfind(|earlier| earlier.is_users()) {
            "a tool's result in the caller's history".clone_into(&mut asked.message.exposed_by);
        }
    }

    fn push(&mut self, earlier: Earlier) {
        let is_reply = |it: &Earlier| it.message.role == Earlier::ASSISTANT;
        match self.list.last_mut() {
            _ if !earlier.is_users() && earlier.message.text.trim().is_empty() => {}
            // What was said before and after a tool's call is one reply.
            Some(last) if is_reply(last) && is_reply(&earlier) => {
                last.message.text.push_str("\n\n");
                last.message.text.push_str(&earlier.message.text);
            }
            _ => self.list.push(earlier),
        }
    }

    /// The last user's message is the new one. Some front ends put instructions after it.
    pub fn into_message(mut self, field: &str) -> Result<ApiMessage, HttpError> {
        if let [only] = &mut self.list[..]
            && is_side_prompt(&only.message.text)
        {
            Earlier::USER.clone_into(&mut only.message.role);
        }
        let last = self.list.iter().rposition(|earlier| !earlier.is_instruction());
        let last = last.filter(|&last| self.list[last].is_users() && !self.ends_with_tool).ok_or_else(|| {
            HttpError::invalid(format!(
                "`{field}` must end with a message whose role is `user`; an agent runs its own tools"
            ))
        })?;
        let Earlier { message, files } = self.list.remove(last);
        // One unreadable part must not fail the rest of its chat, so only the new message is refused for it.
        if let Some(unread) = message.attachments.into_iter().next() {
            return Err(HttpError::invalid(unread.refusal));
        }
        Ok(ApiMessage { text: message.text, files, history: self.list, ..ApiMessage::default() })
    }
}

pub fn text_bytes(history: &[Earlier]) -> usize {
    history.iter().map(|earlier| earlier.message.text.len()).sum()
}

pub fn check_text_size(message: &ApiMessage) -> Result<(), HttpError> {
    if text_bytes(&message.history) + message.text.len() >= MAX_TEXT_BYTES { Err(too_much_text()) } else { Ok(()) }
}
