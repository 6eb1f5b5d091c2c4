//! What agents may do, what waits for an owner, and what was done.

mod approvals;
mod audit;
mod tools;

use clap::Subcommand;
use guildhall_store::metrics::label as word;

use crate::{Cli, Outcome};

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

/// One line of a table's cell.
fn glimpse(text: &str) -> String {
    const CHARACTERS: usize = 70;
    let shown: String = guildhall_tools::visible(text).chars().take(CHARACTERS + 1).collect();
    match shown.char_indices().nth(CHARACTERS) {
        Some((end, _)) => format!("{}…", &shown[..end]),
        None => shown,
    }
}
