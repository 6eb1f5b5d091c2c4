//! Sending a message, and showing what comes of it.

use std::io::{IsTerminal, stderr};
use std::path::PathBuf;
use std::time::Duration;

use console::Style;
use guildhall_proto::common::turn_event::News;
use guildhall_proto::common::{ApiRequest, TurnResult, TurnStatus};
use guildhall_proto::gateway::chat_entry::Content;
use guildhall_proto::gateway::gateway_service_client::GatewayServiceClient;
use guildhall_proto::gateway::*;
use guildhall_rpc::{Channel, Clients, MAX_FILE_MESSAGE_BYTES};
use serde_json::{Value, json};
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::time::Instant;
use tonic::Status;

use super::files;
use super::later::{self, Seen};
use super::screen::{self, ShownReply};
use crate::progress::Progress;
use crate::{Exit, Failure, Outcome, output};

/// As long as the gateway waits for an answer.
const LONGEST_FOLLOWING: Duration = Duration::from_mins(14);

/// Ctrl-C at a terminal. With no terminal a signal ends the command, and the turn goes on.
pub struct Interrupts(Option<Signal>);

impl Interrupts {
    pub async fn next(&mut self) {
        match &mut self.0 {
            Some(signal) => _ = signal.recv().await,
            None => std::future::pending().await,
        }
    }
}

/// A piece of what is printed, safe for a terminal.
pub enum Printed {
    /// For standard output.
    Reply(String),
    /// For standard error.
    Note(String),
}

/// One conversation with one agent.
pub struct Talk {
    gateway: GatewayServiceClient<Channel>,
    name: ConversationName,
    pub agent_name: String,
    save_to: PathBuf,
    is_json: bool,
    has_prompt: bool,
    seen: Seen,
    /// The messages whose answers were shown as they came, since the conversation was last read.
    streamed: Vec<String>,
    pub interrupts: Interrupts,
    /// Whether Ctrl-C has been pressed since the last message was sent.
    pub was_interrupted: bool,
    /// Whether all has gone well since then.
    went_well: bool,
}

impl Talk {
    pub fn new(
        clients: &Clients,
        name: ConversationName,
        agent_name: String,
        save_to: PathBuf,
        is_json: bool,
        has_prompt: bool,
    ) -> Result<Self, Failure> {
        let interrupts = (has_prompt || stderr().is_terminal()).then(|| signal(SignalKind::interrupt())).transpose()?;
        Ok(Self {
            gateway: clients.gateway().max_decoding_message_size(MAX_FILE_MESSAGE_BYTES),
            name,
            agent_name,
            save_to,
            is_json,
            has_prompt,
            seen: Seen::default(),
            streamed: Vec::new(),
            interrupts: Interrupts(interrupts),
            was_interrupted: false,
            went_well: true,
        })
    }

    /// Under `--json` it prints one object, however much follows the message.
    pub async fn say(&mut self, text: String, files: Vec<File>) -> Outcome {
        (self.was_interrupted, self.went_well) = (false, true);
        let is_decision = later::is_decision(&text);
        let (message_id, result) = self.stream(self.message(text, files)).await?;
        let sent = result.files.iter().map(|file| ChatFile {
            turn_id: file.turn_id.clone(),
            path: file.path.clone(),
            ..ChatFile::default()
        });
        let reply =
            ChatReply { status: result.status, text: result.text, files: sent.collect(), ..ChatReply::default() };
        let (mut report, mut ending) = self.conclude(&reply).await;
        if !self.went_well && !self.was_interrupted && reply.status() != TurnStatus::Answered {
            ending.push(Printed::Note(format!("More: guildhall explain {message_id}")));
        }
        self.print(ending);
        (report["id"], report["model"]) = (message_id.as_str().into(), result.model.into());
        self.streamed.push(message_id);
        let followed = self.follow(is_decision, &mut report).await;
        if self.is_json {
            output::json(&report);
        }
        followed.map(|()| Exit::fine_if(self.went_well))
    }

    fn message(&self, text: String, files: Vec<File>) -> SendRequest {
        let ConversationName { agent_id, conversation_id, user } = self.name.clone();
        SendRequest { agent_id, text, user, files, conversation_id, ..SendRequest::default() }
    }

    async fn stream(&mut self, message: SendRequest) -> Result<(String, TurnResult), Failure> {
        let (mut reply, mut waiting) = (ShownReply::default(), Some(self.spinner()));
        let mut pieces = self.gateway.chat(ChatRequest { message: Some(message) }).await?.into_inner();
        loop {
            let piece = tokio::select! {
                piece = pieces.message() => piece?,
                () = self.interrupts.next() => {
                    self.stop().await?;
                    continue;
                }
            };
            let piece = piece.ok_or_else(|| {
                Failure::cannot(
                    "the gateway closed the stream early; `guildhall explain --recent` shows what became of it",
                )
            })?;
            match piece.event.and_then(|event| event.news) {
                Some(News::Result(result)) => return Ok((piece.message_id, result)),
                _ if self.is_json => {}
                Some(News::TextDelta(text)) => {
                    drop(waiting.take());
                    reply.add(&text);
                }
                Some(news) => {
                    reply.end();
                    match news {
                        News::ToolStarted(tool) => output::note(format!("[{tool}]")),
                        News::Notice(text) => output::note(text),
                        _ => {}
                    }
                    waiting.get_or_insert_with(|| self.spinner());
                }
                None => {}
            }
        }
    }

    fn spinner(&self) -> Progress {
        Progress::start(format!("{} is working. Ctrl-C stops it", self.agent_name))
    }

    /// The first Ctrl-C stops the work, and a second stops waiting for its end.
    async fn stop(&mut self) -> Result<(), Failure> {
        if std::mem::replace(&mut self.was_interrupted, true) {
            return Err(Failure::refused("the agent was told to stop, and has not ended yet"));
        }
        let stop = self.message("/stop".to_owned(), Vec::new());
        self.streamed.push(self.gateway.send(stop).await?.into_inner().message_id);
        Ok(())
    }

    /// Shows the approvals that the answer left waiting and, after a decision, what the agent goes on to say.
    async fn follow(&mut self, is_decision: bool, report: &mut Value) -> Result<(), Failure> {
        let (deadline, mut version) = (Instant::now() + LONGEST_FOLLOWING, String::new());
        let (mut approvals, mut replies) = (Vec::new(), Vec::new());
        loop {
            let (reading, waiting) = (self.read(version.clone()), self.spinner());
            let page = tokio::select! {
                page = reading => page?,
                () = self.interrupts.next() => {
                    self.stop().await?;
                    continue;
                }
            };
            drop(waiting);
            let mut news = self.news(page.entries);
            // A script gets one answer for each message. Any other may be another script's, in the same conversation.
            news.retain(|it| {
                self.has_prompt || later::waiting_approval(it).is_some() || is_decision && it.message_ids.is_empty()
            });
            approvals.extend(news.iter().filter_map(later::waiting_approval).map(|it| Value::from(it.id.as_str())));
            let (reports, printed) = self.present(news, page.may_decide).await;
            replies.extend(reports);
            self.print(printed);
            (report["approvals"], report["later"]) = (approvals.clone().into(), replies.clone().into());
            if !(is_decision && page.is_working) {
                return Ok(());
            } else if Instant::now() >= deadline {
                return Err(Failure::cannot(
                    "the work goes on, after 14 minutes; `guildhall chat` shows its answer later",
                ));
            }
            version = page.version;
        }
    }

    /// With a version, it waits a while for the conversation to differ from that.
    pub fn read(&self, known_version: String) -> impl Future<Output = Result<GetConversationResponse, Status>> + use<> {
        let request =
            GetConversationRequest { conversation: Some(self.name.clone()), known_version, page_token: String::new() };
        let mut gateway = self.gateway.clone();
        async move { Ok(gateway.get_conversation(request).await?.into_inner()) }
    }

    /// Those of a page's entries that have not been shown.
    pub fn news(&mut self, entries: Vec<ChatEntry>) -> Vec<ChatEntry> {
        self.seen.news(entries, &std::mem::take(&mut self.streamed))
    }

    /// Words whole entries, and saves their files. It also reports each reply for `--json`.
    pub async fn present(&mut self, entries: Vec<ChatEntry>, may_decide: bool) -> (Vec<Value>, Vec<Printed>) {
        let (mut reports, mut printed) = (Vec::new(), Vec::new());
        for entry in entries {
            if let Some(approval) = later::waiting_approval(&entry) {
                printed.push(note(&later::request(approval, may_decide, |command| self.how_to_send(command))));
            }
            match entry.content {
                Some(Content::Message(message)) => printed.push(faint(&format!("> {}", message.text))),
                Some(Content::Reply(reply)) => {
                    if reply.status() == TurnStatus::Answered {
                        printed.push(Printed::Reply(screen::whole(&reply.text)));
                    }
                    let (report, ending) = self.conclude(&reply).await;
                    reports.push(report);
                    printed.extend(ending);
                }
                _ => {}
            }
        }
        (reports, printed)
    }

    fn how_to_send(&self, command: &str) -> String {
        if self.has_prompt {
            return command.to_owned();
        }
        let ConversationName { agent_id, conversation_id, user } = &self.name;
        let is_main = conversation_id == ApiRequest::MAIN_CONVERSATION;
        let conversation = if is_main { String::new() } else { format!(" --conversation={conversation_id}") };
        let user = if user.is_empty() { String::new() } else { format!(" --user='{}'", user.replace('\'', r"'\''")) };
        format!("guildhall chat {agent_id} \"{command}\"{conversation}{user}")
    }

    /// What is left to say of a reply whose text has been shown, if it was an answer.
    async fn conclude(&mut self, reply: &ChatReply) -> (Value, Vec<Printed>) {
        let (status, mut printed, mut paths) = (reply.status(), Vec::new(), Vec::new());
        match status {
            TurnStatus::Answered => {}
            TurnStatus::Silent => printed.push(note("[no reply]")),
            _ => printed.push(note(&reply.text)),
        }
        self.went_well &= matches!(status, TurnStatus::Answered | TurnStatus::Silent);
        for file in &reply.files {
            match self.save(file).await {
                Ok(path) => {
                    printed.push(note(&format!("Saved {path}")));
                    paths.push(path);
                }
                Err(why) => {
                    // It is said under `--json` too, which would otherwise only lack the file.
                    output::note(format!("guildhall: {} was not saved: {why}", file.path));
                    self.went_well = false;
                }
            }
        }
        (json!({ "status": output::word(status.as_str_name()), "text": reply.text, "files": paths }), printed)
    }

    async fn save(&mut self, file: &ChatFile) -> Result<String, Failure> {
        let request = GetConversationFileRequest { conversation: Some(self.name.clone()), file: Some(file.clone()) };
        let file = self.gateway.get_conversation_file(request).await?.into_inner();
        let unsaved = |error| {
            Failure::cannot(format!("{}: {error}; choose another folder with --save-to", self.save_to.display()))
        };
        Ok(files::save(&self.save_to, &file.name, &file.content).map_err(unsaved)?.display().to_string())
    }

    fn print(&self, printed: Vec<Printed>) {
        for piece in printed.into_iter().filter(|_| !self.is_json) {
            match piece {
                Printed::Note(text) if !self.has_prompt => output::note(text),
                piece => output::raw(piece.into_lines().as_bytes()),
            }
        }
    }
}

impl Printed {
    pub fn into_lines(self) -> String {
        match self {
            Self::Reply(lines) => lines,
            Self::Note(text) => text + "\n",
        }
    }
}

pub fn note(text: &str) -> Printed {
    Printed::Note(output::printable(text))
}

/// For the prompt's terminal alone.
pub fn faint(text: &str) -> Printed {
    Printed::Note(Style::new().dim().apply_to(output::printable(text)).to_string())
}
