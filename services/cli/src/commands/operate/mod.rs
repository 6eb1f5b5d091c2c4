//! Talking to a running installation, and watching it.

mod chat;
mod console;
mod health;
mod logs;
mod status;
mod storage;
mod token;

use clap::{CommandFactory, Subcommand};
use guildhall_proto::gateway::admin_service_client::AdminServiceClient;
use guildhall_rpc::{Channel, Role};

use crate::{Cli, Exit, Failure, Outcome, output};

#[derive(Subcommand)]
pub enum Command {
    /// Talk to an agent
    Chat(chat::Arguments),
    /// Print a one-time link that signs you in to the web console
    Console(console::Arguments),
    /// Print the operator's token; make and revoke others
    Token(token::Arguments),
    /// Show what runs, what waits and what is wrong
    Status(status::Arguments),
    /// Check that the services answer
    Health(health::Arguments),
    /// See and free the space that the team takes
    #[command(subcommand)]
    Storage(storage::Command),
    /// Show what the services logged
    Logs(logs::Arguments),
    /// Print a shell's completion script
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

pub async fn run(command: Command, cli: &Cli) -> Outcome {
    match command {
        Command::Chat(arguments) => chat::run(arguments, cli).await,
        Command::Console(arguments) => console::run(arguments, cli),
        Command::Token(arguments) => token::run(arguments, cli).await,
        Command::Status(arguments) => status::run(&arguments, cli).await,
        Command::Health(arguments) => health::run(arguments, cli).await,
        Command::Storage(command) => storage::run(command, cli).await,
        Command::Logs(arguments) => logs::run(&arguments, cli).await,
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut crate::Arguments::command(), "guildhall", &mut script);
            output::raw(&script);
            Ok(Exit::Fine)
        }
    }
}

fn admin(cli: &Cli) -> Result<AdminServiceClient<Channel>, Failure> {
    Ok(AdminServiceClient::new(cli.clients()?.channel(Role::Gateway)))
}
