//! Checking, changing and importing the config.

pub mod change;
mod doctor;
mod findings;
mod import;
mod read;

use std::time::Duration;

use clap::Subcommand;
use guildhall_proto::router::config_service_client::ConfigServiceClient;
use guildhall_rpc::{Addresses, Channel, Role};
use tokio::net::TcpStream;
use tokio::time::timeout;

use crate::{Cli, Failure, Outcome};

const CONNECT_WAIT: Duration = Duration::from_secs(10);

#[derive(Subcommand)]
pub enum Command {
    /// Find mistakes in the config, and check the running services
    Doctor(doctor::Arguments),
    /// Read the config, change it safely, and look back at its versions
    #[command(subcommand)]
    Config(ConfigCommand),
    /// Make a home from another product's
    #[command(subcommand)]
    Import(import::Command),
}

#[derive(Subcommand)]
pub enum ConfigCommand {
    /// Print the config or one key, with secrets masked
    Get(read::GetArguments),
    /// Merge a patch into the file: objects merge, lists replace, null deletes
    Patch(change::PatchArguments),
    /// List the versions, newest first
    History(read::HistoryArguments),
    /// Compare two versions: their text, routes and permissions
    Diff(read::DiffArguments),
    /// Return to an earlier version
    Rollback(change::RollbackArguments),
    /// Print the file's JSON Schema, for editors
    Schema,
}

pub async fn run(command: Command, cli: &Cli) -> Outcome {
    match command {
        Command::Doctor(arguments) => doctor::run(&arguments, cli).await,
        Command::Config(ConfigCommand::Get(arguments)) => read::get(arguments, cli).await,
        Command::Config(ConfigCommand::Patch(arguments)) => change::patch(arguments, cli).await,
        Command::Config(ConfigCommand::History(arguments)) => read::history(&arguments, cli).await,
        Command::Config(ConfigCommand::Diff(arguments)) => read::diff(&arguments, cli).await,
        Command::Config(ConfigCommand::Rollback(arguments)) => change::rollback(&arguments, cli).await,
        Command::Config(ConfigCommand::Schema) => read::schema(cli),
        Command::Import(command) => import::run(&command, cli),
    }
}

fn client(cli: &Cli) -> Result<ConfigServiceClient<Channel>, Failure> {
    Ok(ConfigServiceClient::new(cli.clients()?.channel(Role::Router)))
}

/// A client, unless nothing listens at the router's address. A router that is only slow still counts.
async fn running_router(cli: &Cli) -> Option<ConfigServiceClient<Channel>> {
    let (client, address) = (client(cli).ok()?, Addresses::from_env(&cli.env().ok()?).of(Role::Router));
    match timeout(CONNECT_WAIT, TcpStream::connect(address)).await {
        Ok(Err(_)) => None,
        Ok(Ok(_)) | Err(_) => Some(client),
    }
}
