//! `guildhall sessions`.

mod context;
mod list;
mod replay;
mod transcript;
pub mod usage;

use clap::{Args, Subcommand};
use guildhall_proto::common::Usage;
use guildhall_proto::runtime::{ResetSessionRequest, SessionName};
use serde_json::{Value, json};

use self::usage::Group;
use crate::json::shapes;
use crate::{Cli, Exit, Outcome, output};

#[derive(Subcommand)]
pub enum Command {
    /// List, show, reset, export and replay conversations
    Sessions {
        #[command(subcommand)]
        action: Option<Action>,
    },
}

#[derive(Subcommand)]
pub enum Action {
    /// List sessions, the latest first
    List(list::Filter),
    /// Show the end of a session's transcript
    Show {
        #[command(flatten)]
        name: Name,
        /// How many turns
        #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..=200))]
        last: u32,
        /// Show what fills the model's context instead, and what is withheld
        #[arg(long, conflicts_with = "last")]
        context: bool,
    },
    /// Start a session afresh; `export` still has what was said
    Reset(Name),
    /// Print a whole transcript, archive included: Markdown, or with --json a turn a line
    Export(Name),
    /// Ask past turns again, of another model or persona, and compare; no tool runs and nothing is posted
    Replay(replay::Arguments),
    /// Show tokens and cost by agent, model or room
    Usage {
        /// What a row stands for
        #[arg(long, value_enum, default_value_t = Group::Agent)]
        by: Group,
        /// How many days, ending today
        #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..=366))]
        days: u32,
        /// Only this agent's
        #[arg(long)]
        agent: Option<String>,
    },
}

#[derive(Args)]
pub struct Name {
    /// The session's key, as `sessions list` shows it
    key: String,
    /// Its audience, when several have that key
    #[arg(long)]
    audience: Option<String>,
}

impl From<Name> for SessionName {
    fn from(name: Name) -> Self {
        Self { session_key: name.key, audience: name.audience.unwrap_or_default() }
    }
}

pub async fn run(command: Command, cli: &Cli) -> Outcome {
    let Command::Sessions { action } = command;
    match action.unwrap_or_else(|| Action::List(list::Filter::default())) {
        Action::List(filter) => list::show(cli, filter).await?,
        Action::Show { name, context: true, .. } => context::show(cli, name.into()).await?,
        Action::Show { name, last, .. } => transcript::show(cli, name.into(), last).await?,
        Action::Export(name) => transcript::export(cli, name.into()).await?,
        Action::Replay(arguments) => return replay::run(cli, arguments).await,
        Action::Usage { by, days, agent } => usage::show(cli, by, days, agent.unwrap_or_default()).await?,
        Action::Reset(name) => {
            let request = ResetSessionRequest { session: Some(name.into()) };
            let turns = cli.clients()?.runtime().reset_session(request).await?.into_inner().archived_exchanges;
            cli.show(&json!({ "archivedTurns": turns }), || format!("Started afresh. Turns archived: {turns}."));
        }
    }
    Ok(Exit::Fine)
}

shapes! {
    fn counts_json(common::Usage) { input_tokens, output_tokens, cached_tokens, usd: micro_usd in dollars }
}

pub(super) fn usage_json(usage: &Usage) -> Value {
    let mut json = counts_json(usage);
    if usage.guessed_micro_usd > 0 {
        json["guessedUsd"] = output::dollars(usage.guessed_micro_usd).into();
    }
    json
}

/// The cost in dollars, and how much of it is a guess.
pub(super) fn cost(usage: Option<Usage>) -> String {
    let Usage { micro_usd, guessed_micro_usd, .. } = usage.unwrap_or_default();
    let of = |micro_usd| format!("${:.4}", output::dollars(micro_usd));
    match guessed_micro_usd {
        0 => of(micro_usd),
        all if all == micro_usd => format!("{} (a guess)", of(all)),
        part => format!("{} ({} is a guess)", of(micro_usd), of(part)),
    }
}
