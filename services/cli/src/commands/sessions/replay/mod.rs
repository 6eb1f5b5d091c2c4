//! `sessions replay`.

mod sheet;

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::path::PathBuf;

use clap::{ArgGroup, Args};
use guildhall_proto::common::TurnStatus;
use guildhall_proto::runtime::{ListLatestTurnsRequest, ReplayTurnRequest, ReplayTurnResponse};
use guildhall_rpc::MAX_FILE_MESSAGE_BYTES;
use guildhall_workspace::{FileError, decode_text, read_bytes};
use serde_json::{Value, json};
use tonic::Code;

use super::usage_json;
use crate::cli::patient;
use crate::json::shapes;
use crate::{
    Cli, Exit, Failure, Outcome, output,
    progress::{self, Progress},
};

/// The runtime has a lower limit, and names it.
const MAX_PERSONA_BYTES: u64 = 1 << 20;

#[derive(Args)]
#[command(group(ArgGroup::new("which").required(true)))]
pub struct Arguments {
    /// Turns, by the ids that `sessions show` and `explain` give
    #[arg(group = "which", value_name = "TURN", num_args = 1..=100)]
    turns: Vec<String>,
    /// The latest turns of this agent, in all its sessions
    #[arg(long, group = "which")]
    agent: Option<String>,
    /// The latest turns of this session
    #[arg(long, group = "which", value_name = "KEY")]
    session: Option<String>,
    /// Only this audience's
    #[arg(long, conflicts_with = "turns")]
    audience: Option<String>,
    /// How many of the latest turns
    #[arg(long, default_value_t = 5, conflicts_with = "turns", value_parser = clap::value_parser!(u32).range(1..=100))]
    last: u32,
    /// The model to ask, as provider/model [default: the agent's]
    #[arg(long)]
    model: Option<String>,
    /// A file to use in place of the agent's SOUL.md; one named AGENTS.md or IDENTITY.md replaces that file instead
    #[arg(long, value_name = "FILE")]
    persona: Vec<PathBuf>,
}

pub async fn run(cli: &Cli, arguments: Arguments) -> Outcome {
    let Arguments { mut turns, agent, session, audience, last, model, persona } = arguments;
    let (persona, model) = (read_persona(&persona)?, model.unwrap_or_default());
    let mut runtime = cli.clients()?.runtime().max_decoding_message_size(MAX_FILE_MESSAGE_BYTES);
    if turns.is_empty() {
        let [agent_id, session_key, audience] = [agent, session, audience].map(Option::unwrap_or_default);
        let request = ListLatestTurnsRequest { agent_id, session_key, audience, count: last };
        turns = progress::during("Finding the turns", runtime.list_latest_turns(patient(request)))
            .await?
            .into_inner()
            .turn_ids;
    }
    if turns.is_empty() {
        return Err(Failure::refused("no stored turn fits; `guildhall sessions list` shows the sessions"));
    }
    let (mut compared, mut is_whole, mut seen) = (Vec::new(), true, HashSet::new());
    turns.retain(|id| seen.insert(id.clone()));
    let progress = Progress::counting("Replaying the turns", Some(turns.len()));
    for (done, turn_id) in turns.into_iter().enumerate() {
        progress.reach(done);
        let request = ReplayTurnRequest { turn_id: turn_id.clone(), model: model.clone(), persona: persona.clone() };
        match runtime.replay_turn(patient(request)).await.map(tonic::Response::into_inner) {
            Ok(turn) => {
                cli.show_message(&turn, turn_json, || sheet::of_turn(&turn));
                is_whole &= has_answered(&turn);
                compared.push(turn);
            }
            // What is wrong with one turn does not keep the others from being compared.
            Err(status) if matches!(status.code(), Code::NotFound | Code::FailedPrecondition) => {
                let why = status.message();
                cli.show(&json!({ "turnId": turn_id, "refused": why }), || {
                    format!("{turn_id}\nNot replayed: {why}.\n")
                });
                is_whole = false;
            }
            Err(status) => return Err(status.into()),
        }
    }
    drop(progress);
    if !cli.json && !compared.is_empty() {
        output::line(sheet::totals(&compared));
    }
    Ok(Exit::fine_if(is_whole))
}

fn has_answered(turn: &ReplayTurnResponse) -> bool {
    turn.replayed.as_ref().is_some_and(|it| matches!(it.status(), TurnStatus::Answered | TurnStatus::Silent))
}

/// Each file's text, by the name of the prompt file that it stands in for.
fn read_persona(paths: &[PathBuf]) -> Result<HashMap<String, String>, Failure> {
    let mut persona = HashMap::new();
    for path in paths {
        let bytes = File::open(path).map_err(FileError::from).and_then(|file| read_bytes(file, MAX_PERSONA_BYTES));
        let text = bytes.and_then(|bytes| decode_text(&bytes).map(str::to_owned));
        let text = text.map_err(|error| Failure::cannot(format!("the persona {} {error}", path.display())))?;
        let name = ["AGENTS.md", "IDENTITY.md"].into_iter().find(|name| path.ends_with(name)).unwrap_or("SOUL.md");
        if persona.insert(name.to_owned(), text).is_some() {
            return Err(Failure::cannot(format!("two files would stand in for {name}; replay with one at a time")));
        }
    }
    Ok(persona)
}

shapes! {
    fn account_json(runtime::TurnAccount) {
        status, reply, remark, model, milliseconds,
        calls { tool, arguments: arguments_json, matched: is_matched },
        usage => usage_json,
    }
    fn comparison_json(runtime::ReplayTurnResponse) {
        turn_id, agent: agent_id, session_key, audience, created: create_time, message,
        original => account_json, replayed => account_json, diff, caveats,
    }
}

fn turn_json(turn: &ReplayTurnResponse) -> Value {
    let mut json = comparison_json(turn);
    json["unansweredCalls"] = sheet::unanswered_calls(turn).into();
    json
}
