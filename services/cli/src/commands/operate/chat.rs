//! `guildhall chat`.

use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};

use clap::Args;
use guildhall_proto::common::turn_event::News;
use guildhall_proto::common::{TurnResult, TurnStatus};
use guildhall_proto::gateway::{ChatRequest, File, SendRequest};
use guildhall_rpc::{Clients, MAX_FILE_MESSAGE_BYTES};
use serde_json::json;
use tokio::io::{AsyncBufReadExt, BufReader};

use crate::{Cli, Exit, Failure, Outcome, output};

#[derive(Args)]
pub struct Arguments {
    /// The agent's id
    agent: String,
    /// What to say. Without it, each line of standard input is a message
    message: Option<String>,
    /// Speak as api:USER, not as the owner
    #[arg(long)]
    user: Option<String>,
    /// Send a file with the first message
    #[arg(long, value_name = "FILE")]
    attach: Vec<PathBuf>,
}

pub async fn run(arguments: Arguments, cli: &Cli) -> Outcome {
    let clients = cli.clients()?;
    let mut files = arguments.attach.iter().map(|path| attachment(path)).collect::<Result<Vec<_>, _>>()?;
    let mut message = |text| SendRequest {
        agent_id: arguments.agent.clone(),
        text,
        user: arguments.user.clone().unwrap_or_default(),
        files: std::mem::take(&mut files),
        ..SendRequest::default()
    };
    if let Some(text) = arguments.message.clone() {
        return exchange(&clients, message(text), cli).await;
    }
    let mut lines = BufReader::new(tokio::io::stdin()).lines();
    let mut exit = Exit::Fine;
    loop {
        if std::io::stdin().is_terminal() {
            output::part("> ");
        }
        let Some(text) = lines.next_line().await? else { return Ok(exit) };
        if !text.trim().is_empty() {
            exit = exchange(&clients, message(text), cli).await?;
        }
    }
}

fn attachment(path: &Path) -> Result<File, Failure> {
    let mut content = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_FILE_MESSAGE_BYTES as u64).read_to_end(&mut content))
        .map_err(|error| Failure::cannot(format!("can't read {}: {error}", path.display())))?;
    if content.len() == MAX_FILE_MESSAGE_BYTES {
        return Err(Failure::refused(format!("{} is over the limit of 32 MiB; send a part of it", path.display())));
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
    Ok(File { name, content, ..File::default() })
}

async fn exchange(clients: &Clients, message: SendRequest, cli: &Cli) -> Outcome {
    let mut pieces = clients.gateway().chat(ChatRequest { message: Some(message) }).await?.into_inner();
    let mut line = OpenLine(false);
    while let Some(piece) = pieces.message().await? {
        match piece.event.and_then(|event| event.news) {
            Some(News::Result(result)) => {
                line.end();
                return Ok(conclude(&piece.message_id, &result, cli));
            }
            _ if cli.json => {}
            Some(News::TextDelta(text)) => line.print(&text),
            Some(News::ToolStarted(tool)) => {
                line.end();
                output::note(format!("[{tool}]"));
            }
            Some(News::Notice(text)) => {
                line.end();
                output::note(text);
            }
            Some(News::PreviewVoid(_)) | None => line.end(),
        }
    }
    Err(Failure::cannot("the gateway closed the stream early; `guildhall explain --recent` shows what became of it"))
}

fn conclude(message_id: &str, result: &TurnResult, cli: &Cli) -> Exit {
    let status = result.status();
    if cli.json {
        let status = output::word(status.as_str_name());
        output::json(&json!({ "id": message_id, "status": status, "text": result.text, "model": result.model }));
    } else if status == TurnStatus::Silent {
        output::note("[no reply]");
    } else if status != TurnStatus::Answered {
        output::note(format!("{}\nMore: guildhall explain {message_id}", result.text));
    }
    Exit::fine_if(matches!(status, TurnStatus::Answered | TurnStatus::Silent))
}

/// Streamed text, whose line is ended however the stream does.
struct OpenLine(bool);

impl OpenLine {
    fn print(&mut self, text: &str) {
        self.0 = !text.ends_with('\n');
        output::part(text);
    }

    fn end(&mut self) {
        if std::mem::take(&mut self.0) {
            output::part("\n");
        }
    }
}

impl Drop for OpenLine {
    fn drop(&mut self) {
        self.end();
    }
}
