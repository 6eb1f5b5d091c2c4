//! A caller's message, and the event that it becomes.

use guildhall_domain::{MessageId, Platform};
use guildhall_proto::common::{ApiRequest, Attachment, Event, PriorMessage};
use guildhall_proto::gateway::File;
use guildhall_rpc::Caller;
use guildhall_text::Language;
use sha2::{Digest, Sha256};
use tonic::Status;

use crate::pictures;
use crate::speaker::{Speaker, check_conversation_id, check_name};

const MAX_TEXT_BYTES: usize = 256 * 1024;
const MAX_HISTORY: usize = 1000;
const MAX_FILES: usize = 10;

/// A message for an agent, by gRPC or HTTP.
#[derive(Debug, Default)]
pub struct ApiMessage {
    pub agent_id: String,
    pub text: String,
    /// Who speaks. When empty, the token's holder.
    pub user: String,
    /// The messages before this one, when the caller keeps the history and we keep none.
    pub history: Option<Vec<PriorMessage>>,
    /// Makes a retry the same message. May be empty.
    pub retry_key: String,
    pub files: Vec<File>,
    /// The conversation that the caller keeps in view. May be empty.
    pub conversation_id: String,
    /// The language that the caller reads, if they say.
    pub language: Option<Language>,
    pub stream: bool,
    /// Whether the caller's protocol has no way to show which tool is running.
    pub text_only: bool,
}

impl ApiMessage {
    /// The event, and the files that are still to be saved for it.
    pub fn into_event(self, caller: &Caller) -> Result<(Event, Vec<File>), Status> {
        self.check()?;
        let speaker = Speaker::of(caller, &self.user)?;
        let attachment = |file: &File| Attachment {
            name: file.name.clone(),
            // A model is shown only what is called a picture, and a terminal knows no media types.
            media_type: pictures::media_type(&file.content).unwrap_or(&file.media_type).to_owned(),
            size_bytes: file.content.len() as u64,
            ..Attachment::default()
        };
        let message_id = self.message_id(&speaker).into();
        // A person in a conversation is answered by code as one on a platform is. A program expects one language.
        let language = Language::of_message(&self.text).or(self.language).filter(|_| !self.conversation_id.is_empty());
        let api = ApiRequest {
            agent_id: self.agent_id,
            stateless: self.history.is_some(),
            history: self.history.unwrap_or_default(),
            stream: self.stream,
            text_only: self.text_only,
            conversation_id: self.conversation_id,
            ..ApiRequest::default()
        };
        let attachments = self.files.iter().map(attachment).collect();
        let mut event = Event { message_id, text: self.text, attachments, ..speaker.event(api) };
        event.sender.get_or_insert_default().language = language.map_or("", Language::tag).to_owned();
        Ok((event, self.files))
    }

    fn check(&self) -> Result<(), Status> {
        check_name("the agent", &self.agent_id)?;
        check_name("the idempotency key", &self.retry_key)?;
        if !self.conversation_id.is_empty() {
            check_conversation_id(&self.conversation_id)?;
        }
        let problem = if self.agent_id.is_empty() {
            "no agent is named; GET /v1/models lists them".to_owned()
        } else if self.text.trim().is_empty() && self.files.is_empty() {
            "the message is empty; give it some text".to_owned()
        } else if self.text.len() > MAX_TEXT_BYTES {
            "the message is over the limit of 256 KiB; shorten it, or send it as a file".to_owned()
        } else if self.history.as_ref().is_some_and(|history| history.len() > MAX_HISTORY) {
            format!("the history is over the limit of {MAX_HISTORY} messages; shorten it, or set `user`")
        } else if self.files.len() > MAX_FILES {
            format!("a message may have at most {MAX_FILES} files; send the rest in another")
        } else {
            return Ok(());
        };
        Err(Status::invalid_argument(problem))
    }

    /// A retry key is one speaker's own, so that nobody gets another's answer by guessing it.
    fn message_id(&self, Speaker { name, is_operator }: &Speaker) -> MessageId {
        if self.retry_key.is_empty() {
            return MessageId::new(Platform::API, &uuid::Uuid::new_v4().simple().to_string());
        }
        let digest = Sha256::digest(format!("{is_operator}\n{name}\n{}\n{}", self.agent_id, self.retry_key));
        MessageId::new(Platform::API, &hex::encode(&digest[..16]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn id(user: &str, retry_key: &str) -> String {
        let message = ApiMessage {
            agent_id: "ada".into(),
            text: "hi".into(),
            user: user.into(),
            retry_key: retry_key.into(),
            ..ApiMessage::default()
        };
        message.into_event(&Caller::Operator).unwrap().0.message_id
    }

    #[test]
    fn a_retry_key_names_one_message_of_one_speaker() {
        assert_eq!(id("jay", "k"), id("jay", "k"));
        assert_ne!(id("jay", "k"), id("Jay", "k"));
        assert_ne!(id("", "k"), id("operator", "k"));
        assert_ne!(id("jay", ""), id("jay", ""));
    }
}
