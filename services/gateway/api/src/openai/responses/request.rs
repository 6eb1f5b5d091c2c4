//! A request for a response, and the message that it becomes.

use guildhall_store::Store;
use serde::Deserialize;
use serde_json::{Value, json};

use super::object::response_of_item;
use super::stored::{Stored, history_through};
use crate::http_error::HttpError;
use crate::message::{ApiMessage, Earlier, MAX_HISTORY};
use crate::openai::body::MAX_TEXT_BYTES;
use crate::openai::format;
use crate::openai::messages::{Messages, check_text_size, text_bytes};

/// Sampling settings and tools are the agent's own, so a request's are not read.
#[derive(Deserialize)]
struct Request {
    model: String,
    input: Value,
    instructions: Option<String>,
    previous_response_id: Option<String>,
    #[serde(default)]
    conversation: Value,
    user: Option<String>,
    stream: Option<bool>,
    background: Option<bool>,
    truncation: Option<String>,
    #[serde(default)]
    text: Value,
    #[serde(default)]
    metadata: Value,
}

pub struct Call {
    request: Request,
    message: ApiMessage,
}

/// An `item_reference` stands in the history under this role, with a response's id as its text, until it is looked up.
const REFERENCE: &str = "reference";

pub fn parse(body: &[u8]) -> Result<Call, HttpError> {
    let mut request: Request = serde_json::from_slice(body)
        .map_err(|error| HttpError::invalid(format!("the body is not a responses request: {error}")))?;
    if request.background == Some(true) {
        return Err(HttpError::invalid("leave `background` out; a turn goes on after a hang-up anyway"));
    }
    let mut messages = Messages::default();
    match request.input.take() {
        Value::Array(items) => items.into_iter().try_for_each(|item| add_item(&mut messages, &item))?,
        text => messages.add(Earlier::USER, &text)?,
    }
    Ok(Call { message: messages.into_message("input")?, request })
}

fn add_item(messages: &mut Messages, item: &Value) -> Result<(), HttpError> {
    match (item["role"].as_str(), item["type"].as_str().unwrap_or("item_reference")) {
        (Some(role), _) => return messages.add(role, &item["content"]),
        (None, "item_reference") => {
            let id = item["id"].as_str().and_then(response_of_item);
            let id = id.ok_or_else(|| HttpError::invalid("an item needs a `role`, or the `id` of an earlier reply"))?;
            // A streamed response may have several items, and its one stored reply stands for them all.
            let reference = Earlier::new(REFERENCE, id);
            if messages.list.last() != Some(&reference) {
                messages.list.push(reference);
            }
        }
        // Another model's reasoning is of use to that model alone.
        (None, "reasoning") => {}
        (None, _) => messages.add_tool_use(),
    }
    Ok(())
}

impl Call {
    pub fn user(&self) -> &str {
        self.request.user.as_deref().unwrap_or_default()
    }

    /// Also gives the request's fields that a response repeats. Only this audience's earlier responses are found.
    pub async fn into_message(self, store: &Store, audience: &str) -> Result<(ApiMessage, Value), HttpError> {
        let Self { request, mut message } = self;
        let conversation = request.conversation.as_str().or(request.conversation["id"].as_str());
        let mut history = match &request.previous_response_id {
            Some(id) => {
                let (turn, result) = Stored::answered(store, id, audience).await?;
                history_through(turn, result, &request.model)?
            }
            None => Vec::new(),
        };
        history.extend(with_references_read(std::mem::take(&mut message.history), store, audience).await?);
        if conversation.is_some() && !history.iter().all(Earlier::is_instruction) {
            return Err(HttpError::invalid("a `conversation` keeps its own history; send only the new message"));
        }

        let format = format::instruction(&request.text["format"]);
        let instructions = request.instructions.iter().chain(&format).cloned().collect::<Vec<_>>().join("\n\n");
        if request.truncation.as_deref() == Some("auto") {
            drop_oldest(&mut history, MAX_TEXT_BYTES.saturating_sub(instructions.len() + message.text.len()));
        }
        // This is first even when it is empty, so that the next response knows what not to carry over.
        history.insert(0, Earlier::new(Earlier::SYSTEM, instructions));
        (message.options.stateless, message.options.is_parsed) = (conversation.is_none(), format.is_some());
        let message = ApiMessage {
            agent_id: request.model,
            history,
            conversation_id: conversation.unwrap_or_default().to_owned(),
            stream: request.stream.unwrap_or(false),
            ..message
        };
        check_text_size(&message)?;
        let echo = json!({
            "instructions": request.instructions,
            "previous_response_id": request.previous_response_id,
            "conversation": conversation.map(|id| json!({ "id": id })),
            "truncation": request.truncation,
            "user": request.user,
            "text": request.text,
            "metadata": request.metadata,
        });
        Ok((message, echo))
    }
}

async fn with_references_read(
    mut history: Vec<Earlier>,
    store: &Store,
    audience: &str,
) -> Result<Vec<Earlier>, HttpError> {
    if history.iter().filter(|earlier| earlier.message.role == REFERENCE).count() > MAX_HISTORY {
        return Err(HttpError::invalid(format!("`input` may refer to at most {MAX_HISTORY} items; shorten it")));
    }
    for position in 0..history.len() {
        if history[position].message.role == REFERENCE {
            let (_, result) = Stored::answered(store, &history[position].message.text, audience).await?;
            let asked = history[..position].iter_mut().rfind(|earlier| earlier.is_users());
            if let Some((asked, provenance)) = asked.zip(result.provenance) {
                asked.message.exposed_by = provenance.exposed_by;
            }
            history[position] = Earlier::new(Earlier::ASSISTANT, result.text);
        }
    }
    Ok(history)
}

/// Drops the oldest exchanges, and no instruction, until the rest is within the limits.
fn drop_oldest(history: &mut Vec<Earlier>, room: usize) {
    let mut count = history.iter().filter(|earlier| !earlier.is_instruction()).count();
    let (mut bytes, mut is_dropping, mut exposed_by) = (text_bytes(history), false, String::new());
    history.retain_mut(|earlier| {
        if earlier.is_instruction() {
            return true;
        }
        is_dropping = count > MAX_HISTORY || bytes >= room || (is_dropping && !earlier.is_users());
        let message = &mut earlier.message;
        if is_dropping {
            (count, bytes) = (count - 1, bytes - message.text.len());
            if !message.exposed_by.is_empty() || !message.attachments.is_empty() || !earlier.files.is_empty() {
                "outside text earlier in this conversation".clone_into(&mut exposed_by);
            }
        } else if !exposed_by.is_empty() {
            // The replies that stay were written with it in view.
            message.exposed_by = std::mem::take(&mut exposed_by);
        }
        !is_dropping
    });
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn truncation_drops_whole_exchanges_and_keeps_instructions_and_exposure() {
        let said = [("system", "s"), ("user", "one"), ("assistant", "1"), ("user", "two"), ("assistant", "2")];
        let mut history: Vec<Earlier> = said.into_iter().map(|(role, text)| Earlier::new(role, text.into())).collect();
        history[1].message.exposed_by = "a page".into();
        drop_oldest(&mut history, 9);
        assert_eq!(history.iter().map(|it| it.message.text.as_str()).collect::<Vec<_>>(), ["s", "two", "2"]);
        assert!(!history[1].message.exposed_by.is_empty());
    }
}
