//! `guildhall models`.

mod list;
mod test;
mod update;

use clap::Subcommand;

use crate::{Cli, Outcome};

#[derive(Subcommand)]
pub enum Command {
    /// Show the models in use and the built-in providers, or one provider's models
    List(list::Arguments),
    /// Have a model call a tool and answer, and show what that cost
    Test(test::Arguments),
    /// Fetch the newest prices, limits and end dates
    Update(update::Arguments),
}

pub async fn run(command: Command, cli: &Cli) -> Outcome {
    match command {
        Command::List(arguments) => list::run(&arguments, cli),
        Command::Test(arguments) => test::run(&arguments, cli).await,
        Command::Update(arguments) => update::run(&arguments, cli).await,
    }
}
