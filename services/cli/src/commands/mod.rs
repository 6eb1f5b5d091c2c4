//! The commands, a folder for each area.

mod agents;
mod channels;
mod config;
mod guild;
mod mcp;
mod memory;
mod models;
mod operate;
mod reference;
mod routing;
mod run;
mod safety;
mod score;
mod service;
mod sessions;
mod setup;
mod work;

use clap::Subcommand;

use crate::{Cli, Outcome};

#[derive(Subcommand)]
pub enum Command {
    /// Go from nothing to a bot that answers, a question at a time
    ///
    /// It asks for what no flag gives, and goes on from where it was left. If no services run, it starts them.
    Setup(Box<setup::Arguments>),
    /// Add, list and remove agents
    #[command(subcommand)]
    Agents(agents::Command),
    #[command(flatten)]
    Run(run::Command),
    #[command(flatten)]
    Operate(operate::Command),
    #[command(flatten)]
    Config(config::Command),
    /// List models, try one, or update the catalogue
    #[command(subcommand)]
    Models(models::Command),
    #[command(flatten)]
    Routing(routing::Command),
    #[command(flatten)]
    Channels(channels::Command),
    #[command(flatten)]
    Sessions(sessions::Command),
    #[command(flatten)]
    Safety(safety::Command),
    /// Sign in to an MCP server, or out of it
    #[command(subcommand)]
    Mcp(mcp::Command),
    #[command(flatten)]
    Memory(memory::Command),
    #[command(flatten)]
    Work(work::Command),
    #[command(flatten)]
    Score(score::Command),
    #[command(flatten)]
    Guild(guild::Command),
    /// Keep the team running in the background, with systemd or launchd
    #[command(subcommand)]
    Service(service::Command),
    /// Print a page of the manual's reference
    #[command(hide = true)]
    Reference { page: reference::Page },
}

pub async fn run(command: Command, cli: &Cli) -> Outcome {
    match command {
        Command::Setup(arguments) => setup::run(*arguments, cli).await,
        Command::Agents(command) => agents::run(command, cli).await,
        Command::Run(command) => run::run(command, cli).await,
        Command::Operate(command) => operate::run(command, cli).await,
        Command::Config(command) => config::run(command, cli).await,
        Command::Models(command) => models::run(command, cli).await,
        Command::Routing(command) => routing::run(command, cli).await,
        Command::Channels(command) => channels::run(command, cli).await,
        Command::Sessions(command) => sessions::run(command, cli).await,
        Command::Safety(command) => safety::run(command, cli).await,
        Command::Mcp(command) => mcp::run(command, cli).await,
        Command::Memory(command) => memory::run(command, cli).await,
        Command::Work(command) => work::run(command, cli).await,
        Command::Score(command) => score::run(command, cli).await,
        Command::Guild(command) => guild::run(command, cli).await,
        Command::Service(command) => service::run(command, cli).await,
        Command::Reference { page } => reference::run(page),
    }
}
