//! `ask_agent` and `read_conversation`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use guildhall_proto::common::{ApiRequest, TurnResult, TurnStatus};
use guildhall_proto::gateway::{ChatEntry, ChatFile, chat_entry::Content};
use guildhall_proto::tools::ApprovalState;
use guildhall_store::metrics::label;
use guildhall_text::truncate;
use rmcp::model::ContentBlock;
use schemars::JsonSchema;
use serde::Deserialize;
use tokio::time::{Instant, timeout, timeout_at};
use tonic::Status;

use super::Handler;
use super::tool::{Output, Tool, agent, text, wait};
use crate::conversations::Conversation;
use crate::message::ApiMessage;

const USUAL_CONVERSATION: &str = "mcp";
const ENTRIES_READ: usize = 10;
/// The last reply is given whole. The entries before it only remind the reader.
const EARLIER_ENTRY_CHARS: usize = 1_000;
const MAX_FILES: usize = 5;
const MAX_PICTURE_BYTES: usize = 3 << 20;
const MAX_TEXT_FILE_BYTES: usize = 64 << 10;

pub(super) struct Ask;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct AskArgs {
    /// The question or task, with all that the agent needs to know. It can't see your own conversation
    message: String,
    /// Who is asked
    agent: Option<String>,
    /// A name of a-z, 0-9 and dashes. A new name starts afresh, and a used one goes on. Default: "mcp"
    conversation: Option<String>,
    /// How long to wait for the reply, at most 50. Default: 50
    wait_seconds: Option<u64>,
}

impl Tool for Ask {
    type Args = AskArgs;
    const NAME: &str = "ask_agent";
    const TITLE: &str = "Ask an agent";
    const DESCRIPTION: &str = "Send a message to one of the team's agents, and get its reply. The agent remembers the \
        conversation, and may act with its own tools, so do not send a message twice. If it is still working when the \
        wait ends, get the reply with read_conversation.";
    const IS_READ_ONLY: bool = false;

    fn is_offered(_: &Handler) -> bool {
        true
    }

    async fn run(handler: &Handler, args: AskArgs) -> Output {
        let agent_id = agent(handler, args.agent.as_deref())?.id.to_string();
        let name = conversation_name(args.conversation);
        let message = ApiMessage {
            agent_id: agent_id.clone(),
            text: args.message,
            conversation_id: name.clone(),
            // Otherwise the caller's model could `/approve` what waits for a person.
            options: ApiRequest { is_by_model: true, ..ApiRequest::default() },
            ..ApiMessage::default()
        };
        let answer = handler.mcp.dispatcher.submit(message, &handler.speaker).await?;
        let place = format!("agent {agent_id:?}, conversation {name:?}, message {}", answer.message_id);
        let Ok(result) = timeout(wait(args.wait_seconds), answer.whole()).await else {
            return text(format!(
                "The agent has the message and is still working ({place}). Do not send it again. Call \
                 read_conversation with this agent and conversation for the reply."
            ));
        };
        let result = result?;
        let reply = match result.status() {
            TurnStatus::Answered => result.text.as_str(),
            TurnStatus::Silent => "The agent read the message, and chose not to reply.",
            _ => return Err(Status::aborted(format!("The agent could not answer ({place}): {}", result.text))),
        };
        let mut content = vec![ContentBlock::text(reply)];
        if !result.files.is_empty() {
            let conversation = handler.mcp.conversations.of_speaker(&handler.speaker, &agent_id, &name).await?;
            content.extend(files(&conversation, sent_with(result)).await);
        }
        content.push(ContentBlock::text(format!("({place})")));
        Ok(content)
    }
}

pub(super) struct ReadConversation;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct ReadArgs {
    /// Who was asked
    agent: Option<String>,
    /// The name that ask_agent was given. Default: "mcp"
    conversation: Option<String>,
    /// How long to wait while the agent is still working, at most 50. Default: 50
    wait_seconds: Option<u64>,
}

impl Tool for ReadConversation {
    type Args = ReadArgs;
    const NAME: &str = "read_conversation";
    const TITLE: &str = "Read a conversation";
    const DESCRIPTION: &str = "Read the latest messages of your conversation with an agent, waiting if it is still \
        working. Use it for a reply that ask_agent did not wait for, and for what comes later: the result of work that \
        was handed to a teammate, or that needed an owner's approval.";

    fn is_offered(_: &Handler) -> bool {
        true
    }

    async fn run(handler: &Handler, args: ReadArgs) -> Output {
        let (agent, name) = (agent(handler, args.agent.as_deref())?, conversation_name(args.conversation));
        let conversation = handler.mcp.conversations.of_speaker(&handler.speaker, &agent.id, &name).await?;
        let deadline = Instant::now() + wait(args.wait_seconds);
        let mut page = conversation.read("", "").await?;
        while page.is_working && Instant::now() < deadline {
            let Ok(changed) = timeout_at(deadline, conversation.read("", &page.version)).await else { break };
            page = changed?;
        }
        let latest = &page.entries[page.entries.len().saturating_sub(ENTRIES_READ)..];
        let is_reply = |entry: &ChatEntry| matches!(&entry.content, Some(Content::Reply(it)) if !it.text.is_empty());
        let last_reply = latest.iter().rposition(is_reply);
        let cut = |(position, entry)| match line(entry) {
            Some(line) if Some(position) != last_reply => Some(truncate(&line, EARLIER_ENTRY_CHARS)),
            whole => whole,
        };
        let mut lines: Vec<String> = latest.iter().enumerate().filter_map(cut).collect();
        if page.is_working {
            lines.push("[The agent is still working. Call this again for the reply.]".to_owned());
        } else if lines.is_empty() {
            lines.push(format!("Nothing has been said in the conversation {name:?} with {}.", agent.id));
        }
        let mut content = vec![ContentBlock::text(lines.join("\n\n"))];
        if let Some(Content::Reply(reply)) = last_reply.and_then(|position| latest[position].content.as_ref()) {
            content.extend(files(&conversation, reply.files.clone()).await);
        }
        Ok(content)
    }
}

fn conversation_name(given: Option<String>) -> String {
    given.filter(|name| !name.is_empty()).unwrap_or_else(|| USUAL_CONVERSATION.to_owned())
}

fn line(entry: &ChatEntry) -> Option<String> {
    Some(match entry.content.as_ref()? {
        Content::Message(message) => format!("[You]\n{}", message.text),
        Content::Reply(reply) => match (reply.status(), reply.agent_id.as_str()) {
            (_, "") => format!("[Guildhall]\n{}", reply.text),
            (TurnStatus::Unspecified, _) => return None,
            (TurnStatus::Answered, agent) => format!("[{agent}]\n{}", reply.text),
            (TurnStatus::Silent, agent) => format!("[{agent} chose not to reply]"),
            (_, agent) => format!("[{agent} could not answer]\n{}", reply.text),
        },
        Content::Approval(approval) if approval.state() == ApprovalState::Pending => format!(
            "[A call of {} waits for an owner's approval, as {}. You can't give it. Tell your user.]",
            approval.tool, approval.id
        ),
        Content::Approval(approval) => {
            format!("[The approval of a call of {}: {}]", approval.tool, label(approval.state().as_str_name()))
        }
    })
}

fn sent_with(result: TurnResult) -> Vec<ChatFile> {
    let files = result.files.into_iter();
    files
        .map(|file| ChatFile { name: file.name, turn_id: file.turn_id, path: file.path, ..ChatFile::default() })
        .collect()
}

/// Pictures and short texts are given. Any other file is only named, since the caller's model could not read it.
async fn files(conversation: &Conversation<'_>, sent: Vec<ChatFile>) -> Vec<ContentBlock> {
    let mut content = Vec::new();
    for (position, file) in sent.into_iter().enumerate() {
        let opening = format!("The reply comes with the file {:?}", file.name);
        let read = if position < MAX_FILES { conversation.file(file).await.ok() } else { None };
        let short = read.as_ref().filter(|file| file.content.len() <= MAX_TEXT_FILE_BYTES);
        if let Some(picture) =
            read.as_ref().filter(|it| !it.picture_type.is_empty() && it.content.len() <= MAX_PICTURE_BYTES)
        {
            content.push(ContentBlock::text(format!("{opening}:")));
            content.push(ContentBlock::image(STANDARD.encode(&picture.content), &picture.picture_type));
        } else if let Some(text) = short.and_then(|file| str::from_utf8(&file.content).ok()) {
            content.push(ContentBlock::text(format!("{opening}:\n{text}")));
        } else {
            content.push(ContentBlock::text(format!("{opening}. Your user can get it in Guildhall's own chat.")));
        }
    }
    content
}
