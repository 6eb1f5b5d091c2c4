//! `guildhall chat`.

mod addressee;
mod files;
mod later;
mod markdown;
mod prompt;
mod screen;
mod talk;

use std::io::{IsTerminal, stdin, stdout};
use std::path::PathBuf;

use clap::Args;
use guildhall_proto::common::ApiRequest;
use guildhall_proto::gateway::{ConversationName, File, ListAgentsRequest};
use tokio::io::{AsyncBufReadExt, BufReader};

use self::talk::Talk;
use crate::{Cli, Exit, Outcome, output};

#[derive(Args)]
pub struct Arguments {
    /// The agent's id. Leave it out for the default agent, and put the message in quotes
    agent: Option<String>,
    /// What to say. Without it, a terminal gets a prompt; otherwise each line of standard input is a message
    message: Option<String>,
    /// Speak as api:USER, not as the owner
    #[arg(long)]
    user: Option<String>,
    /// Send a file with the first message
    #[arg(long, value_name = "FILE")]
    attach: Vec<PathBuf>,
    /// Begin or continue a conversation apart from the lasting one, under a name of your choice
    #[arg(long, value_name = "ID", default_value = ApiRequest::MAIN_CONVERSATION)]
    conversation: String,
    /// Where the files that the agent sends are saved
    #[arg(long, value_name = "FOLDER", default_value = "guildhall-files")]
    save_to: PathBuf,
}

pub async fn run(arguments: Arguments, cli: &Cli) -> Outcome {
    let Arguments { agent, message, user, attach, conversation, save_to } = arguments;
    let files = attach.iter().map(|path| files::attachment(path)).collect::<Result<Vec<_>, _>>()?;
    let clients = cli.clients()?;
    // The gateway is asked, since the config may be on another machine.
    let agents = clients.gateway().list_agents(ListAgentsRequest {}).await?.into_inner().agents;
    let (agent, message) = addressee::choose(&agents, agent, message)?;
    let name =
        ConversationName { agent_id: agent.id.clone(), conversation_id: conversation, user: user.unwrap_or_default() };
    let has_prompt = message.is_none() && !cli.json && stdin().is_terminal() && stdout().is_terminal();
    let mut talk = Talk::new(&clients, name, agent.name.clone(), save_to, cli.json, has_prompt)?;
    match message {
        Some(text) => talk.say(text, files).await,
        None if has_prompt => prompt::run(talk, files, cli.home()).await,
        None => each_line(talk, files).await,
    }
}

async fn each_line(mut talk: Talk, mut files: Vec<File>) -> Outcome {
    let (mut lines, mut exit) = (BufReader::new(tokio::io::stdin()).lines(), Exit::Fine);
    while !talk.was_interrupted {
        if stdin().is_terminal() {
            output::part("> ");
        }
        let line = tokio::select! {
            line = lines.next_line() => line?,
            () = talk.interrupts.next() => break,
        };
        match line {
            Some(text) if text.trim().is_empty() => {}
            Some(text) => exit = talk.say(text, std::mem::take(&mut files)).await?,
            None if files.is_empty() => return Ok(exit),
            None => return talk.say(String::new(), files).await,
        }
    }
    Ok(Exit::Finding)
}
