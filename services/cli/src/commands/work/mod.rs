//! Tasks, workflows and schedules.

mod check;
mod cron;
mod runs;
mod tasks;
mod workflow;

use clap::Subcommand;
use guildhall_proto::workflow::workflow_service_client::WorkflowServiceClient;
use guildhall_rpc::Channel;

use crate::{Cli, Outcome};

const PAGE_SIZE: u32 = 200;

type Client = WorkflowServiceClient<Channel>;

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
