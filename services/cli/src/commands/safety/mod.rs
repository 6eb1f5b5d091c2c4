//! What agents may do, what waits for an owner, and what was done.

mod approvals;
mod audit;
mod tools;

use clap::Subcommand;

use crate::{Cli, Outcome, output};

#[derive(Subcommand)]
pub enum Command {
    /// Show an agent's tools, with their tiers and the config lines behind them
    Tools(tools::Arguments),
    /// See and decide the calls that wait for an owner
    #[command(subcommand)]
    Approvals(approvals::Action),
    /// Read and check the log of every call, approval and config change
    #[command(subcommand)]
    Audit(audit::Action),
}

pub async fn run(command: Command, cli: &Cli) -> Outcome {
    match command {
        Command::Tools(arguments) => tools::run(arguments, cli).await,
        Command::Approvals(action) => approvals::run(action, cli).await,
        Command::Audit(action) => audit::run(action, cli).await,
    }
}

/// The start of a text for a table's cell, with its hidden characters shown.
fn cell(text: &str) -> String {
    guildhall_text::truncate(&guildhall_tools::visible(text), output::CELL_CHARS)
}
