//! Who answers, and why: `explain`, `routes` and `pairing`.

mod explain;
mod json;
mod made_up;
mod pairing;
mod report;
mod routes;

use clap::Subcommand;

use crate::{Cli, Outcome};

#[derive(Subcommand)]
pub enum Command {
    /// Say why a message got its outcome, or what a made-up one would get
    Explain(Box<explain::Arguments>),
    /// Print who answers where, by the config file
    Routes(routes::Arguments),
    /// Let people write to a bot in private
    #[command(subcommand)]
    Pairing(pairing::Command),
}

pub async fn run(command: Command, cli: &Cli) -> Outcome {
    match command {
        Command::Explain(arguments) => explain::run(*arguments, cli).await,
        Command::Routes(arguments) => routes::run(&arguments, cli),
        Command::Pairing(command) => pairing::run(command, cli).await,
    }
}
