//! A caller's message, and the event that it becomes.

use guildhall_domain::{MessageId, Platform};
use guildhall_proto::common::{ApiRequest, Attachment, Event, PriorMessage};
use guildhall_proto::gateway::File;
use guildhall_rpc::MAX_FILE_MESSAGE_BYTES;
use guildhall_text::Language;
use sha2::{Digest, Sha256};
use tonic::Status;

use crate::pictures;
use crate::speaker::{Speaker, check_conversation_id, check_name};

const MAX_TEXT_BYTES: usize = 256 * 1024;
pub const MAX_HISTORY: usize = 1000;
const MAX_FILES: usize = 10;
/// Each of these is handed to the memory service again with every message.
const MAX_EARLIER_FILES: usize = 50;

/// A message for an agent, by gRPC, HTTP or MCP.
#[derive(Debug, Default)]
pub struct ApiMessage {
    pub agent_id: String,
    pub text: String,
    pub files: Vec<Upload>,
    /// The caller's instructions and, if it is stateless, the messages before this one.
    pub history: Vec<Earlier>,
    /// Makes a retry the same message. May be empty.
    pub retry_key: String,
    /// The conversation that the caller keeps in view. May be empty.
    pub conversation_id: String,
    /// The language that the caller reads, if they say.
    pub language: Option<Language>,
    pub stream: bool,
    /// The call's other options. Its agent, history, conversation and `stream` are taken from the fields above.
    pub options: ApiRequest,
}

/// A file that is not saved yet.
#[derive(Debug, Default, PartialEq)]
pub struct Upload {
    pub name: String,
    pub media_type: String,
    pub content: Vec<u8>,
    /// Whether it is the sender's speech, which is transcribed.
    pub is_voice: bool,
}

/// A message before the new one.
#[derive(Debug, Default, PartialEq)]
pub struct Earlier {
    /// Each of its attachments has a path or a refusal already.
    pub message: PriorMessage,
    pub files: Vec<Upload>,
}

impl Earlier {
    pub const SYSTEM: &str = "system";
    pub const USER: &str = "user";
    pub const ASSISTANT: &str = "assistant";

    pub fn new(role: &str, text: String) -> Self {
        PriorMessage { role: role.to_owned(), text, ..PriorMessage::default() }.into()
    }

    pub fn is_instruction(&self) -> bool {
        self.message.role == Self::SYSTEM
    }

    pub fn is_users(&self) -> bool {
        self.message.role == Self::USER
    }
}

impl From<PriorMessage> for Earlier {
    fn from(message: PriorMessage) -> Self {
        Self { message, files: Vec::new() }
    }
}

impl From<File> for Upload {
    fn from(File { name, media_type, content }: File) -> Self {
        Self { name, media_type, content, is_voice: false }
    }
}

impl Upload {
    fn attachment(&self) -> Attachment {
        Attachment {
            name: self.name.clone(),
            // A model is shown only what is called a picture, and a terminal knows no media types.
            media_type: pictures::media_type(&self.content).unwrap_or(&self.media_type).to_owned(),
            size_bytes: self.content.len() as u64,
            is_voice: self.is_voice,
            ..Attachment::default()
        }
    }
}

impl ApiMessage {
    /// The event, and the bytes of its [`unsaved`] attachments in their order.
    pub fn into_event(self, speaker: &Speaker) -> Result<(Event, Vec<Vec<u8>>), Status> {
        self.check()?;
        let message_id = self.message_id(speaker).into();
        // A person in a conversation is answered by code as one on a platform is. A program expects one language.
        let language = Language::of_message(&self.text).or(self.language).filter(|_| !self.conversation_id.is_empty());
        let (history, mut contents) = with_attachments(self.history);
        let (agent_id, conversation_id) = (self.agent_id, self.conversation_id);
        let api = ApiRequest { agent_id, history, conversation_id, stream: self.stream, ..self.options };
        let attachments = self.files.iter().map(Upload::attachment).collect();
        contents.extend(self.files.into_iter().map(|file| file.content));
        let mut event = Event { message_id, text: self.text, attachments, ..speaker.event(api) };
        event.sender.get_or_insert_default().language = language.map_or("", Language::tag).to_owned();
        Ok((event, contents))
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
        } else if self.history.iter().filter(|earlier| !earlier.is_instruction()).count() > MAX_HISTORY {
            format!("the history is over the limit of {MAX_HISTORY} messages; shorten it, or start a new chat")
        } else if self.files.len() > MAX_FILES {
            format!("a message may have at most {MAX_FILES} files; send the rest in another")
        } else if self.files.iter().map(|file| file.content.len()).sum::<usize>() > MAX_FILE_MESSAGE_BYTES {
            "a message's files may have 32 MiB in all; send fewer, or smaller ones".to_owned()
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

/// Gives each file an attachment, and returns the bytes of those that are to be saved.
fn with_attachments(history: Vec<Earlier>) -> (Vec<PriorMessage>, Vec<Vec<u8>>) {
    let mut left: usize = history.iter().map(|earlier| earlier.files.len()).sum();
    let (mut messages, mut contents) = (Vec::new(), Vec::new());
    for Earlier { mut message, files } in history {
        for file in files {
            let mut attachment = file.attachment();
            if left > MAX_EARLIER_FILES {
                attachment.refusal = format!("only the last {MAX_EARLIER_FILES} files of a history are kept");
            } else {
                contents.push(file.content);
            }
            message.attachments.push(attachment);
            left -= 1;
        }
        messages.push(message);
    }
    (messages, contents)
}

/// The attachments that still need a path: the history's, and then the message's own.
pub fn unsaved(event: &mut Event) -> Vec<&mut Attachment> {
    let earlier = event.api.iter_mut().flat_map(|api| &mut api.history).flat_map(|message| &mut message.attachments);
    earlier.chain(&mut event.attachments).filter(|file| file.path.is_empty() && file.refusal.is_empty()).collect()
}

#[cfg(test)]
mod tests {
    use guildhall_rpc::Caller;

    use super::*;

    fn event(user: &str, message: ApiMessage) -> (Event, Vec<Vec<u8>>) {
        let message = ApiMessage { agent_id: "ada".into(), text: "hi".into(), ..message };
        message.into_event(&Speaker::of(&Caller::Operator, user).unwrap()).unwrap()
    }

    #[test]
    fn a_retry_key_names_one_message_of_one_speaker() {
        let id = |user, key: &str| event(user, ApiMessage { retry_key: key.into(), ..Default::default() }).0.message_id;
        assert_eq!(id("jay", "k"), id("jay", "k"));
        assert_ne!(id("jay", "k"), id("Jay", "k"));
        assert_ne!(id("", "k"), id("operator", "k"));
        assert_ne!(id("jay", ""), id("jay", ""));
    }

    #[test]
    fn each_file_that_is_saved_meets_its_own_attachment_and_the_oldest_are_refused() {
        let file = |number: u8| Upload { name: number.to_string(), content: vec![number], ..Upload::default() };
        let history = (0..52).map(|number| Earlier { files: vec![file(number)], ..Earlier::default() }).collect();
        let (mut event, contents) = event("", ApiMessage { history, files: vec![file(52)], ..Default::default() });
        let names: Vec<String> = unsaved(&mut event).into_iter().map(|file| file.name.clone()).collect();
        assert_eq!(names, (2..=52).map(|number: u8| number.to_string()).collect::<Vec<_>>());
        assert_eq!(contents.concat(), (2..=52).collect::<Vec<u8>>());
    }
}
