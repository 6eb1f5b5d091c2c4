use clap::Subcommand;

use crate::{Cli, Outcome};

#[derive(Subcommand)]
pub enum Command {}

pub async fn run(command: Command, _cli: &Cli) -> Outcome {
    match command {}
}
