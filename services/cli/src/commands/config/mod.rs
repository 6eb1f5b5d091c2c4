//! Checking, changing and importing the config.

mod change;
mod doctor;
mod findings;
mod import;
pub mod live;
mod read;

use clap::Subcommand;
use guildhall_proto::router::config_service_client::ConfigServiceClient;
use guildhall_rpc::{Channel, Role};

use crate::{Cli, Failure, Outcome};

#[derive(Subcommand)]
pub enum Command {
    /// Say what the config will do wrong, and whether the running services are sound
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

/// A client, if this home's router runs.
async fn running_router(cli: &Cli) -> Option<ConfigServiceClient<Channel>> {
    cli.clients().ok()?.check(Role::Router).await.ok()?;
    client(cli).ok()
}
