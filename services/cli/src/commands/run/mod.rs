//! Making a home, and running the services.

pub mod init;
mod own_redis;
mod roles;
mod serve;
mod up;

use clap::Subcommand;

use crate::{Cli, Outcome};

#[derive(Subcommand)]
pub enum Command {
    /// Write a working home: config, secrets and workspaces
    Init(init::Arguments),
    /// Run every role in this process, with a Redis of its own unless GUILDHALL_REDIS_URL is set
    Up,
    /// Run one role, as a container does
    Serve(serve::Arguments),
}

pub async fn run(command: Command, cli: &Cli) -> Outcome {
    match command {
        Command::Init(arguments) => init::run(&arguments, cli),
        Command::Up => up::run(cli).await,
        Command::Serve(arguments) => serve::run(arguments, cli).await,
    }
}
