//! Making and keeping a home, and running the services.

mod archive;
mod backup;
pub mod init;
mod own_redis;
mod restore;
pub mod roles;
mod serve;
mod up;
mod welcome;

use std::path::PathBuf;

use clap::Subcommand;

use crate::{Cli, Exit, Outcome, output};

#[derive(Subcommand)]
pub enum Command {
    /// Write a working home: config, secrets and workspaces
    Init(init::Arguments),
    /// Run the team in this terminal
    ///
    /// Every role runs in this one process, with a Redis of its own unless GUILDHALL_REDIS_URL is set.
    Up {
        /// Stop when standard input closes, which is how `setup` runs it
        #[arg(long, hide = true)]
        until_input_ends: bool,
    },
    /// Run one role, as a container does
    Serve(serve::Arguments),
    /// Write the store, the workspaces, the config and its secrets to one file
    Backup {
        /// The file to write, which must not exist
        file: PathBuf,
    },
    /// Fill a home and its Redis from a backup, while no service runs
    Restore {
        /// A file that `backup` wrote
        file: PathBuf,
        /// Replace what is there, after backing it up to the home's data/backups
        #[arg(long)]
        replace: bool,
    },
    /// Print the redis.conf for GUILDHALL_REDIS_PASSWORD
    #[command(hide = true)]
    RedisConfig,
    /// Wait until the compose stack answers, and say how to use it
    #[command(hide = true)]
    Welcome {
        /// Where the ports are published
        #[arg(long)]
        host: String,
    },
}

pub async fn run(command: Command, cli: &Cli) -> Outcome {
    match command {
        Command::Init(arguments) => init::run(&arguments, cli),
        Command::Up { until_input_ends } => up::run(until_input_ends, cli).await,
        Command::Serve(arguments) => serve::run(arguments, cli).await,
        Command::Backup { file } => backup::backup(&file, cli).await,
        Command::Restore { file, replace } => restore::restore(&file, replace, cli).await,
        Command::RedisConfig => {
            let env = cli.env()?;
            output::part(&own_redis::settings(&env, &env.get("GUILDHALL_REDIS_PASSWORD").unwrap_or_default())?);
            Ok(Exit::Fine)
        }
        Command::Welcome { host } => welcome::under_compose(&host, cli).await,
    }
}
