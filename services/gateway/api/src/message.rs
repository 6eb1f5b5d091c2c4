//! A caller's message, and the event that it becomes.

use guildhall_config::DEFAULT_ACCOUNT;
use guildhall_domain::{MessageId, Platform};
use guildhall_proto::common::{ApiRequest, Attachment, Event, Peer, PeerKind, PriorMessage, Sender};
use guildhall_proto::gateway::File;
use guildhall_rpc::Caller;
use sha2::{Digest, Sha256};
use tonic::Status;

const MAX_NAME_BYTES: usize = 256;
const MAX_TEXT_BYTES: usize = 256 * 1024;
const MAX_HISTORY: usize = 1000;
const MAX_FILES: usize = 10;
/// The sender's id when the operator speaks as nobody else. The event's `operator` flag is what makes them an owner.
const OPERATOR: &str = "operator";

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
    pub stream: bool,
    /// Whether the caller's protocol has no way to show which tool is running.
    pub text_only: bool,
}

impl ApiMessage {
    /// The event, and the files that are still to be saved for it.
    pub fn into_event(self, caller: &Caller) -> Result<(Event, Vec<File>), Status> {
        self.check()?;
        let (speaker, operator) = self.speaker(caller)?;
        let attachment = |file: &File| Attachment {
            name: file.name.clone(),
            media_type: file.media_type.clone(),
            size_bytes: file.content.len() as u64,
            ..Attachment::default()
        };
        let event = Event {
            message_id: self.message_id(&speaker, operator).into(),
            channel: Platform::API.to_owned(),
            account_id: DEFAULT_ACCOUNT.to_owned(),
            peer: Some(Peer { kind: PeerKind::Direct.into(), id: speaker.clone() }),
            sender: Some(Sender { id: speaker.clone(), name: speaker, is_bot: false, ..Sender::default() }),
            text: self.text,
            attachments: self.files.iter().map(attachment).collect(),
            api: Some(ApiRequest {
                agent_id: self.agent_id,
                stateless: self.history.is_some(),
                history: self.history.unwrap_or_default(),
                operator,
                stream: self.stream,
                text_only: self.text_only,
            }),
            ..Event::default()
        };
        Ok((event, self.files))
    }

    fn check(&self) -> Result<(), Status> {
        let names = [("the agent", &self.agent_id), ("`user`", &self.user), ("the idempotency key", &self.retry_key)];
        let bad_name = names.iter().find(|(_, name)| name.len() > MAX_NAME_BYTES || name.contains(char::is_control));
        let problem = if let Some((what, _)) = bad_name {
            format!("{what} may have at most {MAX_NAME_BYTES} bytes and no control characters")
        } else if self.agent_id.is_empty() {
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

    /// Who speaks, and whether it is the operator in their own name.
    fn speaker(&self, caller: &Caller) -> Result<(String, bool), Status> {
        match caller {
            Caller::Operator if self.user.is_empty() => Ok((OPERATOR.to_owned(), true)),
            Caller::Operator => Ok((self.user.clone(), false)),
            Caller::Holder { name, .. } if self.user.is_empty() || self.user == *name => Ok((name.clone(), false)),
            Caller::Holder { name, .. } => Err(Status::permission_denied(format!(
                "only the operator's token may speak as another user; set `user` to \"{name}\", or leave it out"
            ))),
            Caller::Service => {
                Err(Status::permission_denied("a service can't speak to an agent; use a person's token"))
            }
        }
    }

    /// A retry key is one speaker's own, so that nobody gets another's answer by guessing it.
    fn message_id(&self, speaker: &str, operator: bool) -> MessageId {
        if self.retry_key.is_empty() {
            return MessageId::new(Platform::API, &uuid::Uuid::new_v4().simple().to_string());
        }
        let digest = Sha256::digest(format!("{operator}\n{speaker}\n{}\n{}", self.agent_id, self.retry_key));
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
        assert_ne!(id("", "k"), id(OPERATOR, "k"));
        assert_ne!(id("jay", ""), id("jay", ""));
    }
}
