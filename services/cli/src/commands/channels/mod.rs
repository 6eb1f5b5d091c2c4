//! `guildhall channels`.

mod add;
mod dead_letters;
mod status;

use clap::Subcommand;
use guildhall_proto::gateway::channels_service_client::ChannelsServiceClient;
use guildhall_rpc::{Channel, Role};

use crate::{Cli, Failure, Outcome};

#[derive(Subcommand)]
pub enum Command {
    /// Add a bot or a room, see how each bot stands, and what could not be delivered
    #[command(subcommand)]
    Channels(Action),
}

#[derive(Subcommand)]
pub enum Action {
    /// Add a bot, whose token is checked first, or a room for it to answer in
    Add(add::Arguments),
    /// Show each bot account's connection. Exits 1 if one is not connected
    Status {
        /// Also ask the platform about each account's token, intents, scopes, privacy mode and rooms
        #[arg(long)]
        probe: bool,
    },
    /// List the posts that could not be delivered
    DeadLetters,
    /// Send dead letters again, from the part at which each stopped
    Retry(dead_letters::Selection),
    /// Give up dead letters for good
    Discard(dead_letters::Selection),
}

pub async fn run(Command::Channels(action): Command, cli: &Cli) -> Outcome {
    match action {
        Action::Add(arguments) => add::run(arguments, cli).await,
        Action::Status { probe } => status::run(probe, cli).await,
        Action::DeadLetters => dead_letters::list(cli).await,
        Action::Retry(selection) => dead_letters::retry(selection, cli).await,
        Action::Discard(selection) => dead_letters::discard(selection, cli).await,
    }
}

type Client = ChannelsServiceClient<Channel>;

fn client(cli: &Cli) -> Result<Client, Failure> {
    Ok(ChannelsServiceClient::new(cli.clients()?.channel(Role::Gateway)))
}
