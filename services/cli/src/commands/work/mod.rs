//! Tasks, workflows and schedules.

mod cron;
mod runs;
mod tasks;
mod workflow;

use clap::Subcommand;

use crate::{Cli, Outcome};

#[derive(Subcommand)]
pub enum Command {
    /// Delegated work: what was claimed, beside what happened
    #[command(subcommand)]
    Tasks(tasks::Command),
    /// Run workflows, and move them between shadow and live
    #[command(subcommand)]
    Workflow(workflow::Command),
    /// Schedules: jobs, heartbeats and health checks
    #[command(subcommand)]
    Cron(cron::Command),
}

pub async fn run(command: Command, cli: &Cli) -> Outcome {
    match command {
        Command::Tasks(command) => tasks::run(command, cli).await,
        Command::Workflow(command) => workflow::run(command, cli).await,
        Command::Cron(command) => cron::run(command, cli).await,
    }
}

/// The last word of an enum's name on the wire: `TASK_STATE_VERIFIED` is `verified`.
fn word(name: &str) -> String {
    name.rsplit('_').next().filter(|word| *word != "UNSPECIFIED").unwrap_or("none").to_lowercase()
}

fn usd(micro_usd: u64) -> f64 {
    micro_usd as f64 / 1e6
}

/// A stored time as RFC 3339, or null.
fn time(time: Option<guildhall_proto::Timestamp>) -> Option<String> {
    time.map(|_| crate::output::time(time))
}

/// A cell of a table: the first words of a text.
fn brief(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    line.char_indices().nth(70).map_or_else(|| line.clone(), |(end, _)| format!("{}…", &line[..end]))
}

/// Reads pages until there are `limit` items or no more.
async fn paged<T>(
    limit: usize,
    mut page: impl AsyncFnMut(String) -> Result<(Vec<T>, String), tonic::Status>,
) -> Result<Vec<T>, tonic::Status> {
    let (mut items, mut token) = page(String::new()).await?;
    while items.len() < limit && !token.is_empty() {
        let more;
        (more, token) = page(token).await?;
        items.extend(more);
    }
    items.truncate(limit);
    Ok(items)
}

const PAGE: u32 = 200;
